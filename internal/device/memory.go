package device

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
)

// Block is one allocation, from its Alloc to its Free. Its memory may be reused,
// but the Block is not.
type Block struct {
	chunk
	dev   *Device
	bytes uint64
	holds uint64 // the runtime's count when the block was made
	freed atomic.Bool
}

// Ptr is the block's address.
func (b *Block) Ptr() driver.Ptr { return b.ptr }

// Bytes is the size that was asked for.
func (b *Block) Bytes() uint64 { return b.bytes }

// Freed reports whether the block has been freed, or its device closed.
func (b *Block) Freed() bool { return b.freed.Load() }

var kindNames = [...]string{driver.DeviceMemory: "device", driver.PinnedMemory: "pinned", driver.ManagedMemory: "managed"}

// Alloc returns uncleared memory. Device memory is for later work on this stream,
// and for work ordered after that. The other kinds are usable anywhere at once.
//
// It blocks only when memory is exhausted, to wait for frees that are pending.
func (s *Stream) Alloc(kind driver.MemoryKind, bytes uint64) (*Block, error) {
	s.lock()
	closed := s.closed
	s.mu.Unlock()
	if closed {
		return nil, errStreamClosed
	}
	if err := s.dev.Err(); err != nil {
		return nil, err
	}
	d := s.dev
	if bytes == 0 || int(kind) >= len(kindNames) {
		return nil, driver.ErrInvalidValue.Errorf("cannot allocate %d bytes of memory kind %d", bytes, kind)
	}
	b := &Block{dev: d, bytes: bytes, holds: d.rt.holds.Load()}
	c, err := d.obtain(class{kind, d.memory.roundUp(bytes)}, bytes, s)
	if err != nil {
		return nil, d.explain(err, "allocating %d bytes of %s memory%s", bytes, kindNames[kind], d.capacity(kind))
	}
	b.chunk = c
	d.memory.track(b)
	if kind != driver.DeviceMemory {
		d.rt.hostVisible.Add(1)
	}
	return b, nil
}

// obtain tries the cache, the driver, and then the driver again after giving back
// all that it can, for no more than the bytes needed.
func (d *Device) obtain(want class, needed uint64, s *Stream) (c chunk, err error) {
	c, found, pending := d.memory.take(want, s, d.rt.passed.Load())
	if pending {
		d.rt.hasten()
		c, found, _ = d.memory.take(want, s, d.rt.passed.Load())
	}
	if found {
		return c, nil
	}
	c.class = want
	for _, makeRoom := range [...]func(){d.freeRipe, d.awaitFrees} {
		// This is read first, as a pending free may finish while the driver refuses.
		hopeful := c.size > needed || d.memory.unreturned.Load() > 0
		if c.ptr, err = d.ctx.Alloc(c.kind, c.size); driver.CodeOf(err) != driver.ErrOutOfMemory || !hopeful {
			return c, err
		}
		makeRoom()
		c.size = needed
	}
	c.ptr, err = d.ctx.Alloc(c.kind, c.size)
	return c, err
}

// awaitFrees returns when the driver has all the memory that has been freed.
func (d *Device) awaitFrees() {
	ctx := context.Background()
	if d.rt.holdsWork() {
		// The caller itself may be the one to release that work.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, settlePatience)
		defer cancel()
	}
	d.rt.catchUp(ctx)
	d.rt.awaitActions()
	d.freeRipe()
}

func (d *Device) capacity(kind driver.MemoryKind) string {
	free, total, err := d.ctx.MemoryInfo()
	if err != nil || kind == driver.PinnedMemory {
		return ""
	}
	return fmt.Sprintf(", with %d of %d free on device %d", free, total, d.ordinal)
}
