package memory

import "C"

import (
	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
)

// These calls tune the paging of managed memory, which the emulator has no need of.
// They only check the range.

//export goMemAdvise
func goMemAdvise(p uintptr, bytes uint64, advice uint32, device int32) result {
	return hintManaged(p, bytes)
}

//export goMemPrefetchAsync
func goMemPrefetchAsync(p uintptr, bytes uint64, device int32, stream uintptr) result {
	return hintManaged(p, bytes)
}

//export goMemPrefetchAsync_v2
func goMemPrefetchAsync_v2(p uintptr, bytes, location uint64, flags uint32, stream uintptr) result {
	return hintManaged(p, bytes)
}

//export goStreamAttachMemAsync
func goStreamAttachMemAsync(stream, p uintptr, bytes uint64, flags uint32) result {
	return hintManaged(p, bytes)
}

func hintManaged(p uintptr, bytes uint64) result {
	return core.InCurrent(func(*core.Context) error {
		a, ok := core.Driver().AllocationAt(driver.Ptr(p))
		if !ok || a.Kind != driver.ManagedMemory || bytes > a.Bytes-uint64(driver.Ptr(p)-a.Base) {
			return driver.ErrInvalidValue.Errorf("the %d bytes at %#x are not managed memory", bytes, p)
		}
		return nil
	})
}
