// Package nvidia is the back end for NVIDIA GPUs. It opens libcuda.so.1 at run
// time, so building it needs no CUDA toolkit, and it needs a driver for CUDA
// 11.4 or later.
//
// Each operation is one cgo call, which checks the thread's context, binds ours
// if need be, calls the driver, and puts back any context that it displaced.
package nvidia

import "errors"

// The two errors of [Open] after which a caller may choose another back end. Any
// other means that a driver is installed and does not work.
var (
	ErrNoDriver = errors.New("no NVIDIA driver")
	ErrNoDevice = errors.New("no NVIDIA GPU")
)
