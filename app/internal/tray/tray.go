// Package tray keeps the rows of a live menu in line with the model, so that a
// click acts on what was displayed or on nothing:
//
//   - a row keeps its widget, and so its open submenu, for as long as it lives;
//   - in the last section of a menu, where answers are, a widget has one action
//     for life, so a click from a panel that lags finds no other;
//   - a row that has just appeared, moved or changed its action takes no click.
package tray

import (
	"slices"
	"sync"
	"time"

	"nd7/app/internal/menu"
)

// settle is about the time that a person takes to notice a change and hold back a click.
const settle = 500 * time.Millisecond

// A Parent is a menu, or a row that has a submenu. It can only be added to at its end.
type Parent interface {
	Add(look Look, clicked func()) Widget
	AddSeparator()
}

// A Widget is a row on the screen.
type Widget interface {
	Parent
	Set(Look)
	Remove()
}

// Look is all that shows of a row.
type Look struct {
	Label   string
	Enabled bool
	Hidden  bool
	Check   menu.Check // whether a row has a tick at all is fixed when it is added
}

// A Tray draws menus. Only one goroutine may call Draw.
type Tray struct {
	root  node
	act   func(menu.Action)
	clock func() time.Time

	mu sync.Mutex // guards each node's action, line and since; never held across a call of a widget
}

type node struct {
	Parent
	widget   Widget
	key      string
	look     Look
	sections [][]*node

	action menu.Action
	line   int       // among the visible rows of its menu
	since  time.Time // when action or line last changed
}

// New returns a tray that draws in root and calls act for each click that counts.
func New(root Parent, clock func() time.Time, act func(menu.Action)) *Tray {
	return &Tray{root: node{Parent: root}, act: act, clock: clock}
}

// Draw changes only what differs from the last call.
func (t *Tray) Draw(sections []menu.Section) { t.draw(&t.root, sections) }

func (t *Tray) draw(parent *node, sections []menu.Section) {
	line := 0
	for i, section := range sections {
		if i == len(parent.sections) {
			if parent.sections = append(parent.sections, nil); section.Separated {
				parent.AddSeparator()
			}
		}
		var items []*menu.Item
		if i < len(sections)-1 {
			items = t.seat(parent, &parent.sections[i], section)
		} else {
			items = t.renew(parent, &parent.sections[i], section.Items)
		}
		for j, n := range parent.sections[i] {
			if t.update(n, items[j], line); items[j] != nil {
				line++
			}
		}
	}
}

func lookOf(item *menu.Item) Look {
	if item == nil {
		return Look{Hidden: true}
	}
	return Look{Label: item.Label, Enabled: item.Action.Verb != "" || item.Sub != nil, Check: item.Check}
}

func (t *Tray) add(parent *node, item *menu.Item) *node {
	n := &node{look: lookOf(item)}
	n.widget = parent.Add(n.look, func() { t.clicked(n) })
	n.Parent = n.widget
	return n
}

// seat returns the item, or nil, for each of a section's standing widgets.
func (t *Tray) seat(parent *node, nodes *[]*node, section menu.Section) []*menu.Item {
	seated := make([]*menu.Item, section.Room)
	var newcomers []*menu.Item
	for i := range section.Items {
		item := &section.Items[i]
		if item.Key == "" {
			seated[i] = item
		} else if at := slices.IndexFunc(*nodes, func(n *node) bool { return n.key == item.Key }); at >= 0 {
			seated[at] = item
		} else {
			newcomers = append(newcomers, item)
		}
	}
	// A newcomer goes below all that was showing if it can, and never straight
	// into the place of a row that is leaving if there is another.
	showing := func(i int) bool { return i < len(*nodes) && !(*nodes)[i].look.Hidden }
	below := len(*nodes)
	for below > 0 && !showing(below-1) {
		below--
	}
	for _, reuse := range []bool{false, true} {
		for step := range seated {
			if i := (below + step) % len(seated); len(newcomers) > 0 && seated[i] == nil && showing(i) == reuse {
				seated[i], newcomers = newcomers[0], newcomers[1:]
			}
		}
	}
	for _, item := range seated[len(*nodes):] {
		*nodes = append(*nodes, t.add(parent, item))
	}
	return seated
}

// renew keeps the widgets whose items are still there, and adds new ones for the rest.
func (t *Tray) renew(parent *node, nodes *[]*node, items []menu.Item) (placed []*menu.Item) {
	fits := func(n *node, item *menu.Item) bool { return n.key == item.Key && n.action == item.Action }
	// Rows with keys stay in any order. The others stay while they come in order.
	var kept []*node
	waiting := make([]*menu.Item, len(items))
	for i := range items {
		waiting[i] = &items[i]
	}
	for _, n := range *nodes {
		at := slices.IndexFunc(waiting, func(item *menu.Item) bool { return fits(n, item) })
		if at < 0 || slices.ContainsFunc(waiting[:at], func(w *menu.Item) bool { return w.Key == "" || n.key == "" }) {
			t.disarm(n)
			n.widget.Remove()
			continue
		}
		kept, placed = append(kept, n), append(placed, waiting[at])
		waiting = slices.Delete(waiting, at, at+1)
	}
	for _, item := range waiting {
		kept, placed = append(kept, t.add(parent, item)), append(placed, item)
	}
	*nodes = kept
	return placed
}

func (t *Tray) update(n *node, item *menu.Item, line int) {
	if item == nil || item.Key != n.key {
		t.disarm(n)
	}
	if look := lookOf(item); look != n.look {
		n.look = look
		n.widget.Set(look)
	}
	if n.key = ""; item == nil {
		return
	}
	n.key = item.Key
	t.mu.Lock()
	if n.action != item.Action || n.line != line {
		n.action, n.line, n.since = item.Action, line, t.clock()
	}
	t.mu.Unlock()
	t.draw(n, item.Sub)
}

// disarm makes a row and all beneath it deaf, until they are drawn again.
func (t *Tray) disarm(n *node) {
	t.mu.Lock()
	n.action = menu.Action{}
	t.mu.Unlock()
	for _, child := range slices.Concat(n.sections...) {
		t.disarm(child)
	}
}

func (t *Tray) clicked(n *node) {
	t.mu.Lock()
	action, since := n.action, n.since
	t.mu.Unlock()
	if action.Verb != "" && t.clock().Sub(since) >= settle {
		t.act(action)
	}
}
