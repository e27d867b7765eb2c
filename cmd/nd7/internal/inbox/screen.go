package inbox

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"nd7/cmd/nd7/internal/out"
	"nd7/helper/api"
)

// A Screen is the inbox in a terminal.
type Screen struct {
	In, Out *os.File
	Style   out.Style
	Feed    Feed
	Answer  func(context.Context, api.RequestAnswer) (api.Answered, error)
}

// Run shows the inbox until the user quits, and leaves the terminal as it was.
func (s Screen) Run(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	l := &loop{
		Screen:  s,
		term:    terminal{in: s.In, out: s.Out},
		model:   model{style: s.Style},
		strokes: make(chan stroke, 64),
		signals: make(chan os.Signal, 4),
		replies: make(chan func(), 1),
	}
	signal.Notify(l.signals, syscall.SIGWINCH, syscall.SIGCONT)
	defer signal.Stop(l.signals)
	go l.term.readKeys(l.strokes, ctx.Done())
	for {
		suspended, err := l.attend(ctx)
		if !suspended {
			return err
		}
		l.suspend()
	}
}

// A loop ties the model to the terminal and the helper. Only attend touches the model.
type loop struct {
	Screen
	term    terminal
	model   model
	strokes chan stroke
	signals chan os.Signal
	replies chan func() // tell the model what came of its one answer in flight
}

// attend runs the screen until it ends or is suspended. It watches only for that
// long, since the helper holds connections for as long as anyone watches.
func (l *loop) attend(ctx context.Context) (suspended bool, err error) {
	defer l.term.leave()
	if err := l.term.enter(); err != nil {
		return false, err
	}
	l.model.see(nil, time.Now())
	watching, hangUp := context.WithCancel(ctx)
	defer hangUp()
	states, failed := l.watch(watching)
	ages := time.NewTicker(time.Second)
	defer ages.Stop()
	for err == nil {
		l.model.width, l.model.height = l.term.size()
		if err := l.term.draw(l.model.view(time.Now())); err != nil {
			return false, err
		}
		select {
		case <-ctx.Done():
			return false, nil
		case err = <-failed:
		case <-ages.C:
		case state := <-states:
			l.model.see(state, time.Now())
		case reply := <-l.replies:
			reply()
		case sig := <-l.signals:
			if l.term.drawn = ""; sig == syscall.SIGCONT {
				err = l.term.enter()
			}
		case s, open := <-l.strokes:
			if !open || s.key == keyInterrupt || s.key == 'q' || s.key == keySuspend {
				return s.key == keySuspend, nil
			}
			if answer := l.model.press(s.key, s.at, time.Now()); answer != nil {
				go l.send(ctx, *answer)
			}
		}
	}
	return false, err
}

func (l *loop) watch(ctx context.Context) (<-chan *api.State, <-chan error) {
	states, failed := make(chan *api.State), make(chan error, 1)
	go func() {
		err := l.Feed(ctx, func(state *api.State) error {
			select {
			case states <- state:
			case <-ctx.Done():
			}
			return ctx.Err()
		})
		if ctx.Err() == nil {
			failed <- err
		}
	}()
	return states, failed
}

func (l *loop) send(ctx context.Context, answer api.RequestAnswer) {
	reply, err := l.Answer(ctx, answer)
	l.replies <- func() { l.model.answered(answer.Verdict, reply, err, time.Now()) }
}

// suspend stops the job, as the terminal would have if it were not raw.
func (l *loop) suspend() {
	if syscall.Kill(0, syscall.SIGTSTP) != nil {
		return
	}
	// The stop may come a moment later, or, with no shell to resume the job, never.
	select {
	case <-l.signals:
	case <-time.After(settle):
	}
}
