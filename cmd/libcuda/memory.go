package main

import "C"

import (
	"math/bits"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

func (c *context) allocate(p *uintptr, kind driver.MemoryKind, bytes uint64, validFlags bool) error {
	if !validFlags {
		return driver.ErrInvalidValue
	}
	if err := outsideStrictCapture("allocate memory"); err != nil {
		return err
	}
	return create(p, func() (driver.Ptr, error) { return c.Alloc(kind, bytes) })
}

func allocate(p *uintptr, kind driver.MemoryKind, bytes uint64, validFlags bool) result {
	return inCurrent(func(c *context) error { return c.allocate(p, kind, bytes, validFlags) })
}

// free frees memory, and drops what the driver has noted of it. A pool's memory goes
// back to the pool, whatever its kind.
func (c *context) free(kind driver.MemoryKind, p uintptr) error {
	if from := returnToPool(driver.Ptr(p)); from != nil {
		kind = from.kind
	}
	c.hostFlags.take(p)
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
	return inCurrent(func(c *context) error {
		err := c.allocate(p, driver.PinnedMemory, bytes, flags <= allFlags)
		if err == nil {
			c.hostFlags.set(*p, flags)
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
	storeIfWanted(pitch, padded)
	valid := pitch != nil && overflow == 0 && (elementBytes == 4 || elementBytes == 8 || elementBytes == 16)
	return allocate(p, driver.DeviceMemory, bytes, valid)
}

// holder returns the context that allocated or registered p; failing that, the
// calling thread's, which explains what is wrong with p.
func (t *thread) holder(p uintptr) (*context, error) {
	if a, ok := emulator.Load().AllocationAt(driver.Ptr(p)); ok {
		if c, ok := byEmulated.get(a.Context); ok {
			return c, nil
		}
	}
	return t.current()
}

// free waits for the context's work. The documentation only says that it may,
// but programs that count on it should run, and those that it would hang should
// hang here too.
func free(kind driver.MemoryKind, p uintptr) result {
	return call(func(t *thread) error {
		if p == 0 {
			return nil
		}
		c, err := t.holder(p)
		if err != nil {
			return err
		}
		if err := outsideStrictCapture("free memory"); err != nil {
			return err
		}
		if err := c.free(kind, p); err != nil {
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
	return inCurrent(func(c *context) error {
		freeBytes, totalBytes, err := c.MemoryInfo()
		storeIfWanted(free, freeBytes)
		storeIfWanted(total, totalBytes)
		return err
	})
}

//export goMemHostRegister_v2
func goMemHostRegister_v2(p uintptr, bytes uint64, flags uint32) result {
	return inCurrent(func(c *context) error {
		const allFlags = 15 // portable, mapped, I/O memory, read-only
		if flags > allFlags {
			return driver.ErrInvalidValue
		}
		return c.Register(driver.Ptr(p), bytes)
	})
}

//export goMemHostUnregister
func goMemHostUnregister(p uintptr) result {
	return call(func(t *thread) error {
		c, err := t.holder(p)
		if err != nil {
			return err
		}
		return c.Unregister(driver.Ptr(p))
	})
}

//export goTensorMapEncodeTiled
func goTensorMapEncodeTiled(out unsafe.Pointer, dataType, rank uint32, base uintptr, dims, strides *uint64, box, steps *uint32,
	interleave, swizzle, l2Promotion, outOfBoundsFill uint32,
) result {
	return inCurrent(func(c *context) error {
		if out == nil || uintptr(out)%tensormap.Alignment != 0 {
			return driver.ErrInvalidValue.Errorf("the tensor map's address, %p, is not a multiple of %d", out, tensormap.Alignment)
		}
		if dims == nil || box == nil || steps == nil || strides == nil && rank > 1 {
			return driver.ErrInvalidValue.Errorf("an array of the tensor map is null")
		}
		t := driver.TensorTiling{
			DataType: dataType, Rank: rank, Base: driver.Ptr(base),
			Interleave: interleave, Swizzle: swizzle, L2Promotion: l2Promotion, OutOfBoundsFill: outOfBoundsFill,
		}
		if rank >= 1 && int(rank) <= len(t.Dims) {
			copy(t.Dims[:], unsafe.Slice(dims, rank))
			copy(t.Strides[:], unsafe.Slice(strides, rank-1))
			copy(t.Box[:], unsafe.Slice(box, rank))
			copy(t.Steps[:], unsafe.Slice(steps, rank))
		}
		return c.EncodeTensorMap((*driver.TensorMap)(out), &t)
	})
}
