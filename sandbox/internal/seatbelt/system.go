package seatbelt

import (
	"slices"
	"strings"

	"nd7/sandbox/policy"
)

// No service here starts a program, resolves a name for its caller or hands out
// the user's data. trustd may fetch what a certificate names, but Go programs check
// none without it. Without configd, those that use Rust's reqwest may panic.
const services = `com.apple.system.opendirectoryd.libinfo com.apple.system.opendirectoryd.membership
	com.apple.bsd.dirhelper com.apple.logd com.apple.system.logger com.apple.system.notification_center
	com.apple.trustd.agent com.apple.FSEvents
	com.apple.SystemConfiguration.configd com.apple.SystemConfiguration.DNSConfiguration`

// kern.procargs2 is left out: it gives other processes' environments. The sysctl
// program asks under sysctl. for each value's name and type, and sysconf under kern.sysv.
const (
	sysctls = `kern.argmax kern.bootargs kern.boottime kern.clockrate kern.hostname kern.hv_vmm_present kern.iossupportversion
		kern.ipc.maxsockbuf kern.ipc.somaxconn kern.maxfiles kern.maxfilesperproc kern.maxproc kern.maxprocperuid kern.ngroups
		kern.secure_kernel kern.system_version_compat kern.usrstack64 kern.version kern.willshutdown
		machdep.ptrauth_enabled security.mac.lockdown_mode_state vm.loadavg vm.pagesize vm.swapusage`
	sysctlPrefixes = `hw. kern.os kern.proc.pid. kern.proc.pgrp. kern.sysv. kern.tcsm_ machdep.cpu. net.routetable. sysctl.`
)

// Ioctls go by number, since older compilers lack the names.
var (
	tiocsti  = atom("(ioctl-command 2147578994)")
	fionbio  = atom("(ioctl-command 2147772030)")
	fioasync = atom("(ioctl-command 2147772029)")
)

const terminals = `^/dev/ttys[0-9]+$`

// system writes what does not depend on the policy.
func (r *renderer) system() {
	r.deny("default", always)
	r.section("What the default leaves open")
	r.deny("process-info* nvram* file-link", always)
	r.deny("mach-lookup", atom(`(xpc-service-name-prefix "")`))
	r.deny("system-fcntl", atom("(fcntl-command 80 110)")) // they write through a read-only descriptor

	r.section("Programs")
	r.allow("process-fork", always)
	own := []filter{atom("(target same-sandbox)")}
	if r.agent {
		own = append(own, atom("(target children)"))
	}
	r.allow("signal process-info*", own...)
	r.allow("sysctl-read", slices.Concat(named("sysctl-name", sysctls), named("sysctl-name-prefix", sysctlPrefixes))...)
	// Java and V8 ask about the processor by way of a write.
	r.allow("sysctl-write", named("sysctl-name", "kern.grade_cputype kern.tcsm_enable")...)
	r.allow("mach-lookup", named("global-name", services)...)
	r.allow("ipc-posix-sem", always)
	r.allow("ipc-posix-shm-read-data", named("ipc-posix-name", "apple.shm.notification_center")...)
	// Python's and OpenMP's. The names are shared with the user's other programs.
	r.allow("ipc-posix-shm*", named("ipc-posix-name-prefix", "/psm_ /__KMP_REGISTERED_LIB_")...)
	if r.agent {
		// Codex stops if it cannot read an administrator's settings. With no rule on
		// user-preference-*, the service holds each caller to the rules for the file.
		r.allow("mach-lookup", named("global-name", "com.apple.cfprefsd.daemon com.apple.cfprefsd.agent")...)
		r.allow("ipc-posix-shm-read*", named("ipc-posix-name-prefix", "apple.cfprefs.")...)
	}

	r.section("Devices")
	r.allow("pseudo-tty", always)
	r.allow(writes, r.ownTerminals())
	// Opening one only copies a descriptor, but chmod would reach the file behind it.
	r.allow("file-write-data", r.regex(`^/dev/fd/[0-9]+$`))
	// A terminal that was handed down has no extension. Others' cannot be opened.
	r.allow("file-ioctl", fionbio, fioasync, r.regex(terminals))
	for _, device := range r.granted[policy.Write] {
		if strings.HasPrefix(device.path, "/dev/") {
			r.allow("file-ioctl", r.beneath(device))
		}
	}
}

// ownTerminals matches the user's terminal and those that the sandbox opened,
// for which the kernel hands it an extension.
func (r *renderer) ownTerminals() filter {
	own := allOf(r.regex(terminals), atom(`(extension "com.apple.sandbox.pty")`))
	if r.Terminal != "" {
		own = anyOf(own, r.literal(r.Terminal))
	}
	return own
}

func (r *renderer) closeDevices() {
	r.section("Other terminals, and typing into one")
	r.deny("file-read-data "+writes, allOf(r.regex(terminals), not(r.ownTerminals())))
	r.deny("file-ioctl", tiocsti)
	// Every program tries it as it starts.
	r.rule("deny file-write-data (with no-log)", r.regex(`^/dev/dtracehelper$`))
}

// openKeychain lets the agent, or git and gh, log in. The Security framework reads and saves
// the keychain's files in the calling process, so the service is not enough.
func (r *renderer) openKeychain() {
	if (!r.agent || !r.Keychain) && !slices.Contains(r.Services, keychain) {
		return
	}
	r.section("The Keychain")
	r.allow("mach-lookup", named("global-name", "com.apple.SecurityServer com.apple.securityd.xpc")...)
	r.allow("ipc-posix-shm-read-data ipc-posix-shm-write-create ipc-posix-shm-write-data",
		named("ipc-posix-name", "com.apple.AppleDatabaseChanged")...)
	r.allow(writes, r.regex(`^/private/var/folders/[^/]+/[^/]+/C/mds(/|$)`))
	for _, g := range r.Policy.Guards {
		if strings.HasSuffix(g.Path, "/Library/Keychains") {
			r.addRule(policy.Allow, policy.Write, g.Path, policy.FromAgent)
		}
	}
}
