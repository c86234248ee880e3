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
	return s.dev.alloc(kind, bytes, s)
}

func (d *Device) alloc(kind driver.MemoryKind, bytes uint64, s *Stream) (*Block, error) {
	if bytes == 0 || int(kind) >= len(kindNames) {
		return nil, driver.ErrInvalidValue.Errorf("cannot allocate %d bytes of memory kind %d", bytes, kind)
	}
	b := &Block{dev: d, bytes: bytes}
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
	c.ptr, err = d.ctx.Alloc(c.kind, c.size)
	if driver.CodeOf(err) == driver.ErrOutOfMemory && d.makeRoom(want.size > needed) {
		c.size = needed
		c.ptr, err = d.ctx.Alloc(c.kind, c.size)
	}
	return c, err
}

// makeRoom reports whether an allocation is worth another try.
func (d *Device) makeRoom(padded bool) bool {
	if d.memory.unreturned.Load() == 0 {
		return padded
	}
	ctx := context.Background()
	if d.rt.holdsWork() {
		// The caller itself may be the one to release that work.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, settlePatience)
		defer cancel()
	}
	d.freeRipe()
	d.rt.catchUp(ctx)
	d.rt.awaitActions()
	d.freeRipe()
	return true
}

func (d *Device) capacity(kind driver.MemoryKind) string {
	free, total, err := d.ctx.MemoryInfo()
	if err != nil || kind == driver.PinnedMemory {
		return ""
	}
	return fmt.Sprintf(", with %d of %d free on device %d", free, total, d.ordinal)
}

// Free gives a block back without waiting. It stays valid for all work submitted
// so far, on this stream or any other. Free works on a closed or failed stream too.
func (s *Stream) Free(b *Block) error {
	s.lock()
	capturing, rested := s.capturing, s.rested()
	s.mu.Unlock()
	if capturing {
		return driver.ErrStreamCaptureUnsupported.Errorf("cannot free memory while the stream captures a graph")
	}
	if b.freed.Swap(true) {
		return driver.ErrInvalidValue.Errorf("the %d bytes at %#x have been freed already", b.bytes, b.ptr)
	}
	d, rt := b.dev, b.dev.rt
	for _, companion := range d.memory.untrack(b) {
		_ = s.Free(companion) // Only its block knew of it, so this is its one free.
	}
	if b.kind != driver.DeviceMemory {
		rt.hostVisible.Add(-1)
	}
	if !d.memory.pooled {
		return d.freeUnpooled(b.chunk)
	}
	entry := cached{ptr: b.ptr, epoch: rt.epoch.Load()}
	switch {
	case rested && rt.quiet(nil):
		entry.epoch = longAgo
	case !rested && b.kind == driver.DeviceMemory && rt.quiet(s):
		entry.stream = s
	}
	if d.memory.put(b.class, entry) > d.info.MemoryBytes/cacheShare {
		d.trimMemory()
	}
	return nil
}

func (d *Device) freeUnpooled(c chunk) error {
	if d.info.ChecksMemory && !d.rt.holdsWork() {
		// Freeing now lets the back end catch every later use.
		d.keep(d.ctx.Free(c.kind, c.ptr))
		return nil
	}
	d.memory.unreturned.Add(int64(c.size))
	d.freeLater([]chunk{c})
	return nil
}

// Trim gives the driver back the memory and modules that are cached. What the
// device may still use follows when it is done.
func (d *Device) Trim() {
	d.trimModules()
	d.trimMemory()
}

func (d *Device) trimMemory() {
	d.freeLater(d.memory.remove(func(cached) bool { return true }))
}

func (d *Device) freeRipe() {
	passed := d.rt.passed.Load()
	d.free(d.memory.remove(func(c cached) bool { return c.epoch <= passed }))
}

func (d *Device) freeLater(chunks []chunk) {
	d.later(func() error {
		d.free(chunks)
		return nil
	})
}

func (d *Device) free(chunks []chunk) {
	for _, c := range chunks {
		d.keep(d.ctx.Free(c.kind, c.ptr))
		d.memory.unreturned.Add(-int64(c.size))
	}
}

// BlockAt returns the live block that starts at p, or nil.
func (rt *Runtime) BlockAt(p driver.Ptr) *Block {
	for _, d := range rt.Devices() {
		if b := d.memory.blockAt(p); b != nil {
			return b
		}
	}
	return nil
}

func (d *Device) closeMemory() {
	d.free(d.memory.remove(func(cached) bool { return true }))
	for _, b := range d.memory.blocks() {
		if !b.freed.Swap(true) {
			d.memory.untrack(b)
			if b.kind != driver.DeviceMemory {
				d.rt.hostVisible.Add(-1)
			}
			d.keep(d.ctx.Free(b.kind, b.ptr))
		}
	}
}
