package sbeval

import (
	"slices"
	"strings"
)

// A subject is a set of the things about a request that filters can test.
type subject uint

const (
	onPath subject = 1 << iota
	onVnode
	onAddress
	onSocket
	onMachName
	onSysctl
	onIPCName
	onIOKit
	onPreference
	onTarget
	onFcntl
	onIoctl

	onFile    = onPath | onVnode
	onNetwork = onPath | onAddress | onSocket
)

type operation struct {
	parent   string
	subjects subject
	open     bool // allowed unless a rule at this level or below matches
}

// families lists each operation under its parent. A leading + marks one that
// is open, a trailing * one that stands for its children.
var families = []struct {
	parent   string
	subjects subject
	children string
}{
	{"default", onFile, "file*"},
	{"file*", onFile, `file-read* file-write* file-chroot +file-clone +file-link +file-map-executable file-mknod
		file-mount file-mount-update file-unmount file-revoke file-search +file-test-existence file-issue-extension`},
	{"file*", onFile | onIoctl, "file-ioctl"},
	{"file-read*", onFile, "file-read-data file-read-metadata file-read-xattr"},
	{"file-write*", onFile, `file-write-acl file-write-create file-write-data file-write-finderinfo file-write-flags
		file-write-mode file-write-owner file-write-setugid file-write-times file-write-unlink file-write-xattr`},

	{"default", onNetwork, "network*"},
	{"network*", onNetwork, "network-inbound network-outbound"},
	{"network-inbound", onNetwork, "network-bind"},

	{"default", 0, `process* mach* system* ipc* iokit* +nvram* device* +socket-option* appleevent-send lsopen
		job-creation pseudo-tty authorization-right-obtain distributed-notification-post hid-control
		+darwin-notification-post +dynamic-code-generation generic-issue-extension`},
	{"process*", 0, "process-fork"},
	{"process*", onFile, "process-exec"},
	{"process-exec", onFile, "process-exec-interpreter"},
	{"process*", onTarget, "+process-info*"},
	{"process-info*", onTarget, `process-info-codesignature process-info-dirtycontrol process-info-ledger
		process-info-listpids process-info-pidfdinfo process-info-pidfileportinfo process-info-pidinfo
		process-info-rusage process-info-setcontrol`},
	{"default", onTarget, "signal"},

	{"mach*", 0, "mach-bootstrap mach-per-user-lookup mach-priv* mach-task* mach-issue-extension"},
	{"mach*", onMachName, "mach-lookup mach-register"},
	{"mach-priv*", 0, "mach-priv-host-port"},
	{"mach-priv*", onTarget, "mach-priv-task-port"},
	{"mach-task*", onTarget, "mach-task-inspect mach-task-name mach-task-read"},

	{"default", onSysctl, "sysctl*"},
	{"sysctl*", onSysctl, "sysctl-read sysctl-write"},
	{"system*", 0, "system-audit system-debug system-fsctl system-info system-mac-syscall +system-privilege"},
	{"system*", onTarget, "system-sched"},
	{"system*", onSocket, "system-socket"},
	{"system*", onFcntl, "+system-fcntl"},
	{"default", onIoctl, "+socket-ioctl"},
	{"socket-option*", 0, "socket-option-get socket-option-set"},

	{"ipc*", onIPCName, "ipc-posix*"},
	{"ipc-posix*", onIPCName, "ipc-posix-sem* ipc-posix-shm*"},
	{"ipc-posix-sem*", onIPCName, "ipc-posix-sem-create ipc-posix-sem-open ipc-posix-sem-post ipc-posix-sem-unlink ipc-posix-sem-wait"},
	{"ipc-posix-shm*", onIPCName, "ipc-posix-shm-read* ipc-posix-shm-write*"},
	{"ipc-posix-shm-read*", onIPCName, "ipc-posix-shm-read-data ipc-posix-shm-read-metadata"},
	{"ipc-posix-shm-write*", onIPCName, "ipc-posix-shm-write-create ipc-posix-shm-write-data ipc-posix-shm-write-unlink"},
	{"ipc*", 0, "ipc-sysv*"},
	{"ipc-sysv*", 0, "ipc-sysv-msg ipc-sysv-sem ipc-sysv-shm"},

	{"iokit*", onIOKit, "iokit-open* +iokit-get-properties iokit-set-properties"},
	{"iokit-open*", onIOKit, "iokit-open-service iokit-open-user-client"},
	{"nvram*", 0, "nvram-delete nvram-get nvram-set"},
	{"device*", 0, "device-camera device-microphone"},
	{"default", onPreference, "user-preference* managed-preference-read"},
	{"user-preference*", onPreference, "user-preference-read user-preference-write"},
}

// aliases are other spellings that a profile of version 1 may use.
var aliases = map[string]string{
	"process-exec*": "process-exec",
	"iokit-open":    "iokit-open*",
	"ipc-posix-sem": "ipc-posix-sem*",
	"ipc-posix-shm": "ipc-posix-shm*",
}

var operations = func() map[string]operation {
	all := map[string]operation{"default": {}}
	for _, f := range families {
		for _, name := range strings.Fields(f.children) {
			name, open := strings.CutPrefix(name, "+")
			all[name] = operation{f.parent, f.subjects, open}
		}
	}
	return all
}()

// Operations lists, sorted, the operations that a [Request] may name.
func Operations() []string {
	var names []string
	for name := range operations {
		if concrete(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func concrete(name string) bool {
	_, known := operations[name]
	return known && name != "default" && !strings.HasSuffix(name, "*")
}
