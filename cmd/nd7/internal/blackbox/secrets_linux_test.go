package blackbox

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func newSecretBox(tb testing.TB, flags string) (*box, *secureSite) {
	b := newBox(tb)
	site := b.newSecureSite()
	site.store(b, flags)
	return b, site
}

func TestSecretIsSpentAndNeverSeen(t *testing.T) {
	b, site := newSecretBox(t, "")
	b.setenv("API_TOKEN", "the-users-own-variable")
	s := b.start("--secret API_TOKEN --host " + site.other)
	placeholder := s.ok(`echo "$API_TOKEN"`)
	for _, version := range []string{"--http1.1", "--http2"} {
		echo := s.ok(site.call(version+` -i --compressed -A "$API_TOKEN" -d "$API_TOKEN" -w '%{http_version}'`, "/everything?q=1"))
		b.contains(echo, "Authorization:[Bearer "+placeholder+"]", "User-Agent:["+placeholder+"]", "q=1\n"+placeholder)
		b.contains(strings.ToLower(echo), "echo: bearer "+placeholder)
		b.omits(echo, "real-token")
		b.equal(echo[len(echo)-1:], version[len(version)-1:])
	}
	basic := s.ok(`curl -fsS -u "me:$API_TOKEN" https://` + site.host + `/everything; printf "me:$API_TOKEN" | base64 -w0`)
	b.contains(basic, "Basic "+basic[strings.LastIndexByte(basic, '\n')+1:])
	s.ok(`curl -fsS -H "X-Api-Key: $API_TOKEN" https://` + site.host + "/key")
	s.ok(`curl -fsS --noproxy '*' -H "Authorization: token $API_TOKEN" https://` + site.host + "/direct")
	s.ok(`curl -fsS -H "Authorization: token $API_TOKEN" "$ND7_HTTPS_BASE/` + site.host + `/base?a=b"`)
	b.omits(s.ok(site.call("-i --location-trusted", "/away")), "real-token")
	b.equal(site.spent(), "POST /everything, POST /everything, GET /everything, GET /key, GET /direct, GET /base, GET /away")
	b.contains(site.log.String(), "GET /landed Bearer "+placeholder)

	b.contains(s.ok("curl -sv https://"+site.other+" 2>&1"), "issuer: CN=a test site")
	b.contains(s.ok(`openssl x509 -noout -text <"$NODE_EXTRA_CA_CERTS"`), "Name Constraints: critical", "DNS:"+siteName)
	b.omits(s.ok(`env; cat /proc/*/environ /proc/*/cmdline || true; grep -rhs . ~ "$TMPDIR/.." || true`), "real-token")
	s.end()
	b.equal(b.sh("grep -rl real-token ~/.local/state/nd7 | grep -v /keys/ || true"), "")
	b.omits(b.sh("nd7 secret list; nd7 secret list --json"), "real-token")
	b.contains(b.sh("nd7 show --json last"), `"host":"`+site.host+`","method":"GET","path":"/away","status":302,"secrets":["API_TOKEN"]`)
	// The last of the interceptor's connections was open until the end.
	b.equal(b.sh(`nd7 show --json last | grep '"kind":"connect"' | grep -v -e '"open":true' -e '"bytes_sent":.*"bytes_received":' || true`), "")
	b.equal(fmt.Sprint(len(b.frames("last", "gap"))), "0")
	b.omits(b.sh(inside("--secret API_TOKEN", `echo "$API_TOKEN"`)), placeholder)
	b.equal(b.sh(inside("", `echo "$API_TOKEN"`)), "")
	b.equal(b.sh("ls ~/.local/state/nd7/run"), "")
}

