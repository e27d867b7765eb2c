// Package confined asks the kernel whether a process is in a sandbox.
package confined
