package inbox

import (
	"fmt"
	"math/rand/v2"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"nd7/helper/api"
	"nd7/sandbox/policy"
)

// A desk is an Inbox with a clock and a counter.
type desk struct {
	*Inbox
	now     int64
	counter uint64
}

func newDesk() *desk { return &desk{Inbox: New(rand.New(rand.NewPCG(1, 2))), now: 1} }

func grant(kind policy.Kind, target string) policy.Rule {
	return policy.Rule{Effect: policy.Allow, Kind: kind, Target: target}
}

// file is a denial that offers the two folders above. /home has a warning.
func file(name string) Denial {
	d := Denial{Session: "s", DenialBody: api.DenialBody{Kind: policy.Write, Target: name, Class: policy.Default, Count: 1}}
	for p := name; p != "/" && len(d.Choices) < 3; p = path.Dir(p) {
		c := api.Choice{Rule: grant(policy.Write, p)}
		if p == "/home" {
			c.Warning = "your whole home"
		}
		d.Choices = append(d.Choices, c)
	}
	return d
}

func host(name string) Denial {
	return Denial{Session: "s", DenialBody: api.DenialBody{Kind: policy.Host, Target: name, Class: policy.Default, Choices: []api.Choice{
		{Rule: grant(policy.Host, name)}, {Rule: grant(policy.Host, "*.example.com")},
	}}}
}

func ask(name string) Denial {
	d := file(name)
	d.Op, d.Reason = "ask", "please"
	return d
}

func classed(class policy.Class, name string) Denial {
	d := file(name)
	d.Class, d.Choices = class, d.Choices[:1]
	return d
}

func numbered(n int, format string, denial func(string) Denial) (list []Denial) {
	for i := range n {
		list = append(list, denial(fmt.Sprintf(format, i)))
	}
	return list
}

func (k *desk) add(denials ...Denial) (last Effect) {
	for _, d := range denials {
		k.now++
		k.counter++
		d.Counter, d.At = k.counter, k.now
		last = k.Add(d, k.now)
	}
	return last
}

func (k *desk) shown() string {
	var lines []string
	for _, r := range k.Pending("") {
		lines = append(lines, fmt.Sprintf("%s×%d", r.Target, r.Count))
	}
	return strings.Join(lines, " ")
}

func (k *desk) firstID() string { return k.Pending("")[0].ID }

func (k *desk) outcome(name string) api.Outcome {
	return k.Outcome("s", grant(policy.Write, name), k.now)
}

func TestGrouping(t *testing.T) {
	quiet := file("/o/d/a")
	quiet.Quiet = true
	for name, c := range map[string]struct {
		denials []Denial
		want    string
	}{
		"noise":                    {[]Denial{quiet}, ""},
		"a host retried":           {slices.Repeat([]Denial{host("a.example.com")}, 100), "a.example.com×100"},
		"hosts do not fold":        {numbered(2, "h%d.example.com", host), "h0.example.com×1 h1.example.com×1"},
		"two files":                {numbered(2, "/o/d/%d", file), "/o/d×2"},
		"a hundred files":          {numbered(100, "/o/d/%d", file), "/o/d×100"},
		"four under a warning":     {numbered(4, "/home/%d", file), "/home/0×1 /home/1×1 /home/2×1 /home/3×1"},
		"five under a warning":     {numbered(5, "/home/%d", file), "/home×5"},
		"five folders at home":     {numbered(5, "/home/%d/f", file), "/home/0/f×1 /home/1/f×1 /home/2/f×1 /home/3/f×1 /home/4/f×1"},
		"four subfolders":          {numbered(4, "/o/%d/f", file), "/o/0/f×1 /o/1/f×1 /o/2/f×1 /o/3/f×1"},
		"a hundred subfolders":     {numbered(100, "/o/%d/f", file), "/o×100"},
		"folders count once":       {append(numbered(4, "/o/%d/f", file), numbered(4, "/o/%d/g", file)...), "/o/0×2 /o/1×2 /o/2×2 /o/3×2"},
		"a folder is no neighbour": {[]Denial{file("/o/d/a"), file("/o/d/b"), file("/o/c")}, "/o/d×2 /o/c×1"},
		"a fold takes in all":      {[]Denial{file("/o/d/e/f/g"), file("/o/d/a"), file("/o/d/b")}, "/o/d×3"},
		"beneath a request":        {[]Denial{file("/o/d"), file("/o/d/e/f")}, "/o/d×2"},
		"another class":            {[]Denial{file("/o/d"), classed(policy.Protected, "/o/d/.envrc")}, "/o/d×1 /o/d/.envrc×1"},
		"an ask stays apart":       {[]Denial{file("/o/d"), ask("/o/d/a")}, "/o/d×1 /o/d/a×1"},
		"an ask is not folded":     {[]Denial{file("/o/d/a"), ask("/o/d/a"), file("/o/d/b"), file("/o/d/c")}, "/o/d/a×2 /o/d×2"},
		"sealed":                   {[]Denial{classed(policy.Sealed, "/s"), classed(policy.Sealed, "/s"), classed(policy.Sealed, "/s/a")}, "/s×2 /s/a×1"},
	} {
		t.Run(name, func(t *testing.T) {
			k := newDesk()
			if k.add(c.denials...); k.shown() != c.want {
				t.Errorf("got %q, want %q", k.shown(), c.want)
			}
		})
	}
}

