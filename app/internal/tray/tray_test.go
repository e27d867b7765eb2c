package tray

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"nd7/app/internal/menu"
	"nd7/helper/api"
	"nd7/sandbox/policy"
)

// A widget can do no more than a real one: add at the end, and never remove a separator.
type widget struct {
	look    Look
	clicked func()
	parent  *widget
	rows    []*widget
	calls   *int
}

func (w *widget) Add(look Look, clicked func()) Widget {
	*w.calls++
	row := &widget{look: look, clicked: clicked, parent: w, calls: w.calls}
	w.rows = append(w.rows, row)
	return row
}

func (w *widget) AddSeparator() { w.Add(Look{Label: "---"}, func() {}) }

func (w *widget) Set(look Look) { *w.calls++; w.look = look }

func (w *widget) Remove() {
	*w.calls++
	w.parent.rows = slices.DeleteFunc(w.parent.rows, func(row *widget) bool { return row == w })
}

// visible lists the rows that show, each after the labels that lead to it.
func (w *widget) visible(path string) (rows []string) {
	for _, row := range w.rows {
		if !row.look.Hidden {
			rows = append(append(rows, path+row.look.Label), row.visible(path+row.look.Label+" > ")...)
		}
	}
	return rows
}

func modelled(sections []menu.Section, path string) (rows []string) {
	for _, section := range sections {
		if section.Separated {
			rows = append(rows, path+"---")
		}
		for _, item := range section.Items {
			rows = append(append(rows, path+item.Label), modelled(item.Sub, path+item.Label+" > ")...)
		}
	}
	return rows
}

func (w *widget) find(path ...string) *widget {
	for _, label := range path {
		w = w.rows[slices.IndexFunc(w.rows, func(row *widget) bool { return !row.look.Hidden && strings.HasSuffix(row.look.Label, label) })]
	}
	return w
}

type rig struct {
	*Tray
	root  *widget
	now   time.Time
	acted []menu.Action
}

func newRig() *rig {
	r := &rig{root: &widget{calls: new(int)}, now: time.Unix(1e9, 0)}
	r.Tray = New(r.root, func() time.Time { return r.now }, func(a menu.Action) { r.acted = append(r.acted, a) })
	return r
}

func portRequest(port int) api.Request {
	rule := policy.Rule{Effect: policy.Allow, Kind: policy.Port, Target: fmt.Sprint(port)}
	return api.Request{ID: rule.Target, Choices: []api.Choice{{Rule: rule}}}
}

func (r *rig) show(ports ...int) {
	s := menu.State{Link: menu.Connected}
	for _, port := range ports {
		s.Requests = append(s.Requests, portRequest(port))
	}
	r.Draw(menu.Build(s).Sections)
}

func (r *rig) wait() { r.now = r.now.Add(settle) }

func (r *rig) click(w *widget) (action menu.Action) {
	r.acted = nil
	if w.clicked(); len(r.acted) > 0 {
		action = r.acted[0]
	}
	return action
}

const allow = "Allow for This Session"

func TestARowKeepsItsPlaceWhileOthersGo(t *testing.T) {
	r := newRig()
	r.show(1, 2, 3)
	second := r.root.find("port 2", allow)
	r.wait()
	r.show(2, 3, 4)
	if r.root.find("port 2", allow) != second || r.click(second).Request != "2" {
		t.Error("the open submenu was disturbed")
	}
	top := r.root.rows
	if slices.Index(top, r.root.find("port 4")) < slices.Index(top, r.root.find("port 3")) {
		t.Error("a new request came above an old one")
	}
}

func TestARowThatHasJustAppearedOrMovedIsDeaf(t *testing.T) {
	r := newRig()
	r.show()
	r.wait()
	r.show(1)
	rows := []*widget{r.root.find("port 1", allow), r.root.find("Quit")}
	for _, listening := range []bool{false, true} {
		for _, row := range rows {
			if acted := r.click(row).Verb != ""; acted != listening {
				t.Errorf("%s: acted is %v", row.look.Label, acted)
			}
		}
		r.wait()
		r.show(1)
	}
}

func TestTheSameMenuCostsNoCall(t *testing.T) {
	r := newRig()
	r.show(1, 2, 3, 4, 5, 6, 7, 8)
	*r.root.calls = 0
	if r.show(1, 2, 3, 4, 5, 6, 7, 8); *r.root.calls != 0 {
		t.Errorf("%d calls", *r.root.calls)
	}
}

func drawState(t *rapid.T) menu.State {
	s := menu.State{Link: menu.Link(rapid.SampledFrom([]int{1, 1, 1, 2}).Draw(t, "link")), Paused: rapid.Bool().Draw(t, "paused")}
	for _, port := range rapid.SliceOfNDistinct(rapid.IntRange(1, 40), 0, 30, rapid.ID).Draw(t, "ports") {
		r := portRequest(port)
		if r.Held = rapid.Bool().Draw(t, "held"); r.Held {
			r.Choices = append(r.Choices, api.Choice{Rule: r.Choices[0].Rule, Warning: "wide"})
		}
		s.Requests = append(s.Requests, r)
	}
	for _, id := range rapid.SliceOfNDistinct(rapid.IntRange(1, 12), 0, 8, rapid.ID).Draw(t, "sessions") {
		s.Sessions = append(s.Sessions, api.Session{ID: fmt.Sprint(id), Agent: fmt.Sprint(id), Restartable: id%2 == 0})
	}
	s.Recent = s.Sessions[:len(s.Sessions)/2]
	return s
}

// However far a panel lags, its click answers the request that it showed, or none.
func TestAnyHistoryShowsTheModelAndNeverReusesAnAnswer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newRig()
		meant := map[*widget]menu.Action{}
		var note func(*widget)
		note = func(w *widget) {
			for _, row := range w.rows {
				if _, known := meant[row]; !known && !row.look.Hidden {
					if a := r.click(row); a.Verb == menu.Answer || a.Verb == menu.Stop {
						meant[row] = a
					}
				}
				note(row)
			}
		}
		for range 6 {
			sections := menu.Build(drawState(t)).Sections
			r.Draw(sections)
			got, want := r.root.visible(""), modelled(sections, "")
			if slices.Sort(got); !reflect.DeepEqual(got, slices.Sorted(slices.Values(want))) {
				t.Fatalf("shown:\n%s\nmodel:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
			r.wait()
			note(r.root)
			for w, action := range meant {
				if now := r.click(w); now.Verb != "" && now != action {
					t.Fatalf("%q did %+v, and now does %+v", w.look.Label, action, now)
				}
			}
		}
	})
}
