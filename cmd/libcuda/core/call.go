package core

// #include "host.h"
import "C"

import (
	"fmt"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// Call runs the body of an entry point that needs cuInit, and returns a CUresult. The
// helpers below build on it.
func Call(body func(t *Thread) error) (r int32) {
	t := ThisThread()
	switch {
	case emulator.Load() == nil:
		return result(driver.ErrNotInitialized)
	case bool(t.in_callback):
		return Report(driver.ErrNotPermitted.Errorf("a host function may not call the driver"))
	}
	defer func() {
		if problem := recover(); problem != nil {
			r = Report(driver.ErrUnknown.Errorf("internal error: %v", problem))
		}
	}()
	return Report(body(t))
}

// InCurrent runs a body in the calling thread's context.
func InCurrent(body func(c *Context) error) int32 {
	return Call(func(t *Thread) error {
		c, err := t.Current()
		if err != nil {
			return err
		}
		return body(c)
	})
}

// InOwner runs a body in the context that an object belongs to.
func InOwner(handle uintptr, body func(c *Context) error) int32 {
	return Call(func(*Thread) error {
		c, err := Owner(handle)
		if err != nil {
			return err
		}
		return body(c)
	})
}

// lastMessage keeps a sticky error, or one made in a loop, from being printed
// again and again.
var lastMessage atomic.Value

// Report turns an error into its code. A code cannot say which kernel or which
// line, so the explanation goes to standard error, except for the answers that
// correct programs ask for and handle.
func Report(err error) int32 {
	code := driver.CodeOf(err)
	switch code {
	case driver.Success, driver.ErrNotReady, driver.ErrNotFound, driver.ErrOutOfMemory,
		driver.ErrHostMemoryAlreadyRegistered, driver.ErrHostMemoryNotRegistered:
	default:
		if message := err.Error(); message != code.Error() && lastMessage.Swap(message) != message {
			fmt.Fprintf(standardError{}, "cuasync emulator: %s\n", message)
		}
	}
	return result(code)
}

// inNamed runs a body in a context, or for a null handle in the calling thread's.
func inNamed(handle uintptr, body func(c *Context) error) result {
	if handle == 0 {
		return InCurrent(body)
	}
	return Call(func(*Thread) error {
		c, err := findContext(handle)
		if err != nil {
			return err
		}
		return body(c)
	})
}

// OnDevice runs a body with a device's primary context, retained or not.
func OnDevice(ordinal int32, body func(primary *Context) error) int32 {
	return Call(func(*Thread) error {
		if ordinal < 0 || int(ordinal) >= len(primaries) {
			return driver.ErrInvalidDevice
		}
		return body(primaries[ordinal])
	})
}

// OnStream runs a body in the stream's context, which for the built-in streams
// is the calling thread's.
func OnStream(handle uintptr, body func(c *Context, s driver.Stream) error) int32 {
	if handle > perThreadStream {
		return InOwner(handle, func(c *Context) error { return body(c, driver.Stream(handle)) })
	}
	return InCurrentOn(handle, body)
}

// InCurrentOn runs a body in the calling thread's context, on one of its streams.
func InCurrentOn(handle uintptr, body func(c *Context, s driver.Stream) error) int32 {
	return Call(func(t *Thread) error {
		c, err := t.Current()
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

// DescribeStream runs a body with the state of a stream, in its context.
func DescribeStream(stream uintptr, body func(*Context, emu.StreamState) error) int32 {
	return OnStream(stream, func(c *Context, s driver.Stream) error {
		state, err := c.StreamState(s)
		if err != nil {
			return err
		}
		return body(c, state)
	})
}

// Use runs a body with the object behind a handle. kind names it in the error.
func Use[V any](t *Table[uintptr, V], kind string, handle uintptr, body func(t *Thread, object V) error) int32 {
	return Call(func(caller *Thread) error {
		object, ok := t.Get(handle)
		if !ok {
			return driver.ErrInvalidHandle.Errorf("%#x is not a live %s", handle, kind)
		}
		return body(caller, object)
	})
}
