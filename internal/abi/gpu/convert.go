//go:build cgo

package gpu

import (
	"github.com/cuasync/cuasync/internal/abi/object"
	"github.com/cuasync/cuasync/internal/device"
)

// These functions let package cuda/lowered order Go's streams with those of lowered code.

// Record returns an event for the work so far of a stream or event handle.
func Record(handle uintptr) (e *device.Event, err error) {
	err = useStream(gpuHandle(handle), toAdd, func(s *device.Stream) error {
		e = s.Record()
		return nil
	})
	return e, err
}

// After makes a stream handle's later work wait for e.
func After(handle uintptr, e *device.Event) error { return follow(gpuHandle(handle), false, e) }

// EventOf returns the event that a pending token stands for, or nil.
func EventOf(token object.Handle) *device.Event {
	value, _ := streamTokens.Load(token)
	e, _ := value.(*device.Event)
	return e
}
