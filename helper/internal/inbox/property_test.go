package inbox

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nd7/helper/api"
	"nd7/sandbox/policy"
)

var denials = rapid.Custom(func(t *rapid.T) Denial {
	parts := rapid.SliceOfN(rapid.SampledFrom([]string{"home", "a", "b", "c", "d", "e"}), 2, 4).Draw(t, "path")
	protected := func(name string) Denial { return classed(policy.Protected, name+"/.envrc") }
	return rapid.SampledFrom([]func(string) Denial{file, file, file, file, ask, protected}).Draw(t, "sort")("/" + strings.Join(parts, "/"))
})

func TestEveryDenialIsCountedOnceAndCanBeAnswered(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := newDesk()
		sent := rapid.SliceOfN(denials, 1, 80).Draw(t, "denials")
		k.add(sent...)
		k.counter = 0
		k.add(sent...)
		var counted uint64
		for _, r := range k.Pending("") {
			counted += r.Count
		}
		if counted != uint64(len(sent)) {
			t.Fatalf("%d denials: %s", len(sent), k.shown())
		}
		for _, d := range sent {
			if !slices.ContainsFunc(k.Pending(""), func(r api.Request) bool {
				first := r.Choices[0].Rule
				return r.Class == d.Class && (first == d.Choices[0].Rule || d.Op != "ask" && first.Covers(d.Choices[0].Rule))
			}) {
				t.Fatalf("nothing answers %s: %s", d.Target, k.shown())
			}
		}
	})
}

func TestAnIDKeepsItsMeaning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := newDesk()
		shown, closed := map[string][]api.Choice{}, map[string]bool{}
		t.Repeat(map[string]func(*rapid.T){
			"deny": func(t *rapid.T) { k.add(denials.Draw(t, "denial")) },
			"wait": func(*rapid.T) { k.now += afterglow / 2 },
			"answer": func(t *rapid.T) {
				if len(k.Pending("")) == 0 {
					t.Skip()
				}
				verdict := rapid.SampledFrom([]api.Verdict{api.Approve, api.Reject, api.Mute}).Draw(t, "verdict")
				for _, id := range k.Close(rapid.SampledFrom(k.Pending("")).Draw(t, "request").ID, verdict, k.now) {
					closed[id] = true
				}
			},
			"restart": func(t *rapid.T) {
				data, err := k.Save("s")
				if data == nil && err == nil {
					t.Skip()
				}
				before := k.Pending("")
				k.Inbox = New(k.random)
				if err := k.Restore("s", data); err != nil || !reflect.DeepEqual(k.Pending(""), before) {
					t.Fatalf("%v: %s", err, data)
				}
			},
			"": func(t *rapid.T) {
				for _, r := range k.Pending("") {
					if shown[r.ID] == nil {
						shown[r.ID] = r.Choices
					}
				}
				for id, choices := range shown {
					r, already, err := k.Find(id)
					if err != nil || !slices.Equal(r.Choices[:len(choices)], choices) || closed[id] && already == "" {
						t.Fatalf("%s showed %v and is now %+v, %q, %v", id, choices, r, already, err)
					}
				}
			},
		})
	})
}
