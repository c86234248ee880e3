package cuda

// These functions adopt the driver's own handles, made by another binding in the
// same process. Nothing is copied, and nothing adopted is ever destroyed here.
// Package cuda/gorgonia is a typed front to them.

import (
	"cmp"
	"sync"

	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/device/backend"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/nvidia"
)

// WrapContext makes a device that works in a CUcontext which another CUDA binding in the
// process has made. That binding still owns whatever this and the other Wrap functions are
// given. Close the device before destroying the context. Package cuda/gorgonia has examples.
func WrapContext(context uintptr) (*Device, error) {
	runtime, err := wrappingRuntime()
	if err != nil {
		return nil, err
	}
	wrapped, ordinal, err := nvidia.Wrap(context)
	if err != nil {
		return nil, err
	}
	return &Device{inner: runtime.Adopt(wrapped, ordinal)}, nil
}

var wrappingRuntime = sync.OnceValues(func() (*device.Runtime, error) { return backend.Open(string(NVIDIA)) })

// WrapStream makes a stream that queues its work on a CUstream of the device's
// context, or on the legacy default stream for 0. Work that [Stream.After] holds on
// the host has not reached the CUstream yet, so the other binding's calls overtake
// it. Close the stream before destroying the CUstream.
func (d *Device) WrapStream(stream uintptr) (*Stream, error) {
	if err := d.canWrap(); err != nil {
		return nil, err
	}
	return &Stream{inner: d.inner.AdoptStream(driver.Stream(stream)), device: d}, nil
}

// WrapEvent makes an event that follows what a CUevent last recorded. The CUevent
// may be recorded again or destroyed as soon as WrapEvent returns.
func (d *Device) WrapEvent(event uintptr) (*Event, error) {
	if err := d.canWrap(); err != nil {
		return nil, err
	}
	if event == 0 {
		return nil, invalid("the event to wrap is null")
	}
	return (*Event)(d.inner.AdoptEvent(driver.Event(event))), nil
}

// WrapKernel makes a kernel from a CUfunction of the device's context, whose module
// must stay loaded while the kernel is in use. The name is for messages and traces.
func (d *Device) WrapKernel(function uintptr, name string) (*Kernel, error) {
	if err := d.canWrap(); err != nil {
		return nil, err
	}
	inner, err := d.inner.Modules().Adopt(driver.Function(function), name)
	if err != nil {
		return nil, err
	}
	return newKernel(inner, newResource(d, moduleCode, keep)), nil
}

// WrapMemory views n elements at a CUdeviceptr as a buffer. The memory must stay
// allocated until the work that uses it is done; Free only ends the view.
func WrapMemory[T Elem](d *Device, address uintptr, n int) (Buffer[T], error) {
	if err := cmp.Or(d.canWrap(), checkLength[T](n)); err != nil {
		return Buffer[T]{}, err
	}
	if address == 0 && n > 0 {
		return Buffer[T]{}, invalid("the address to wrap is null")
	}
	return Buffer[T]{owner: newResource(d, deviceMemory, keep), address: driver.Ptr(address), length: n, whole: true}, nil
}

// keep releases what is not ours.
func keep() error { return nil }

func (d *Device) canWrap() error {
	if d.backend() != NVIDIA {
		return driver.ErrNotSupported.Errorf("the driver's handles mean nothing to the %s back end", d.backend())
	}
	return d.Err()
}
