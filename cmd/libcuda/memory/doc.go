// Package memory has the emulated driver's calls that allocate, describe, copy and
// fill memory.
package memory

// #cgo CFLAGS: -Dcrosscall2=boundary_enter_go
import "C"

// result is a CUresult. cgo cannot export a function that names another package's type.
type result = int32
