// Package chain writes, reads and verifies the tamper-evident record of a session.
//
// A session is a folder with a log, events.ndjson, and a file named head. Each
// line of the log is a frame that ends in the BLAKE3 hash of its own bytes and
// holds the hash of the frame before. head names the last frame known to be on
// disk, so that a dropped tail shows.
//
// Whoever can write the folder can write another intact chain. What stops that is
// a third file, checkpoint: a signature over the Merkle tree of the frames' hashes.
// docs/log-format.md has the whole format, and docs/export-format.md that of an export.
package chain

import (
	"encoding/json"
	"errors"
	"strings"
)

// The kinds of frame. Readers pass over kinds that they do not know.
const (
	KindSessionStart = "session_start"
	KindPrompt       = "prompt"
	KindToolCall     = "tool_call"
	KindToolResult   = "tool_result"
	KindTurnEnd      = "turn_end"
	KindSessionEnd   = "session_end"
	KindHook         = "hook"
	KindCommand      = "command"
	KindFiles        = "files"
	KindConnect      = "connect"
	KindDenial       = "denial"
	KindGrant        = "grant"
	KindRevoke       = "revoke"
	KindUndo         = "undo"
	KindRestart      = "restart"
	KindGap          = "gap"
)

// MaxPayload is the size in bytes of the largest payload that a frame is sure to hold.
const MaxPayload = 64 << 20

const (
	version = 1

	// maxLine allows for every byte of a payload becoming U+FFFD, and for nd7's own members.
	maxLine = 3*MaxPayload + 1<<20
	// maxEnvelope bounds the part of a line before its body.
	maxEnvelope = 16 << 10
	// maxName bounds a session id, a sender, a producer and a kind.
	maxName = 128
)

// A Frame is one line of a log. Its strings are text from the file: escape them before showing them.
type Frame struct {
	V         int             `json:"v"`
	SessionID string          `json:"session_id"`
	Seq       uint64          `json:"seq"`
	TS        int64           `json:"ts"` // Unix nanoseconds
	Host      string          `json:"host"`
	Source    string          `json:"source"`
	Kind      string          `json:"kind"`
	Prev      string          `json:"prev"`
	Body      json.RawMessage `json:"body"`
	Hash      string          `json:"hash"`
}

// CheckID reports whether id is safe as one element of a path. Only ASCII
// passes, so no file system's Unicode folding can turn it into another name.
func CheckID(id string) error {
	if !isName(id, "._-") {
		return errors.New("a session id must be 1 to 128 letters, digits, '.', '_' or '-', and start with a letter or digit")
	}
	return nil
}

// isName reports whether s is an ASCII letter or digit, followed by more of those or of punctuation.
func isName(s, punctuation string) bool {
	if s == "" || len(s) > maxName {
		return false
	}
	for i := range len(s) {
		c := s[i]
		alnum := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if !alnum && (i == 0 || strings.IndexByte(punctuation, c) < 0) {
			return false
		}
	}
	return true
}
