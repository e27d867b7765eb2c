package proxy

import (
	"crypto/subtle"
	"encoding/base64"
	"slices"
	"strings"
	"syscall"
)

// git sends the password only once it has been asked for it.
var errPassword = &failure{
	"407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm=\"nd7\"",
	"nd7: this proxy belongs to one session, and takes the password in that session's HTTPS_PROXY.", syscall.EACCES,
}

func (p *Proxy) admits(h head) bool {
	return p.Password == "" || slices.ContainsFunc(h.fields, func(f field) bool {
		scheme, encoded, _ := strings.Cut(f.value, " ")
		login, _ := base64.StdEncoding.DecodeString(encoded)
		_, password, _ := strings.Cut(string(login), ":")
		return f.is("Proxy-Authorization") && strings.EqualFold(scheme, "Basic") && subtle.ConstantTimeCompare([]byte(password), []byte(p.Password)) == 1
	})
}

func basicLogin(user, password string) []field {
	return []field{{"Proxy-Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))}}
}
