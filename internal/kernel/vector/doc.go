// Package vector implements the common primitives of package ir in AVX2 and AVX-512 assembly,
// for the interpreter. On processors other than x86-64 it has no handlers.
//
// A step of a kernel may have a [Shortcut], which names a handler and its operands. Each
// handler ends by jumping to the next step's, so a run of steps never returns to Go. A
// handler gives no instruction a meaning: when it meets anything unusual it declines, and
// the step's Go function runs instead.
package vector
