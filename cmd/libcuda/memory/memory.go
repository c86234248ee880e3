package memory

import "C"

import (
	"math/bits"

	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
)

// pinnedFlags holds the flags that pinned memory was allocated with, by address.
var pinnedFlags core.Table[uintptr, uint32]

func init() {
	core.OnReset(func(*core.Context) {
		pinnedFlags.DeleteFunc(func(p uintptr, _ uint32) bool {
			_, live := core.Driver().AllocationAt(driver.Ptr(p))
			return !live
		})
	})
}

func allocateIn(c *core.Context, p *uintptr, kind driver.MemoryKind, bytes uint64, validFlags bool) error {
	if !validFlags {
		return driver.ErrInvalidValue
	}
	if err := core.OutsideStrictCapture("allocate memory"); err != nil {
		return err
	}
	return core.Create(p, func() (driver.Ptr, error) { return c.Alloc(kind, bytes) })
}

func allocate(p *uintptr, kind driver.MemoryKind, bytes uint64, validFlags bool) result {
	return core.InCurrent(func(c *core.Context) error { return allocateIn(c, p, kind, bytes, validFlags) })
}

// freeIn frees memory, and drops what the driver has noted of it. A pool's memory goes
// back to the pool, whatever its kind.
func freeIn(c *core.Context, kind driver.MemoryKind, p uintptr) error {
	if from := returnToPool(driver.Ptr(p)); from != nil {
		kind = from.kind
	}
	pinnedFlags.Take(p)
	return c.Free(kind, driver.Ptr(p))
}

//export goMemAlloc_v2
func goMemAlloc_v2(p *uintptr, bytes uint64) result {
	return allocate(p, driver.DeviceMemory, bytes, true)
}

//export goMemAllocManaged
func goMemAllocManaged(p *uintptr, bytes uint64, flags uint32) result {
	const attachGlobal, attachHost = 1, 2
	return allocate(p, driver.ManagedMemory, bytes, flags == attachGlobal || flags == attachHost)
}

//export goMemHostAlloc
func goMemHostAlloc(p *uintptr, bytes uint64, flags uint32) result {
	const allFlags = 7 // portable, mapped, write-combined
	return core.InCurrent(func(c *core.Context) error {
		err := allocateIn(c, p, driver.PinnedMemory, bytes, flags <= allFlags)
		if err == nil {
			pinnedFlags.Set(*p, flags)
		}
		return err
	})
}

//export goMemAllocHost_v2
func goMemAllocHost_v2(p *uintptr, bytes uint64) result { return goMemHostAlloc(p, bytes, 0) }

//export goMemAllocPitch_v2
func goMemAllocPitch_v2(p *uintptr, pitch *uint64, width, height uint64, elementBytes uint32) result {
	const pitchAlignment = 512
	padded := (width + pitchAlignment - 1) &^ (pitchAlignment - 1)
	overflow, bytes := bits.Mul64(padded, height)
	core.StoreIfWanted(pitch, padded)
	valid := pitch != nil && overflow == 0 && (elementBytes == 4 || elementBytes == 8 || elementBytes == 16)
	return allocate(p, driver.DeviceMemory, bytes, valid)
}

// holder returns the context that allocated or registered p; failing that, the
// calling thread's, which explains what is wrong with p.
func holder(t *core.Thread, p uintptr) (*core.Context, error) {
	if a, ok := core.Driver().AllocationAt(driver.Ptr(p)); ok {
		if c, ok := core.ContextOf(a.Context); ok {
			return c, nil
		}
	}
	return t.Current()
}

// free waits for the context's work. The documentation only says that it may,
// but programs that count on it should run, and those that it would hang should
// hang here too.
func free(kind driver.MemoryKind, p uintptr) result {
	return core.Call(func(t *core.Thread) error {
		if p == 0 {
			return nil
		}
		c, err := holder(t, p)
		if err != nil {
			return err
		}
		if err := core.OutsideStrictCapture("free memory"); err != nil {
			return err
		}
		if err := freeIn(c, kind, p); err != nil {
			return err
		}
		return c.Drain()
	})
}

//export goMemFree_v2
func goMemFree_v2(p uintptr) result { return free(driver.DeviceMemory, p) }

//export goMemFreeHost
func goMemFreeHost(p uintptr) result { return free(driver.PinnedMemory, p) }

//export goMemGetInfo_v2
func goMemGetInfo_v2(free, total *uint64) result {
	return core.InCurrent(func(c *core.Context) error {
		freeBytes, totalBytes, err := c.MemoryInfo()
		core.StoreIfWanted(free, freeBytes)
		core.StoreIfWanted(total, totalBytes)
		return err
	})
}

//export goMemHostRegister_v2
func goMemHostRegister_v2(p uintptr, bytes uint64, flags uint32) result {
	return core.InCurrent(func(c *core.Context) error {
		const allFlags = 15 // portable, mapped, I/O memory, read-only
		if flags > allFlags {
			return driver.ErrInvalidValue
		}
		return c.Register(driver.Ptr(p), bytes)
	})
}

//export goMemHostUnregister
func goMemHostUnregister(p uintptr) result {
	return core.Call(func(t *core.Thread) error {
		c, err := holder(t, p)
		if err != nil {
			return err
		}
		return c.Unregister(driver.Ptr(p))
	})
}
