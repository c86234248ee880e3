package memory

import "C"

import (
	"unsafe"

	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// describe runs a body with the allocation that holds p, or else returns missing.
func describe(p uintptr, missing driver.Code, body func(emu.Allocation) error) result {
	return core.Call(func(*core.Thread) error {
		a, ok := core.Driver().AllocationAt(driver.Ptr(p))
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
		return core.Store(device, host)
	})
}

//export goMemGetAddressRange_v2
func goMemGetAddressRange_v2(base *uintptr, bytes *uint64, p uintptr) result {
	return describe(p, driver.ErrNotFound, func(a emu.Allocation) error {
		core.StoreIfWanted(base, uintptr(a.Base))
		core.StoreIfWanted(bytes, a.Bytes)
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
		if a.Kind != driver.PinnedMemory {
			return driver.ErrInvalidValue
		}
		given, _ := pinnedFlags.Get(uintptr(a.Base))
		return core.Store(flags, given)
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
	if a.Context != nil {
		c, ok := core.ContextOf(a.Context)
		if !ok { // A library's managed variable, or a pool's memory, is in none of the program's contexts.
			c = core.Primary(a.Context.Ordinal())
		}
		handle, onDevice, ordinal, memoryType = c.Handle(), p, int32(c.Ordinal()), deviceMemory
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
		return core.Store(word, handle)
	case pointerMemoryType:
		return core.Store(number, memoryType)
	case pointerOnDevice:
		return core.Store(word, onDevice)
	case pointerOnHost:
		return core.Store(word, onHost)
	case pointerIsManaged:
		return core.Store(number, core.Truth(a.Kind == driver.ManagedMemory))
	case pointerOrdinal:
		return core.Store(number, ordinal)
	case pointerIsIPC:
		return core.Store(number, 0)
	case pointerRangeStart:
		return core.Store(word, uintptr(a.Base))
	case pointerRangeSize:
		return core.Store(word, uintptr(a.Bytes))
	case pointerIsMapped:
		return core.Store(number, core.Truth(handle != 0))
	case pointerPool:
		return core.Store(word, poolHandleOf(a.Base))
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
	return core.Call(func(*core.Thread) error {
		if attributes == nil || outs == nil {
			return driver.ErrInvalidValue
		}
		a, _ := core.Driver().AllocationAt(driver.Ptr(p))
		for i, attribute := range unsafe.Slice(attributes, count) {
			if err := storePointerAttribute(unsafe.Slice(outs, count)[i], attribute, p, a); err != nil {
				return err
			}
		}
		return nil
	})
}
