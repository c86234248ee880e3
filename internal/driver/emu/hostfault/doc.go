// Package hostfault names the allocation when the host touches device memory.
//
// The emulator gives device memory addresses that the process may not access, so such
// a bug is a SIGSEGV, as it is with a GPU. This package lists those allocations where a
// signal handler can read them. The handler prints a line if the address is in one, and
// then always passes the signal to the handler that was there before, so Go, Python and
// LLVM treat the crash as they would have.
//
// The handler is C, since Go cannot run in one. Without cgo the access still crashes,
// and the allocation is not named.
package hostfault

// An Entry is a listed allocation. The zero value is none, and its methods do nothing.
// All functions are safe for concurrent use.
type Entry uint32
