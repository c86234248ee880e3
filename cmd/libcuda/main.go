// Command libcuda is the emulator as a CUDA driver, built as libcuda.so.1. It
// translates the C API of CUDA 12.9 and keeps each thread's context stack; all
// else is package emu's. entries.c lists the calls that it implements, and
// unsupported.c the rest.
package main

// #cgo LDFLAGS: -ldl
// #include "host.h"
import "C"

import (
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

func main() {}

// result is a CUresult.
type result int32

// emulator is nil until cuInit succeeds.
var emulator atomic.Pointer[emu.Driver]

var start = sync.OnceValue(func() error {
	options, err := emu.FromEnvironment()
	if err != nil {
		return driver.ErrInvalidValue.Errorf("%w", err)
	}
	options.Output, options.Warnings = standardOutput{}, standardError{}
	d, err := emu.Open(options)
	if err != nil {
		return err
	}
	if err := addPrimaryContexts(d); err != nil {
		return err
	}
	emulator.Store(d)
	return nil
})

//export goInit
func goInit(flags uint32) result {
	if flags != 0 {
		return result(driver.ErrInvalidValue)
	}
	return report(start())
}

//export goDriverGetVersion
func goDriverGetVersion(version *int32) result { return report(store(version, emu.Version)) }

func thisThread() *thread { return (*thread)(C.this_thread()) }

// call runs the body of an entry point that needs cuInit.
func call(body func(t *thread) error) (r result) {
	t := thisThread()
	switch {
	case emulator.Load() == nil:
		return result(driver.ErrNotInitialized)
	case bool(t.in_callback):
		return report(driver.ErrNotPermitted.Errorf("a host function may not call the driver"))
	}
	defer func() {
		if problem := recover(); problem != nil {
			r = report(driver.ErrUnknown.Errorf("internal error: %v", problem))
		}
	}()
	return report(body(t))
}

// inCurrent runs a body in the calling thread's context.
func inCurrent(body func(c *context) error) result {
	return call(func(t *thread) error {
		c, err := t.current()
		if err != nil {
			return err
		}
		return body(c)
	})
}

// inOwner runs a body in the context that an object belongs to.
func inOwner(handle uintptr, body func(c *context) error) result {
	return call(func(*thread) error {
		c, err := owner(handle)
		if err != nil {
			return err
		}
		return body(c)
	})
}

// store sets a result that the caller must have given a place for.
func store[T any](out *T, value T) error {
	if out == nil {
		return driver.ErrInvalidValue
	}
	*out = value
	return nil
}

// storeIfWanted sets a result that the caller may decline with a null pointer.
func storeIfWanted[T any](out *T, value T) {
	if out != nil {
		*out = value
	}
}

// create makes an object only if there is a place for its handle.
func create[H ~uintptr](out *uintptr, build func() (H, error)) error {
	if out == nil {
		return driver.ErrInvalidValue
	}
	handle, err := build()
	*out = uintptr(handle)
	return err
}

// storeText fills a C buffer with as much of text as fits, and returns how much.
func storeText(buffer *byte, size int, text string) int {
	if buffer == nil || size <= 0 {
		return 0
	}
	out := unsafe.Slice(buffer, size)
	n := copy(out[:size-1], text)
	out[n] = 0
	return n
}

func goString(text *byte) string { return C.GoString((*C.char)(unsafe.Pointer(text))) }

// lastMessage keeps a sticky error, or one made in a loop, from being printed
// again and again.
var lastMessage atomic.Value

// report turns an error into its code. A code cannot say which kernel or which
// line, so the explanation goes to standard error, except for the answers that
// correct programs ask for and handle.
func report(err error) result {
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

type (
	standardOutput struct{}
	standardError  struct{}
)

func (standardOutput) Write(text []byte) (int, error) {
	C.write_output((*C.char)(unsafe.Pointer(unsafe.SliceData(text))), C.size_t(len(text)))
	return len(text), nil
}

func (standardError) Write(text []byte) (int, error) {
	C.write_message((*C.char)(unsafe.Pointer(unsafe.SliceData(text))), C.size_t(len(text)))
	return len(text), nil
}
