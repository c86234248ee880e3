package gpu

// #include "gpu.h"
import "C"

import (
	"unsafe"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/abi/task"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/trace"
)

//export goAlloc
func goAlloc(bytes C.uint64_t, stream C.gpu_handle, hostShared C.bool, address *C.uintptr_t) C.uint64_t {
	defer process.Guard()
	if bytes == 0 || refuseCapture(stream, "allocate memory") {
		return noWait
	}
	kind := driver.DeviceMemory
	if hostShared {
		kind = driver.ManagedMemory
	}
	h := gpuHandle(stream)
	if h.ofHost() {
		h = h.ownDefault() // A stream only lets an allocation reuse its own frees, and the host's never do.
	}
	token := retry(func() (wait async.Awaitable) {
		var b *device.Block
		err := peekAtStream(h, func(s *device.Stream) (err error) {
			b, wait, err = s.TryAlloc(kind, uint64(bytes))
			return err
		})
		if b != nil {
			*address = C.uintptr_t(b.Ptr())
		} else if hostShared && faultIn(err) != nil {
			awaited(err) // The host itself is about to use the address.
		}
		submitted(err)
		return wait
	})
	if token == noWait && *address == 0 && hostShared {
		*address = C.uintptr_t(standIn(uint64(bytes)))
	}
	return token
}

// awaitOnce returns a token for a barrier, unless the call has waited already.
func awaitOnce(waited C.bool, barrier func() async.Awaitable) C.uint64_t {
	if waited {
		return noWait
	}
	return await(barrier())
}

// goFree sets freed if it is not to be called again after the wait.
//
//export goFree
func goFree(address C.uintptr_t, stream C.gpu_handle, waited C.bool, freed *C.bool) C.uint64_t {
	defer process.Guard()
	if address == 0 || refuseCapture(stream, "free memory") {
		return noWait
	}
	b := gpus().BlockAt(driver.Ptr(address))
	if b == nil {
		if !freeStandIn(driver.Ptr(address)) {
			process.Fail(driver.ErrInvalidValue.Errorf("freeing %#x: it is not from mgpuMemAlloc, or has been freed already", address))
		}
		return noWait
	}
	if h := gpuHandle(stream); h.ofHost() && !bool(waited) {
		// This marks the program's own work there. The free below meets the same error.
		_ = visitHostStream(h, func(*device.Stream) error { return nil })
	}
	if !gpus().SeesAllWork() {
		var wait async.Awaitable
		onStream(stream, func(s *device.Stream) (err error) {
			wait, err = s.FreeInDriver(b)
			return err
		})
		*freed = true
		return await(wait)
	}
	token := awaitOnce(waited, func() async.Awaitable { return gpus().FreeBarrier(b) })
	if token == noWait {
		onStream(stream, func(s *device.Stream) error { return s.Free(b) })
	}
	return token
}

//export goCopy
func goCopy(dst, src C.uintptr_t, bytes C.size_t, stream C.gpu_handle) C.uint64_t {
	defer process.Guard()
	waitsHere := task.Running() || trace.On()
	return tryOnStream(stream, func(s *device.Stream) (async.Awaitable, error) {
		if waitsHere {
			return s.TryCopy(driver.Ptr(dst), driver.Ptr(src), uint64(bytes), nil)
		}
		return nil, s.Copy(driver.Ptr(dst), driver.Ptr(src), uint64(bytes), nil)
	})
}

//export goFill
func goFill(dst C.uintptr_t, value C.uint32_t, width, count C.size_t, stream C.gpu_handle) C.uint64_t {
	defer process.Guard()
	return tryOnStream(stream, func(s *device.Stream) (async.Awaitable, error) {
		return s.TryFill(driver.Ptr(dst), uint32(value), int(width), uint64(count))
	})
}

//export goRegister
func goRegister(address C.uintptr_t, bytes C.uint64_t, ordinal C.uint32_t, waited C.bool) C.uint64_t {
	defer process.Guard()
	return register(driver.Ptr(address), uint64(bytes), int(ordinal), waited)
}

func register(address driver.Ptr, bytes uint64, ordinal int, waited C.bool) C.uint64_t {
	rt := gpus()
	d, err := rt.Device(ordinal)
	if err != nil || address == 0 && bytes == 0 {
		submitted(err)
		return noWait
	}
	token := awaitOnce(waited, func() async.Awaitable { return rt.RegisterBarrier(address, bytes) })
	if token == noWait {
		submitted(rt.Register(d, address, bytes))
	}
	return token
}

//export goUnregister
func goUnregister(address C.uintptr_t, waited C.bool) C.uint64_t {
	defer process.Guard()
	return unregister(driver.Ptr(address), waited)
}

func unregister(address driver.Ptr, waited C.bool) C.uint64_t {
	if address == 0 {
		return noWait
	}
	token := awaitOnce(waited, func() async.Awaitable { return gpus().UnregisterBarrier(address) })
	if token == noWait {
		succeeded(gpus().Unregister(address))
	}
	return token
}

//export goRegisterMemref
func goRegisterMemref(rank C.int64_t, descriptor unsafe.Pointer, elementBytes C.int64_t, ordinal C.uint32_t, waited C.bool) C.uint64_t {
	defer process.Guard()
	address, bytes, err := memrefExtent(int64(rank), descriptor, int64(elementBytes))
	if !succeeded(err) {
		return noWait
	}
	return register(address, bytes, int(ordinal), waited)
}

//export goUnregisterMemref
func goUnregisterMemref(rank C.int64_t, descriptor unsafe.Pointer, elementBytes C.int64_t, waited C.bool) C.uint64_t {
	defer process.Guard()
	address, _, err := memrefExtent(int64(rank), descriptor, int64(elementBytes))
	if !succeeded(err) {
		return noWait
	}
	return unregister(address, waited)
}
