package streams

// #include "../core/host.h"
import "C"

import (
	"cmp"

	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

const nonBlocking = 1 // CU_STREAM_NON_BLOCKING

//export goStreamCreate
func goStreamCreate(stream *uintptr, flags uint32) result {
	return goStreamCreateWithPriority(stream, flags, emu.LeastPriority)
}

//export goStreamCreateWithPriority
func goStreamCreateWithPriority(stream *uintptr, flags uint32, priority int32) result {
	return core.InCurrent(func(c *core.Context) error {
		if flags&^nonBlocking != 0 {
			return driver.ErrInvalidValue
		}
		return core.Create(stream, func() (driver.Stream, error) { return c.CreateStreamWith(flags == 0, int(priority)) })
	})
}

//export goStreamDestroy_v2
func goStreamDestroy_v2(stream uintptr) result {
	return core.InOwner(stream, func(c *core.Context) error { return c.DestroyStream(driver.Stream(stream)) })
}

//export goStreamGetFlags
func goStreamGetFlags(stream uintptr, flags *uint32) result {
	return core.DescribeStream(stream, func(_ *core.Context, state emu.StreamState) error {
		return core.Store(flags, uint32(core.Truth(!state.Blocking)))
	})
}

//export goStreamGetPriority
func goStreamGetPriority(stream uintptr, priority *int32) result {
	return core.DescribeStream(stream, func(_ *core.Context, state emu.StreamState) error { return core.Store(priority, int32(state.Priority)) })
}

//export goStreamGetCtx
func goStreamGetCtx(stream uintptr, handle *uintptr) result {
	return core.DescribeStream(stream, func(c *core.Context, _ emu.StreamState) error { return core.Store(handle, c.Handle()) })
}

// The emulator has no green contexts.
//
//export goStreamGetCtx_v2
func goStreamGetCtx_v2(stream uintptr, handle, green *uintptr) result {
	return core.DescribeStream(stream, func(c *core.Context, _ emu.StreamState) error {
		core.StoreIfWanted(handle, c.Handle())
		core.StoreIfWanted(green, 0)
		return nil
	})
}

//export goStreamGetGreenCtx
func goStreamGetGreenCtx(stream uintptr, green *uintptr) result {
	return core.DescribeStream(stream, func(*core.Context, emu.StreamState) error { return core.Store(green, 0) })
}

//export goStreamGetDevice
func goStreamGetDevice(stream uintptr, device *int32) result {
	return core.DescribeStream(stream, func(c *core.Context, _ emu.StreamState) error { return core.Store(device, int32(c.Ordinal())) })
}

// A stream's id is its handle. The legacy stream has none, and takes its context's.
//
//export goStreamGetId
func goStreamGetId(stream uintptr, id *uint64) result {
	return core.OnStream(stream, func(c *core.Context, s driver.Stream) error {
		if _, err := c.StreamState(s); err != nil {
			return err
		}
		return core.Store(id, uint64(cmp.Or(uintptr(s), c.Handle())))
	})
}

//export goStreamSynchronize
func goStreamSynchronize(stream uintptr) result {
	return core.OnStream(stream, func(c *core.Context, s driver.Stream) error {
		if err := core.OutsideStrictCapture("synchronize a stream"); err != nil {
			return err
		}
		return c.SynchronizeStream(s)
	})
}

//export goStreamQuery
func goStreamQuery(stream uintptr) result {
	return core.OnStream(stream, func(c *core.Context, s driver.Stream) error {
		if err := core.OutsideStrictCapture("query a stream"); err != nil {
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
	return core.OnStream(stream, func(c *core.Context, s driver.Stream) error {
		if flags != 0 {
			return driver.ErrInvalidValue
		}
		return c.WaitEvent(s, driver.Event(event))
	})
}

//export goStreamWriteValue32_v2
func goStreamWriteValue32_v2(stream, address uintptr, value, flags uint32) result {
	return core.OnStream(stream, func(c *core.Context, s driver.Stream) error {
		if flags != 0 {
			return driver.ErrInvalidValue
		}
		return c.Fill(driver.Ptr(address), value, 4, 1, s)
	})
}

//export goLaunchHostFunc
func goLaunchHostFunc(stream, function, data uintptr) result {
	return core.OnStream(stream, func(c *core.Context, s driver.Stream) error {
		if function == 0 {
			return driver.ErrInvalidValue
		}
		return c.CallHost(s, false, func(error) { C.call_host_function(C.uintptr_t(function), C.uintptr_t(data)) })
	})
}

//export goStreamAddCallback
func goStreamAddCallback(stream, callback, data uintptr, flags uint32) result {
	return core.OnStream(stream, func(c *core.Context, s driver.Stream) error {
		if callback == 0 || flags != 0 {
			return driver.ErrInvalidValue
		}
		return c.CallHost(s, true, func(sticky error) {
			C.call_stream_callback(C.uintptr_t(callback), C.uintptr_t(stream), C.int(core.Report(sticky)), C.uintptr_t(data))
		})
	})
}
