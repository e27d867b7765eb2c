package supervisor

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"nd7/helper/paths"
	"nd7/sandbox/policy"
)

// environment is the user's, less secrets, with what nd7 and the adapter set.
func (l *launch) environment(agent map[string]string) []string {
	s, tmp := l.session, l.dir+"/tmp"
	proxyURL, pathPrefix := l.sandbox.Environment(s.dir)
	local := "localhost,127.0.0.1,::1,0.0.0.0" // dev servers print the last as their address
	if own, err := url.Parse(proxyURL); err == nil && own.Hostname() != "127.0.0.1" {
		local += "," + own.Hostname() // for baseVariable
	}
	set := map[string]string{
		"ND7_SESSION": s.id, "TMPDIR": tmp, "TMP": tmp, "TEMP": tmp, "TMPPREFIX": tmp + "/zsh",
		"HTTP_PROXY": proxyURL, "HTTPS_PROXY": proxyURL, "NO_PROXY": local,
		"http_proxy": proxyURL, "https_proxy": proxyURL, "no_proxy": local,
	}
	maps.Copy(set, s.furnish(proxyURL))
	maps.Copy(set, agent)
	// The note after a denial tells the model to run nd7.
	if _, err := exec.LookPath("nd7"); err != nil && os.Getenv("PATH") != "" {
		if self, err := paths.Binary("nd7"); err == nil {
			set["PATH"] = cmp.Or(set["PATH"], os.Getenv("PATH")) + ":" + filepath.Dir(self)
		}
	}
	l.favourEnvironment(set)
	s.inspector.attach(l.proxy, proxyURL, set)
	if pathPrefix != "" {
		set["PATH"] = pathPrefix + ":" + cmp.Or(set["PATH"], os.Getenv("PATH"), "/usr/bin:/bin")
	}
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		_, replaced := set[name]
		_, replacedInLower := set[strings.ToLower(name)] // npm reads its variables in either case
		// The proxy chains to the user's own; a client must not try that itself.
		return replaced || replacedInLower || strings.EqualFold(name, "ALL_PROXY") || !s.passes(name)
	})
	for _, name := range slices.Sorted(maps.Keys(set)) {
		env = append(env, name+"="+set[name])
	}
	return env
}

func (s *session) passes(name string) bool {
	return s.rules.Decide(policy.Query{Kind: policy.Env, Target: name}).Allowed
}

// withheld names the variables that the session does not get.
func (s *session) withheld() (names []string) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); !s.passes(name) && !s.inspector.standsIn(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// mentionWithheld names each variable the first time that it is left out in a project.
func (s *session) mentionWithheld(names []string) {
	if len(names) == 0 {
		return
	}
	told := s.saidOf("withheld")
	fresh := slices.DeleteFunc(slices.Clone(names), told.has)
	if len(fresh) == 0 {
		return
	}
	s.Notice(fmt.Sprintf("left out of the environment, as likely secrets: %s (--env NAME keeps one)", strings.Join(fresh, ", ")))
	told.add(fresh)
}
