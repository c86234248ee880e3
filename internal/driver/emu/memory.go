package emu

import (
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu/heap"
	"github.com/cuasync/cuasync/internal/driver/hostmem"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

// Alloc allocates memory, which is aligned and padded to 256 bytes.
func (c *Context) Alloc(kind driver.MemoryKind, bytes uint64) (driver.Ptr, error) {
	c.enter("Alloc")
	defer c.leave()
	d := c.d
	d.catchUp()
	switch {
	case c.err != nil:
		return 0, c.err
	case kind > driver.ManagedMemory:
		return 0, driver.ErrInvalidValue.Errorf("%d is no kind of memory", kind)
	case bytes == 0:
		return 0, driver.ErrInvalidValue.Errorf("cannot allocate 0 bytes")
	}
	if kind != driver.PinnedMemory {
		if d.allocs++; d.allocs == d.options.FailAlloc {
			return 0, driver.ErrOutOfMemory.Errorf("out of memory: allocation %d, of %d bytes, fails by injection", d.allocs, bytes)
		}
	}
	b, err := c.allocate(blockKind(kind), bytes, granule)
	if err != nil {
		return 0, err
	}
	if kind == driver.DeviceMemory && d.options.Checks != NoChecks {
		b.region.TrackInitialization()
	}
	d.live.Allocations++
	d.live.Bytes += bytes
	return driver.Ptr(b.Base), nil
}

// allocate makes a block that is padded to a multiple of unit. Pinned memory has the
// same capacity as a device.
func (c *Context) allocate(kind blockKind, bytes, unit uint64) (*block, error) {
	dev := c.device
	total := dev.info.MemoryBytes
	b := &block{owned: owned{c}, kind: kind, Span: heap.Span{Size: bytes, Extent: heap.RoundUp(bytes, unit)}}
	used := dev.pool(kind)
	if free := total - *used; bytes > free || b.charge() > free {
		return nil, driver.ErrOutOfMemory.Errorf("out of memory: %v of %d bytes exceeds the %d bytes free, of %d, on emulated device %d; CUASYNC_EMULATOR_MEMORY_MIB sets the capacity",
			kind, bytes, free, total, dev.ordinal)
	}
	if err := c.d.place(b); err != nil {
		return nil, err
	}
	*used += b.charge()
	return b, nil
}

// pool returns the count of bytes in use that a kind of allocation adds to.
func (dev *device) pool(kind blockKind) *uint64 {
	if kind == pinnedBlock {
		return &dev.pinned
	}
	return &dev.used
}

// Free does not block. Work submitted earlier, on any stream, may still use the
// memory, and work submitted later faults on it.
func (c *Context) Free(kind driver.MemoryKind, p driver.Ptr) error {
	c.enter("Free")
	defer c.leave()
	b, _ := c.d.heap.Lookup(uint64(p))
	switch {
	case b == nil:
		return driver.ErrInvalidValue.Errorf("cannot free %#x, which is no allocation", p)
	case b.freedAt != 0:
		return driver.ErrInvalidValue.Errorf("cannot free %#x: %v was already freed", p, b)
	case b.Base != uint64(p):
		return driver.ErrInvalidValue.Errorf("cannot free %#x, which is not the start of %v", p, b)
	case b.kind >= registeredBlock || (b.kind == pinnedBlock) != (kind == driver.PinnedMemory):
		return driver.ErrInvalidValue.Errorf("cannot free %v as %v", b, blockKind(min(kind, driver.ManagedMemory)))
	}
	c.d.live.Allocations--
	c.d.live.Bytes -= b.Size
	c.d.release(b)
	return c.err
}

// OrderFree comes just before the Free of a stream-ordered free. It counts as a write of the
// whole allocation on that stream, so that earlier work on others must be ordered before it.
func (c *Context) OrderFree(p driver.Ptr, handle driver.Stream) error {
	c.enter("OrderFree")
	defer c.leave()
	s, err := c.stream(handle)
	b, _ := c.d.heap.Lookup(uint64(p))
	if err != nil || b == nil || b.freedAt != 0 || b.Base != uint64(p) || b.kind >= registeredBlock {
		return err // Free refuses the address.
	}
	return c.submit(s, &work{kind: freeWork, transfer: transfer{dst: endpoint{block: b}}})
}

// MemoryInfo returns the free and total bytes of device memory.
func (c *Context) MemoryInfo() (free, total uint64, err error) {
	c.enter("MemoryInfo")
	defer c.leave()
	total = c.device.info.MemoryBytes
	return total - c.device.used, total, c.err
}

// Register lets kernels use exactly these bytes of host memory.
func (c *Context) Register(p driver.Ptr, bytes uint64) error {
	c.enter("Register")
	defer c.leave()
	base := uint64(p)
	if c.err != nil {
		return c.err
	}
	if bytes == 0 || base+bytes < base || !hostmem.Mapped(base, bytes) {
		return driver.ErrInvalidValue.Errorf("cannot register %d bytes at %#x: they are not memory of this process", bytes, p)
	}
	other, ours := c.d.heap.First(base, bytes)
	if other != nil && other.onHost() {
		return driver.ErrHostMemoryAlreadyRegistered.Errorf("cannot register %d bytes at %#x: they overlap %v", bytes, p, other)
	}
	if ours || c.d.heap.Hidden(base, bytes) {
		return driver.ErrInvalidValue.Errorf("cannot register %d bytes at %#x: they are device memory", bytes, p)
	}
	b := &block{owned: owned{c}, kind: registeredBlock, Span: heap.Span{Base: base, Size: bytes, Extent: bytes}}
	c.d.heap.Register(b, base, bytes)
	b.activate()
	c.d.live.Registrations++
	return nil
}

// Unregister does not block, and treats work as Free does.
func (c *Context) Unregister(p driver.Ptr) error {
	c.enter("Unregister")
	defer c.leave()
	b, _ := c.d.heap.Lookup(uint64(p))
	if b == nil || b.kind != registeredBlock || b.Base != uint64(p) {
		return driver.ErrHostMemoryNotRegistered.Errorf("no registered range starts at %#x", p)
	}
	c.d.live.Registrations--
	c.d.release(b)
	return c.err
}

// Allocation describes live memory that the device can reach.
type Allocation struct {
	Context *Context
	Base    driver.Ptr
	Bytes   uint64
	Kind    driver.MemoryKind // a registered range counts as pinned, and a module's variable as device memory
}

// AllocationAt returns the allocation that holds p.
func (d *Driver) AllocationAt(p driver.Ptr) (_ Allocation, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	b, _ := d.heap.Lookup(uint64(p))
	if b == nil || b.freedAt != 0 || uint64(p)-b.Base >= b.Size {
		return Allocation{}, false
	}
	a := Allocation{Context: b.context, Base: driver.Ptr(b.Base), Bytes: b.Size}
	if b.onHost() {
		a.Kind = driver.PinnedMemory
	} else if b.kind.hostVisible() {
		a.Kind = driver.ManagedMemory
	}
	return a, true
}

// EncodeTensorMap is cuTensorMapEncodeTiled.
func (c *Context) EncodeTensorMap(dst *driver.TensorMap, t *driver.TensorTiling) error {
	c.enter("EncodeTensorMap")
	defer c.leave()
	if c.err != nil {
		return c.err
	}
	return tensormap.Encode(dst, t)
}

// Locate says what kind of memory holds p.
func (c *Context) Locate(p driver.Ptr) driver.Location {
	switch a, ok := c.d.AllocationAt(p); {
	case !ok:
		return driver.Location{}
	case a.Kind == driver.PinnedMemory:
		return driver.Location{PinnedBytes: a.Bytes - uint64(p-a.Base)}
	default:
		return driver.Location{OnDevice: true}
	}
}

// DeviceSet is a set of devices. Its zero value is empty.
type DeviceSet [maxDevices]bool

// ShareWith lets the kernels of some other devices use an allocation, as a memory
// pool does, in place of those that it was shared with before.
func (c *Context) ShareWith(p driver.Ptr, devices DeviceSet) {
	c.enter("ShareWith")
	defer c.leave()
	if b, _ := c.d.heap.Lookup(uint64(p)); b != nil {
		b.sharedWith = devices
	}
}
