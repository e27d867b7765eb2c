//go:build linux || cgo

package desktop

import (
	"runtime"
	"strings"

	"fyne.io/systray"

	"nd7/app/internal/icon"
	"nd7/app/internal/menu"
	"nd7/app/internal/tray"
)

// statusItem is the part of a Desktop that package systray provides.
type statusItem struct{}

func (statusItem) SetIcon(s menu.Status) { systray.SetTemplateIcon(icon.Template(s), icon.Colour(s)) }

func (statusItem) SetTooltip(text string) { systray.SetTooltip(text) }

func (statusItem) run(events Events, app func(tray.Parent)) {
	go func() {
		for range systray.TrayOpenedCh {
			events.Opened()
		}
	}()
	// The panel gets no menu until this function has returned.
	systray.Run(func() {
		go func() {
			app(root{})
			systray.Quit()
		}()
	}, nil)
}

type root struct{}

func (root) AddSeparator() { systray.AddSeparator() }

func (root) Add(look tray.Look, clicked func()) tray.Widget {
	return newRow(look, clicked, systray.AddMenuItem, systray.AddMenuItemCheckbox)
}

// A row makes only the calls that change something, since the panel hears of each.
type row struct {
	*systray.MenuItem
	look tray.Look
}

func (r *row) Add(look tray.Look, clicked func()) tray.Widget {
	return newRow(look, clicked, r.AddSubMenuItem, r.AddSubMenuItemCheckbox)
}

func newRow(look tray.Look, clicked func(),
	plain func(title, tooltip string) *systray.MenuItem, ticked func(title, tooltip string, checked bool) *systray.MenuItem,
) *row {
	r := &row{look: tray.Look{Label: look.Label, Enabled: true, Check: look.Check}}
	if look.Check == menu.NoCheck {
		r.MenuItem = plain(literal(look.Label), "")
	} else {
		r.MenuItem = ticked(literal(look.Label), "", look.Check == menu.Checked)
	}
	r.Set(look)
	// A click is dropped unless someone is receiving. Remove closes the channel.
	go func() {
		for range r.ClickedCh {
			clicked()
		}
	}()
	return r
}

func (r *row) Set(look tray.Look) {
	was := r.look
	if look.Hidden {
		if r.look.Hidden = true; !was.Hidden {
			r.Hide()
		}
		return
	}
	if r.look = look; look.Label != was.Label {
		r.SetTitle(literal(look.Label))
	}
	flip(was.Enabled, look.Enabled, r.Enable, r.Disable)
	flip(was.Check == menu.Checked, look.Check == menu.Checked, r.Check, r.Uncheck)
	flip(was.Hidden, false, r.Hide, r.Show)
}

func flip(was, is bool, on, off func()) {
	switch {
	case is && !was:
		on()
	case was && !is:
		off()
	}
}

// literal keeps a Linux toolkit from taking an underscore for the mark of a shortcut.
func literal(label string) string {
	if runtime.GOOS != "linux" {
		return label
	}
	return strings.ReplaceAll(label, "_", "__")
}
