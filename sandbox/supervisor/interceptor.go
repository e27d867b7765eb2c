package supervisor

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/sandbox/internal/interlink"
)

// An interceptor is the child that package intercept runs in.
type interceptor struct {
	control   *api.Conn
	settings  interlink.Settings
	listeners []io.Closer
	process   *os.Process
	exited    chan struct{}
}

func (in *inspector) startInterceptor() (*interceptor, error) {
	s := in.session
	base := filepath.Join(s.opts.Dirs.Running(), s.id)
	child := &interceptor{settings: interlink.Settings{
		Dirs: s.opts.Dirs, Roots: in.trust.usersRoots(),
		StreamSocket: base + ".streams", CallSocket: base + ".calls", ProxySocket: base + ".proxy",
	}}
	streams, err1 := child.listen(child.settings.StreamSocket)
	calls, err2 := child.listen(child.settings.CallSocket)
	outward, err3 := child.listen(child.settings.ProxySocket)
	err := errors.Join(err1, err2, err3)
	if err == nil {
		err = child.start(streams, s.interceptorsEnvironment())
	}
	if err == nil {
		_, err = interlink.Configure.Call(child.control, child.settings)
	}
	if err != nil {
		child.stop()
		return nil, err
	}
	mux := api.Mux{}
	interlink.Admit.Handle(mux, in.admit)
	interlink.Answered.Handle(mux, func(_ context.Context, answers []interlink.Answer) (api.None, error) {
		in.recordAnswers(answers)
		return api.None{}, nil
	})
	go accept(calls, func(c net.Conn) { go mux.Serve(context.Background(), api.NewConn(c)) })
	go accept(outward, func(c net.Conn) { in.proxy.Load().ServeInspector(c) })
	if socket := in.listenForGH(); socket != nil {
		child.listeners = append(child.listeners, socket)
		go accept(socket, func(c net.Conn) { in.proxy.Load().ServeSecure(c) })
	}
	return child, nil
}

// interceptorsEnvironment leads to no roots that a session could have added to. Those
// of SSL_CERT_FILE were read before it began. GODEBUG can weaken TLS, or log fields.
func (s *session) interceptorsEnvironment() []string {
	const dirsVariable = "SSL_CERT_DIR"
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return name == bundleVariable || name == dirsVariable || name == "GODEBUG"
	})
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv(dirsVariable)), func(dir string) bool {
		return !filepath.IsAbs(dir) || s.desktop().Tainted(dir+"/added.pem")
	})
	return append(env, dirsVariable+"="+strings.Join(dirs, ":")) // an empty one is as none
}

func (c *interceptor) listen(socket string) (l *net.UnixListener, err error) {
	err = paths.WithSocket(socket, func(name string) (err error) {
		l, err = net.ListenUnix("unix", &net.UnixAddr{Name: name})
		return err
	})
	if err == nil {
		l.SetUnlinkOnClose(false)
		c.listeners = append(c.listeners, l)
	}
	return l, err
}

func (c *interceptor) start(streams *net.UnixListener, env []string) error {
	program, err := paths.Binary("nd7-helper")
	if err != nil {
		return err
	}
	file, err := streams.File()
	if err != nil {
		return err
	}
	defer file.Close()
	defer streams.Close() // so that a dead interceptor's socket refuses
	cmd := exec.Command(program, interlink.Flag)
	cmd.Dir, cmd.Env, cmd.ExtraFiles, cmd.SysProcAttr = "/", env, []*os.File{file}, &syscall.SysProcAttr{Setsid: true}
	stdin, err1 := cmd.StdinPipe()
	stdout, err2 := cmd.StdoutPipe()
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	c.process, c.exited = cmd.Process, make(chan struct{})
	c.control = api.NewConn(struct {
		io.Reader
		io.WriteCloser
	}{stdout, stdin})
	go func() {
		_ = cmd.Wait() // the next connection starts another
		close(c.exited)
	}()
	return nil
}

func (c *interceptor) gone() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

// stop takes a nil interceptor too.
func (c *interceptor) stop() {
	if c == nil {
		return
	}
	if c.process != nil {
		_ = c.process.Kill() // it may have ended
		select {
		case <-c.exited:
		case <-time.After(time.Second):
		}
	}
	for _, l := range c.listeners {
		l.Close()
	}
	for _, socket := range []string{c.settings.StreamSocket, c.settings.CallSocket, c.settings.ProxySocket} {
		os.Remove(socket)
	}
}