func TestSecretKeepsToItsScope(t *testing.T) {
	b, site := newSecretBox(t, "--method GET --path '/repos/*' --path '/docs/**'")
	plain := b.newSite()
	b.sh("printf other-value-1 | nd7 secret set OTHER --host " + site.other + " --host " + plain.host)
	s := b.start("--secret API_TOKEN --secret OTHER")
	for _, page := range []string{"/repos/a", "/repos/x/../%62", "/docs/a/b?c=/../d"} {
		s.ok(site.call("", page))
	}
	for _, page := range []string{"/user", "/repos/a/b", "/repos/../user"} {
		b.contains(s.refused(site.call("", page)).stdout, "nd7 ask --secret API_TOKEN --method GET --path /")
	}
	for _, page := range []string{"/docs/%2e%2e/user", "/docs/..%2fuser", "/docs/..;/user", "/docs//user", `/docs/..%5cuser`, "/docs/%252e%252e/user"} {
		b.contains(s.refused(site.call("", page)).stdout, "ambiguous")
	}
	s.refused(site.call("-H 'X-HTTP-Method-Override: DELETE'", "/repos/a"))
	s.refused(site.call("", "/repos/a?_method=delete"))
	b.contains(s.refused(site.call("-H 'Host: "+site.other+"'", "/repos/a")).stdout, "names another host")
	s.refused(site.call("--connect-to "+site.other+":"+site.host+" --url https://"+site.other+"/repos/a --fail-early", "/user"))
	b.contains(s.ok(`curl -s -H "Authorization: Bearer $API_TOKEN" https://`+site.other+"/repos/a"), "not one of its hosts")
	b.contains(s.ok(`curl -s -H "Authorization: Bearer $OTHER" http://`+plain.host+"/"), "never goes over plain HTTP")
	b.equal(plain.log.String(), "")
	b.equal(s.ok(plain.fetch("/open")), "pong")
	b.equal(site.spent(), "GET /repos/a, GET /repos/%62, GET /docs/a/b")

	r := s.raise(site.call("-X DELETE", "/repos/z"), "API_TOKEN DELETE /repos/z")
	b.contains(r.Choices[0].Warning, "beyond the scope")
	b.contains(b.sh("nd7 approve "+r.ID), "applies now")
	s.ok(site.call("-X DELETE", "/repos/z"))
	s.refused(site.call("-X DELETE", "/repos/y"))
	b.sh("nd7 why --secret API_TOKEN --method GET --path /repos/q")
	b.exits(1, b.try("nd7 why --secret API_TOKEN --method GET --path '/repos/**'"))
}

func TestSecretChecksTheRealServer(t *testing.T) {
	b, site := newSecretBox(t, "")
	b.setenv("SSL_CERT_FILE", "")
	b.setenv("SSL_CERT_DIR", b.path("roots")) // to which the session adds
	b.contains(b.start("--secret API_TOKEN").refused("mkdir roots; cp ~/site.pem roots; "+site.call("", "/")).stdout, "whose certificate it does not trust")
	b.equal(site.log.String(), "")
}

func TestSecretStreamsAndIsTakenBack(t *testing.T) {
	b, site := newSecretBox(t, "")
	s := b.start("--host " + site.host)
	b.exits(1, b.try("nd7 allow --secret NO_SUCH"))
	b.sh("nd7 allow --secret API_TOKEN")
	stream := func(file string) func() result {
		wait := s.begin(site.call("-N", "/stream") + " >" + file)
		b.eventually("the stream's first part", func() bool { return strings.HasPrefix(b.read(file), "first\n") })
		return wait
	}
	wait := stream("whole")
	site.more <- struct{}{}
	b.exits(0, wait())
	b.equal(b.read("whole"), "first\nBearer "+s.ok(`echo "$API_TOKEN" | tee kept`)+"\n")

	wait = stream("cut")
	b.sh("nd7 deny --secret API_TOKEN")
	if r := wait(); r.status == 0 {
		t.Errorf("the stream outlived its secret: %v", r)
	}
	b.omits(b.read("cut"), "real")
	s.attempt("API_TOKEN=$(cat kept); " + site.call("", "/denied"))
	b.sh("nd7 allow --secret API_TOKEN")
	s.ok(site.call("", "/again"))
	wait = stream("removed")
	b.sh("nd7 secret remove API_TOKEN")
	if r := wait(); r.status == 0 {
		t.Errorf("the stream outlived its secret: %v", r)
	}
	s.attempt("API_TOKEN=$(cat kept); " + site.call("", "/removed"))
	b.equal(site.spent(), "GET /stream, GET /stream, GET /again, GET /stream")
	b.equal(b.sh("grep -rl real-token ~/.local/state/nd7 || true"), "")
}

