package desktop

import (
	"os"
	"sync/atomic"
	"time"

	"github.com/godbus/dbus/v5"
)

// A turnstile makes a connection answer calls in the order in which they came.
//
// Godbus handles each call on a goroutine of its own. GTK panels ask for the
// rows' properties in batches, and drop for good a row whose batch is answered
// before its parent's, which leaves a submenu blank.
type turnstile struct {
	serial atomic.Uint32
	reply  atomic.Uint32 // the serial of the reply that is being sent
	turn   chan struct{} // full from a call's arrival until its reply is written
}

// inOrder installs a turnstile on a connection that has no call under way.
func inOrder(conn *dbus.Conn) error {
	if err := quiesce(conn); err != nil {
		return err
	}
	t := &turnstile{turn: make(chan struct{}, 1)}
	t.serial.Store(1 << 10) // past those that the connection has used
	for _, option := range []dbus.ConnOption{
		dbus.WithSerialGenerator(t), dbus.WithOutgoingInterceptor(t.sending), dbus.WithIncomingInterceptor(t.received),
	} {
		if err := option(conn); err != nil {
			return err
		}
	}
	return nil
}

// quiesce returns once the goroutine that reads has done with the connection's
// hooks. It still uses one after it has delivered a reply, but none after a signal.
func quiesce(conn *dbus.Conn) error {
	const name = "dev.nd7.Menu"
	signals := make(chan *dbus.Signal, 4)
	conn.Signal(signals)
	defer conn.RemoveSignal(signals)
	err := conn.Send(&dbus.Message{Type: dbus.TypeSignal, Headers: map[dbus.HeaderField]dbus.Variant{
		dbus.FieldDestination: dbus.MakeVariant(conn.Names()[0]),
		dbus.FieldPath:        dbus.MakeVariant(dbus.ObjectPath("/")),
		dbus.FieldInterface:   dbus.MakeVariant(name),
		dbus.FieldMember:      dbus.MakeVariant("Echo"),
	}}, nil).Err
	for timeout := time.After(callPatience); err == nil; {
		select {
		case signal, open := <-signals:
			if !open {
				return dbus.ErrClosed
			}
			if signal.Name == name+".Echo" {
				return nil
			}
		case <-timeout:
			return os.ErrDeadlineExceeded
		}
	}
	return err
}

// received runs on the goroutine that reads, and so holds back all that follows.
func (t *turnstile) received(msg *dbus.Message) {
	if msg.Type != dbus.TypeMethodCall || msg.Flags&dbus.FlagNoReplyExpected != 0 {
		return
	}
	select {
	case t.turn <- struct{}{}:
	case <-time.After(callPatience):
	}
}

func (t *turnstile) sending(msg *dbus.Message) {
	if msg.Type == dbus.TypeMethodReply || msg.Type == dbus.TypeError {
		t.reply.Store(msg.Serial())
	}
}

func (t *turnstile) GetSerial() uint32 { return t.serial.Add(1) }

// RetireSerial is the one hook that runs after a message has been written.
func (t *turnstile) RetireSerial(serial uint32) {
	if serial == t.reply.Load() {
		select {
		case <-t.turn:
		default:
		}
	}
}
