//go:build linux

package nvidia

// #include "calls.h"
import "C"

import (
	"runtime"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
)

// The build fails here unless driver.Launch starts with the fields of nv_launch_head.
var (
	goHead driver.Launch
	cHead  C.nv_launch_head
	_      = [1]int{}[(unsafe.Offsetof(goHead.Function)^unsafe.Offsetof(cHead.function))|
		(unsafe.Offsetof(goHead.Grid)^unsafe.Offsetof(cHead.grid))|
		(unsafe.Offsetof(goHead.Block)^unsafe.Offsetof(cHead.block))|
		(unsafe.Offsetof(goHead.Cluster)^unsafe.Offsetof(cHead.cluster))|
		(unsafe.Offsetof(goHead.SharedBytes)^unsafe.Offsetof(cHead.shared_bytes))|
		(unsafe.Offsetof(goHead.Cooperative)^unsafe.Offsetof(cHead.cooperative))]
)

func (c *context) Launch(l *driver.Launch, s driver.Stream) error {
	if (l.Cooperative || c.layouts.anyUnsure.Load()) && l.Params == nil && len(l.Packed) > 0 {
		// Only a driver before CUDA 12.4 has its layouts here, and only that needs them.
		if params, _ := c.layouts.params(l.Function); unsure(params) || l.Cooperative && len(params) > 0 && !bool(C.nv_has_launch_attributes()) {
			return c.launchUnpacked(l, params, s)
		}
	}
	result := C.nv_launch(c.bind, (*C.nv_launch_head)(unsafe.Pointer(l)), C.uintptr_t(s), C.uintptr_t(uintptr(l.Params)),
		(*C.uchar)(unsafe.SliceData(l.Packed)), C.size_t(len(l.Packed)))
	switch {
	case result == C.NV_SUCCESS:
		return nil
	case l.Cluster != driver.Dim{}:
		return checkSince(11080, "cuLaunchKernelEx", result)
	case l.Cooperative:
		return failure("a cooperative launch", result)
	default:
		return failure("cuLaunchKernel", result)
	}
}

// launchUnpacked passes a pointer to each packed argument, for the driver to lay out.
func (c *context) launchUnpacked(l *driver.Launch, params []driver.Param, s driver.Stream) error {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pointers := make([]*byte, len(params))
	for i, p := range params {
		pointers[i] = &l.Packed[p.Offset]
	}
	pinner.Pin(&l.Packed[0])
	pinner.Pin(&pointers[0])
	unpacked := *l
	unpacked.Params = unsafe.Pointer(&pointers[0])
	return c.Launch(&unpacked, s)
}

var _ driver.DirectLauncher = (*context)(nil)

func (c *context) DirectLaunch() (launch unsafe.Pointer, context uintptr) {
	return C.nv_direct_launcher(c.bind.primary), uintptr(c.bind.handle)
}

func (c *context) DirectSynchronize() unsafe.Pointer { return C.nv_direct_synchronizer() }
