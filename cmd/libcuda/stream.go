package main

// #include "host.h"
import "C"

import (
	"cmp"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

const nonBlocking = 1 // CU_STREAM_NON_BLOCKING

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
	return call(func(t *thread) error {
		c, err := t.current()
		if err != nil {
			return err
		}
		s, err := t.stream(c, handle)
		if err != nil {
			return err
		}
		return body(c, s)
	})
}

//export goStreamCreate
func goStreamCreate(stream *uintptr, flags uint32) result {
	return goStreamCreateWithPriority(stream, flags, emu.LeastPriority)
}

//export goStreamCreateWithPriority
func goStreamCreateWithPriority(stream *uintptr, flags uint32, priority int32) result {
	return inCurrent(func(c *context) error {
		if flags&^nonBlocking != 0 {
			return driver.ErrInvalidValue
		}
		return create(stream, func() (driver.Stream, error) { return c.CreateStreamWith(flags == 0, int(priority)) })
	})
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
	return describeStream(stream, func(_ *context, state emu.StreamState) error { return store(priority, int32(state.Priority)) })
}

//export goStreamGetCtx
func goStreamGetCtx(stream uintptr, handle *uintptr) result {
	return describeStream(stream, func(c *context, _ emu.StreamState) error { return store(handle, c.handle) })
}

// The emulator has no green contexts.
//
//export goStreamGetCtx_v2
func goStreamGetCtx_v2(stream uintptr, handle, green *uintptr) result {
	return describeStream(stream, func(c *context, _ emu.StreamState) error {
		storeIfWanted(handle, c.handle)
		storeIfWanted(green, 0)
		return nil
	})
}

//export goStreamGetGreenCtx
func goStreamGetGreenCtx(stream uintptr, green *uintptr) result {
	return describeStream(stream, func(*context, emu.StreamState) error { return store(green, 0) })
}

//export goStreamGetDevice
func goStreamGetDevice(stream uintptr, device *int32) result {
	return describeStream(stream, func(c *context, _ emu.StreamState) error { return store(device, int32(c.Ordinal())) })
}

// A stream's id is its handle. The legacy stream has none, and takes its context's.
//
//export goStreamGetId
func goStreamGetId(stream uintptr, id *uint64) result {
	return onStream(stream, func(c *context, s driver.Stream) error {
		if _, err := c.StreamState(s); err != nil {
			return err
		}
		return store(id, uint64(cmp.Or(uintptr(s), c.handle)))
	})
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
