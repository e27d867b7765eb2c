package blackbox

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/minio/minio-go/v7"

	"nd7/chain/vault/vaulttest"
	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/paths"
)

func TestVaultShipsDuringASession(t *testing.T) {
	v := newVaultBox(t).init()
	s := v.start("")
	s.ok("echo private-words")
	v.eventually("a running session in the vault", func() bool { return v.has(s.id) })
	s.end()
	v.eventually("the backlog to go", func() bool { return v.status().Backlog.Sessions == 0 })
	v.says(0, "nd7 verify --vault last", "vouches for")
	v.contains(v.read(eventsOf(s.id)), "private-words")

	for _, o := range v.objects() {
		mode, until, err := v.place.GetObjectRetention(t.Context(), v.place.Bucket, o.Key, o.VersionID)
		v.check(err)
		if *mode != minio.Compliance || time.Until(*until) < 23*time.Hour {
			t.Errorf("%s is kept in mode %s until %s", o.Key, *mode, until)
		}
		object, err := v.place.GetObject(t.Context(), v.place.Bucket, o.Key, minio.GetObjectOptions{})
		v.check(err)
		data, err := io.ReadAll(object)
		v.check(err)
		if v.omits(string(data), "private-words"); strings.HasSuffix(o.Key, ".checkpoint") {
			v.contains(string(data), "nd7/session/"+s.id+"\n")
		}
	}
}

func TestVaultTakesWhatWasJustRecorded(t *testing.T) {
	v := newVaultBox(t).init()
	for i, command := range []string{"nd7 verify --vault hooked", "nd7 ship", "nd7 verify --vault hooked", "nd7 ship hooked"} {
		v.sh(strings.Repeat(hook("UserPromptSubmit", "")+"\n", 3) + command)
		if backlog := v.status().Backlog; backlog.Frames != 0 {
			t.Errorf("round %d: %s left %+v", i, command, backlog)
		}
	}
}

func TestVaultInitRefuses(t *testing.T) {
	v := newVaultBox(t)
	to := " --recipient " + v.identity.Recipient().String()
	v.says(1, "nd7 vault init "+vaulttest.Unlocked(t).URL()+to, "Object Lock")
	v.says(1, "nd7 vault init http://"+v.place.Address+"/no-such-bucket"+to, "hint: check the address")
	v.says(1, "AWS_ACCESS_KEY_ID=a AWS_SECRET_ACCESS_KEY=b nd7 vault init "+v.url+to, "InvalidAccessKeyId")
	v.says(1, "AWS_SHARED_CREDENTIALS_FILE=/dev/null nd7 vault init "+v.url+to, "no credentials")
	v.says(1, "nd7 vault init --profile absent "+v.url+to, "no access key")
	v.says(2, "nd7 vault init http://key:secret@"+v.place.Address+"/locked"+to, "credentials do not go in the address")
	v.says(2, "nd7 vault init "+v.url, "needs a recipient")
	for _, private := range []string{" --recipient " + v.identity.String(), " --recipients-file ~/identity"} {
		r := v.exits(1, v.try("nd7 vault init "+v.url+private))
		v.contains(r.stderr, "a private key")
		v.omits(r.stderr, v.identity.String())
	}
	v.says(1, "nd7 vault status", "no vault")
	v.says(2, "nd7 verify --vault --all", "no vault")

	v.sh("nd7 vault init s3://locked/" + v.place.Prefix + " --endpoint http://" + v.place.Address + to)
	v.omits(v.read("~/.local/state/nd7/vault.json")+v.sh("nd7 vault status --json"), vaulttest.Secret)
	v.sh("nd7 vault init --remove")
	v.says(1, "grep -r "+vaulttest.Secret+" ~/.local/state/nd7")
	v.says(1, "nd7 ship", "no vault")
}

func TestVaultCatchesTampering(t *testing.T) {
	rehash := func(v vaultBox) { v.reforge(1, "innocent", "as well", "and more") }
	shipAgain := func(v vaultBox) {
		time.Sleep(time.Second) // The server's clock has whole seconds, and fetch goes by which came first.
		v.sh("nd7 ship s1")
	}
	remove := func(v vaultBox) { v.sh("rm -r " + folderOf("s1")) }
	for name, c := range map[string]struct {
		tamper func(vaultBox)
		want   string
	}{
		"edit":          {func(v vaultBox) { v.sh("sed -i.old s/guilty/gentle/ " + eventsOf("s1")) }, "edited"},
		"rehash":        {rehash, "rewritten"},
		"cut":           {func(v vaultBox) { v.reforge(1) }, "cut short"},
		"delete":        {remove, "deleted"},
		"no checkpoint": {func(v vaultBox) { v.sh("rm " + folderOf("s1") + "/checkpoint") }, "unsigned"},
		"another key": {func(v vaultBox) {
			v.sh("nd7 helper stop; rm -r ~/.local/state/nd7/keys")
			v.init().reforge(0, "all", "new", "words")
			shipAgain(v)
		}, "rewritten"},
		"shipped again":   {func(v vaultBox) { v.reforge(1, "innocent", "as well"); shipAgain(v) }, "rewritten"},
		"a newer version": {func(v vaultBox) { rehash(v); v.coverWithVersions() }, "rewritten"},
		"a delete marker": {func(v vaultBox) { remove(v); v.coverWithMarkers() }, "deleted"},
		"pruned after":    {func(v vaultBox) { v.reforge(1); v.hooked("s1"); v.sh("nd7 prune --max-size 1B --unshipped") }, "is not the log"},
	} {
		t.Run(name, func(t *testing.T) {
			v := newVaultBox(t).init()
			v.hooked("s1", "first", "guilty")
			original := v.read(eventsOf("s1"))
			v.says(0, "nd7 verify --vault s1")
			c.tamper(v)
			v.says(1, "nd7 verify --vault s1", "damaged", c.want)
			v.says(1, "nd7 verify --vault", "1 damaged")
			v.try("nd7 vault fetch s1 --identity ~/identity --to ~/back")
			v.equal(v.read("~/back/s1/events.ndjson"), original)
		})
	}
}

