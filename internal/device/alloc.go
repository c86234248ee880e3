package device

import (
	"fmt"
	"slices"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device/memory"
	"github.com/cuasync/cuasync/internal/driver"
)

// Block is one allocation.
type Block = memory.Block

var kindNames = [...]string{driver.DeviceMemory: "device", driver.PinnedMemory: "pinned", driver.ManagedMemory: "managed"}

// Alloc returns uncleared memory. Device memory is for later work on this stream,
// and for work ordered after that. The other kinds are usable anywhere at once.
//
// It blocks only to wait for earlier frees: when memory is exhausted, or when more has
// been freed than may wait for the device.
func (s *Stream) Alloc(kind driver.MemoryKind, bytes uint64) (*Block, error) {
	for {
		b, wait, err := s.TryAlloc(kind, bytes)
		if wait == nil {
			return b, err
		}
		block(wait)
	}
}

// TryAlloc is the form of Alloc that does not block.
func (s *Stream) TryAlloc(kind driver.MemoryKind, bytes uint64) (*Block, async.Awaitable, error) {
	d := s.dev
	if s.closed.Load() {
		return nil, nil, errStreamClosed
	}
	if err := d.Err(); err != nil {
		return nil, nil, err
	}
	if bytes == 0 || int(kind) >= len(kindNames) {
		return nil, nil, driver.ErrInvalidValue.Errorf("cannot allocate %d bytes of memory kind %d", bytes, kind)
	}
	b, wait, err := d.memory.Alloc(kind, bytes, s.user)
	// Work whose token has completed counts as issued, though it may not have been let go yet.
	if driver.CodeOf(err) == driver.ErrOutOfMemory && d.memory.HeldBytes() > 0 {
		if wait = d.rt.barrier(); wait != nil {
			return nil, wait, nil
		}
		b, wait, err = d.memory.Alloc(kind, bytes, s.user)
	}
	if err != nil {
		err = d.health.Explain(err, "allocating %d bytes of %s memory%s", bytes, kindNames[kind], d.capacity(kind))
	}
	return b, wait, err
}

func (d *Device) capacity(kind driver.MemoryKind) (text string) {
	if free, total, err := d.ctx.MemoryInfo(); err == nil && kind != driver.PinnedMemory {
		text = fmt.Sprintf(", with %d of %d free on device %d", free, total, d.ordinal)
	}
	if held := d.memory.HeldBytes(); held > 0 {
		text += fmt.Sprintf(", while %d freed bytes wait for work that a pending token holds back", held)
	}
	return text
}

// Free gives a block back without waiting. It stays valid for all work submitted
// so far, on this stream or any other. Free works on a closed or failed stream too.
func (s *Stream) Free(b *Block) error {
	by, err := s.freer()
	if err != nil {
		return err
	}
	return b.Free(by)
}

// SeesAllWork reports whether [Stream.Free] can tell when a block is no longer in use. It cannot
// where the host program gives the driver work of its own, unless the settings vouch for that.
func (rt *Runtime) SeesAllWork() bool {
	shareable, ok := rt.driver.(driver.Shareable)
	return !ok || rt.memoryPool == "on" || !rt.hostStreams.Load() && !shareable.HasOtherUser()
}

// FreeInDriver is Free for a block that work of the host program's may still use. After our own
// work so far, the driver frees it and so waits for the host's as it sees fit. That has happened
// when the result completes, unless held work may use the block. It does not block.
func (s *Stream) FreeInDriver(b *Block) (async.Awaitable, error) {
	by, err := s.freer()
	if err != nil {
		return nil, err
	}
	return b.FreeInDriver(by, s.dev.rt.barrier())
}

// freer describes the stream. It waits for the lock, which a long copy may hold, only if
// the stream could be capturing or held.
func (s *Stream) freer() (memory.Freer, error) {
	if s.dev.captures.Len()+s.dev.held.Len() > 0 {
		s.lock()
	} else if !s.tryLock() {
		return memory.Freer{User: s.user, Busy: true}, nil
	}
	defer s.mu.Unlock()
	return memory.Freer{User: s.user, Busy: !s.rested(), Held: len(s.held) > 0}, s.outsideCapture("free memory")
}

// FreeBarrier is for programs that take a free for a wait, as cuMemFree often is one. It
// returns what to wait for, once, before freeing b, or nil. Only a program with memory that
// both sides can reach is able to tell, so it is nil if there is none besides b.
func (rt *Runtime) FreeBarrier(b *Block) async.Awaitable {
	others := rt.hostVisibleBlocks()
	if b.Kind() != driver.DeviceMemory {
		others--
	}
	if others == 0 && rt.registry.Empty() && !rt.hostPins.Load() {
		return nil
	}
	return rt.barrier()
}

func (rt *Runtime) hostVisibleBlocks() (n int) {
	for _, d := range rt.Devices() {
		n += d.memory.HostVisible()
	}
	return n
}

// notePinned is told of a copy with pinned memory. If we have none, it is the host program's.
func (rt *Runtime) notePinned() {
	if !rt.hostPins.Load() && rt.registry.Empty() && rt.hostVisibleBlocks() == 0 {
		rt.hostPins.Store(true)
	}
}

// BlockAt returns the live block that starts at p, or nil.
func (rt *Runtime) BlockAt(p driver.Ptr) *Block {
	for _, d := range rt.Devices() {
		if b := d.memory.BlockAt(p); b != nil {
			return b
		}
	}
	return nil
}

// HostCanAddress reports whether the host may read and write at p. The driver does not
// tell managed memory from a device's own, so only the runtime's managed blocks count.
func (rt *Runtime) HostCanAddress(p driver.Ptr) bool {
	if b := rt.BlockAt(p); b != nil {
		return b.Kind() != driver.DeviceMemory
	}
	managedHere := func(b *Block) bool { return b.Kind() == driver.ManagedMemory && uint64(p-b.Ptr()) < b.Bytes() }
	onDevice := false
	for _, d := range rt.Devices() {
		if d.ctx.Locate(p).OnDevice {
			if slices.ContainsFunc(d.memory.Blocks(), managedHere) {
				return true
			}
			onDevice = true
		}
	}
	return !onDevice
}

// Trim gives the driver back the memory and modules that are cached. If a device is
// busy, that happens when none is.
func (d *Device) Trim() {
	d.modules.Trim()
	d.memory.Trim()
}
