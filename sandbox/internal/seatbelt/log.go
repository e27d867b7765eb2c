package seatbelt

import "nd7/sandbox/policy"

// Predicate selects the kernel's sandbox reports, for log stream --style ndjson --predicate.
const Predicate = `processID == 0 AND senderImagePath CONTAINS "/Sandbox"`

// A Report is a denial as the kernel logged it.
type Report struct {
	Process                string
	PID                    int
	Operation, Target, Tag string
	Count                  uint64
}

// ParseLog reads one line of the log stream.
func ParseLog([]byte) (Report, bool) { return Report{}, false }

// Query is the question to the policy that the denial answered.
func (r Report) Query() (policy.Query, bool) { return policy.Query{}, false }
