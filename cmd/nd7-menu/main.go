// Nd7-menu is the menu-bar app: it shows what the sandbox refused, and allows it with a click.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"nd7/app"
	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/helper/safetext"
)

const usage = `usage: nd7-menu [--version]

Shows nd7's sessions and requests in the menu bar or the tray, and notifies you
of denials. In a terminal, 'nd7 requests --watch' does the same.
`

func main() {
	log.SetFlags(0)
	log.SetPrefix("nd7-menu: ")
	version := flag.Bool("version", false, "")
	flag.Usage = func() { fmt.Fprint(os.Stderr, usage) }
	if flag.Parse(); flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if *version {
		fmt.Println("nd7-menu", api.Version())
		return
	}
	switch err := show(); {
	case errors.Is(err, app.ErrRunning):
		fmt.Fprintln(os.Stderr, err)
	case api.HintOf(err) != "":
		log.Fatal(safetext.Line(err.Error()), "\nhint: ", safetext.Line(api.HintOf(err)))
	case err != nil:
		log.Fatal(safetext.Line(err.Error()))
	}
}

func show() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	dirs, err := paths.Find()
	if err == nil {
		err = app.Run(ctx, dirs)
	}
	return err
}
