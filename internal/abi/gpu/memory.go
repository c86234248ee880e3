package gpu

// #include "gpu.h"
import "C"

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/driver"
)

//export goAlloc
func goAlloc(bytes C.uint64_t, stream C.gpu_handle, hostShared C.bool) (address C.uintptr_t) {
	defer process.Guard()
	if bytes == 0 || refuseCapture(stream, "allocate memory") {
		return 0
	}
	kind := driver.DeviceMemory
	if hostShared {
		kind = driver.ManagedMemory
	}
	onStream(stream, func(s *device.Stream) error {
		b, err := s.Alloc(kind, uint64(bytes))
		if err == nil {
			address = C.uintptr_t(b.Ptr())
		} else if hostShared && faultIn(err) != nil {
			awaited(err) // The host itself is about to use the address.
		}
		return err
	})
	if address == 0 && hostShared {
		return C.uintptr_t(standIn(uint64(bytes)))
	}
	return address
}

//export goFree
func goFree(address C.uintptr_t, stream C.gpu_handle) {
	defer process.Guard()
	if address == 0 || refuseCapture(stream, "free memory") {
		return
	}
	b := gpus().BlockAt(driver.Ptr(address))
	if b == nil && freeStandIn(driver.Ptr(address)) {
		return
	}
	if b == nil {
		process.Fail(driver.ErrInvalidValue.Errorf("freeing %#x: it is not from mgpuMemAlloc, or has been freed already", address))
		return
	}
	gpus().FreeBarrier(b)
	onStream(stream, func(s *device.Stream) error { return s.Free(b) })
}

//export goCopy
func goCopy(dst, src C.uintptr_t, bytes C.size_t, stream C.gpu_handle) {
	defer process.Guard()
	onStream(stream, func(s *device.Stream) (err error) {
		// With pageable memory, a copy waits for the stream.
		waitOnDevice(s, func(bool) { err = s.Copy(driver.Ptr(dst), driver.Ptr(src), uint64(bytes), nil) })
		return err
	})
}

//export goFill
func goFill(dst C.uintptr_t, value C.uint32_t, width, count C.size_t, stream C.gpu_handle) {
	defer process.Guard()
	onStream(stream, func(s *device.Stream) error { return s.Fill(driver.Ptr(dst), uint32(value), int(width), uint64(count)) })
}

//export goRegister
func goRegister(address C.uintptr_t, bytes C.uint64_t, ordinal C.uint32_t) {
	defer process.Guard()
	submitted(register(driver.Ptr(address), uint64(bytes), int(ordinal)))
}

func register(address driver.Ptr, bytes uint64, ordinal int) error {
	d, err := gpus().Device(ordinal)
	if err != nil || address == 0 && bytes == 0 {
		return err
	}
	return gpus().Register(d, address, bytes)
}

//export goUnregister
func goUnregister(address C.uintptr_t) {
	defer process.Guard()
	succeeded(unregister(driver.Ptr(address)))
}

func unregister(address driver.Ptr) error {
	if address == 0 {
		return nil
	}
	return gpus().Unregister(address)
}

//export goRegisterMemref
func goRegisterMemref(rank C.int64_t, descriptor unsafe.Pointer, elementBytes C.int64_t, ordinal C.uint32_t) {
	defer process.Guard()
	address, bytes, err := memrefExtent(int64(rank), descriptor, int64(elementBytes))
	if succeeded(err) {
		submitted(register(address, bytes, int(ordinal)))
	}
}

//export goUnregisterMemref
func goUnregisterMemref(rank C.int64_t, descriptor unsafe.Pointer, elementBytes C.int64_t) {
	defer process.Guard()
	if address, _, err := memrefExtent(int64(rank), descriptor, int64(elementBytes)); succeeded(err) {
		succeeded(unregister(address))
	}
}
