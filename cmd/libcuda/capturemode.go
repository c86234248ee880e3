package main

import "C"

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

//export goThreadExchangeStreamCaptureMode
func goThreadExchangeStreamCaptureMode(mode *uint32) result {
	return call(func(t *thread) error {
		if mode == nil || emu.CaptureMode(*mode) > emu.RelaxedCapture {
			return driver.ErrInvalidValue
		}
		current := (*uint32)(&t.capture_mode)
		*current, *mode = *mode, *current
		return nil
	})
}

func (t *thread) id() uintptr { return uintptr(unsafe.Pointer(t)) }

// outsideStrictCapture precedes a call that a capture may forbid. Trying ruins that capture.
func outsideStrictCapture(action string) error {
	t := thisThread()
	return emulator.Load().CheckUnsafeCall(action, emu.CaptureMode(t.capture_mode), t.id())
}