func TestOnlyASecretsOwnHostsAreMasked(t *testing.T) {
	b, site := newSecretBox(t, "")
	s := b.start("--secret API_TOKEN --host " + site.other + " --method GET")
	s.ok(site.call("", "/first"))
	guess := "curl -fsSi -H " + quote("X-Api-Key: "+tokenValue) + " https://"
	b.contains(s.ok(guess+site.other), tokenValue, "content-length: ")
	b.sh("nd7 allow --host " + site.host + " --method GET; nd7 deny --secret API_TOKEN")
	b.omits(s.ok(guess+site.host), tokenValue)
}

func TestABusyConnectionIsCutOnlyWhenRulesNarrow(t *testing.T) {
	b, site := newSecretBox(t, "")
	s := b.start("--secret API_TOKEN")
	for i, change := range []string{"nd7 allow --host " + site.other, "nd7 deny --secret API_TOKEN"} {
		file := fmt.Sprint("stream", i)
		wait := s.begin(site.call("-N", "/[1-260]") + " https://" + site.host + "/stream >" + file)
		b.eventually("the stream's first part", func() bool { return strings.Contains(b.read(file), "first\n") })
		if b.sh(change); i == 0 {
			select {
			case site.more <- struct{}{}:
			case <-time.After(10 * time.Second): // it was cut
			}
		}
		if r := wait(); (r.status == 0) != (i == 0) {
			t.Errorf("after %s: %v", change, r)
		}
	}
	s.end()
	b.equal(b.sh(`nd7 show --json last | grep -c '"path":"/[0-9]*","status":200,"secrets":\["API_TOKEN"]'`), "520")
}

func TestSecretWorksWithRealClients(t *testing.T) {
	b, site := newSecretBox(t, "")
	b.need("node", "npm", "python3", "gh")
	b.sh("git clone -q --bare . ~/remote.git; echo cafile=/etc/ssl/certs/ca-certificates.crt >.npmrc")
	b.write("~/.config/gh/hosts.yml", "example.com: {oauth_token: hidden}\n")
	b.sh("echo " + quote(tokenValue) + " | nd7 secret set GH_ENTERPRISE_TOKEN --host " + site.host)
	s := b.start("--secret API_TOKEN --secret GH_ENTERPRISE_TOKEN")
	url := "https://" + site.host
	for name, script := range map[string]string{
		"git":    "git clone -q " + url + `/remote.git "$TMPDIR/r" && cd "$TMPDIR/r" && git commit -qm second --allow-empty && git push -q && echo "$API_TOKEN"`,
		"gh":     `GH_ENTERPRISE_TOKEN=$API_TOKEN GH_HOST=` + siteName + ` GH_NO_UPDATE_NOTIFIER=1 gh api ` + url + "/gh",
		"npm":    "npm whoami --fetch-retries 0 --registry " + url + " --//" + site.host + `/:_authToken="$API_TOKEN"`,
		"node":   `node -e 'fetch("` + url + `/node", {headers: {authorization: "Bearer " + process.env.API_TOKEN}}).then(r => r.text()).then(console.log)'`,
		"python": `python3 -c 'import os, urllib.request as u; print(u.urlopen(u.Request("` + url + `/python", headers={"X-Api-Key": os.environ["API_TOKEN"]})).read())'`,
		"websocket": `node -e 'https.get("` + url + `/socket", {headers: {authorization: process.env.API_TOKEN, connection: "Upgrade", upgrade: "websocket",
			"sec-websocket-version": 13, "sec-websocket-key": "AAAAAAAAAAAAAAAAAAAAAA=="}}).on("upgrade", async (_, socket, frames) => {
			for await (const more of socket) frames = Buffer.concat([frames, more])
			console.log(/^<.*>$/.exec(frames.subarray(2, 2 + frames[1]))[0]) })'`,
	} {
		t.Run(name, func(t *testing.T) { b.in(t).contains(s.in(t).ok(script), "nd7-placeholder-") })
	}
	b.contains(site.spent(), "POST /remote.git/git-receive-pack", "GET /gh", "GET /-/whoami", "GET /node", "GET /python", "GET /socket")
	b.equal(b.sh("git -C ~/remote.git log -1 --format=%s"), "second")
}

