package seatbelt

import (
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"

	"nd7/sandbox/policy"
)

// Predicate selects the kernel's sandbox reports, for log stream --style ndjson --predicate.
const Predicate = `processID == 0 AND senderImagePath CONTAINS "/Sandbox"`

const (
	sender     = "/System/Library/Extensions/Sandbox.kext/Contents/MacOS/Sandbox"
	maxLogLine = 64 << 10
)

// A Report is a denial as the kernel logged it. Process and Target are text of the agent's choosing.
type Report struct {
	Process string
	PID     int
	// Tag is "" if the line has none, as in a summary of duplicates.
	Operation, Target, Tag string
	Count                  uint64
}

// ParseLog reads one line of the log stream. Any process can log the same
// words, so it gives false unless the kernel's sandbox is the sender.
func ParseLog(line []byte) (Report, bool) {
	var event struct {
		PID     *int   `json:"processID"`
		Sender  string `json:"senderImagePath"`
		Message string `json:"eventMessage"`
	}
	if len(line) > maxLogLine || json.Unmarshal(line, &event) != nil || event.PID == nil || *event.PID != 0 || event.Sender != sender {
		return Report{}, false
	}
	return parseMessage(event.Message)
}

// parseMessage reads "[N duplicate reports for ]Sandbox: NAME(PID) deny(N) OPERATION[ TARGET][\nTAG]".
func parseMessage(text string) (Report, bool) {
	summary, text, found := strings.Cut(text, "Sandbox: ")
	count, counted := duplicates(summary)
	// A process picks its own name, and could put a second denial into it.
	const verb = ") deny("
	if !found || !counted || strings.Count(text, verb) != 1 {
		return Report{}, false
	}
	who, text, _ := strings.Cut(text, verb)
	open := strings.LastIndexByte(who, '(')
	pid, err := strconv.ParseUint(who[open+1:], 10, 31)
	errno, text, found := strings.Cut(text, ") ")
	if open < 0 || err != nil || !found || errno == "" || strings.Trim(errno, "0123456789") != "" {
		return Report{}, false
	}
	r := Report{Process: who[:open], PID: int(pid), Count: count}
	if end := strings.LastIndexByte(text, '\n'); end >= 0 && isTag(text[end+1:]) {
		text, r.Tag = text[:end], text[end+1:]
	}
	r.Operation, r.Target, _ = strings.Cut(text, " ")
	if !isTag(strings.TrimSuffix(r.Operation, "*")) {
		return Report{}, false
	}
	return r, true
}

func duplicates(summary string) (uint64, bool) {
	if summary == "" {
		return 1, true
	}
	digits, rest, _ := strings.Cut(summary, " ")
	count, err := strconv.ParseUint(digits, 10, 32)
	return count, err == nil && count > 0 && (rest == "duplicate report for " || rest == "duplicate reports for ")
}

// systemSockets are tried by most programs, and are nothing to ask the user for:
// the first resolves names, which is a way out.
var systemSockets = [...]string{"/private/var/run/mDNSResponder", "/private/var/run/syslog"}

// Query is the question to the policy that the denial answered, if there is one.
//
// The kernel does not say what sort of object was to be made or removed, so
// Object is always File. Nor does it name the host of a connection: a query of
// kind Port is about this machine only if something here holds that port.
func (r Report) Query() (policy.Query, bool) {
	q := policy.Query{Kind: policy.Write, Target: r.Target}
	switch op := r.Operation; {
	case op == outbound && !path.IsAbs(r.Target):
		return portQuery(r.Target)
	case op == outbound && !slices.Contains(systemSockets[:], r.Target):
		q.Kind = policy.Socket
	case strings.HasPrefix(op, "file-read"), strings.HasPrefix(op, "process-exec"), op == "file-clone":
		q.Kind = policy.Read
	case op == "file-write-create":
		q.Change = policy.Create
	case op == "file-write-unlink":
		q.Change = policy.Remove
	case !strings.HasPrefix(op, "file-write") && op != "file-link":
		return policy.Query{}, false
	}
	if !isClean(r.Target) || strings.Contains(r.Target, "\x00") {
		return policy.Query{}, false
	}
	return q, true
}

// portQuery reads an address such as remote:*:443.
func portQuery(address string) (policy.Query, bool) {
	address = strings.TrimPrefix(address, "remote:")
	if port, anyHost := strings.CutPrefix(address, "*:"); anyHost {
		address = "localhost:" + port
	}
	q, err := policy.ParseAuthority(address, 0)
	if err != nil || q.Kind != policy.Port || q.Port == 0 {
		return policy.Query{}, false
	}
	return q, true
}
