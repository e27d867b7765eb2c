package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/paths"
	"nd7/helper/sessions"
)

const aboutFolder = aboutSession + "\nDIR is a session's folder, such as a copy from another machine."

// A sessionFolder is a record to read.
type sessionFolder struct {
	path string
	id   string // set if it lies in the state folder, where its name is its session's
}

// findFolder reads SESSION|DIR. A session comes first, so that a folder named
// "last" in the project cannot stand in for the record.
func findFolder(dirs paths.Dirs, ref string) (sessionFolder, error) {
	if !strings.Contains(ref, "/") && ref != "." && ref != ".." {
		id, err := sessions.Resolve(dirs, ref)
		if err == nil {
			return sessionFolder{dirs.Session(id), id}, nil
		}
		var refusal *api.Error
		unknown := errors.As(err, &refusal) && refusal.Code == api.CodeNotFound
		if _, statErr := os.Stat(ref); statErr != nil || !unknown || ref == sessions.Last {
			if client.Inside() {
				err = api.Failf("run it in another terminal", "the record is out of reach from inside a sandbox")
			}
			return sessionFolder{}, err
		}
	}
	path, err := filepath.Abs(ref)
	if err != nil {
		return sessionFolder{}, err
	}
	f := sessionFolder{path: path}
	parent, parentErr := os.Stat(filepath.Dir(path))
	if home, err := os.Stat(dirs.Sessions()); err == nil && parentErr == nil && os.SameFile(parent, home) {
		f.id = filepath.Base(path)
	}
	return f, nil
}

// unreadable words the error for a folder whose log cannot be read.
func unreadable(err error) error {
	return api.Failf("a session's folder holds events.ndjson and head; 'nd7 sessions' lists the sessions", "reading the record: %v", err)
}
