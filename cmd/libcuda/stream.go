package main

// #include "host.h"
import "C"

import (
	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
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

//export goStreamCreate
func goStreamCreate(stream *uintptr, flags uint32) result {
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

//export goStreamCreateWithPriority
func goStreamCreateWithPriority(stream *uintptr, flags uint32, _ int32) result {
	return goStreamCreate(stream, flags)
}

//export goStreamDestroy_v2
func goStreamDestroy_v2(stream uintptr) result {
	return inOwner(stream, func(c *context) error { return c.DestroyStream(driver.Stream(stream)) })
}

//export goStreamGetFlags
func goStreamGetFlags(stream uintptr, flags *uint32) result {
	return describeStream(stream, func(_ *context, state emu.StreamState) error {
		return store(flags, uint32(truth(!state.Blocking)))
	})
}

//export goStreamGetPriority
func goStreamGetPriority(stream uintptr, priority *int32) result {
	return describeStream(stream, func(*context, emu.StreamState) error { return store(priority, 0) })
}

//export goStreamGetCtx
func goStreamGetCtx(stream uintptr, handle *uintptr) result {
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

//export goStreamSynchronize
func goStreamSynchronize(stream uintptr) result {
	return onStream(stream, func(c *context, s driver.Stream) error {
		if err := outsideStrictCapture("synchronize a stream"); err != nil {
			return err
		}
		return c.SynchronizeStream(s)
	})
}

//export goStreamQuery
func goStreamQuery(stream uintptr) result {
	return onStream(stream, func(c *context, s driver.Stream) error {
		if err := outsideStrictCapture("query a stream"); err != nil {
			return err
		}
		return readiness(c.QueryStream(s))
	})
}

func readiness(done bool, err error) error {
	if err == nil && !done {
		return driver.ErrNotReady
	}
	return err
}

//export goStreamWaitEvent
func goStreamWaitEvent(stream, event uintptr, flags uint32) result {
	return onStream(stream, func(c *context, s driver.Stream) error {
		if flags != 0 {
			return driver.ErrInvalidValue
		}
		return c.WaitEvent(s, driver.Event(event))
	})
}

//export goStreamWriteValue32_v2
func goStreamWriteValue32_v2(stream, address uintptr, value, flags uint32) result {
	return onStream(stream, func(c *context, s driver.Stream) error {
		if flags != 0 {
			return driver.ErrInvalidValue
		}
		return c.Fill(driver.Ptr(address), value, 4, 1, s)
	})
}

//export goLaunchHostFunc
func goLaunchHostFunc(stream, function, data uintptr) result {
	return onStream(stream, func(c *context, s driver.Stream) error {
		if function == 0 {
			return driver.ErrInvalidValue
		}
		return c.CallHost(s, false, func(error) { C.call_host_function(C.uintptr_t(function), C.uintptr_t(data)) })
	})
}

//export goStreamAddCallback
func goStreamAddCallback(stream, callback, data uintptr, flags uint32) result {
	return onStream(stream, func(c *context, s driver.Stream) error {
		if callback == 0 || flags != 0 {
			return driver.ErrInvalidValue
		}
		return c.CallHost(s, true, func(sticky error) {
			C.call_stream_callback(C.uintptr_t(callback), C.uintptr_t(stream), C.int(report(sticky)), C.uintptr_t(data))
		})
	})
}

//export goEventCreate
func goEventCreate(event *uintptr, flags uint32) result {
	return inCurrent(func(c *context) error {
		if flags&^(eventBlockingSync|eventDisableTiming) != 0 {
			return driver.ErrInvalidValue
		}
		return create(event, func() (driver.Event, error) { return c.CreateEvent(flags&eventDisableTiming == 0) })
	})
}

//export goEventDestroy_v2
func goEventDestroy_v2(event uintptr) result {
	return inOwner(event, func(c *context) error { return c.DestroyEvent(driver.Event(event)) })
}

//export goEventRecord
func goEventRecord(event, stream uintptr) result {
	return onStream(stream, func(c *context, s driver.Stream) error { return c.RecordEvent(driver.Event(event), s) })
}

//export goEventRecordWithFlags
func goEventRecordWithFlags(event, stream uintptr, flags uint32) result {
	if flags != 0 {
		return report(driver.ErrNotSupported.Errorf("graphs have no event nodes"))
	}
	return goEventRecord(event, stream)
}

//export goEventSynchronize
func goEventSynchronize(event uintptr) result {
	return inOwner(event, func(c *context) error {
		if err := outsideStrictCapture("synchronize an event"); err != nil {
			return err
		}
		return c.SynchronizeEvent(driver.Event(event))
	})
}

//export goEventQuery
func goEventQuery(event uintptr) result {
	return inOwner(event, func(c *context) error {
		if err := outsideStrictCapture("query an event"); err != nil {
			return err
		}
		return readiness(c.QueryEvent(driver.Event(event)))
	})
}

//export goEventElapsedTime
func goEventElapsedTime(milliseconds *float32, start, end uintptr) result {
	return inOwner(start, func(c *context) error {
		elapsed, err := c.Elapsed(driver.Event(start), driver.Event(end))
		if err != nil {
			return err
		}
		return store(milliseconds, elapsed)
	})
}

//export goEventElapsedTime_v2
func goEventElapsedTime_v2(milliseconds *float32, start, end uintptr) result {
	return goEventElapsedTime(milliseconds, start, end)
}
