// Package interlink is what a supervisor and its interceptor say to each other.
// The supervisor decides and records, and never has a secret's value; the
// interceptor has the values and the CA's key, and decides nothing.
//
// The supervisor calls Configure, Load and Sign over the interceptor's standard
// input and output, and passes it clients on StreamFD. The interceptor calls the
// rest on one socket, and reaches hosts through the proxy on another. All three
// sockets are in the sealed state folder.
package interlink

import (
	"crypto/x509"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/sandbox/policy"
)

// Flag starts nd7-helper as an interceptor.
const Flag = "--intercept"

// StreamFD is the listener on which each connection is a Stream, as a line of
// JSON, and then a client's own bytes. If the client's socket is lent with the
// first of those, the rest come from that.
const StreamFD = 3

// The calls.
const (
	Configure api.Route[Settings, api.None] = "configure"
	Load      api.Route[Secret, api.None]   = "load"
	// Sign makes a CA that is limited to the hosts of some rules, and returns it in PEM.
	Sign api.Route[[]policy.Rule, []byte] = "sign"

	Admit    api.Route[Request, Verdict]   = "admit"
	Answered api.Route[[]Answer, api.None] = "answered"
)

// Settings come first.
type Settings struct {
	Dirs paths.Dirs
	// Roots are the user's own, in PEM, to trust beside the system's.
	Roots []byte
	// The interceptor removes the sockets when it ends, which it does when the supervisor does.
	StreamSocket, CallSocket, ProxySocket string
}

// Roots returns the system's, and those in pem.
func Roots(pem []byte) *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM(pem)
	return pool
}

// A Stream is a client's connection to a host.
type Stream struct {
	ID   uint64
	Host string
	Port uint16
	// Secure sends its plain requests on over TLS.
	Secure bool
}

// PlaceholderPrefix and PlaceholderDigits hex digits are what a session has in place of a value.
const (
	PlaceholderPrefix = "nd7-placeholder-"
	PlaceholderDigits = 32
)

// A Secret names a value.
type Secret struct {
	Item, Placeholder string
	// Ask lets the key store show its dialog.
	Ask bool `json:",omitempty"`
}

// An Act is one way to read a request, as in policy.Query.
type Act struct{ Method, Path string }

// The methods that stand for the operations in a POST to a GraphQL endpoint. A
// mutation's path is the endpoint's, and then the mutation's name.
const (
	GraphQLQuery    = "GRAPHQL-QUERY"
	GraphQLMutation = "GRAPHQL-MUTATION"
)

// A Request is one HTTP request.
type Request struct {
	Stream uint64
	// Acts must all be allowed: the request itself, and what its fields ask to be taken for.
	Acts []Act
	// Operations, if there are any, may be allowed in place of the first act.
	Operations []Act `json:",omitempty"`
	// RawPath is for the record. Ambiguity says why the acts have no path, if they have none.
	RawPath   string
	Ambiguity string `json:",omitempty"`
	// Fault, if set, is why it must be refused whatever the rules say.
	Fault        string   `json:",omitempty"`
	Placeholders []string `json:",omitempty"` // in the fields where a value could go
	Plain        bool     `json:",omitempty"` // it would go on without TLS
	// Answers end earlier exchanges.
	Answers []Answer `json:",omitempty"`
}

// A Verdict answers a Request.
type Verdict struct {
	// Refusal, if set, is the text for the client.
	Refusal  string `json:",omitempty"`
	Exchange uint64
	// Spend go out with the request. Those and Hide are kept out of its answer. Only
	// a secret's own hosts are masked: to any other, a mask would confirm a guess.
	Spend, Hide []Secret `json:",omitempty"`
}

// An Answer ends an exchange.
type Answer struct {
	Exchange uint64
	Status   int
	// Unsent is set if a value could not be read, so that nothing went out.
	Unsent bool `json:",omitempty"`
}
