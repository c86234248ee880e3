//go:build linux

package lowered

// #include "lowered.h"
import "C"

import (
	"runtime"

	"github.com/cuasync/cuasync/cuda"
	"github.com/cuasync/cuasync/internal/abi/gpu"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/driver"
)

// OnStream makes lowered code's work a part of s. It calls f with a !gpu.async.token:
// what f queues on that follows the work of s so far, and the later work of s follows
// it in turn. The device keeps this order, and the host does not wait. During f, the
// device of s is the default one for lowered code that f calls.
//
// The stream must be of [cuda.DefaultRuntime], and must not be capturing a graph.
func OnStream(s *cuda.Stream, f func(stream uintptr)) error {
	before := (*device.Event)(s.Record())
	if ready, err := before.Poll(); ready && err != nil {
		return err
	}
	ordinal := s.Device().Info().Ordinal
	if shared, err := cuda.DefaultRuntime(); err != nil {
		return err
	} else if d, _ := shared.Device(ordinal); d != s.Device() {
		return driver.ErrInvalidValue.Errorf("lowered code runs on cuda.DefaultRuntime, and the stream belongs to another runtime")
	}

	runtime.LockOSThread() // The default device belongs to the thread.
	defer runtime.UnlockOSThread()
	if previous := int(C.current_device()); previous != ordinal {
		C.mgpuSetDefaultDevice(C.int32_t(ordinal))
		defer C.mgpuSetDefaultDevice(C.int32_t(previous))
	}
	stream := C.mgpuStreamCreate()
	defer C.mgpuStreamDestroy(stream)
	if err := gpu.After(uintptr(stream), before); err != nil {
		return err
	}
	f(uintptr(stream))
	after, err := Event(uintptr(stream))
	if err != nil {
		return err
	}
	return s.After(after)
}

// Event converts a !gpu.async.token that a lowered function returned, which is one of
// its streams or events, to an event for the work so far. It does not block, and the
// handle stays valid.
func Event(handle uintptr) (*cuda.Event, error) {
	e, err := gpu.Record(handle)
	return (*cuda.Event)(e), err
}
