// Package intercept ends TLS for the few hosts that have a secret, or a rule for
// methods or paths. It runs in a child of the supervisor, started only when
// there is such a host, so that nd7 itself needs neither an HTTP stack nor the
// key store, and no value is ever in the process that writes the record.
//
// It trusts nothing from a client or a host, and asks the supervisor about each
// request. Package interlink has what the two say.
package intercept

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"runtime"
	"time"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/sandbox/internal/interlink"
	"nd7/sandbox/policy"
)

// Flag is the argument that asks nd7-helper to call Serve.
const Flag = interlink.Flag

const (
	maxHead     = 64 << 10
	headTimeout = 30 * time.Second
	idleTimeout = 90 * time.Second
)

// A KeyStore returns the value of an item. With ask, it may show a dialog.
type KeyStore func(ctx context.Context, dirs paths.Dirs, item string, ask bool) ([]byte, error)

type interceptor struct {
	settings  interlink.Settings
	values    *values
	authority authority
	transport *http.Transport
	reports   reports
	calls     chan *api.Conn // idle connections to the supervisor
	quiet     *log.Logger    // net/http would log what clients and hosts send
}

// Serve is the interceptor's main. It returns when its supervisor has gone.
func Serve(keys KeyStore) error {
	if err := shutMemory(); err != nil {
		return err
	}
	// A request passes through several goroutines in turn, and waking a thread for each is most of its cost.
	runtime.GOMAXPROCS(1)
	streams, err := net.FileListener(os.NewFile(interlink.StreamFD, "streams"))
	if err != nil {
		return api.Failf("nd7 run starts it when it needs it", "%s is not for use by hand", Flag)
	}
	serve(stdio{os.Stdin, os.Stdout}, streams, keys)
	return nil
}

type stdio struct {
	io.ReadCloser
	io.Writer
}

func serve(control io.ReadWriteCloser, streams net.Listener, keys KeyStore) {
	in := &interceptor{calls: make(chan *api.Conn, 16), quiet: log.New(io.Discard, "", 0)}
	mux := api.Mux{}
	interlink.Configure.Handle(mux, func(_ context.Context, s interlink.Settings) (api.None, error) {
		in.settings, in.values = s, &values{keys: keys, dirs: s.Dirs, byItem: map[string]loaded{}}
		in.transport = in.newTransport()
		go in.serveStreams(streams)
		return api.None{}, nil
	})
	interlink.Load.Handle(mux, func(ctx context.Context, s interlink.Secret) (api.None, error) {
		_, err := in.values.load(ctx, s)
		return api.None{}, err
	})
	interlink.Sign.Handle(mux, func(_ context.Context, hosts []policy.Rule) ([]byte, error) { return in.authority.add(hosts) })
	mux.Serve(context.Background(), api.NewConn(control))
	streams.Close()
	for _, socket := range []string{in.settings.StreamSocket, in.settings.CallSocket, in.settings.ProxySocket} {
		os.Remove(socket)
	}
}

// A refusal is an answer of nd7's own.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

func refuse(w http.ResponseWriter, err error, host string, hidden mask) {
	r, ok := errors.AsType[*refusal](err)
	if !ok {
		r = &refusal{http.StatusBadGateway, fmt.Sprintf("%s could not be reached: %v.\nThis is not a refusal by nd7, which allows it.", host, err)}
	}
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		r.text = fmt.Sprintf("nd7 sent nothing to %s, whose certificate it does not trust: %v.\nThe user can name a CA in SSL_CERT_FILE before nd7 run.", host, bad.Err)
	}
	http.Error(w, hidden.text(r.text), r.status) // an error may quote the host
}