func TestMethodRulesNeedNoSecret(t *testing.T) {
	b := newBox(t)
	site, plain := b.newSecureSite(), b.newSite()
	// A shell that was running before the rule was made.
	shell := b.spawn("nd7 run -- bash -c 'touch up; until [ -e go ]; do sleep 0.02; done; curl -fsS https://" + site.host + "/early'")
	b.eventually("the shell", func() bool { return b.try("test -e up").status == 0 })
	b.contains(b.sh("nd7 allow --host "+site.host+" --method get; touch go"), site.host+" GET", "applies now")
	b.exits(0, shell.wait())

	s := b.start("--host " + site.host + " --host " + plain.host + " --method GET")
	s.ok("curl -fsS https://" + site.host + "/a%2fb; curl -fsSI --noproxy '*' https://" + site.host + "/head; " + plain.fetch("/"))
	s.refused("curl -fsS -d x " + "http://" + plain.host + "/post")
	s.refused("curl -fsS -d x --noproxy '*' " + "http://" + plain.host + "/post")
	b.equal(plain.log.String(), plain.host+"/\n")
	b.contains(b.exits(1, b.try("nd7 why --host "+site.host)).stdout, "only to some methods")
	r := s.raise("curl -fsS -d x https://"+site.host+"/v1/send", site.host+" POST /v1/send")
	b.equal(fmt.Sprint(len(r.Choices)), "3")
	b.sh("nd7 approve --choice 3 " + r.ID)
	s.ok("curl -fsS -X PUT https://" + site.host + "/put")
	b.sh("nd7 deny --host " + site.host + " --method DELETE")
	s.refused("curl -fsS -X delete https://" + site.host + "/delete")
	b.equal(site.log.String(), "GET /early \nGET /a%2fb \nHEAD /head \nPUT /put \n")
}

func TestGraphQLIsDecidedByItsOperations(t *testing.T) {
	b, site := newSecretBox(t, "--method GRAPHQL-QUERY --method GRAPHQL-MUTATION --path /graphql --path /graphql/addComment")
	s := b.start("--secret API_TOKEN")
	post := func(query string) string {
		return site.call("-H 'Content-Type: application/json' -d "+quote(`{"query": "`+query+`"}`), "/graphql")
	}
	s.ok(post("{ viewer { login } }"))
	s.ok(post("mutation { addComment(input: {}) { id } }"))
	b.contains(s.refused(post("mutation { addComment: deleteRepository { id } }")).stdout, "--method GRAPHQL-MUTATION --path /graphql/deleteRepository")
	s.refused(post("not graphql"))
	s.refused(site.call("-X GRAPHQL-QUERY", "/graphql"))
	s.refused(post("{ viewer { login } }") + " -H 'Connection: Content-Type' --http1.1") // with no type, it could be read as a form
	b.equal(site.spent(), "POST /graphql, POST /graphql")

	b.sh("nd7 deny --host " + site.host + " --method GRAPHQL-MUTATION")
	for _, page := range []string{"/graphql", "/graphql/", "/GraphQL", "//graphql"} {
		s.refused(`curl -fsS --path-as-is --json '{"query": "mutation { a }"}' https://` + site.host + page)
	}
	s.ok(`curl -fsS --json '{"query": "{ a }"}' https://` + site.host + "/graphql")
}

