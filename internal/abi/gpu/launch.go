package gpu

// #include "gpu.h"
import "C"

import (
	"cmp"
	"fmt"
	"math"
	"unsafe"

	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/driver"
)

// goLaunch makes a launch that C has no permit or lease for, or reports the failure
// of one that it made. It returns whether it has filled in permit, which may be nil.
//
//export goLaunch
func goLaunch(l *C.struct_gpu_launch, permit *C.struct_gpu_permit) (permitted C.bool) {
	defer process.Guard()
	function := gpuHandle(l.function)
	k := kernelFor(function)
	if _, known := kernels.Load(function); !known {
		process.Fail(driver.ErrInvalidHandle.Errorf("launching %#x: it is not a function of a loaded module", uint64(function)))
		return false
	}
	onStream(l.stream, func(s *device.Stream) error {
		if k == nil {
			return nil
		}
		err := launch(s, k, l)
		permitted = C.bool(err == nil && permit != nil && fillPermit(permit, function, k, s.Device()))
		return err
	})
	return permitted
}

func launch(s *device.Stream, k *device.Kernel, l *C.struct_gpu_launch) error {
	config, err := configOf(l)
	var packed []byte
	if err == nil {
		packed, err = argumentsOf(l, k)
	}
	switch {
	case err != nil:
		return fmt.Errorf("launching kernel %s: %w", k.Name(), err)
	case l.failure != 0:
		return s.LaunchFailed(k, &config, driver.Code(l.failure))
	case l.params != nil:
		return s.LaunchParams(k, &config, unsafe.Pointer(l.params))
	default:
		return s.Launch(k, &config, packed)
	}
}

func configOf(l *C.struct_gpu_launch) (c device.Config, err error) {
	narrow := func(what string, sizes *[3]C.intptr_t) driver.Dim {
		for i, size := range sizes {
			if uint64(size) > math.MaxUint32 {
				err = cmp.Or(err, driver.ErrInvalidValue.Errorf("the %s's %c size is %d, which is out of range", what, "xyz"[i], size))
			}
		}
		return driver.Dim{X: uint32(sizes[0]), Y: uint32(sizes[1]), Z: uint32(sizes[2])}
	}
	c.Grid, c.Block, c.Cluster = narrow("grid", &l.grid), narrow("block", &l.block), narrow("cluster", &l.cluster)
	c.SharedBytes, c.Cooperative = uint32(l.shared_bytes), bool(l.cooperative)
	if l.shared_bytes < 0 {
		err = driver.ErrInvalidValue.Errorf("the size of dynamic shared memory is %d", l.shared_bytes)
	}
	return c, err
}

// argumentsOf checks the form of the arguments, and returns them if they are packed.
func argumentsOf(l *C.struct_gpu_launch, k *device.Kernel) ([]byte, error) {
	switch want := len(k.Params()); {
	case l.params != nil && l.extra != nil:
		return nil, driver.ErrInvalidValue.Errorf("both params and extra are given")
	case l.extra != nil:
		packed, err := unpackExtra(unsafe.Pointer(l.extra))
		return packed[:min(len(packed), k.ArgBytes())], err
	case l.count > 0 && uint64(l.count) < uint64(want):
		return nil, driver.ErrInvalidValue.Errorf("it takes %d arguments, but %d were given", want, l.count)
	default:
		return nil, nil
	}
}

// unpackExtra reads cuLaunchKernel's list of keys and values.
func unpackExtra(list unsafe.Pointer) ([]byte, error) {
	const keyEnd, keyBuffer, keySize = 0, 1, 2
	type pair struct {
		key   uintptr
		value unsafe.Pointer
	}
	var buffer *byte
	var size *uint64
	for ; *(*uintptr)(list) != keyEnd; list = unsafe.Add(list, unsafe.Sizeof(pair{})) {
		switch p := (*pair)(list); p.key {
		case keyBuffer:
			buffer = (*byte)(p.value)
		case keySize:
			size = (*uint64)(p.value)
		default:
			return nil, driver.ErrInvalidValue.Errorf("extra has the unknown key %d", p.key)
		}
	}
	if buffer == nil || size == nil {
		return nil, nil
	}
	return unsafe.Slice(buffer, min(*size, math.MaxInt32)), nil
}

func fillPermit(out *C.struct_gpu_permit, function gpuHandle, k *device.Kernel, d *device.Device) bool {
	p, ok := k.Permit(d)
	if !ok {
		return false
	}
	out.function, out.device, out.param_count = C.gpu_handle(function), C.uint32_t(d.Ordinal()), C.uint32_t(len(k.Params()))
	for i, size := range [...]uint32{p.MaxGrid.X, p.MaxGrid.Y, p.MaxGrid.Z, p.MaxBlock.X, p.MaxBlock.Y, p.MaxBlock.Z} {
		out.max_size[i] = C.uint32_t(size)
	}
	out.max_threads, out.max_shared_bytes = C.uint32_t(p.MaxThreads), C.uint32_t(p.MaxSharedBytes)
	out.driver_function = C.uintptr_t(p.Function)
	return true
}
