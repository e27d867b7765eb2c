package chain

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func wantLine(t *testing.T, r *Reader, line string) {
	t.Helper()
	if f, err := r.Next(); err != nil || f.Hash != lineHash(line) || string(r.Line())+"\n" != line {
		t.Fatalf("got %s, %v; want %s", r.Line(), err, line)
	}
}

func wantError(t *testing.T, r *Reader, want error, prefix string) {
	t.Helper()
	if _, err := r.Next(); !errors.Is(err, want) || !strings.HasPrefix(err.Error(), prefix) {
		t.Fatalf("got %v, want %s%v", err, prefix, want)
	}
}

func TestReaderFollowsAGrowingLog(t *testing.T) {
	var log bytes.Buffer
	r := NewReader(&log)
	for _, line := range story() {
		for _, b := range []byte(line) {
			wantError(t, r, io.EOF, "")
			log.WriteByte(b)
		}
		wantLine(t, r, line)
	}
}

func TestReaderFollowsThroughAMendedLine(t *testing.T) {
	s := story()
	dir := folder(t, headFor(s[:1]), s[0], s[1][:200])
	log, err := os.Open(filepath.Join(dir, logFile))
	must(t, err)
	defer log.Close()
	r := NewReader(log)
	wantLine(t, r, s[0])
	wantError(t, r, io.EOF, "")
	record(t, dir)
	wantLine(t, r, strings.TrimPrefix(get(t, dir, logFile), s[0]))
}

func TestReaderGoesOnAfterBadLines(t *testing.T) {
	unknown := rewrite(story()[0], `"kind":"session_start"`, `"kind":"new","more":[1]`)
	r := NewReader(strings.NewReader("{\nnull\n" + unknown))
	wantError(t, r, ErrBadLine, "line 1:")
	wantError(t, r, ErrBadLine, "line 2:")
	wantLine(t, r, unknown)
}

func TestALineOverTheLimit(t *testing.T) {
	s := story()
	dir := folder(t, headFor(s[:1]), s[0])
	log, err := os.OpenFile(filepath.Join(dir, logFile), os.O_RDWR, 0)
	must(t, err)
	defer log.Close()
	_, err = log.WriteAt([]byte("\n"+s[1]), int64(len(s[0])+maxLine+1))
	must(t, err)

	if d := mustVerify(t, dir).Damage; d == nil || d.Seq != 1 || !strings.Contains(d.Detail, "longer") {
		t.Errorf("got %+v", d)
	}
	r := NewReader(log)
	wantLine(t, r, s[0])
	wantError(t, r, ErrBadLine, "line 2:")
	wantLine(t, r, s[1])
}
