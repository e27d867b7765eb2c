package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	screenWidth = 1280
	panelHeight = 30
)

const panelConfig = `<channel name="xfce4-panel" version="1.0">
<property name="configver" type="int" value="2"/>
<property name="panels" type="array"><value type="int" value="1"/>
 <property name="panel-1" type="empty">
  <property name="position" type="string" value="p=6;x=0;y=0"/>
  <property name="length" type="uint" value="100"/>
  <property name="position-locked" type="bool" value="true"/>
  <property name="size" type="uint" value="30"/>
  <property name="plugin-ids" type="array"><value type="int" value="1"/></property>
 </property>
</property>
<property name="plugins" type="empty"><property name="plugin-1" type="string" value="systray">
 <property name="square-icons" type="bool" value="true"/><property name="icon-size" type="int" value="22"/>
</property></property>
</channel>`

// A screen is a real desktop: an X server, a window manager, a panel and a notification daemon.
type screen struct{ *world }

func (w *world) screen(theme string) screen {
	// These two are not in PATH, and their folder is named after the machine.
	service := func(name string) string {
		found := append(must(filepath.Glob("/usr/lib/*/xfce4/*/"+name)), name)
		return found[0]
	}
	xfconfd, notifyd := service("xfconfd"), service("xfce4-notifyd")
	w.need("Xvfb", "xdotool", "openbox", "xfce4-panel", xfconfd, notifyd)
	display := w.firstLine(w.command("Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", fmt.Sprintf("%dx800x24", screenWidth)))
	w.env = append(w.env, "DISPLAY=:"+display, "NO_AT_BRIDGE=1", "GTK_THEME="+theme, "GSETTINGS_BACKEND=memory")
	w.write(".config/xfce4/xfconf/xfce-perchannel-xml/xfce4-panel.xml", panelConfig)
	w.start(w.command("openbox"))
	w.start(w.command(xfconfd))
	w.awaitName("org.xfce.Xfconf")
	w.await("the window manager", func() bool { return w.command("xdotool", "get_desktop").Run() == nil })
	w.start(w.command("xfce4-panel", "--disable-wm-check", "--sm-client-disable"))
	w.start(w.command(notifyd))
	w.awaitName("org.kde.StatusNotifierWatcher")
	w.awaitName(notifications)
	w.Cleanup(func() {
		if said := w.read("log/xfce4-panel"); strings.Contains(said, "Children but no menu") {
			w.Errorf("the panel dropped %d rows", strings.Count(said, "Children but no menu"))
		}
	})
	return screen{w}
}

func (w *world) awaitName(name string) {
	w.await(name, func() (has bool) {
		w.check(w.bus.BusObject().Call("org.freedesktop.DBus.NameHasOwner", 0, name).Store(&has))
		return has
	})
}

type window struct{ id, x, y, width, height int }

// windows are the visible ones of a class, from left to right, less the panel's own.
func (s screen) windows(class string) (found []window) {
	// It fails if there are none, or if one closes meanwhile.
	out, _ := s.command("xdotool", "search", "--onlyvisible", "--class", class, "getwindowgeometry", "--shell", "%@").Output()
	for _, text := range strings.Split(string(out), "WINDOW=")[1:] {
		var w window
		if _, err := fmt.Sscanf(text, "%d\nX=%d\nY=%d\nWIDTH=%d\nHEIGHT=%d", &w.id, &w.x, &w.y, &w.width, &w.height); err == nil && w.y > 0 {
			found = append(found, w)
		}
	}
	slices.SortFunc(found, func(a, b window) int { return a.x - b.x })
	return found
}

func (s screen) point(x, y int) { s.run("xdotool", "mousemove", strconv.Itoa(x), strconv.Itoa(y)) }

func (s screen) click(x, y int) {
	s.point(x, y)
	s.run("xdotool", "click", "1")
}

const (
	noticeClass = "xfce4-notifyd"
	menuClass   = "wrapper-2.0" // the process of a panel's plugin
)

// notice waits for there to be one notification, old enough to take a click.
func (s screen) notice() window {
	s.Helper()
	var found []window
	s.await("a notification", func() bool {
		before := s.windows(noticeClass)
		if len(before) != 1 {
			return false
		}
		time.Sleep(settled)
		found = s.windows(noticeClass)
		return slices.Equal(found, before)
	})
	return found[0]
}

// centreOf is the middle of a menu's row, given that rows are alike and separators thin.
func centreOf(w window, menu row, index int) (x, y int) {
	const padding, separator = 4, 1
	rows, above := 0, 0
	for i, r := range menu.rows {
		if !r.separator {
			if rows++; i < index {
				above++
			}
		}
	}
	height := float64(w.height-2*padding-separator*(len(menu.rows)-rows)) / float64(rows)
	return w.x + w.width/2, w.y + padding + separator*(index-above) + int(height*(float64(above)+0.5))
}

// open opens the menu and a path of submenus with the pointer, and returns the last one.
func (s screen) open(path ...string) (last window, menu row) {
	s.Helper()
	s.await(fmt.Sprintf("the menu to open at %q", path), func() bool {
		s.closeMenu()
		s.awaitRow(path...)
		menu = s.menu()
		s.click(panelHeight/2, panelHeight/2)
		for depth := 0; ; depth++ {
			var open []window
			within(3*time.Second, func() bool {
				before := open
				time.Sleep(100 * time.Millisecond)
				open = s.windows(menuClass)
				return len(open) == depth+1 && slices.Equal(open, before)
			})
			if len(open) != depth+1 {
				return false
			}
			if last = open[depth]; depth == len(path) {
				return true
			}
			i := menu.index(path[depth])
			s.point(centreOf(last, menu, i))
			menu = menu.rows[i]
		}
	})
	return last, menu
}

// press clicks the one notification, and again if it was not yet listening.
func (s screen) press(done func() bool, where func(window) (x, y int)) {
	s.Helper()
	s.await("the effect of a click on the notification", func() bool {
		s.click(where(s.notice()))
		return within(retry, done)
	})
}

func (s screen) closeMenu() {
	s.point(screenWidth/2, panelHeight/2) // off the icon, whose tooltip would pass for a menu
	s.await("the menu to close", func() bool {
		open := len(s.windows(menuClass)) > 0
		if open {
			s.run("xdotool", "key", "Escape")
		}
		return !open
	})
}

// pick clicks a row with the pointer, and again if the panel had not caught up.
func (s screen) pick(done func() bool, path ...string) {
	s.Helper()
	s.awaitRow(path...)
	s.await(fmt.Sprintf("the effect of %q", path), func() bool {
		if done() {
			return true
		}
		time.Sleep(settled)
		w, menu := s.open(path[:len(path)-1]...)
		s.click(centreOf(w, menu, menu.index(path[len(path)-1])))
		return within(retry, done)
	})
}

// shoot saves the screen, if ND7_SCREENSHOTS names a folder.
func (s screen) shoot(name string) {
	if dir := os.Getenv("ND7_SCREENSHOTS"); dir != "" {
		time.Sleep(settled)
		s.run("import", "-window", "root", filepath.Join(dir, name+".png"))
	}
}
