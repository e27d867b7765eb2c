// Package sbeval evaluates a subset of Seatbelt's profile language, so that
// tests can ask what a profile means without a Mac. It is for tests only. It
// shares no code with the renderer, and rejects whatever it does not model.
//
// Apple does not document the language. The model follows public profiles and
// other people's published measurements, and has not been compared with a Mac:
//
//   - Operations form a tree. The most specific operation that has a matching
//     rule decides, wherever the rule stands. Among the rules on one operation, one
//     with a filter beats one without, and only then does the last win.
//   - A bind that no network-bind rule matches is decided as network-inbound.
//   - (deny default) leaves some operations open, process-info* and system-fcntl
//     among them, and the look-up of an XPC service. So does a wildcard above them.
//   - Paths are matched resolved and without regard to case. NFC and NFD differ.
//   - On network-outbound, (local ip ...) matches every connection.
//   - An address with a wildcard port never matches inside require-not.
//   - localhost is 127.0.0.1, ::1 and the unspecified address. It is not
//     IPv4-mapped loopback.
//   - same-sandbox covers only processes under the same application of a profile.
//   - A hard link is refused if the new name would allow more than the old.
package sbeval
