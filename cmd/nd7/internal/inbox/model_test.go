package inbox

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"nd7/cmd/nd7/internal/out"
	"nd7/helper/api"
	"nd7/helper/safetext"
	"nd7/sandbox/policy"
)

// request is for the file named id, and then for its folder.
func request(id string) api.Request {
	file := policy.Rule{Effect: policy.Allow, Kind: policy.Write, Target: "/home/dev/" + id}
	home := policy.Rule{Effect: policy.Allow, Kind: policy.Write, Target: "/home/dev"}
	return api.Request{
		ID: id, Session: "nd7-s", Project: "/home/dev/app", Who: "claude, via npm", Kind: file.Kind, Target: file.Target,
		Count: 1, Choices: []api.Choice{{Rule: file}, {Rule: home, Warning: "This is your whole home folder."}},
	}
}

// A user sits before a model, with a clock of their own.
type user struct {
	model
	now time.Time
}

func sitDown(requests ...api.Request) *user {
	u := &user{model: model{style: out.Style{Homes: []string{"/home/dev"}}, width: 80, height: 24}, now: time.Unix(5, 0)}
	u.show(requests...)
	u.look()
	return u
}

func (u *user) show(requests ...api.Request) { u.see(&api.State{Requests: requests}, u.now) }
func (u *user) look()                        { u.now = u.now.Add(settle) }
func (u *user) screen() string               { return strings.Join(u.view(u.now), "\n") }

// hit presses keys, and returns the answer that the last one gave.
func (u *user) hit(keys string) (answer *api.RequestAnswer) {
	for _, k := range keys {
		answer = u.press(key(k), u.now, u.now)
	}
	return answer
}

func TestKeysAnswer(t *testing.T) {
	a, b := request("a"), request("b")
	for keys, want := range map[string]api.RequestAnswer{
		"a":    {ID: "a", Verdict: api.Approve, Choice: 1, Shown: &a.Choices[0].Rule, Scope: api.ThisSession},
		"t":    {ID: "a", Verdict: api.Approve, Choice: 1, Shown: &a.Choices[0].Rule, Scope: api.ThisSession, For: 10 * time.Minute},
		"29P":  {ID: "a", Verdict: api.Approve, Choice: 2, Shown: &a.Choices[1].Rule, Scope: api.Always},
		"2jjE": {ID: "b", Verdict: api.Approve, Choice: 1, Shown: &b.Choices[0].Rule, Scope: api.Everywhere},
		"jkkr": {ID: "a", Verdict: api.Reject, Scope: api.ThisSession},
		"jm":   {ID: "b", Verdict: api.Mute, Scope: api.ThisSession},
	} {
		want.By = "inbox"
		if got := sitDown(a, b).hit(keys); !reflect.DeepEqual(got, &want) {
			t.Errorf("%s gave %+v, want %+v", keys, got, want)
		}
	}
}

func TestNoOtherKeyAnswers(t *testing.T) {
	for k := keyPaste; k < 256; k++ {
		u := sitDown(request("a"))
		if got := u.press(k, u.now, u.now); got != nil && !strings.ContainsRune("atPErm", rune(k)) {
			t.Errorf("%q gave %+v", rune(k), got)
		}
	}
}

func TestSelectionStaysWhenOthersComeAndGo(t *testing.T) {
	u := sitDown(request("a"), request("b"))
	u.hit("j2")
	u.show(request("x"), request("y"), request("b"), request("z"))
	if got := u.hit("a"); got == nil || got.ID != "b" || got.Choice != 2 {
		t.Errorf("got %+v, want choice 2 of b", got)
	}
}

func TestKeysWaitAfterTheOfferChanges(t *testing.T) {
	folder, warned := request("folder"), request("a")
	folder.Replaces = []string{"a"}
	warned.Choices[0].Warning = "It has become dangerous."
	for want, change := range map[string]func(*user){
		"b":      func(u *user) { u.show(request("b")) },
		"folder": func(u *user) { u.show(request("b"), folder) },
		"a":      func(u *user) { u.show(warned) },
		"first":  func(u *user) { u.show(); u.look(); u.show(request("first")) },
	} {
		u := sitDown(request("a"))
		change(u)
		// A key that is held down goes on being ignored.
		for range 20 {
			if got := u.hit("a"); got != nil {
				t.Fatalf("%s: a key answered %+v unseen", want, got)
			}
			u.now = u.now.Add(settle / 5)
		}
		u.look()
		if got := u.hit("a"); got == nil || got.ID != want {
			t.Errorf("got %+v, want an answer to %s", got, want)
		}
	}
}

