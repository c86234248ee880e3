package main

// #include "host.h"
import "C"

import (
	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/emu"
)

const (
	perThreadStream = 2 // CU_STREAM_PER_THREAD; 0 and 1 are the legacy stream
	nonBlocking     = 1 // CU_STREAM_NON_BLOCKING

	eventBlockingSync  = 1
	eventDisableTiming = 2
)

// onStream runs a body in the stream's context, which for the built-in streams
// is the calling thread's.
func onStream(handle uintptr, body func(c *context, s driver.Stream) error) result {
	if handle > perThreadStream {
		return inOwner(handle, func(c *context) error { return body(c, driver.Stream(handle)) })
	}
	return inCurrentOn(handle, body)
}

// inCurrentOn runs a body in the calling thread's context, on one of its streams.
func inCurrentOn(handle uintptr, body func(c *context, s driver.Stream) error) result {
	return inCurrent(func(c *context) error {
		switch {
		case handle < perThreadStream:
			return body(c, 0)
		case handle > perThreadStream:
			return body(c, driver.Stream(handle))
		}
		s, ok := c.threadStreams.get(unix.Gettid())
		if !ok || emulator.Load().Owner(uintptr(s)) == nil { // a reset destroys it
			var err error
			if s, err = c.CreateBlockingStream(); err != nil {
				return err
			}
			c.threadStreams.set(unix.Gettid(), s)
		}
		return body(c, s)
	})
}

//export cuStreamCreate
func cuStreamCreate(stream *uintptr, flags uint32) result {
	return inCurrent(func(c *context) error {
		switch flags {
		case 0:
			return create(stream, c.CreateBlockingStream)
		case nonBlocking:
			return create(stream, c.CreateStream)
		default:
			return driver.ErrInvalidValue
		}
	})
}

//export cuStreamCreateWithPriority
func cuStreamCreateWithPriority(stream *uintptr, flags uint32, _ int32) result {
	return cuStreamCreate(stream, flags)
}

//export cuStreamDestroy_v2
func cuStreamDestroy_v2(stream uintptr) result {
	return inOwner(stream, func(c *context) error { return c.DestroyStream(driver.Stream(stream)) })
}

//export cuStreamGetFlags
func cuStreamGetFlags(stream uintptr, flags *uint32) result {
	return describeStream(stream, func(_ *context, state emu.StreamState) error {
		return store(flags, uint32(truth(!state.Blocking)))
	})
}

//export cuStreamGetPriority
func cuStreamGetPriority(stream uintptr, priority *int32) result {
	return describeStream(stream, func(*context, emu.StreamState) error { return store(priority, 0) })
}

//export cuStreamGetCtx
func cuStreamGetCtx(stream uintptr, handle *uintptr) result {
	return describeStream(stream, func(c *context, _ emu.StreamState) error { return store(handle, c.handle) })
}

func describeStream(stream uintptr, body func(*context, emu.StreamState) error) result {
	return onStream(stream, func(c *context, s driver.Stream) error {
		state, err := c.StreamState(s)
		if err != nil {
			return err
		}
		return body(c, state)
	})
}

//export cuStreamSynchronize
func cuStreamSynchronize(stream uintptr) result {
	return onStream(stream, (*context).SynchronizeStream)
}

//export cuStreamQuery
func cuStreamQuery(stream uintptr) result {
	return onStream(stream, func(c *context, s driver.Stream) error { return readiness(c.QueryStream(s)) })
}

func readiness(done bool, err error) error {
	if err == nil && !done {
		return driver.ErrNotReady
	}
	return err
}

//export cuStreamWaitEvent
func cuStreamWaitEvent(stream, event uintptr, flags uint32) result {
	return onStream(stream, func(c *context, s driver.Stream) error {
		if flags != 0 {
			return driver.ErrInvalidValue
		}
		return c.WaitEvent(s, driver.Event(event))
	})
}

//export cuLaunchHostFunc
func cuLaunchHostFunc(stream, function, data uintptr) result {
	return onStream(stream, func(c *context, s driver.Stream) error {
		if function == 0 {
			return driver.ErrInvalidValue
		}
		return c.CallHost(s, false, func(error) { C.call_host_function(C.uintptr_t(function), C.uintptr_t(data)) })
	})
}

//export cuStreamAddCallback
func cuStreamAddCallback(stream, callback, data uintptr, flags uint32) result {
	return onStream(stream, func(c *context, s driver.Stream) error {
		if callback == 0 || flags != 0 {
			return driver.ErrInvalidValue
		}
		return c.CallHost(s, true, func(sticky error) {
			C.call_stream_callback(C.uintptr_t(callback), C.uintptr_t(stream), C.int(report(sticky)), C.uintptr_t(data))
		})
	})
}

//export cuEventCreate
func cuEventCreate(event *uintptr, flags uint32) result {
	return inCurrent(func(c *context) error {
		if flags&^(eventBlockingSync|eventDisableTiming) != 0 {
			return driver.ErrInvalidValue
		}
		return create(event, func() (driver.Event, error) { return c.CreateEvent(flags&eventDisableTiming == 0) })
	})
}

//export cuEventDestroy_v2
func cuEventDestroy_v2(event uintptr) result {
	return inOwner(event, func(c *context) error { return c.DestroyEvent(driver.Event(event)) })
}

//export cuEventRecord
func cuEventRecord(event, stream uintptr) result {
	return onStream(stream, func(c *context, s driver.Stream) error { return c.RecordEvent(driver.Event(event), s) })
}

//export cuEventRecordWithFlags
func cuEventRecordWithFlags(event, stream uintptr, flags uint32) result {
	if flags != 0 {
		return report(driver.ErrNotSupported.Errorf("graphs have no event nodes"))
	}
	return cuEventRecord(event, stream)
}

//export cuEventSynchronize
func cuEventSynchronize(event uintptr) result {
	return inOwner(event, func(c *context) error { return c.SynchronizeEvent(driver.Event(event)) })
}

//export cuEventQuery
func cuEventQuery(event uintptr) result {
	return inOwner(event, func(c *context) error { return readiness(c.QueryEvent(driver.Event(event))) })
}

//export cuEventElapsedTime
func cuEventElapsedTime(milliseconds *float32, start, end uintptr) result {
	return inOwner(start, func(c *context) error {
		elapsed, err := c.Elapsed(driver.Event(start), driver.Event(end))
		if err != nil {
			return err
		}
		return store(milliseconds, elapsed)
	})
}

//export cuEventElapsedTime_v2
func cuEventElapsedTime_v2(milliseconds *float32, start, end uintptr) result {
	return cuEventElapsedTime(milliseconds, start, end)
}
