// Package linux is the Linux back end. Mounts enforce; a seccomp broker does
// the writes that the rules allow.
//
// The supervisor clones an init into new user, mount, pid, network and IPC
// namespaces. There every mount of the user's is read-only, the project too.
// Only nd7's own scratch folders can be written directly. The program runs with
// no capabilities, under Landlock's scopes and a seccomp filter that hands each
// call that would write to the supervisor.
//
// The supervisor copies the call's arguments, resolves the path, asks the
// policy, and makes the call itself on that copy, following no link. So what was
// decided is what is done, a rule holds from the moment it changes, and a
// protected name needs nothing to be mounted on it. In any doubt the broker
// lets the kernel go on with the call, which then meets a read-only mount:
// winning a race against the broker changes no file.
//
// Reads are not trapped. What is hidden is left out of the session's view of
// the file system: see view.go.
//
// The network namespace has only a loopback. Each connect is made by the
// supervisor too, because no mount stops a connection to a socket file.
package linux