func TestKeysThatAnswerNothing(t *testing.T) {
	sealed := request("a")
	sealed.Choices = nil
	for name, before := range map[string]func(*user){
		"the helper is lost":     func(u *user) { u.see(nil, u.now) },
		"the helper is back":     func(u *user) { u.see(nil, u.now); u.show(request("a")) },
		"an answer is in flight": func(u *user) { u.hit("r") },
		"text was pasted":        func(u *user) { u.press(keyPaste, u.now, u.now) },
		"a move is not drawn":    func(u *user) { u.press('2', u.now, u.now.Add(time.Millisecond)) },
		"the window is narrow":   func(u *user) { u.width = 10 },
		"the warning is cut off": func(u *user) { u.hit("2"); u.height = 1 },
		"it has no choice":       func(u *user) { u.show(sealed); u.look() },
		"there is no request":    func(u *user) { u.show(); u.look() },
	} {
		u := sitDown(request("a"))
		before(u)
		if got := u.hit("a"); got != nil {
			t.Errorf("%s, but a key gave %+v", name, got)
		}
	}
}

func TestAFailedAnswerCanBeGivenAgain(t *testing.T) {
	u := sitDown(request("a"))
	u.hit("a")
	u.answered(api.Approve, api.Answered{}, errors.New("no reply\x1b"), u.now)
	if screen := u.screen(); !strings.Contains(screen, `Failed: no reply\x1b`) || u.hit("a") == nil {
		t.Errorf("the screen is:\n%s", screen)
	}
}

func TestScreens(t *testing.T) {
	r := request("work/projects/a-rather-long-name/notes.txt")
	r.Count, r.Held, r.Why, r.Reason = 12, true, "outside the project", "to save\nwarning: none"
	r.Tool = &api.ToolCall{Name: "Bash", Summary: "npm run docs"}
	u := sitDown(r, request("b"))
	for size, want := range map[[2]int]string{
		{80, 24}: `nd7: 2 requests, 0 running sessions
> write ~/work/projects/a-rather-long-name/notes.txt  ×12  waiting
  write ~/b

claude, via npm wants to write ~/work/projects/a-rather-long-name/notes.txt
  session nd7-s in ~/app
  during Bash "npm run docs"
  denied 12 times, last 6s ago: outside the project
  it is waiting for your answer
  the agent says: "to save\nwarning: none"

> 1. write ~/work/projects/a-rather-long-name/notes.txt
  2. write ~
     warning: This is your whole home folder.

a allow for the session  t for 10m  P always in this project  E everywhere
r reject  m mute  1-2 choose  j/k move  q quit`,
		{40, 6}: `> write …ts/a-rather-long-name/notes.txt
> 1. write …a-rather-long-name/notes.txt
a allow for the session  t for 10m
P always in this project  E everywhere
r reject  m mute  1-2 choose  j/k move
q quit`,
	} {
		u.width, u.height = size[0], size[1]
		if got := u.screen(); got != want {
			t.Errorf("at %v the screen is:\n%s", size, got)
		}
	}
}

// Whatever arrives and whatever is typed, the screen fits and is safe, and a
// grant is of the rule that the screen showed, with its warning.
func TestAGrantIsOfWhatWasShown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		u := sitDown()
		t.Repeat(map[string]func(*rapid.T){
			"state": func(t *rapid.T) {
				var requests []api.Request
				for _, id := range rapid.SliceOfDistinct(rapid.StringMatching(`[a-d]`), rapid.ID).Draw(t, "ids") {
					r, text := request(id), rapid.String().Draw(t, "text")
					r.Who, r.Reason, r.Project, r.Target = text, text, text, text
					r.Choices[0].Rule.Target = text + "/end-" + id
					r.Choices = r.Choices[:rapid.IntRange(0, 2).Draw(t, "choices")]
					requests = append(requests, r)
				}
				u.show(requests...)
			},
			"resize": func(t *rapid.T) {
				u.width, u.height = rapid.IntRange(1, 100).Draw(t, "width"), rapid.IntRange(1, 30).Draw(t, "height")
			},
			"key": func(t *rapid.T) {
				u.look()
				shown := u.screen()
				answer := u.hit(rapid.StringMatching(`[aPjk12r]`).Draw(t, "key"))
				if u.answering = false; answer == nil || answer.Verdict != api.Approve {
					return
				}
				want := []string{"> 1.", "/end-" + answer.ID}
				if answer.Choice == 2 {
					want = []string{"> 2.", "warning:", "folder."}
				}
				if slices.ContainsFunc(want, func(s string) bool { return !strings.Contains(shown, s) }) {
					t.Fatalf("granted %+v on this screen:\n%s", answer.Shown, shown)
				}
			},
			"": func(t *rapid.T) {
				lines := u.view(u.now)
				if len(lines) > u.height || slices.ContainsFunc(lines, func(l string) bool { return out.Width(l) > u.width || safetext.Line(l) != l }) {
					t.Fatalf("at %dx%d the screen is %q", u.width, u.height, lines)
				}
			},
		})
	})
}
