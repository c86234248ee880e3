// Package gpu exports MLIR's CUDA wrappers, the mgpu functions, and the cuasync functions that
// take streams. The C files have the entry points, which call the Go files. Those turn handles
// into the objects of package device, which does the work. gpu.h describes the handles.
package gpu

// #cgo CFLAGS: -D_GNU_SOURCE -Wall -Dcrosscall2=boundary_enter_go
import "C"
