package app

import (
	"errors"
	"log"
	"slices"
	"strings"
	"time"

	"nd7/app/internal/desktop"
	"nd7/app/internal/menu"
	"nd7/app/internal/notice"
	"nd7/app/internal/tray"
	"nd7/app/internal/words"
	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/safetext"
)

// frame is the least time between two drawings, since a panel fetches the whole menu after each.
const frame = 100 * time.Millisecond

const (
	noTrayID = "no-tray"
	resultID = "result"
)

func (a *app) draw(root tray.Parent) {
	rows := tray.New(root, time.Now, func(action menu.Action) { go a.perform(action) })
	var last menu.Menu
	for state := range a.menus {
		m := menu.Build(state)
		if m.Status != last.Status || last.Sections == nil {
			a.desktop.SetIcon(m.Status)
		}
		if m.Tooltip != last.Tooltip {
			a.desktop.SetTooltip(m.Tooltip)
		}
		rows.Draw(m.Sections)
		last = m
		time.Sleep(frame)
	}
}

func (a *app) post() {
	for plan := range a.plans {
		for _, id := range plan.Withdraw {
			a.desktop.Withdraw(id)
		}
		for _, n := range plan.Post {
			_ = a.desktop.Post(n) // The menu has the request, and says if notifications cannot be shown.
		}
	}
}

// survey looks at the desktop, and says so when it has lost a way to reach the user.
func (a *app) survey() desktop.Abilities {
	can, installed := a.desktop.Abilities(), a.cli.Links().Installed()
	a.update(func() {
		had := a.can
		if !a.surveyed {
			had.Tray, had.Notices, a.surveyed = true, true, true
		}
		switch {
		case had.Tray && !can.Tray:
			log.Print("there is no tray to show the icon in. ", words.Fallback)
			a.plans <- notice.Plan{Post: []notice.Notice{{ID: noTrayID, Title: "nd7 has no tray to show its menu in", Body: words.Fallback}}}
		case can.Tray && !had.Tray:
			a.plans <- notice.Plan{Withdraw: []string{noTrayID}}
		}
		if had.Notices && !can.Notices {
			log.Print("notifications cannot be shown. ", words.Fallback)
		}
		s := &a.state
		a.can, s.ToolsInstalled = can, installed
		s.StartsAtLogin, s.NeedsApproval, s.NoNotices = can.StartsAtLogin, can.NeedsApproval, !can.Notices
	})
	return can
}

// keepRecent lists the recent sessions, and checks the record of each that ends.
func (a *app) keepRecent() {
	for range a.endings {
		// If the helper is away the list stands, and is fetched again when it is back.
		_ = a.call(func(helper *client.Client) error {
			all, err := helper.Sessions(a.ctx)
			if err == nil {
				a.update(func() { a.state.SeeAll(all) })
			}
			return err
		})
		var ended []api.Session
		a.update(func() { ended, a.unchecked = a.unchecked, nil })
		for _, session := range ended {
			if err := a.check(session.ID, words.Session(session)); err != nil && a.ctx.Err() == nil {
				log.Print(safetext.Line(err.Error()))
			}
		}
	}
}

// check makes the icon show whether a session's record is damaged.
func (a *app) check(session, name string) error {
	damaged, err := a.cli.Damaged(a.ctx, session)
	if damaged {
		a.update(func() {
			a.state.Damaged = append(without(a.state.Damaged, session), menu.Record{Session: session, Name: name})
		})
	}
	return err
}

// without copies, since the menu that is being drawn may share the list.
func without(records []menu.Record, session string) []menu.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r menu.Record) bool { return r.Session == session })
}

// mention tells the user something without taking the focus.
func (a *app) mention(title, text string) {
	if a.desktop.Post(notice.Notice{ID: resultID, Title: title, Body: text}) != nil {
		log.Print(title, ": ", strings.Join(strings.Fields(text), " "))
	}
}

// tell shows a dialog, or failing that a notification.
func (a *app) tell(title, text string) {
	if err := a.desktop.Tell(title, text); err != nil && !errors.Is(err, desktop.ErrCancelled) {
		a.mention(title, text)
	}
}

// report shows why something that the user asked for was not done.
func (a *app) report(err error) {
	if err != nil && !errors.Is(err, desktop.ErrCancelled) && a.ctx.Err() == nil {
		a.tell("nd7 could not do that", words.Explain(err))
	}
}