func TestReplacedRequestStillAnswersAsShown(t *testing.T) {
	k := newDesk()
	k.add(file("/o/d/a"))
	old := k.Pending("")[0]
	k.add(file("/o/d/b"))
	folder := k.Pending("")[0]
	if !slices.Equal(folder.Replaces, []string{old.ID}) || !slices.Equal(folder.Choices, old.Choices[1:]) || folder.First != old.First {
		t.Errorf("%+v", folder)
	}
	if got, already, _ := k.Find(old.ID); !reflect.DeepEqual(got, old) || already != "" {
		t.Errorf("%+v: %s", got, already)
	}
	if got := k.outcome("/o/d/a"); got != (api.Outcome{Request: folder.ID}) {
		t.Errorf("its waiter gets %+v", got)
	}
	k.Close(folder.ID, api.Approve, k.now)
	if _, already, _ := k.Find(old.ID); already == "" || k.outcome("/o/d/a").Result != api.Granted {
		t.Error("it outlived its folder's request")
	}
}

func TestAskJoinsAndChoicesOnlyGrow(t *testing.T) {
	k := newDesk()
	other := file("/o/d/a")
	other.Choices[1].Rule.Target = "/elsewhere"
	effects := []Effect{k.add(classed(policy.Default, "/o/d/a")), k.add(file("/o/d/a")), k.add(other), k.add(ask("/o/d/a")), k.add(ask("/o/d/a"))}
	r := k.Pending("")[0]
	if !slices.Equal(effects, []Effect{Raised, Raised, Counted, Raised, Counted}) || r.Reason != "please" || !slices.Equal(r.Choices, file("/o/d/a").Choices) {
		t.Errorf("%v: %+v", effects, r)
	}
}

func TestAHostGainsItsDomain(t *testing.T) {
	for name, want := range map[string]string{
		"mirror.example.com": "*.example.com", "a.b.example.co.uk:8443": "*.example.co.uk:8443", "*.cdn.example.com": "*.example.com",
		"docs.me.github.io": "*.me.github.io", "example.com": "", "*.example.com": "", "me.github.io": "", "*.github.io": "", "co.uk": "",
		"*.com": "", "a.b.kawasaki.jp": "", "192.0.2.1": "", "[2001:db8::1]:22": "", "db.corp.internal": "", "printer": "",
	} {
		for _, class := range []policy.Class{policy.Default, policy.Refused} {
			k, d := newDesk(), host(name)
			d.Class, d.Choices = class, d.Choices[:1]
			k.add(d, d)
			got := k.Pending("")[0].Choices
			if want == "" || class == policy.Refused {
				if !slices.Equal(got, d.Choices) {
					t.Errorf("%s, %s: %v", name, class, got)
				}
			} else if len(got) != 2 || got[1].Rule != grant(policy.Host, want) || got[1].Warning == "" || !got[1].Rule.Covers(got[0].Rule) {
				t.Errorf("%s: %v", name, got)
			}
		}
	}
}

func TestUnsoundInputIsCut(t *testing.T) {
	k := newDesk()
	d := ask("/o/d/a")
	d.Reason, d.Tool = strings.Repeat("é", 1<<20), &api.ToolCall{Summary: strings.Repeat("x", 1<<20)}
	d.Choices[1].Rule.Target = "relative"
	k.add(d, classed(policy.Sealed, "/s"))
	list := k.Pending("")
	if r := list[0]; len(r.Reason) > maxText || !utf8.ValidString(r.Reason) || len(r.Tool.Summary) > maxText || len(r.Choices) != 1 {
		t.Errorf("%.2000v", r)
	}
	if len(list[1].Choices) > 0 || k.outcome("/s").Result != api.Ungrantable {
		t.Errorf("%+v", list[1])
	}
}

