package desktop

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"fyne.io/systray"
	"github.com/godbus/dbus/v5"

	"nd7/app/internal/tray"
	"nd7/app/internal/words"
	"nd7/helper/api"
	"nd7/helper/paths"
)

const (
	busName      = "org.freedesktop.DBus"
	watcherName  = "org.kde.StatusNotifierWatcher"
	callPatience = 10 * time.Second
)

// freedesktop is a Linux desktop, reached over the session bus.
type freedesktop struct {
	statusItem
	autostart
	// bus is not the connection that systray shares, which stops listening for
	// a new panel at the first signal that it did not ask for.
	bus *dbus.Conn

	mu     sync.Mutex // guards the fields below
	server server
	posted map[string]posting // by notice id
}

// Open connects to the session bus.
func Open(dirs paths.Dirs) (Desktop, error) {
	bus, err := connect()
	if err != nil {
		return nil, api.Failf("answer requests in a terminal with 'nd7 requests --watch'",
			"there is no tray and no notification service without a session bus: %v", err)
	}
	shared, err := dbus.SessionBus()
	if err == nil {
		err = inOrder(shared)
	}
	if err != nil {
		bus.Close()
		return nil, fmt.Errorf("connecting the tray to the session bus: %w", err)
	}
	return &freedesktop{autostart: autostartIn(dirs), bus: bus, posted: map[string]posting{}}, nil
}

func connect() (*dbus.Conn, error) {
	bus, err := dbus.SessionBusPrivateNoAutoStartup(dbus.WithSignalHandler(dbus.NewSequentialSignalHandler()))
	if err != nil {
		return nil, err
	}
	if err = bus.Auth(nil); err == nil {
		err = bus.Hello()
	}
	for _, match := range [][]dbus.MatchOption{
		{dbus.WithMatchSender(busName), dbus.WithMatchMember("NameOwnerChanged"), dbus.WithMatchArg(0, watcherName)},
		{dbus.WithMatchSender(busName), dbus.WithMatchMember("NameOwnerChanged"), dbus.WithMatchArg(0, noticesName)},
		{dbus.WithMatchSender(noticesName), dbus.WithMatchInterface(noticesName)},
	} {
		if err == nil {
			err = bus.AddMatchSignal(match...)
		}
	}
	if err != nil {
		bus.Close()
		return nil, err
	}
	return bus, nil
}

func (d *freedesktop) Run(events Events, app func(tray.Parent)) {
	signals := make(chan *dbus.Signal, 16)
	d.bus.Signal(signals)
	systray.SetTitle("nd7") // Panels remember an icon's place by it.
	d.run(events, func(menu tray.Parent) {
		d.meetServer()
		go d.listen(signals, events)
		app(menu)
	})
}

func (d *freedesktop) Gone() <-chan struct{} { return d.bus.Context().Done() }

func (d *freedesktop) listen(signals <-chan *dbus.Signal, events Events) {
	for signal := range signals {
		var name, was, is, button string
		var number uint32
		switch {
		case signal.Sender == busName && dbus.Store(signal.Body, &name, &was, &is) == nil:
			// A server that left when idle is not woken until there is something to show.
			if name == noticesName && is != "" {
				d.meetServer()
			}
			events.Changed()
		case signal.Name == noticesName+".ActionInvoked" && dbus.Store(signal.Body, &number, &button) == nil:
			if id, ok := d.noticeOf(posting{signal.Sender, number}); ok {
				events.Pressed(id, button)
			}
		}
	}
}

func (d *freedesktop) Abilities() Abilities {
	a := Abilities{Tray: d.owner(watcherName) != "", Notices: d.owner(noticesName) != "", StartsAtLogin: d.startsAtLogin()}
	d.mu.Lock()
	known := d.server
	d.mu.Unlock()
	if !a.Notices && known.name != "" {
		var startable []string
		_ = call(d.bus.BusObject(), busName+".ListActivatableNames").Store(&startable) // Failing that, none is.
		a.Notices = slices.Contains(startable, noticesName)
	}
	a.Buttons = a.Notices && known.buttons
	return a
}

// owner returns the unique name of whoever has a name, or "".
func (d *freedesktop) owner(name string) (unique string) {
	_ = call(d.bus.BusObject(), busName+".GetNameOwner", name).Store(&unique)
	return unique
}

func call(object dbus.BusObject, method string, args ...any) *dbus.Call {
	ctx, cancel := context.WithTimeout(context.Background(), callPatience)
	defer cancel()
	return object.CallWithContext(ctx, method, 0, args...)
}

func (d *freedesktop) MendNotices() error {
	return d.Tell("Notifications cannot be shown", "This desktop has no notification service. Requests still appear in the menu.\n\n"+words.Fallback)
}

// MendApproval has nothing to do: no service here waits for approval.
func (*freedesktop) MendApproval() error { return nil }
