//go:build linux

package nvidia

// The driver copies the arguments within the call, and has no way back into this
// program's Go, so the description may stay on the goroutine's stack.

// #cgo noescape nv_launch
// #cgo nocallback nv_launch
// #include "calls.h"
import "C"

import (
	"runtime"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
)

func (c *context) Launch(l *driver.Launch, s driver.Stream) error {
	if c.layouts.anyUnsure.Load() && l.Params == nil {
		if params, _ := c.layouts.params(l.Function); unsure(params) {
			return c.launchUnpacked(*l, params, s)
		}
	}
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

// launchUnpacked passes a pointer to each packed argument, for the driver to lay out.
func (c *context) launchUnpacked(l driver.Launch, params []driver.Param, s driver.Stream) error {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pointers := make([]*byte, len(params))
	for i, p := range params {
		pointers[i] = &l.Packed[p.Offset]
	}
	pinner.Pin(&l.Packed[0])
	pinner.Pin(&pointers[0])
	l.Params = unsafe.Pointer(&pointers[0])
	return c.Launch(&l, s)
}

var _ driver.DirectLauncher = (*context)(nil)

func (c *context) DirectLaunch() (launch unsafe.Pointer, context uintptr) {
	return C.nv_direct_launcher(c.bind.primary), uintptr(c.bind.handle)
}

func dim(d driver.Dim) C.nv_dim { return C.nv_dim{x: C.uint(d.X), y: C.uint(d.Y), z: C.uint(d.Z)} }
