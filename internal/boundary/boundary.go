// Package boundary keeps a C program's thread state and Go's apart.
//
// Go's runtime assumes that it owns the process: its threads take any signal, it
// unblocks signals on a thread that calls it, and it computes in whatever float mode
// it finds. Importing this package starts Go's threads with signals blocked and in
// the default float mode.
//
// A package that exports functions to C also needs the line
//
//	#cgo CFLAGS: -Dcrosscall2=boundary_enter_go
//
// cgo's stubs enter Go through crosscall2, so the line sends every call through
// boundary_enter_go, which does the same for the calling thread.
package boundary

// #cgo CFLAGS: -D_GNU_SOURCE -Wall
import "C"
