package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/url"

	socks "golang.org/x/net/proxy"
)

// A parent is a proxy of the user's own. The user chose it, so it may be at any address.
type parent struct {
	name, address string
	user          *url.Userinfo
	socks, secure bool
	roots         func() *x509.CertPool // set if secure
}

// dial connects to the parent and, if through is set, on to target.
func (via *parent) dial(ctx context.Context, target string, through bool) (net.Conn, error) {
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", via.address)
	if err != nil {
		return nil, fmt.Errorf("the user's own proxy: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { raw.Close() })
	conn := raw
	if via.secure {
		secure := tls.Client(raw, &tls.Config{ServerName: via.name, RootCAs: via.roots()})
		conn, err = secure, secure.Handshake()
	}
	if err == nil && through {
		err = via.ask(conn, target)
	}
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		raw.Close()
		return nil, fmt.Errorf("through %s: %w", via.address, err)
	}
	return conn, nil
}

// ask has the parent at the end of conn open a tunnel to target.
func (via *parent) ask(conn net.Conn, target string) error {
	if !via.socks {
		h, opened, err := askTunnel(conn, target, via.credentials())
		if err == nil && !opened {
			return via.declined(h)
		}
		return err
	}
	var auth *socks.Auth
	if via.user != nil {
		password, _ := via.user.Password()
		auth = &socks.Auth{User: via.user.Username(), Password: password}
	}
	dialer, err := socks.SOCKS5("tcp", via.address, auth, dialled{conn})
	if err == nil {
		_, err = dialer.Dial("tcp", target)
	}
	return err
}

// dialled hands the SOCKS client a connection that is open already.
type dialled struct{ conn net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }

func (via *parent) credentials() []field {
	if via.user == nil {
		return nil
	}
	password, _ := via.user.Password()
	return basicLogin(via.user.Username(), password)
}

func (via *parent) declined(h head) error {
	return fmt.Errorf("the user's own proxy answered %s", h.line)
}
