package sbeval

import "errors"

// DecideAll answers a whole system call: the first of its checks that is
// denied, else the last.
func (p *Profile) DecideAll(checks []Request) (Verdict, error) {
	v, err := Verdict{}, errors.New("no checks to decide")
	for _, r := range checks {
		if v, err = p.Decide(r); err != nil || !v.Allowed {
			break
		}
	}
	return v, err
}

func create(path string, kind Vnode) Request {
	return Request{Op: "file-write-create", Path: path, Vnode: kind}
}

// OpenForWriting lists the checks of open with O_WRONLY|O_CREAT. A file that
// the call itself makes is not checked again for writing.
func OpenForWriting(path string, exists bool) []Request {
	if exists {
		return []Request{{Op: "file-write-data", Path: path}}
	}
	return []Request{create(path, Regular)}
}

// Mkdir lists the checks of mkdir.
func Mkdir(path string) []Request { return []Request{create(path, Directory)} }

// Symlink lists the checks of making a symbolic link at path. Where the link
// leads is not checked.
func Symlink(path string) []Request { return []Request{create(path, SymbolicLink)} }

// Remove lists the checks of unlink and rmdir.
func Remove(path string, kind Vnode) []Request {
	return []Request{{Op: "file-write-unlink", Path: path, Vnode: kind}}
}

// Rename lists the checks of a rename to a free name; to replace a file, add
// those of [Remove]. Nothing inside a folder is checked, nor is reading.
func Rename(from, to string, kind Vnode) []Request {
	return append(Remove(from, kind), create(to, kind))
}

// Link lists the checks of giving the file from the second name to.
func Link(from, to string) []Request {
	return []Request{create(to, Regular), {Op: "file-link", Path: from, LinkTo: to}}
}
