package main

import "C"

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// describe runs a body with the allocation that holds p, or else returns missing.
func describe(p uintptr, missing driver.Code, body func(emu.Allocation) error) result {
	return call(func(*thread) error {
		a, ok := emulator.Load().AllocationAt(driver.Ptr(p))
		if !ok {
			return missing
		}
		return body(a)
	})
}

//export goMemHostGetDevicePointer_v2
func goMemHostGetDevicePointer_v2(device *uintptr, host uintptr, flags uint32) result {
	return describe(host, driver.ErrInvalidValue, func(a emu.Allocation) error {
		if a.Kind == driver.DeviceMemory || flags != 0 {
			return driver.ErrInvalidValue
		}
		return store(device, host)
	})
}

//export goMemGetAddressRange_v2
func goMemGetAddressRange_v2(base *uintptr, bytes *uint64, p uintptr) result {
	return describe(p, driver.ErrNotFound, func(a emu.Allocation) error {
		storeIfWanted(base, uintptr(a.Base))
		storeIfWanted(bytes, a.Bytes)
		return nil
	})
}

// The values of CUmemorytype.
const (
	hostMemory = 1 + iota
	deviceMemory
	arrayMemory
	unifiedMemory
)

//export goMemHostGetFlags
func goMemHostGetFlags(flags *uint32, p uintptr) result {
	return describe(p, driver.ErrInvalidValue, func(a emu.Allocation) error {
		c, ok := byEmulated.get(a.Context)
		if !ok || a.Kind != driver.PinnedMemory {
			return driver.ErrInvalidValue
		}
		given, _ := c.hostFlags.get(uintptr(a.Base))
		return store(flags, given)
	})
}

// The values of CUpointer_attribute that the emulator has.
const (
	pointerContext    = 1
	pointerMemoryType = 2
	pointerOnDevice   = 3
	pointerOnHost     = 4
	pointerIsManaged  = 8
	pointerOrdinal    = 9
	pointerIsIPC      = 10
	pointerRangeStart = 11
	pointerRangeSize  = 12
	pointerIsMapped   = 13
	pointerPool       = 17
)

// storePointerAttribute describes p, which a holds. The zero Allocation gives the
// values that stand for ordinary host memory.
func storePointerAttribute(out unsafe.Pointer, attribute int32, p uintptr, a emu.Allocation) error {
	const noDevice = -2 // CU_DEVICE_INVALID
	word, number := (*uintptr)(out), (*int32)(out)
	var handle, onDevice uintptr
	var memoryType int32
	onHost, ordinal := p, int32(noDevice)
	if c, ok := byEmulated.get(a.Context); ok {
		handle, onDevice, ordinal, memoryType = c.handle, p, int32(c.Ordinal()), deviceMemory
		switch a.Kind {
		case driver.DeviceMemory:
			onHost = 0
		case driver.PinnedMemory:
			memoryType = hostMemory
		case driver.ManagedMemory:
		}
	}
	switch attribute {
	case pointerContext:
		return store(word, handle)
	case pointerMemoryType:
		return store(number, memoryType)
	case pointerOnDevice:
		return store(word, onDevice)
	case pointerOnHost:
		return store(word, onHost)
	case pointerIsManaged:
		return store(number, truth(a.Kind == driver.ManagedMemory))
	case pointerOrdinal:
		return store(number, ordinal)
	case pointerIsIPC:
		return store(number, 0)
	case pointerRangeStart:
		return store(word, uintptr(a.Base))
	case pointerRangeSize:
		return store(word, uintptr(a.Bytes))
	case pointerIsMapped:
		return store(number, truth(handle != 0))
	case pointerPool:
		return store(word, poolHandleOf(a.Base))
	default:
		return driver.ErrNotSupported.Errorf("the emulator does not have pointer attribute %d", attribute)
	}
}

//export goPointerGetAttribute
func goPointerGetAttribute(out unsafe.Pointer, attribute int32, p uintptr) result {
	return describe(p, driver.ErrInvalidValue, func(a emu.Allocation) error {
		if attribute == pointerOnHost && a.Kind == driver.DeviceMemory {
			return driver.ErrInvalidValue
		}
		return storePointerAttribute(out, attribute, p, a)
	})
}

// Unlike the call for one attribute, this one takes any address.
//
//export goPointerGetAttributes
func goPointerGetAttributes(count uint32, attributes *int32, outs *unsafe.Pointer, p uintptr) result {
	return call(func(*thread) error {
		if attributes == nil || outs == nil {
			return driver.ErrInvalidValue
		}
		a, _ := emulator.Load().AllocationAt(driver.Ptr(p))
		for i, attribute := range unsafe.Slice(attributes, count) {
			if err := storePointerAttribute(unsafe.Slice(outs, count)[i], attribute, p, a); err != nil {
				return err
			}
		}
		return nil
	})
}
