package vault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"nd7/chain"
)

const listedCheckpoint = "<Version><Key>laptop/s1/0123456789abcdef/000000000001.checkpoint</Key><VersionId>v</VersionId></Version>"

// Half a listing could hide the checkpoint that convicts a log.
func TestABrokenListingIsNoListing(t *testing.T) {
	const page = "<ListVersionsResult>" + listedCheckpoint + "<IsTruncated>true</IsTruncated><NextKeyMarker>k</NextKeyMarker></ListVersionsResult>"
	for name, serve := range map[string]func(w http.ResponseWriter, r *http.Request, giveUp func()){
		"cut": func(w http.ResponseWriter, _ *http.Request, _ func()) {
			fmt.Fprint(w, "<ListVersionsResult>"+listedCheckpoint)
		},
		"endless": func(w http.ResponseWriter, _ *http.Request, _ func()) {
			_, err := fmt.Fprint(w, "<ListVersionsResult><Name>")
			for filler := strings.Repeat("x", 1<<16); err == nil; {
				_, err = io.WriteString(w, filler)
			}
		},
		"refused at its second page": func(w http.ResponseWriter, r *http.Request, _ func()) {
			if r.URL.Query().Has("key-marker") {
				w.WriteHeader(http.StatusForbidden)
			}
			fmt.Fprint(w, page)
		},
		"given up at its second page": func(w http.ResponseWriter, r *http.Request, giveUp func()) {
			if r.URL.Query().Has("key-marker") {
				giveUp()
			}
			fmt.Fprint(w, page)
		},
	} {
		ctx, giveUp := context.WithCancel(t.Context())
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, giveUp) }))
		b, err := Open(Access{URL: server.URL + "/bucket", Region: "r", KeyID: "a", Secret: "b"})
		must(t, err)
		if copies, err := b.Copies(ctx); !errors.Is(err, ErrUnavailable) {
			t.Errorf("%s: %d logs, %v", name, len(copies), err)
		}
		giveUp()
		server.Close()
	}
}

func TestBadAddresses(t *testing.T) {
	for _, address := range []string{"", "bucket", "ftp://h.test/bucket", "https://h.test", "https://a:b@h.test/bucket", "https://h.test/bucket?x", "https://h.test/bucket/a/../b"} {
		if _, err := Open(Access{URL: address, KeyID: "a", Secret: "b"}); err == nil {
			t.Errorf("%q was taken", address)
		}
	}
}

// A name that is taken leads nowhere but down, and has a range that fits in memory.
func FuzzObjectName(f *testing.F) {
	n := Name{"laptop", "s1", "0123456789abcdef"}
	for _, name := range []string{n.checkpoint(3), n.piece(0, 10), n.piece(-5, 5), n.piece(0, maxPiece+1), "a/../b/000000000001.checkpoint"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		o := object{name: name}
		n, isPiece, ok := o.parse()
		if path := n.Machine + "/" + n.Session + "/" + n.Origin; ok && (filepath.Clean(path) != path || !filepath.IsLocal(path) ||
			o.start < 0 || o.end <= o.start || isPiece && o.end-o.start > maxPiece) {
			t.Fatalf("took %+v as %+v", o, n)
		}
	})
}

// Whatever the pieces hold, what is kept of them is the start of the log that was signed.
func FuzzFetchedFrames(f *testing.F) {
	m := newMachine(f)
	var wanted []Signed
	for _, text := range []string{"one", "two"} {
		m.record(text, text)
		signed, err := chain.ReadCheckpoint(m.dir)
		must(f, err)
		c, err := m.keys.Open(signed)
		must(f, err)
		wanted = append(wanted, Signed{Checkpoint: c})
	}
	log := m.log()
	f.Add(uint(len(log)), "", uint(len(log)))
	f.Add(uint(len(log)-100), "x\n", uint(0))
	f.Fuzz(func(t *testing.T, keep uint, insert string, resume uint) {
		size := uint(len(log))
		given := log[:min(keep, size)] + insert + log[min(resume, size):]
		var kept strings.Builder
		got, _, err := keepSigned(&kept, strings.NewReader(given), wanted)
		if err != nil || !strings.HasPrefix(log, kept.String()[:got.Bytes]) || (got.Conflict == "") != strings.HasPrefix(given, log) {
			t.Fatalf("kept %d bytes: %q, %v", got.Bytes, got.Conflict, err)
		}
	})
}

// A piece opens as what was sealed, or not at all.
func FuzzPiece(f *testing.F) {
	identity, err := age.GenerateX25519Identity()
	must(f, err)
	sealed, err := seal([]byte("frames"), []age.Recipient{identity.Recipient()})
	must(f, err)
	f.Add(uint(len(sealed)), []byte{})
	f.Add(uint(len(sealed)-1), []byte("x"))
	f.Fuzz(func(t *testing.T, keep uint, end []byte) {
		start := sealed[:min(keep, uint(len(sealed)))]
		if plain, err := unseal([]byte(string(start)+string(end)), []age.Identity{identity}); err == nil && string(plain) != "frames" {
			t.Fatalf("it opened as %q", plain)
		}
	})
}

func TestAMarkIsOfOneVault(t *testing.T) {
	dir := t.TempDir()
	must(t, (&Mark{Vault: "a", Machine: "laptop", Bytes: 5, Sent: 9, Until: time.Now()}).Write(dir))
	for vault, want := range map[string]int64{"a": 9, "b": 0} {
		if m, found := ReadMark(dir, vault, "laptop"); found != (want > 0) || m.Sent != want || m.Vault != vault {
			t.Errorf("for vault %s: %+v, %v", vault, m, found)
		}
	}
}

// Whoever can ship can add a version that nobody can read, such as an archived one.
func TestAVersionThatIsWithheldHidesNoOther(t *testing.T) {
	r := newRig(t)
	r.record("one", "two")
	must(t, r.ship())
	name := r.copies()[0].Name
	r.plant(name.checkpoint(99), []byte("planted"))
	planted := func(req *http.Request) bool { return strings.HasSuffix(req.URL.Path, "99.checkpoint") }
	for cause, answer := range map[string]func(http.ResponseWriter){
		"InvalidObjectState": func(w http.ResponseWriter) {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, "<Error><Code>InvalidObjectState</Code></Error>")
		},
		"Expiry": func(w http.ResponseWriter) {
			w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
			w.Header().Set("Expires", "never")
		},
	} {
		r.fault.Store(new(fault(func(w http.ResponseWriter, req *http.Request) bool {
			if planted(req) {
				answer(w)
			}
			return planted(req)
		})))
		all, junk, err := r.bucket.Checkpoints(t.Context(), r.copies()[0], r.keys)
		if !errors.Is(err, ErrWithheld) || len(all) != 1 || junk != 0 {
			t.Errorf("%s: %d checkpoints, %d of junk, %v", cause, len(all), junk, err)
		}
		if got, log, err := r.fetch(); err != nil || log != r.log() || !strings.Contains(got.Conflict, cause) {
			t.Errorf("%s: fetched %d bytes: %q, %v", cause, len(log), got.Conflict, err)
		}
	}
	r.answer(func(req *http.Request) bool { return strings.HasSuffix(req.URL.Path, ".age") }, http.StatusForbidden, "")
	if _, _, err := r.fetch(); !errors.Is(err, ErrUnavailable) {
		t.Errorf("frames that are withheld are no damage: %v", err)
	}
}
