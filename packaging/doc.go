// Package packaging holds what scripts/release makes packages of, and its tests.
//
// The macOS half is tested against stand-ins for Apple's tools, which shows what
// the script asks of them and in what order, but not that they would agree. A test
// that lacks a tool is skipped, or fails if CI is set.
package packaging
