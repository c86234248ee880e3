//go:build linux

package nvidia

// The driver copies the arguments within the call, and has no way back into this
// program's Go, so the description may stay on the goroutine's stack.

// #cgo noescape nv_launch
// #cgo nocallback nv_launch
// #include "calls.h"
import "C"

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
)

func (c *context) Launch(l *driver.Launch, s driver.Stream) error {
	// Field by field, since a composite literal is built aside and then copied.
	var args C.nv_launch_args
	args.context = c.bind
	args.function = C.uintptr_t(l.Function)
	args.stream = C.uintptr_t(s)
	args.params = C.uintptr_t(uintptr(l.Params))
	args.grid, args.block, args.cluster = dim(l.Grid), dim(l.Block), dim(l.Cluster)
	args.shared_bytes = C.uint(l.SharedBytes)
	args.cooperative = C.bool(l.Cooperative)
	result := C.nv_launch(&args, (*C.uchar)(unsafe.SliceData(l.Packed)), C.size_t(len(l.Packed)))
	switch {
	case result == C.NV_SUCCESS:
		return nil
	case l.Cooperative || l.Cluster != driver.Dim{}:
		return checkSince(11080, "cuLaunchKernelEx", result)
	default:
		return failure("cuLaunchKernel", result)
	}
}

func dim(d driver.Dim) C.nv_dim { return C.nv_dim{x: C.uint(d.X), y: C.uint(d.Y), z: C.uint(d.Z)} }
