// Package standin holds only tests. They run the whole macOS sequence on Linux,
// with nd7's programs built under the tag nd7standin, against stand-ins for
// sandbox-exec, log, codesign, netstat and nettop.
//
// The stand-in for sandbox-exec enforces the profile that it is given: a seccomp
// monitor puts each call on a path, an address or another process to sbeval. It
// knows nothing of Mach services, sysctls or dyld, and does not resist attack.
// So the tests show that the parts fit each other, not what a Mac will do.
//
// The test binary plays every part, by the name that it is called under. The
// suite runs in namespaces of its own, with a loopback and no other network.
package standin
