// Package code has the emulated driver's calls that link, load, describe and launch
// kernels.
package code

// #cgo CFLAGS: -Dcrosscall2=boundary_enter_go
import "C"

// result is a CUresult. cgo cannot export a function that names another package's type.
type result = int32