func TestHowLongAnAnswerHolds(t *testing.T) {
	for verdict, want := range map[api.Verdict][2]Effect{api.Approve: {Raised, Counted}, api.Reject: {Ignored, Raised}, api.Mute: {Ignored, Ignored}} {
		k := newDesk()
		k.add(numbered(2, "/o/d/%d", file)...)
		k.Close(k.firstID(), verdict, k.now)
		atOnce := k.add(file("/o/d/x"))
		k.now += afterglow
		if got := [2]Effect{atOnce, k.add(file("/o/d/x"))}; got != want || k.add(file("/other/x")) != Raised {
			t.Errorf("%s: %v", verdict, got)
		}
	}
}

func TestDenialOvertakenByItsGrant(t *testing.T) {
	k := newDesk()
	k.add(file("/o/d/a"))
	k.Close(k.firstID(), api.Approve, k.now+10)
	if k.add(file("/o/d/a")) != Ignored {
		t.Error(k.shown())
	}
}

func TestRejectionClosesWhatItCovers(t *testing.T) {
	for verdict, want := range map[api.Verdict]string{api.Reject: "/o/d/.envrc×1", api.Mute: ""} {
		k := newDesk()
		k.add(file("/o/d"), ask("/o/d/a"), classed(policy.Protected, "/o/d/.envrc"))
		if k.Close(k.firstID(), verdict, k.now); k.shown() != want {
			t.Errorf("%s leaves %s", verdict, k.shown())
		}
		if waits := k.outcome("/o/d/.envrc").Result == ""; waits != (want != "") || k.outcome("/o/d/a").Result != api.Rejected {
			t.Errorf("%s: %+v", verdict, k.outcome("/o/d/.envrc"))
		}
	}
}

func TestFind(t *testing.T) {
	k := newDesk()
	k.add(numbered(40, "/%d/d/f", file)...)
	byLetter := map[string]int{}
	for _, r := range k.Pending("") {
		byLetter[r.ID[:1]]++
		if got, _, err := k.Find(strings.ToUpper(r.ID)); err != nil || got.ID != r.ID {
			t.Error(r.ID, err)
		}
		k.Close(r.ID, api.Reject, k.now)
	}
	for letter, n := range byLetter {
		if _, _, err := k.Find(letter); (err == nil) != (n == 1) {
			t.Errorf("%d begin with %s: %v", n, letter, err)
		}
	}
	for _, ref := range []string{"", "0", "\x1b[2J"} {
		if _, _, err := k.Find(ref); err == nil || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("%q: %v", ref, err)
		}
	}
}

func TestBounds(t *testing.T) {
	k := newDesk()
	const sessions = 15
	for s := range sessions {
		for _, d := range numbered(150, "/%d/d/f", file) {
			d.Session = fmt.Sprint(s)
			k.add(d)
		}
	}
	if one, last, all := k.Pending("0"), k.Pending("14"), k.Pending(""); len(one) != maxPerSession+1 || one[maxPerSession].Count != 50 ||
		len(last) != 1 || !last[0].Overflow || len(all) != maxInAll+sessions {
		t.Fatalf("%d, %d and %d requests", len(one), len(last), len(all))
	}
	var changed []string
	for s := range sessions {
		k.now++
		changed = k.End(fmt.Sprint(s), k.now)
	}
	if len(k.boxes) != maxEnded || k.shown() != "" || !slices.Equal(changed, []string{"4", "14"}) {
		t.Errorf("%d sessions remembered; the last end changed %v", len(k.boxes), changed)
	}
}

func TestRestoreRefusesWhatSaveNeverWrote(t *testing.T) {
	for _, data := range []string{
		``, `{"version":2}`, `{"version":1,"pending":[null]}`, `{"version":1,"pending":[{"session":"other"}]}`,
		`{"version":1,"pending":[{"session":"s","choices":[{"rule":{"effect":"allow","kind":"write","target":"x"}}]}]}`,
	} {
		if newDesk().Restore("s", []byte(data)) == nil {
			t.Errorf("took %s", data)
		}
	}
}
