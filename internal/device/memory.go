package device

import (
	"context"
	"fmt"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device/memory"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/sched"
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
		err = d.explain(err, "allocating %d bytes of %s memory%s", bytes, kindNames[kind], d.capacity(kind))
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
	if err == nil {
		err = b.Free(by)
	}
	if err != nil {
		return err
	}
	for _, tensorMap := range s.dev.rt.tensorMaps.drop(b) {
		_ = tensorMap.Free(by) // It is gone already if its device has closed.
	}
	return nil
}

// freer describes the stream. It waits for the lock, which a long copy may hold, only if
// the stream could be capturing or held.
func (s *Stream) freer() (memory.Freer, error) {
	if s.dev.captures.len()+s.dev.held.len() > 0 {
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

// Trim gives the driver back the memory and modules that are cached. If a device is
// busy, that happens when none is.
func (d *Device) Trim() {
	d.trimModules()
	d.memory.Trim()
}

// later makes a driver call that gives something back, once all work submitted so far has
// finished and no device is busy. After the device's close it does nothing.
func (d *Device) later(call func() error) { d.memory.Later(memory.All, call) }

// RegisterBarrier returns what to wait for, once, before registering a range, or nil.
// Programs free memory without unregistering it, so a range that overlaps a registered one
// is pinned anew, which needs a moment with no running kernel. After this wait, Register
// blocks only for work that other threads have added since.
func (rt *Runtime) RegisterBarrier(p driver.Ptr, bytes uint64) async.Awaitable {
	if !rt.registry.Overlaps(p, bytes) {
		return nil
	}
	return rt.barrier()
}

// Register lets kernels on any device use host memory. A range may repeat or overlap
// others, also those that the host program has registered with the driver.
func (rt *Runtime) Register(d *Device, p driver.Ptr, bytes uint64) error {
	if p == 0 || p+driver.Ptr(bytes) < p {
		return driver.ErrInvalidValue.Errorf("cannot register %d bytes of host memory at %#x", bytes, p)
	}
	if err := d.Err(); err != nil {
		return err
	}
	if rt.registry.Overlaps(p, bytes) {
		sched.Blocking(func() { rt.repin(p, bytes) })
	}
	if err := rt.registry.Register(d.memory, p, bytes); err != nil {
		return d.explain(err, "registering %d bytes of host memory at %#x", bytes, p)
	}
	return nil
}

// repin pins anew what is registered of a range. If the running kernels outlast a freeze,
// they may need the work that it kept back, so that is let through before a longer one.
func (rt *Runtime) repin(p driver.Ptr, bytes uint64) {
	for patience := firstFreeze; !rt.whileIdle(patience, func() { rt.registry.Repin(p, bytes) }); patience *= 2 {
		if wait := rt.barrier(); wait != nil {
			block(wait)
		}
	}
}

// UnregisterBarrier returns what to wait for, once, before unregistering p, or nil.
func (rt *Runtime) UnregisterBarrier(p driver.Ptr) async.Awaitable {
	if !rt.registry.Releases(p) {
		return nil
	}
	return rt.barrier()
}

// Unregister undoes one Register at p, after the wait of UnregisterBarrier.
func (rt *Runtime) Unregister(p driver.Ptr) error { return rt.registry.Unregister(p) }

// block waits on behalf of a form that blocks. The next try finds any failure.
func block(wait async.Awaitable) { _ = wait.Wait(context.Background()) }
