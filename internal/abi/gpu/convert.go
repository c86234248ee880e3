//go:build cgo

package gpu

import (
	"github.com/cuasync/cuasync/internal/abi/task"
	"github.com/cuasync/cuasync/internal/device"
)

// These functions let package cuda/lowered order Go's streams with those of lowered code.

// Record returns an event for the work so far of a stream or event handle.
func Record(handle uintptr) (*device.Event, error) {
	q, err := openQueue(gpuHandle(handle), false)
	if err != nil {
		return nil, err
	}
	defer q.release()
	return q.Record(), nil
}

// After makes a stream handle's later work wait for e.
func After(handle uintptr, e *device.Event) error {
	q, err := openQueue(gpuHandle(handle), false)
	if err != nil {
		return err
	}
	defer q.release()
	return q.After(e)
}

// EventOf returns the event that a pending token stands for, or nil.
func EventOf(token task.Handle) *device.Event {
	value, _ := streamTokens.Load(token)
	e, _ := value.(*device.Event)
	return e
}
