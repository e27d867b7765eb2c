package project

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// settled is how old a change must be for the next one to show in the file's times, on any file system.
const settled = 2 * time.Second

const maxMemos = 256

// A memo keeps what was read of files or folders for as long as each is unchanged.
type memo[T any] map[string]memoEntry[T]

type memoEntry[T any] struct {
	stamp stamp
	value T
}

// A stamp has the time of the last change of any kind, which no program can set.
type stamp struct {
	ino     uint64
	size    int64
	changed unix.Timespec
}

func stampOf(st *unix.Stat_t) stamp { return stamp{st.Ino, st.Size, st.Ctim} }

// of returns what read makes of p, which has no links and is opened with the flags.
func (m memo[T]) of(p string, flags int, now time.Time, read func(*os.File) (T, error)) (value T, err error) {
	var st unix.Stat_t
	if err = unix.Lstat(p, &st); errors.Is(err, unix.ENOENT) {
		return value, err
	}
	if old, ok := m[p]; ok && err == nil && old.stamp == stampOf(&st) {
		return old.value, nil
	}
	// A folder above may be renamed at any moment, so the stamp is that of the very file that is read.
	f, err := os.OpenFile(p, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return value, err
	}
	defer f.Close()
	if err = unix.Fstat(int(f.Fd()), &st); err != nil {
		return value, err
	}
	if len(m) == maxMemos {
		clear(m)
	}
	if value, err = read(f); err == nil && now.Sub(time.Unix(st.Ctim.Unix())) > settled {
		m[p] = memoEntry[T]{stampOf(&st), value}
	}
	return value, err
}
