package memory

import (
	"context"
	"slices"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/driver"
)

// Freer describes the stream on which a block is freed.
type Freer struct {
	User User
	Busy bool // It may have unfinished work on its device.
	Held bool // It holds work on the host.
}

// Free gives the block back without waiting. Its memory stays valid for all work
// submitted so far, on any stream.
func (b *Block) Free(by Freer) error {
	if err := b.retire(by); err != nil {
		return err
	}
	p, e := b.pool, b.pool.epochs
	entry, r, ready := deferred{chunk: b.chunk}, Issued, false
	switch {
	case b.heldWorkMayUse(by):
		r = All
	case !by.Busy:
		ready = e.work.Quiet(0)
	case p.Reuse && b.kind == driver.DeviceMemory && by.User != 0 && e.work.Quiet(by.User):
		entry.user = by.User
	}
	if r == Issued && p.freesAtOnce() || ready && !p.Reuse {
		p.Lost(p.Driver.Free(b.kind, b.ptr))
		entry.ptr = 0
	}
	p.cache.put(by.User, entry, r, ready)
	if r == Issued && !ready && p.overdrawn(Issued) {
		e.end(Issued)
	}
	switch {
	case entry.ptr == 0:
	case r == All && !p.Reuse:
		p.Later(All, p.freeReady)
	case !p.Reuse || p.cache.readyBytes.Load()+p.cache.deferredUpTo(Issued) > min(p.bound(), int64(p.Info.MemoryBytes/cacheShare)):
		p.trim()
	}
	return nil
}

// FreeInDriver gives the block to the driver, and never to a later allocation. It does not block.
// The driver's call is made once earlier, which may be nil, has completed, and the result
// completes after that. If held work may use the block, the call is put off further, and the
// result is earlier.
func (b *Block) FreeInDriver(by Freer, earlier async.Awaitable) (async.Awaitable, error) {
	if err := b.retire(by); err != nil {
		return nil, err
	}
	p := b.pool
	free := func() error { return p.Driver.Free(b.kind, b.ptr) }
	if b.heldWorkMayUse(by) {
		p.heldForDriver.Add(b.size)
		p.Later(All, func() error {
			defer p.heldForDriver.Add(-b.size)
			return free()
		})
		return earlier, nil
	}
	done := async.NewToken()
	p.forDriver.Add(b)
	go func() {
		defer done.Complete(nil)
		if earlier != nil {
			_ = earlier.Wait(context.Background()) // Work that has failed is over too.
		}
		p.epochs.acting.Lock()
		defer p.epochs.acting.Unlock()
		if p.forDriver.Remove(b) {
			p.Lost(free())
		}
	}()
	return done, nil
}

// retire ends the block and frees those that are attached to it.
func (b *Block) retire(by Freer) error {
	if !b.end() {
		return driver.ErrInvalidValue.Errorf("the %d bytes at %#x have been freed already", b.bytes, b.ptr)
	}
	for _, attached := range b.attachments() {
		_ = attached.Free(by) // It is gone already if its device has closed.
	}
	return nil
}

// heldWorkMayUse leaves out work that was held before the block existed, so that a stream
// which is held for long does not keep all later frees waiting.
func (b *Block) heldWorkMayUse(by Freer) bool {
	e := b.pool.epochs
	return by.Held || b.holds != e.holds.Load() && e.work.Held()
}

// freesAtOnce reports whether the driver is told of a free at once, which lets one that
// checks memory catch every later use.
func (p *Pool) freesAtOnce() bool { return !p.Reuse && p.Info.ChecksMemory }

// end takes the block from the live ones, unless that has been done.
func (b *Block) end() bool {
	if b.freed.Swap(true) {
		return false
	}
	p := b.pool
	p.liveBytes.Add(-b.bytes)
	if b.kind != driver.DeviceMemory {
		p.hostVisible.Add(-1)
	}
	shard := p.shardOf(b.ptr)
	shard.mu.Lock()
	defer shard.mu.Unlock()
	delete(shard.blocks, b.ptr)
	return true
}

// trim has the ready chunks freed, once those that are deferred now are among them.
func (p *Pool) trim() {
	if p.Reuse && p.trimming.Swap(true) {
		return
	}
	p.Later(Issued, func() error {
		p.trimming.Store(false)
		return p.freeReady()
	})
}

// Trim gives the driver back the cached memory. What a device may still use follows when no
// device is busy, and so does everything if the driver's frees wait for kernels.
func (p *Pool) Trim() {
	p.Later(Issued, p.freeReady)
	if p.HeldBytes() > 0 {
		p.Later(All, p.freeReady)
	}
	p.epochs.Release()
}

func (p *Pool) freeReady() error {
	for _, c := range p.cache.removeReady() {
		p.Lost(p.Driver.Free(c.kind, c.ptr))
		p.cache.forget(c)
	}
	return nil
}

// Reclaim is for when memory has run out. It starts to give the driver all that has been
// freed or unloaded, however busy the device is, apart from what held work may name. It
// returns what completes after that, or nil if there is nothing to give.
func (p *Pool) Reclaim() async.Awaitable {
	e := p.epochs
	quiet := e.Collect()
	p.cache.ripenAll()
	_, heldDue := e.oldest(All)
	issued, _ := e.oldest(Issued)
	// What was held may have been let go since, and then it finishes by itself.
	mayRipen := !quiet && (p.HeldBytes() > 0 || e.queued.Load() > 0 && !e.work.Held())
	if e.inDoubt.Swap(false) || p.CachedBytes() <= p.HeldBytes() && !issued && !heldDue && !mayRipen {
		return nil
	}
	var fence *async.Token
	if p.cache.readyBytes.Load() == 0 && !heldDue {
		fence = e.end(Issued)
	}
	done := async.NewToken()
	go func() {
		if fence != nil {
			_ = fence.Wait(context.Background()) // The next call learns of a failure.
		}
		e.Collect()
		e.runDue()
		e.acting.Lock()
		p.Lost(p.freeReady())
		e.acting.Unlock()
		done.Complete(nil)
	}()
	return done
}

// Close frees everything, and makes the calls that were put off. The device has no more work.
func (p *Pool) Close() {
	p.epochs.runAllOf(p)
	p.epochs.acting.Lock()
	defer p.epochs.acting.Unlock()
	p.cache.abandonDeferred()
	p.Lost(p.freeReady())
	for _, b := range slices.Concat(p.Blocks(), p.forDriver.List()) {
		if b.end() || p.forDriver.Remove(b) {
			p.Lost(p.Driver.Free(b.kind, b.ptr))
		}
	}
}
