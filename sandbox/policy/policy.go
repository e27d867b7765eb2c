// Package policy says what a session may do. It is pure: it reads no file and
// no clock, so paths reach it with their links resolved, and lapsed rules are
// left out by whoever builds the Policy.
//
// Decide is the one answer for the proxy, the kernel back ends, nd7 why and the
// wording of requests. The first that matches decides:
//
//  1. sealed: nd7's own files
//  2. the machine's ceiling
//  3. a refusal
//  4. a grant of that very thing, which is one at or beneath the guarded path
//  5. hidden or protected
//  6. a wider grant
//  7. the default
package policy

// Origin is where a rule came from.
type Origin string

// The origins. The first three make up the default policy.
const (
	FromDefault    Origin = "default"
	FromProject    Origin = "project"
	FromAgent      Origin = "agent"
	FromConfig     Origin = "config"
	FromEverywhere Origin = "everywhere" // stored for all projects
	FromAlways     Origin = "always"     // stored for this project
	FromFlag       Origin = "flag"
	FromSession    Origin = "session"
	FromTrusted    Origin = "trusted" // a grant in the project's .nd7.toml, which the user has agreed to
	FromTeam       Origin = "team"    // a refusal in that file
	FromCeiling    Origin = "ceiling" // the machine's own file
)

// IsUser reports whether the user made rules of this origin.
func (o Origin) IsUser() bool {
	return o != FromDefault && o != FromProject && o != FromAgent && !o.IsFixed()
}

// IsFixed reports whether refusals of this origin are lifted only by editing their file.
func (o Origin) IsFixed() bool { return o == FromTeam || o == FromCeiling }

// Class is the step of the order above that decided.
type Class string

// The classes.
const (
	Sealed    Class = "sealed"
	Ceiling   Class = "ceiling"
	Refused   Class = "refused"
	Granted   Class = "granted"
	Hidden    Class = "hidden"
	Protected Class = "protected"
	Default   Class = "default"
)

// An Entry is a rule and where it came from.
type Entry struct {
	Rule Rule   `json:"rule"`
	From Origin `json:"from"`
	// Why says in a few words what the thing is, or which file has the rule.
	Why string `json:"why,omitempty"`
	// Via is the rule that this one is a part of, as "preset npm" or "secret NPM_TOKEN".
	Via string `json:"via,omitempty"`
	// Indirect marks a grant that the user did not name, such as what the ceiling has left of a wider one.
	Indirect bool `json:"indirect,omitempty"`
}

// A Guard shuts a path against every grant but one of that very path.
type Guard struct {
	Path  string
	Class Class // Hidden or Protected
	Why   string
	// Format is set for a file that mixes data with code: see Decision.Format.
	Format Format
}

// Format names a kind of file whose changes can be told apart by key.
type Format string

// The formats.
const (
	GitConfig  Format = "git-config"  // a repository's config files
	AgentState Format = "agent-state" // the file that the session's agent must save
)

// A Policy is everything that Decide needs. It is not changed once it is in use.
type Policy struct {
	Sealed   []string // neither read nor written
	Binaries []string // read and run, never written
	Scratch  []string // the session's own, such as TMPDIR: no name is protected there, and no refusal holds
	// Links are paths that the next session resolves to find a guarded or a
	// granted place. No link at or above one may be made or removed.
	Links []string
	// Linkless are writable folders that the user's own tools write too, and in
	// which no link may be made for those to follow.
	Linkless []string
	Guards   []Guard
	// Entries has the ceiling's refusals first.
	Entries []Entry
	// Bounds are the most that the ceiling lets a user grant, for each kind that it
	// bounds. Entries must have been through Clip.
	Bounds []Bound
	// Fold, if set, gives one text for all spellings of a path, and keeps its
	// slashes. Decisions keep the spelling of the rules.
	Fold func(string) string
}

// Object is the sort of directory entry that a write makes, changes or removes.
type Object uint8

// The objects.
const (
	File Object = iota
	Dir
	Link
)

// Change is what a write does to its object.
type Change uint8

// The changes.
const (
	Modify Change = iota // its content or attributes; for a file or a link, also making it
	Create
	Remove
)

// A Query is one thing that a session wants.
type Query struct {
	Kind   Kind
	Target string // a resolved path, a host name, a port or a variable's name
	Port   uint16 // of a host

	// Method and Path are those of an HTTP request to a host or with a secret. Path
	// is as RequestPath gives it. With neither, the query is about all requests.
	Method, Path string
	// Opening asks only whether a connection may be made, by a caller that will
	// then heed Policy.Inspects.
	Opening bool

	// The rest is for writes.
	Object Object
	Change Change
	// Repos are the repositories around Target, as the file system has them now.
	Repos []Repo
	// SavedAs is the file that Target is a temporary copy of, if any. Programs
	// save by renaming, so a grant of a file covers its temporary copies.
	SavedAs string
}

// Rule is the narrowest grant that names what q asks for.
func (q Query) Rule() Rule {
	r := Rule{Effect: Allow, Kind: q.Kind, Target: q.Target, Method: q.Method, Path: q.Path}
	switch {
	case q.SavedAs != "":
		r.Target = q.SavedAs
	case q.Kind == Host && (q.Port == 443 || q.Port == 80):
		r.Target = joinTarget(q.Target, 0)
	case q.Kind == Host:
		r.Target = joinTarget(q.Target, q.Port)
	}
	return r
}

// A Decision is the answer to a query, with the rule that gave it.
type Decision struct {
	Allowed bool  `json:"allowed"`
	Class   Class `json:"class"`
	Entry
	// Format is set when a write is denied only because the file could come to
	// hold code. A replacement that changes none but harmless keys may go through.
	Format Format `json:"-"`
}
