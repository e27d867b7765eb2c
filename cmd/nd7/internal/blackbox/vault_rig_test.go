package blackbox

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"filippo.io/age"
	"github.com/minio/minio-go/v7"

	"nd7/chain"
	"nd7/chain/vault/vaulttest"
	"nd7/helper/api"
)

// A vaultBox is a box with a vault on a real server. The line to it can be made to fail.
type vaultBox struct {
	*box
	place    vaulttest.Place
	url      string
	identity *age.X25519Identity
	server   http.Handler // the line with no fault
	fault    *atomic.Pointer[http.HandlerFunc]
}

func newVaultBox(t *testing.T) vaultBox {
	b := newBox(t)
	v := vaultBox{box: b, place: vaulttest.Locked(t), fault: new(atomic.Pointer[http.HandlerFunc])}
	var err error
	v.identity, err = age.GenerateX25519Identity()
	b.check(err)
	server := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: v.place.Address})
	server.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	v.server = server
	line := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := v.fault.Load(); fault != nil {
			(*fault)(w, r)
		} else {
			server.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() { line.CloseClientConnections(); line.Close() })
	v.url = line.URL + "/" + v.place.Bucket + "/" + v.place.Prefix
	v.prepare()
	return v
}

func (v vaultBox) prepare() {
	v.write("~/identity", v.identity.String()+"\n")
	v.write("~/.aws/credentials", "[default]\naws_access_key_id = "+vaulttest.KeyID+"\naws_secret_access_key = "+vaulttest.Secret+"\n")
}

func (v vaultBox) init() vaultBox {
	v.Helper()
	v.sh("nd7 vault init " + v.url + " --retain 1d --recipient " + v.identity.Recipient().String())
	return v
}

// elsewhere returns another machine that knows the same bucket.
func (v vaultBox) elsewhere() vaultBox {
	other := *v.box
	other.home = homeNumber(homes.Add(1))
	other.dir, other.env = other.path("~/project"), append(slices.Clone(v.env), "HOME="+other.home)
	other.write("README", "")
	other.installDefault()
	v.Cleanup(func() { other.try("nd7 helper stop") })
	v.box = &other
	v.prepare()
	return v
}

func (v vaultBox) fail(how http.HandlerFunc) { v.fault.Store(&how) }
func (v vaultBox) mend()                     { v.fault.Store(nil) }

func refusing(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusForbidden)
	fmt.Fprint(w, "<Error><Code>AccessDenied</Code><Message>no&#10;way\u202e</Message></Error>")
}

func hanging(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // Only then is a hang-up noticed.
	<-r.Context().Done()
}

func folderOf(id string) string { return "~/.local/state/nd7/sessions/" + id }
func eventsOf(id string) string { return folderOf(id) + "/events.ndjson" }

// hooked records a session by hooks: a prompt for each of texts, and its end.
func (b *box) hooked(id string, texts ...string) {
	b.Helper()
	var script strings.Builder
	for _, text := range texts {
		fmt.Fprintf(&script, `echo '{"session_id":%q,"hook_event_name":"UserPromptSubmit","prompt":%q}' | nd7 record`+"\n", id, text)
	}
	b.sh(script.String() + fmt.Sprintf(`echo '{"session_id":%q,"hook_event_name":"SessionEnd"}' | nd7 record`, id))
}

// reforge keeps the first frames of session s1, gives it a new ending, and signs it with the machine's own key.
func (b *box) reforge(keep int, prompts ...string) {
	const id = "s1"
	b.Helper()
	b.sh("nd7 helper stop")
	kept := strings.SplitAfter(b.read(eventsOf(id)), "\n")[:keep]
	b.sh("rm -r " + folderOf(id))
	if keep > 0 {
		last := kept[keep-1]
		b.write(eventsOf(id), strings.Join(kept, ""))
		b.write(folderOf(id)+"/head", fmt.Sprintf("%d %s\n", keep-1, last[len(last)-67:len(last)-3]))
	}
	w, err := chain.Open(b.path(folderOf(id)))
	b.check(err)
	for _, prompt := range prompts {
		b.check(w.Append(chain.Event{Source: "intent:claude-code", Kind: chain.KindPrompt, Body: fmt.Appendf(nil, `{"prompt":%q}`, prompt)}))
	}
	b.check(w.Close())
	b.sh("nd7 key sign " + id + " && nd7 verify " + id)
}

// objects lists every version in the vault.
func (v vaultBox) objects() []minio.ObjectInfo {
	v.Helper()
	all := slices.Collect(v.place.ListObjectsIter(v.Context(), v.place.Bucket, minio.ListObjectsOptions{Prefix: v.place.Prefix + "/", Recursive: true, WithVersions: true}))
	for _, o := range all {
		v.check(o.Err)
	}
	return all
}

func (v vaultBox) coverWithVersions() {
	v.Helper()
	for _, o := range v.objects() {
		_, err := v.place.PutObject(v.Context(), v.place.Bucket, o.Key, strings.NewReader("junk"), 4, minio.PutObjectOptions{})
		v.check(err)
	}
}

func (v vaultBox) coverWithMarkers() {
	v.Helper()
	for _, o := range v.objects() {
		v.check(v.place.RemoveObject(v.Context(), v.place.Bucket, o.Key, minio.RemoveObjectOptions{}))
	}
}

func (v vaultBox) status() api.VaultStatus {
	return decode[api.VaultStatus](v.box, "nd7 vault status --json")
}

// has reports whether the bucket has a checkpoint of the session, and does not ask nd7.
func (v vaultBox) has(id string) bool {
	return slices.ContainsFunc(v.objects(), func(o minio.ObjectInfo) bool {
		return strings.Contains(o.Key, "/"+id+"/") && strings.HasSuffix(o.Key, ".checkpoint")
	})
}

// says runs a script that must exit with status, and print each of parts on either stream.
func (b *box) says(status int, script string, parts ...string) {
	b.Helper()
	r := b.exits(status, b.try(script))
	b.contains(r.stdout+r.stderr, parts...)
}