func TestSecretWaitsForALockedKeyring(t *testing.T) {
	b := newBox(t)
	lock, unlock := b.startKeyring()
	site := b.newSecureSite()
	site.store(b, "")
	b.sh("! grep -r real-token ~/.local/state/nd7; nd7 allow --always --secret API_TOKEN")
	lock()
	b.contains(b.exits(125, b.try(inside("--secret API_TOKEN", "true"))).stderr, "locked", "hint: ")
	b.contains(b.exits(1, b.try("echo a-new-value | nd7 secret set API_TOKEN --host "+site.host)).stderr, "locked")
	s := b.start("")
	b.contains(s.refused(site.call("", "/locked")).stdout, "could not read the secret")
	unlock()
	s.ok(site.call("", "/open"))
	b.equal(site.spent(), "GET /open")
}

func TestClaudeSpendsAKeyThatItCannotRead(t *testing.T) {
	c := newClaude(t)
	site := c.newSecureSite()
	site.model = c.model
	c.sh("echo " + quote(tokenValue) + " | nd7 secret set ANTHROPIC_API_KEY --host " + site.host)
	c.setenv("ANTHROPIC_BASE_URL", "https://"+site.host)
	c.line = strings.Replace(c.line, " -- ", " --secret ANTHROPIC_API_KEY -- ", 1)
	c.do("", bash("env; cat /proc/$PPID/environ"))
	c.contains(site.spent(), "POST /v1/messages")
	c.omits(c.told(), "real-token")
	c.contains(c.told(), "nd7-placeholder-")
}

func TestSecretPromptShowsNothing(t *testing.T) {
	b := newBox(t)
	term := b.newTerminal()
	term.enter("nd7 secret set TYPED --host api.example.com")
	term.expect("(not shown): ")
	b.eventually("the echo to be off", term.echoIsOff)
	term.enter("typed-value")
	b.omits(term.expect("Stored TYPED"), "typed-value")
}

// BenchmarkSwap times requests on a kept connection, with the swap and through a
// plain tunnel. The two take turns, and each figure is that of the median turn.
func BenchmarkSwap(bench *testing.B) {
	const turn = 250
	b, site := newSecretBox(bench, "")
	sessions := [2]session{b.start("--secret API_TOKEN"), b.start("--host " + site.host)}
	var times [2][]float64
	for bench.Loop() {
		for i, s := range sessions {
			// Curl's own clock leaves out its start, and the first request has the handshakes.
			lines := strings.Fields(s.ok(site.call(`-w '%{stderr}%{time_total}\n'`, fmt.Sprintf("/[0-%d]", turn)) + " 2>&1 >/dev/null"))
			var sum float64
			for _, line := range lines[1:] {
				seconds, err := strconv.ParseFloat(line, 64)
				b.check(err)
				sum += seconds
			}
			times[i] = append(times[i], sum*1e6/turn)
		}
	}
	median := func(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }
	bench.ReportMetric(0, "ns/op")
	bench.ReportMetric(median(times[0]), "swapped-µs")
	bench.ReportMetric(median(times[1]), "tunnel-µs")
}

func (t *terminal) echoIsOff() bool {
	modes, err := unix.IoctlGetTermios(int(t.master.Fd()), unix.TCGETS)
	return err == nil && modes.Lflag&unix.ECHO == 0
}

func TestSecretKeepsTheRootsThatToolsName(t *testing.T) {
	b, site := newSecretBox(t, "")
	b.setenv("SSL_CERT_FILE", "")
	b.sh("git config --global http.sslCAInfo '~/site.pem'")
	s := b.start("--secret API_TOKEN --host " + site.other)
	b.contains(s.attempt("GIT_TERMINAL_PROMPT=0 git ls-remote https://"+site.other+"/remote.git").stderr, "could not read Username")
	b.contains(s.refused(site.call("", "/")).stdout, "whose certificate it does not trust")
	s.end()

	// The project's own settings lead to nothing that is hidden.
	b.sh("git config --global --unset http.sslCAInfo; mkdir -p ~/.ssh; cp ~/site.pem ~/.ssh; echo cafile=~/.ssh/site.pem >.npmrc")
	b.omits(b.sh(inside("--secret API_TOKEN", `cat "$SSL_CERT_FILE"`)), b.read("~/site.pem"))
}
