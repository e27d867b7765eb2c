package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"nd7/sandbox/policy"
)

const (
	echo     Route[string, string] = "echo"
	greeting                       = `{"protocol":1}` + "\n"
)

func testMux() Mux {
	mux := Mux{}
	echo.Handle(mux, func(_ context.Context, s string) (string, error) { return s, nil })
	Change.Handle(mux, func(_ context.Context, c RuleChange) (Changed, error) {
		return Changed{}, fmt.Errorf("wrapped: %w", &Error{Code: CodeForbidden, Message: c.By, Advice: "ask"})
	})
	return mux
}

type pipes struct {
	io.Reader
	io.Writer
}

func (pipes) Close() error { return nil }

// served returns all that a server says to a caller who sends input and hangs up.
func served(input io.Reader) string {
	var out bytes.Buffer
	testMux().Serve(context.Background(), NewConn(pipes{input, &out}))
	return out.String()
}

func TestWhatGoesOverTheWire(t *testing.T) {
	const call = `{"route":"echo","body":"a<b"}` + "\n"
	const reply = `{"body":"a<b"}` + "\n"
	for name, c := range map[string]struct{ input, want string }{
		"two calls":        {greeting + call + call, greeting + reply + reply},
		"a newer caller":   {`{"protocol":9,"more":1}` + "\n" + call, greeting + reply},
		"half a call":      {greeting + call + call[:20], greeting + reply},
		"no greeting":      {call, `"code":"invalid"`},
		"not JSON":         {"GET / HTTP/1.1\r\n", `"code":"invalid"`},
		"a wrong body":     {greeting + `{"route":"echo","body":7}` + "\n", `"code":"invalid"`},
		"an unknown route": {greeting + `{"route":"x"}` + "\n", `"code":"unknown_route"`},
		"after an error":   {greeting + `{"route":"x"}` + "\n" + call, "}}\n" + reply},
		"a narrowed grant": {greeting + `{"route":"change","body":{"rule":{"effect":"allow","only":1}}}` + "\n", `"code":"invalid"`},
	} {
		got := served(strings.NewReader(c.input))
		if whole := strings.HasPrefix(c.want, greeting); whole && got != c.want || !strings.Contains(got, c.want) {
			t.Errorf("%s: %s", name, got)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestEndlessLineIsRefused(t *testing.T) {
	if got := served(endless{}); !strings.Contains(got, "longer than") {
		t.Error(got)
	}
}

func connect(t *testing.T, mux Mux) *Conn {
	near, far := net.Pipe()
	go mux.Serve(t.Context(), NewConn(far))
	t.Cleanup(func() { near.Close() })
	return NewConn(near)
}

func TestErrorKeepsItsCodeAndHint(t *testing.T) {
	_, err := Change.Call(connect(t, testMux()), RuleChange{By: "cli"})
	if e := (*Error)(nil); !errors.As(err, &e) || *e != (Error{CodeForbidden, "wrapped: cli", "ask"}) || HintOf(err) != "ask" {
		t.Errorf("%#v", err)
	}
}

func TestStreamEndsWhenTheCallerHangsUp(t *testing.T) {
	mux, ended := Mux{}, make(chan struct{})
	const count Stream[int, int] = "count"
	count.Handle(mux, func(ctx context.Context, from int, reply func(int) error) error {
		defer close(ended)
		err := errors.Join(reply(from), reply(from+1))
		<-ctx.Done()
		return err
	})
	conn := connect(t, mux)
	next, err := count.Open(conn, 5)
	for want := 5; want < 7; want++ {
		if got, failed := next(); errors.Join(err, failed) != nil || got != want {
			t.Fatal(got, err, failed)
		}
	}
	conn.Close()
	<-ended
}

func TestWords(t *testing.T) {
	for want, r := range map[string]policy.Rule{
		"'/a b'":                 {Kind: policy.Write, Target: "/a b"},
		"--host '*.example.com'": {Kind: policy.Host, Target: "*.example.com"},
		`--read $'/\033'`:        {Kind: policy.Read, Target: "/\x1b"},
	} {
		if got := Words(r); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// FuzzServe holds a server to at most one well-formed reply for each line that it is sent.
func FuzzServe(f *testing.F) {
	f.Add(greeting + `{"route":"echo","body":"a"}` + "\n")
	f.Add(greeting + `{"route":"change","body":{"rule":{"effect":"allow","kind":"write","target":"/"}}}` + "\nnull\n[\n")
	f.Fuzz(func(t *testing.T, input string) {
		out := strings.TrimPrefix(served(strings.NewReader(input)), greeting)
		if strings.Count(out, "\n") > strings.Count(input, "\n") {
			t.Errorf("too many replies: %s", out)
		}
		for line := range strings.Lines(out) {
			var m message
			if err := json.Unmarshal([]byte(line), &m); err != nil || (m.Error == nil) == (m.Body == nil) {
				t.Errorf("%v: %s", err, line)
			}
		}
	})
}

// FuzzEcho holds that no text can end its message early, or arrive changed.
func FuzzEcho(f *testing.F) {
	f.Add("\"}\n{\"route\":\"change\"}\n\u2028\xff")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := echo.Call(connect(t, testMux()), text); err != nil || got != string([]rune(text)) {
			t.Errorf("%q, %v", got, err)
		}
	})
}
