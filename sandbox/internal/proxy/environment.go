package proxy

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"nd7/sandbox/internal/interlink"
	"nd7/sandbox/policy"
)

// parents are the user's own proxies, and the hosts that go around them.
type parents struct {
	http, https *parent
	noProxy     []string
}

// A variableError never holds a proxy's URL, which may have a password in it.
type variableError struct{ name, problem, hint string }

func (e *variableError) Error() string { return e.name + " " + e.problem }

// Hint says how to put the variable right.
func (e *variableError) Hint() string { return e.hint }

func readParents(getenv func(string) string) (parents, error) {
	// As in curl, lower case comes first.
	first := func(names ...string) (name, value string) {
		for _, name := range names {
			if value := strings.TrimSpace(getenv(name)); value != "" {
				return name, value
			}
		}
		return "", ""
	}
	read := func(lower string) (*parent, error) {
		name, value := first(lower, strings.ToUpper(lower), "all_proxy", "ALL_PROXY")
		if value == "" {
			return nil, nil
		}
		via, err := parseParent(value)
		if err != nil {
			const hint = "unset it, or write it as http://user:password@proxy.example.com:3128, with signs in the password %-encoded"
			return nil, &variableError{name, err.Error(), hint}
		}
		if via.secure {
			via.roots, err = readRoots(getenv("SSL_CERT_FILE"), getenv("SSL_CERT_DIR"))
		}
		return via, err
	}
	http, httpErr := read("http_proxy")
	https, httpsErr := read("https_proxy")
	_, list := first("no_proxy", "NO_PROXY")
	noProxy := strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " "))
	return parents{http, https, noProxy}, cmp.Or(httpsErr, httpErr)
}

func parseParent(text string) (*parent, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	// A password with / ? or # in it ends the host early, and would be shown as one.
	if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return nil, errors.New("is not a proxy's URL")
	}
	via, port := &parent{user: u.User}, ""
	switch u.Scheme {
	case "http":
		port = "80"
	case "https":
		port, via.secure = "443", true
	case "socks5", "socks5h":
		port, via.socks = "1080", true
	default:
		return nil, errors.New("names a kind of proxy other than http, https and socks5")
	}
	port = cmp.Or(u.Port(), port)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return nil, errors.New("has a port that is not from 1 to 65535")
	}
	via.name, via.address = u.Hostname(), net.JoinHostPort(u.Hostname(), port)
	return via, nil
}

// readRoots reads the roots that variables name now, before the session could change
// them. The system's own take long to load, so alone they wait for the first connection.
func readRoots(file, dirs string) (func() *x509.CertPool, error) {
	var pem []byte
	if file != "" {
		var err error
		if pem, err = os.ReadFile(file); err != nil {
			return nil, &variableError{"SSL_CERT_FILE", fmt.Sprintf("cannot be read: %v", err), "unset it, or name a file of PEM certificates"}
		}
	}
	roots := sync.OnceValue(func() *x509.CertPool { return interlink.Roots(pem) })
	if file+dirs != "" {
		roots() // on Linux, Go takes what they name for the system's
	}
	return roots, nil
}

// choose returns the parent that leads to the host q, or nil.
func (ps parents) choose(q policy.Query, plain bool) *parent {
	addr, _ := netip.ParseAddr(q.Target)
	switch {
	case addr.IsLoopback(), slices.ContainsFunc(ps.noProxy, func(entry string) bool { return bypasses(entry, q, addr) }):
		return nil
	case plain || q.Port == 80:
		return ps.http
	}
	return ps.https
}

// bypasses reports whether an entry of NO_PROXY covers q, whose address is addr
// if it is one. An entry is *, a range, or a name or address with an optional
// port. A name covers those beneath it, with or without a leading dot.
func bypasses(entry string, q policy.Query, addr netip.Addr) bool {
	if prefix, err := netip.ParsePrefix(entry); err == nil {
		return prefix.Contains(addr)
	}
	named, err := policy.ParseAuthority(strings.TrimLeft(entry, "*."), q.Port)
	if err != nil || named.Kind != policy.Host || named.Port != q.Port {
		return entry == "*"
	}
	return q.Target == named.Target || strings.HasSuffix(q.Target, "."+named.Target)
}
