package project

import (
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

// of returns read(p), where p has no links. A result that is not lasting is not kept.
func (m memo[T]) of(p string, now time.Time, read func(string) (value T, lasting bool)) (value T) {
	var st unix.Stat_t
	err := unix.Lstat(p, &st)
	if err == unix.ENOENT {
		return value
	}
	is := stamp{st.Ino, st.Size, st.Ctim}
	if old, ok := m[p]; ok && err == nil && old.stamp == is {
		return old.value
	}
	if len(m) == maxMemos {
		clear(m)
	}
	value, lasting := read(p)
	if lasting && err == nil && now.Sub(time.Unix(st.Ctim.Unix())) > settled {
		m[p] = memoEntry[T]{is, value}
	}
	return value
}
