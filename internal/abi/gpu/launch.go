package gpu

// #include "gpu.h"
import "C"

import (
	"cmp"
	"fmt"
	"math"
	"unsafe"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/driver"
)

// goLaunch makes a launch that C has no permit, lease or room for, or that the driver has
// refused. It fills in permit, unless that is nil.
//
//export goLaunch
func goLaunch(l *C.struct_gpu_launch, permit *C.struct_gpu_permit) C.uint64_t {
	defer process.Guard()
	function := gpuHandle(l.function)
	value, known := kernels.Load(function)
	if !known {
		process.Fail(driver.ErrInvalidHandle.Errorf("launching %#x: it is not a function of a loaded module", uint64(function)))
		return noWait
	}
	return tryOnStream(l.stream, func(s *device.Stream) (async.Awaitable, error) {
		k := value.(*module.Kernel)
		if k == nil {
			return nil, nil
		}
		wait, err := launch(s, k, l)
		if err == nil && permit != nil {
			fillPermit(permit, l, k, s.Device())
		}
		return wait, err
	})
}

func launch(s *device.Stream, k *module.Kernel, l *C.struct_gpu_launch) (async.Awaitable, error) {
	config, err := configOf(l)
	var packed []byte
	if err == nil {
		packed, err = argumentsOf(l, k)
	}
	if err != nil {
		return nil, fmt.Errorf("launching kernel %s: %w", k.Name(), err)
	}
	return s.TryLaunch(k, &config, packed, unsafe.Pointer(l.params))
}

func configOf(l *C.struct_gpu_launch) (c module.Shape, err error) {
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
func argumentsOf(l *C.struct_gpu_launch, k *module.Kernel) ([]byte, error) {
	if want := len(k.Params()); l.extra == nil && l.count > 0 && uint64(l.count) < uint64(want) {
		return nil, driver.ErrInvalidValue.Errorf("it takes %d arguments, but %d were given", want, l.count)
	}
	packed, err := driver.UnpackExtra(unsafe.Pointer(l.params), unsafe.Pointer(l.extra))
	return packed[:min(len(packed), k.ArgBytes())], err
}

func fillPermit(out *C.struct_gpu_permit, l *C.struct_gpu_launch, k *module.Kernel, d *device.Device) {
	if p, ok := d.Permit(k); ok {
		*out = C.struct_gpu_permit{
			function: l.function, unloads: l.unloads, device: C.uint32_t(d.Ordinal()), param_count: C.uint32_t(len(k.Params())),
			max_shared_bytes: C.uint32_t(p.MaxSharedBytes), driver_function: C.uintptr_t(p.Function),
		}
	}
}
