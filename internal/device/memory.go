package device

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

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

// Kind says where the block lives.
func (b *Block) Kind() driver.MemoryKind { return b.kind }

// Device returns the device that the block belongs to.
func (b *Block) Device() *Device { return b.dev }

// Freed reports whether the block has been freed, or its device closed.
func (b *Block) Freed() bool { return b.freed.Load() }

var kindNames = [...]string{driver.DeviceMemory: "device", driver.PinnedMemory: "pinned", driver.ManagedMemory: "managed"}

// Alloc returns uncleared memory. Device memory is for later work on this stream,
// and for work ordered after that. The other kinds are usable anywhere at once.
//
// It blocks only to wait for frees that are pending: when memory is exhausted, or
// when much pinned or managed memory has been freed that the device has yet to use.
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
	if kind != driver.DeviceMemory {
		d.rt.pace()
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
	if c, found := d.reuse(want, s); found {
		return c, nil
	}
	c.class = want
	for _, makeRoom := range [...]func(){d.freeRipe, d.awaitFrees, d.awaitHeldFrees} {
		// This is read first, as a pending free may finish while the driver refuses.
		hopeful := c.size > needed || d.memory.unreturned.Load() > 0 && (c.kind != driver.DeviceMemory || needed <= d.info.MemoryBytes)
		if c.ptr, err = d.ctx.Alloc(c.kind, c.size); driver.CodeOf(err) != driver.ErrOutOfMemory || !hopeful {
			return c, err
		}
		makeRoom()
		c.size = needed
	}
	c.ptr, err = d.ctx.Alloc(c.kind, c.size)
	return c, err
}

func (d *Device) reuse(want class, s *Stream) (chunk, bool) {
	for r := range allWork + 1 {
		passed := &d.rt.timelines[r].passed
		c, found, pending := d.memory.take(shelf{want, r}, s, passed.Load())
		if pending && found {
			d.rt.pursue(r, d.rt.epoch.Load())
		} else if pending {
			d.rt.hasten(r)
			c, found, _ = d.memory.take(shelf{want, r}, s, passed.Load())
		}
		if found {
			return c, true
		}
	}
	return chunk{}, false
}

// awaitFrees returns when the driver has all freed memory that no held work may name.
func (d *Device) awaitFrees() { d.reclaimAfter(context.Background(), issuedWork) }

// awaitHeldFrees does that for the rest. It gives up on work that stays held, as
// the caller itself may be the one to release it.
func (d *Device) awaitHeldFrees() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(d.rt.patience.Load()))
	defer cancel()
	d.reclaimAfter(ctx, allWork)
	d.awaitFrees() // What was released meanwhile may take any time.
}

func (d *Device) reclaimAfter(ctx context.Context, r reach) {
	d.rt.block(func() { d.rt.catchUp(ctx, r) })
	d.rt.collect()
	d.rt.awaitActions()
	d.freeRipe()
}

func (d *Device) capacity(kind driver.MemoryKind) (text string) {
	if free, total, err := d.ctx.MemoryInfo(); err == nil && kind != driver.PinnedMemory {
		text = fmt.Sprintf(", with %d of %d free on device %d", free, total, d.ordinal)
	}
	if waiting := d.memory.unreturned.Load(); waiting > 0 && d.rt.holdsWork() {
		text += fmt.Sprintf(", while %d freed bytes wait for work that a pending token holds back", waiting)
	}
	return text
}
