// Package symbols has the emulated driver's calls that need no state: those that look
// up functions and errors by name, and all that are not implemented.
package symbols

// #cgo CFLAGS: -Dcrosscall2=boundary_enter_go
import "C"

// result is a CUresult. cgo cannot export a function that names another package's type.
type result = int32
