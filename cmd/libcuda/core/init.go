package core

// #include "host.h"
import "C"

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// emulator is nil until cuInit succeeds.
var emulator atomic.Pointer[emu.Driver]

// Driver returns the emulator, which the body of a [Call] can count on.
func Driver() *emu.Driver { return emulator.Load() }

var start = sync.OnceValue(func() error {
	options, err := emu.FromEnvironment()
	if err != nil {
		return driver.ErrInvalidValue.Errorf("%w", err)
	}
	options.Output, options.Warnings = standardOutput{}, standardError{}
	options.HardwareLimits = true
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
	return Report(start())
}

//export goDriverGetVersion
func goDriverGetVersion(version *int32) result { return Report(Store(version, emu.Version)) }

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
