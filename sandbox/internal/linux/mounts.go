//go:build linux

package linux

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nd7/helper/paths"
)

// stageRoot is where, in the source namespace, init keeps the tmpfs that the
// supervisor builds mirrors in. Nothing under the host's /proc is ever shown.
const stageRoot = "/proc"

// How a source is mounted.
const (
	readOnly = "ro"
	writable = "rw"
	device   = "dev"
	// ifThere is readOnly for an entry of a mirror, which may have gone since it
	// was listed or belong to a file system that is down. It is then left empty.
	ifThere = "try"
)

// A mount shows a path of the source namespace at a path of the session's.
type mount struct{ how, source, target string }

func mountCall(mounts []mount) []string {
	words := []string{callMount}
	for _, m := range mounts {
		words = append(words, m.how, m.source, m.target)
	}
	return words
}

func parseMounts(words []string) (mounts []mount) {
	for w := range slices.Chunk(words, 3) {
		mounts = append(mounts, mount{w[0], w[1], w[2]})
	}
	return mounts
}

// A mounter is a thread of init's that moves between two mount namespaces. The
// source is an untouched copy of the host's. It is kept apart so that the
// session's holds no writable mount of the user's files, not even a covered one.
type mounter struct{ source, session int }

// lockDown makes the two namespaces, and all of the session's read-only. It returns the stage.
func (m *mounter) lockDown() (stage int, err error) {
	const current = "/proc/thread-self/ns/mnt"
	if m.session, err = unix.Open(current, unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
		err = errors.Join(unix.Chdir("/"), unix.Unshare(unix.CLONE_NEWNS))
	}
	if err == nil {
		m.source, err = unix.Open(current, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	if err == nil {
		err = unix.Mount("nd7", stageRoot, "tmpfs", 0, "mode=700")
	}
	if err == nil {
		stage, err = unix.Open(stageRoot, unix.O_PATH|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return -1, noMounts("tmpfs", err)
	}
	// Private, or a disk that is mounted later would arrive writable.
	if err = unix.Setns(m.session, unix.CLONE_NEWNS); err == nil {
		err = unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, attrsFor(readOnly))
	}
	if err != nil {
		return -1, noMounts("making / read-only", err)
	}
	return stage, nil
}

func attrsFor(how string) *unix.MountAttr {
	attrs := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV, Propagation: unix.MS_PRIVATE}
	switch how {
	case writable:
		attrs.Attr_set &^= unix.MOUNT_ATTR_RDONLY
	case device:
		attrs.Attr_set &^= unix.MOUNT_ATTR_NODEV
	}
	return attrs
}

// mount makes the mounts in order. No path may hold a link.
func (m *mounter) mount(all []mount) error {
	for mounts := range slices.Chunk(all, 256) { // each holds a descriptor
		if err := unix.Setns(m.source, unix.CLONE_NEWNS); err != nil {
			return err
		}
		trees, errs := make([]int, len(mounts)), make([]error, len(mounts))
		for i, mnt := range mounts {
			trees[i], errs[i] = cloneTree(mnt)
		}
		failed := unix.Setns(m.session, unix.CLONE_NEWNS)
		for i, mnt := range mounts {
			if errs[i] == nil && failed == nil {
				errs[i] = attach(trees[i], mnt.target)
			}
			if errs[i] != nil && failed == nil && (mnt.how != ifThere || errors.Is(errs[i], unix.ENOSPC)) {
				failed = fmt.Errorf("mounting %s: %w", mnt.target, errs[i])
			}
		}
		if closeAll(trees); failed != nil {
			return failed
		}
	}
	return nil
}

func cloneTree(mnt mount) (int, error) {
	source, err := openExact(unix.AT_FDCWD, mnt.source, unix.O_PATH, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(source)
	tree, err := unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	if err != nil {
		return -1, err
	}
	return tree, unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, attrsFor(mnt.how))
}

func attach(tree int, p string) error {
	target, err := openExact(unix.AT_FDCWD, p, unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

func (m *mounter) unmount(target string) error {
	return unix.Unmount(target, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
}

func (m *mounter) mountProc() error {
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return err
	}
	// A held connection then goes on within a second of its grant: see connectOut.
	_ = os.WriteFile("/proc/sys/net/ipv4/tcp_syn_linear_timeouts", []byte("64"), 0)
	if root, err := isMachineRoot(); err == nil && !root {
		return nil
	}
	// Root needs no capability to write the kernel's settings.
	entries, err := os.ReadDir("/proc")
	for _, e := range entries {
		if e.Type() == fs.ModeSymlink || e.Name() == "1" {
			continue
		}
		p := "/proc/" + e.Name()
		tree, err := cloneTree(mount{readOnly, p, p})
		if err == nil {
			err = attach(tree, p)
		}
		if unix.Close(tree); err != nil {
			return err
		}
	}
	return err
}

// mountDev makes a /dev with no disks in it, and returns the session socket.
func (m *mounter) mountDev() (listener int, err error) {
	var mounts []mount
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		mounts = append(mounts, mount{device, "/dev/" + name, "/dev/" + name})
	}
	// ttyname looks through /dev for the terminal, whose own name is in the host's /dev/pts.
	for fd := range 3 {
		var st, named unix.Stat_t
		name, _ := os.Readlink(fdPath(fd))
		if strings.HasPrefix(name, "/dev/pts/") && unix.Fstat(fd, &st) == nil && unix.Stat(name, &named) == nil && idOf(&st) == idOf(&named) {
			mounts = append(mounts, mount{device, name, "/dev/console"})
			break
		}
	}
	const plain = unix.MS_NOSUID | unix.MS_NODEV
	if err := unix.Mount("nd7", "/dev", "tmpfs", plain, "mode=755"); err != nil {
		return -1, err
	}
	for _, mnt := range mounts {
		err = errors.Join(err, unix.Mknod(mnt.target, unix.S_IFREG, 0))
	}
	for _, link := range [][2]string{{"fd", "/proc/self/fd"}, {"stdin", "fd/0"}, {"stdout", "fd/1"}, {"stderr", "fd/2"}, {"ptmx", "pts/ptmx"}} {
		err = errors.Join(err, unix.Symlink(link[1], "/dev/"+link[0]))
	}
	err = errors.Join(err, m.mount(mounts),
		unix.Mkdir("/dev/pts", 0o755), unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=666,mode=620"),
		unix.Mkdir("/dev/shm", 0o755), unix.Mount("shm", "/dev/shm", "tmpfs", plain, "mode=1777,size=25%"))
	if err != nil {
		return -1, err
	}
	if listener, err = listenOn(unix.AF_UNIX, unix.SOCK_STREAM, &unix.SockaddrUnix{Name: paths.SessionSocket}); err != nil {
		return -1, err
	}
	return listener, errors.Join(reopenNull(), unix.MountSetattr(unix.AT_FDCWD, "/dev", 0, attrsFor(readOnly)))
}

// reopenNull moves a standard descriptor on /dev/null to the session's read-only
// mount of it, where root cannot change its mode for the whole machine.
func reopenNull() error {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(null)
	for fd := range 3 {
		var st unix.Stat_t
		if unix.Fstat(fd, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFCHR && st.Rdev == unix.Mkdev(1, 3) {
			err = errors.Join(err, unix.Dup3(null, fd, 0))
		}
	}
	return err
}
