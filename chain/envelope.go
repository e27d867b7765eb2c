package chain

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"strconv"

	"lukechampine.com/blake3"
)

// A digest is a BLAKE3 hash as the log spells it, in lower-case hex.
type digest [64]byte

func spell(sum []byte) (d digest) {
	hex.Encode(d[:], sum)
	return d
}

func hashOf(b []byte) digest {
	sum := blake3.Sum256(b)
	return spell(sum[:])
}

const (
	hashOpen  = `,"hash":"`
	hashClose = `"}`
	// sealLen is the length of a line's last member with its closing brace.
	sealLen = len(hashOpen) + len(digest{}) + len(hashClose)
)

// cutSeal splits the end of a line into what comes before the hash member, and the hash.
func cutSeal(end []byte) (rest []byte, hash digest, ok bool) {
	n := len(end) - sealLen
	if n < 0 || !bytes.HasPrefix(end[n:], []byte(hashOpen)) || !bytes.HasSuffix(end, []byte(hashClose)) {
		return nil, hash, false
	}
	return end[:n], digest(end[n+len(hashOpen):]), true
}

// An envelope is the members of a frame that come before its body. The slices
// point into the line, and hold strings without their quotes but still escaped.
type envelope struct {
	v, seq                 uint64
	ts                     int64
	id, host, source, kind []byte
	prev                   digest
}

// parseEnvelope reads the start of a line without allocating, and never looks
// into the body. Even when it fails, v is set if the line starts with one.
func parseEnvelope(line []byte) (e envelope, ok bool) {
	rest := line[:min(len(line), maxEnvelope)]
	// member consumes members up to the named one, passing over unknown ones.
	member := func(name string) []byte {
		for {
			key, after := cutValue(rest, ':')
			if string(key) == `"body"` || key == nil {
				return nil
			}
			var value []byte
			if value, rest = cutValue(after, ','); string(key) == name {
				return value
			}
		}
	}
	if !bytes.HasPrefix(rest, []byte(`{"v":`)) {
		return e, false
	}
	rest = rest[1:]
	if e.v, ok = parseUint(member(`"v"`)); !ok {
		return e, false
	}
	var okID, okSeq, okHost, okSource, okKind bool
	var err error
	e.id, okID = unquote(member(`"session_id"`))
	e.seq, okSeq = parseUint(member(`"seq"`))
	e.ts, err = strconv.ParseInt(string(member(`"ts"`)), 10, 64)
	e.host, okHost = unquote(member(`"host"`))
	e.source, okSource = unquote(member(`"source"`))
	e.kind, okKind = unquote(member(`"kind"`))
	prev, _ := unquote(member(`"prev"`))
	copy(e.prev[:], prev)
	for len(rest) > 0 && !bytes.HasPrefix(rest, []byte(`"body":{`)) {
		_, rest = cutValue(rest, ',')
	}
	return e, okID && okSeq && err == nil && okHost && okSource && okKind && len(prev) == len(e.prev) && len(rest) > 0
}

// cutValue cuts b at the first sep that is outside any string, array or
// object. Both results are nil if there is none.
func cutValue(b []byte, sep byte) (value, rest []byte) {
	depth := 0
	for i := 0; i < len(b); i++ {
		switch b[i] {
		case '"':
			for i++; i < len(b) && b[i] != '"'; i++ {
				if b[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case sep:
			if depth == 0 {
				return b[:i], b[i+1:]
			}
		}
	}
	return nil, nil
}

func unquote(b []byte) ([]byte, bool) {
	if len(b) < 2 || b[0] != '"' || b[len(b)-1] != '"' {
		return nil, false
	}
	return b[1 : len(b)-1], true
}

// parseUint takes only the one spelling that JSON has for a number.
func parseUint(b []byte) (uint64, bool) {
	n, err := strconv.ParseUint(string(b), 10, 64)
	if err != nil || len(b) > 1 && b[0] == '0' {
		return 0, false
	}
	return n, true
}

// unescape decodes a string of an envelope. A malformed one is kept as it is.
func unescape(b []byte) string {
	s := string(b)
	if bytes.IndexByte(b, '\\') < 0 {
		return s
	}
	var decoded string
	if json.Unmarshal([]byte(`"`+s+`"`), &decoded) != nil {
		return s
	}
	return decoded
}

// appendFrame appends a whole line to b. The strings of e must need no more escaping.
func appendFrame(b []byte, e *envelope, body []byte) ([]byte, digest) {
	start := len(b)
	b = strconv.AppendUint(append(b, `{"v":`...), e.v, 10)
	b = append(append(b, `,"session_id":"`...), e.id...)
	b = strconv.AppendUint(append(b, `","seq":`...), e.seq, 10)
	b = strconv.AppendInt(append(b, `,"ts":`...), e.ts, 10)
	b = append(append(b, `,"host":"`...), e.host...)
	b = append(append(b, `","source":"`...), e.source...)
	b = append(append(b, `","kind":"`...), e.kind...)
	b = append(append(b, `","prev":"`...), e.prev[:]...)
	b = append(append(b, `","body":`...), body...)
	b = append(b, '}')
	hash := hashOf(b[start:])
	b = append(append(b[:len(b)-1], hashOpen...), hash[:]...)
	return append(b, hashClose+"\n"...), hash
}
