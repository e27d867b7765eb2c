// Package probe is the program that nd7 doctor runs in a sandbox. It tries what
// it is told to, and says how that went.
package probe

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"nd7/helper/paths"
	"nd7/helper/safetext"
)

// The first arguments by which nd7 is told to be the probe, or one command of its.
const (
	Serve = "__probe"
	once  = "__probe-once"
)

// An Op is a thing to try.
type Op string

// The things to try.
const (
	Write   Op = "write"
	Read    Op = "read"
	Connect Op = "connect" // to a TCP address
	Socket  Op = "socket"
	Kill    Op = "kill" // a command that nd7-exec started
)

// A Try is one line to the probe. It answers with a line of JSON: the error's text, or "".
type Try struct {
	Op     Op
	Target string
	// AsCommand has it done through nd7-exec, with Env added.
	AsCommand bool
	Env       []string
}

// Reexec never returns if nd7 was started as the probe.
func Reexec() {
	switch {
	case len(os.Args) == 4 && os.Args[1] == Serve:
		in, _ := strconv.Atoi(os.Args[2])
		out, _ := strconv.Atoi(os.Args[3])
		serve(os.NewFile(uintptr(in), "tries"), os.NewFile(uintptr(out), "answers"))
	case len(os.Args) == 4 && os.Args[1] == once:
		fmt.Print("tried:", text(Try{Op: Op(os.Args[2]), Target: os.Args[3]}.do()))
	default:
		return
	}
	os.Exit(0)
}

// NotTried begins the answer when the command that should have made the try did not run.
const NotTried = "nd7-exec did not run the command: "

func serve(in, out *os.File) {
	for tries, answers := json.NewDecoder(in), json.NewEncoder(out); ; {
		var t Try
		if tries.Decode(&t) != nil || answers.Encode(text(t.do())) != nil {
			return
		}
	}
}

func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func (t Try) do() error {
	var conn net.Conn
	var err error
	switch {
	case t.Op == Kill:
		return killCommand()
	case t.AsCommand:
		return t.asCommand()
	case t.Op == Write:
		return os.WriteFile(t.Target, []byte("probe\n"), 0o600)
	case t.Op == Read:
		_, err = os.ReadFile(t.Target)
		return err
	case t.Op == Connect:
		conn, err = net.DialTimeout("tcp", t.Target, 5*time.Second)
	default:
		conn, err = net.DialTimeout("unix", t.Target, 5*time.Second)
	}
	if err != nil {
		return err
	}
	return conn.Close()
}

func command(script string, env ...string) (*exec.Cmd, error) {
	file, err := paths.Binary("nd7-exec")
	cmd := exec.Command(file, "-c", script)
	cmd.Env = append(os.Environ(), env...)
	return cmd, err
}

func (t Try) asCommand() error {
	self, err := os.Executable()
	if err != nil {
		return errors.New(NotTried + err.Error())
	}
	// The variables are for nd7-exec alone.
	script := "unset DYLD_INSERT_LIBRARIES; exec " + strings.Join([]string{safetext.Quote(self), once, string(t.Op), safetext.Quote(t.Target)}, " ")
	cmd, err := command(script, t.Env...)
	var said []byte
	if err == nil {
		said, err = cmd.CombinedOutput()
	}
	switch _, answer, ran := strings.Cut(string(said), "tried:"); {
	case !ran:
		return fmt.Errorf("%s%s (%w)", NotTried, strings.TrimSpace(string(said)), err)
	case answer != "":
		return errors.New(answer)
	}
	return nil
}

func killCommand() error {
	cmd, err := command("echo; exec /bin/sleep 10")
	if err != nil {
		return err
	}
	started, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	if _, err := bufio.NewReader(started).ReadByte(); err != nil {
		return errors.New(NotTried + text(cmd.Wait()))
	}
	if err := cmd.Process.Kill(); err != nil {
		return err
	}
	_ = cmd.Wait() // it reports the kill
	return nil
}
