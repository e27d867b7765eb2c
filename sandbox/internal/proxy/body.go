package proxy

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// A length is the number of bytes in a body, or one of the two below.
type length int64

const (
	chunked  length = -1
	unstated length = -2
)

// bodyLength refuses a body whose end the next hop might put elsewhere.
func (h head) bodyLength() (length, error) {
	codings, lengths := h.list("Transfer-Encoding"), slices.Compact(h.list("Content-Length"))
	switch {
	case len(codings)+len(lengths) == 0:
		return unstated, nil
	case len(codings)+len(lengths) > 1:
	case len(codings) == 1 && codings[0] == "chunked":
		return chunked, nil
	case len(lengths) == 1:
		if n, err := strconv.ParseUint(lengths[0], 10, 63); err == nil {
			return length(n), nil
		}
	}
	return 0, errors.New("a body needs one Content-Length, or else Transfer-Encoding: chunked")
}

// copyBody passes a body on as it arrives.
func copyBody(dst io.Writer, src source, n length) error {
	switch n {
	case chunked:
		return copyChunks(dst, src)
	case unstated:
		return copyAll(dst, src)
	}
	return copyExactly(dst, src, int64(n))
}

// copyExactly goes around the buffer once that is empty, so that Linux splices.
func copyExactly(dst io.Writer, src source, n int64) error {
	if early := min(n, int64(src.Buffered())); early > 0 {
		if _, err := dst.Write(src.pending()[:early]); err != nil {
			return err
		}
		_, _ = src.Discard(int(early))
		n -= early
	}
	if n == 0 {
		return nil
	}
	_, err := io.CopyN(dst, src.conn, n)
	return err
}

// copyChunks writes the framing anew, so that the next hop reads it as this one
// did. It gathers small chunks, but holds nothing back while it waits.
func copyChunks(dst io.Writer, src source) error {
	w := bufio.NewWriterSize(dst, src.Size())
	nextLine := func() (string, error) {
		if bytes.IndexByte(src.pending(), '\n') < 0 {
			if err := w.Flush(); err != nil {
				return "", err
			}
		}
		return readLine(src, new(maxHead))
	}
	for {
		line, err := nextLine()
		if err != nil {
			return err
		}
		digits, _, _ := strings.Cut(line, ";")
		n, err := strconv.ParseUint(strings.TrimRight(digits, " \t"), 16, 63)
		if err != nil {
			return errors.New("a chunk's size is malformed")
		}
		if n == 0 {
			break
		}
		fmt.Fprintf(w, "%x\r\n", n)
		to := io.Writer(w)
		if n > uint64(src.Buffered()) {
			to, err = dst, w.Flush()
		}
		if err := errors.Join(err, copyExactly(to, src, int64(n))); err != nil {
			return err
		}
		if line, err := nextLine(); err != nil || line != "" {
			return errors.Join(err, errors.New("a chunk does not end where it should"))
		}
		fmt.Fprint(w, "\r\n")
	}
	if err := w.Flush(); err != nil {
		return err
	}
	trailers, err := readFields(src, maxHead)
	if err != nil {
		return err
	}
	return head{"0", head{fields: trailers}.onward("Host")}.send(dst)
}