func TestVaultMeddlingIsNoDamage(t *testing.T) {
	v := newVaultBox(t).init()
	v.hooked("s1", "first")
	v.sh("nd7 ship")
	v.coverWithVersions()
	v.coverWithMarkers()
	v.says(0, "nd7 verify --vault s1", "intact", "Warning")

	// A version that cannot be read may be any checkpoint, and hides no damage that the others show.
	newest := slices.DeleteFunc(v.objects(), func(o minio.ObjectInfo) bool { return o.IsDeleteMarker || !strings.HasSuffix(o.Key, ".checkpoint") })
	v.fail(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("versionId") == newest[0].VersionID {
			refusing(w, r)
		} else {
			v.server.ServeHTTP(w, r)
		}
	})
	v.says(2, "nd7 verify --vault s1", "cannot be read")
	v.reforge(0, "innocent", "as well", "and more")
	v.says(1, "nd7 verify --vault s1", "rewritten")
}

func TestVaultFetchAndOtherMachines(t *testing.T) {
	v := newVaultBox(t).init()
	v.hooked("only-here", "first")
	v.hooked("both", "mine")
	v.sh(`{ printf '{"session_id":"large","hook_event_name":"Stop","text":"'; yes 'some words' | tr -d '\n' | head -c 9000000; echo '"}'; } | nd7 record`)
	v.sh("nd7 verify --vault large && nd7 ship")
	key := v.sh("nd7 key")

	other := v.elsewhere()
	from := " --identity ~/identity --from " + v.url
	other.says(0, "nd7 vault fetch lar"+from, "Not proved: whose key")
	if other.read("~/.local/state/nd7/fetched/large/events.ndjson") != v.read(eventsOf("large")) {
		t.Error("a log of several pieces came back changed")
	}
	other.sh("nd7 vault fetch only --to ~/got --key " + key + from + " && nd7 verify ~/got/only-here --key " + key)
	other.says(1, "nd7 vault fetch only --key $(nd7 key)"+from, "signature")
	other.says(1, "nd7 vault fetch ../x"+from, "no session")
	stranger, err := age.GenerateX25519Identity()
	v.check(err)
	other.says(1, "echo "+stranger.String()+" | nd7 vault fetch only --identity - --from "+v.url, "none of these private keys")
	other.says(1, "grep -r AGE-SECRET-KEY ~/.local/state/nd7")

	other.init().hooked("both", "theirs")
	other.says(0, "nd7 verify --vault --all", "1 intact, 0 damaged", "3 sessions of other machines")
	v.says(0, "nd7 verify --vault --all", "3 intact, 0 damaged")
	if list := decode[[]api.VaultCopy](v.box, "nd7 vault list --json"); len(list) != 4 {
		t.Errorf("the vault lists %+v", list)
	}

	v.says(0, "nd7 vault fetch both -i ~/identity", "already")
	v.sh("sed -i.old s/mine/mien/ " + eventsOf("both"))
	v.says(1, "nd7 vault fetch both -i ~/identity", "differs")
	v.contains(v.read(eventsOf("both")), "mien")
	v.sh("rm -r " + folderOf("both") + " && nd7 vault fetch both -i ~/identity && nd7 verify --vault both")
}

func TestVaultThatIsAwayLosesNothing(t *testing.T) {
	v := newVaultBox(t).init()
	v.fail(hanging)
	v.sh("nd7 run -- true")
	id := decode[[]api.Session](v.box, "nd7 sessions --json")[0].ID
	v.says(0, "nd7 vault status", "of 1 session", "does not answer")
	v.says(1, "nd7 ship", "does not answer", "nothing is lost")
	v.sh("kill -9 $(cat ~/.local/state/nd7/helper.lock)")

	v.fail(refusing)
	v.says(1, "nd7 ship", "nothing is lost")
	v.says(2, "nd7 verify --vault last", "not available")
	v.says(0, "nd7 vault status", "of 1 session", `no\nway\u202e`)
	helper, err := client.Dial(t.Context(), paths.Under(v.home))
	v.check(err)
	defer helper.Close()
	defer time.AfterFunc(patience, func() { helper.Close() }).Stop()
	seen, troubled := errors.New("seen"), false
	err = helper.Watch(t.Context(), api.WatchOptions{}, func(s api.State) error {
		if s.Vault.Sessions == 1 && s.Vault.Frames > 0 && strings.Contains(s.Vault.Problem, "AccessDenied") {
			troubled = true
			v.mend()
		} else if troubled && *s.Vault == (api.Backlog{}) {
			return seen
		}
		return nil
	})
	if !errors.Is(err, seen) || !v.has(id) {
		t.Errorf("the watcher saw trouble: %v, and then: %v", troubled, err)
	}
}

func TestVaultTakesOlderLogsOnlyOnRequest(t *testing.T) {
	v := newVaultBox(t)
	v.hooked("old", "from before")
	v.hooked("signed", "since")
	v.sh("nd7 helper stop; rm " + folderOf("old") + "/checkpoint")
	v.init().sh("nd7 ship")
	if s := v.status(); v.has("old") || !v.has("signed") || s.Older != 1 || s.Shipped != 1 {
		t.Fatalf("%+v", s)
	}
	v.says(0, "nd7 ship --all", "old: shipped 2 frames, signed late")
	v.says(0, "nd7 verify --vault old", "late")
}
