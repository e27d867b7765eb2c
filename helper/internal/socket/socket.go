// Package socket is the calling side of nd7's sockets, bounded by a context.
package socket

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"nd7/helper/paths"
)

// Dial connects to the socket at path, and waits while its backlog is full.
func Dial(ctx context.Context, path string) (*os.File, error) {
	var pause Backoff
	for {
		f, err := paths.Dial(path)
		if !errors.Is(err, syscall.EAGAIN) {
			return f, err
		}
		if err := pause.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

// Absent reports whether an error of Dial means that nobody listens.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED)
}

// Dead reports whether nobody listens at path. A stopped process still listens.
func Dead(path string) bool {
	f, err := paths.Dial(path)
	if err == nil {
		f.Close()
	}
	return Absent(err)
}

// Bound runs talk, and breaks it off by closing conn if ctx ends first.
func Bound(ctx context.Context, conn io.Closer, talk func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	err := talk()
	if !stop() && Broken(err) {
		return ctx.Err()
	}
	return err
}

// Broken reports whether err is the connection's, and not a reply.
func Broken(err error) bool {
	var failed *fs.PathError
	return errors.Is(err, io.EOF) || errors.As(err, &failed)
}

// Unread reports whether the other side closed without reading the whole call,
// which therefore had no effect.
func Unread(err error) bool {
	return errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)
}

// A Backoff makes pauses that grow from half a millisecond to about fifty.
type Backoff struct{ last time.Duration }

// Wait makes the next pause, unless ctx ends.
func (b *Backoff) Wait(ctx context.Context) error {
	b.last = min(max(b.last*5/4, 500*time.Microsecond), 50*time.Millisecond)
	select {
	case <-time.After(b.last):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
