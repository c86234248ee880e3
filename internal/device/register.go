package device

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device/poll"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/sched"
)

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
		sched.Blocking(func() { rt.repin(p, bytes, firstTurn) })
	}
	if err := rt.registry.Register(d.memory, p, bytes); err != nil {
		return d.health.Explain(err, "registering %d bytes of host memory at %#x", bytes, p)
	}
	return nil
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

// repin pins anew what is registered of a range, at a moment when no kernel runs.
//
// Two things could keep that moment away. Other threads may keep the device busy, so their new
// work has to be kept back. But a running kernel may be waiting for that very work, and nothing
// tells such a kernel from a slow one. So the two sides take turns, as threads do on one core:
// new work is kept back for a turn, and then flows until the kernels of that turn have ended.
// Each turn is twice as long as the last, so one outlasts any kernel that ends by itself.
//
// The end of a turn gives nothing up. Its length decides how soon repin returns, but not
// whether it does, nor what it has done by then.
func (rt *Runtime) repin(p driver.Ptr, bytes uint64, turn time.Duration) {
	for ; !rt.whileIdle(turn, func() { rt.registry.Repin(p, bytes) }); turn *= 2 {
		if wait := rt.barrier(); wait != nil {
			block(wait)
		}
	}
}

// freezer makes a moment at which no device runs anything, however busy other threads keep them.
type freezer struct {
	// While frozen is set, freezing is held and no idle driver stream takes work.
	frozen   atomic.Bool
	freezing sync.RWMutex
}

// whileIdle keeps new work back, waits for the issued work, and calls f. If the turn ends
// first, it lets the new work go and reports false.
//
// A busy driver stream is stopped by its owner's lock, and an idle one by frozen. That is set
// before the busy flags are read, and occupy does the reverse, so one of the two sees the other.
func (rt *Runtime) whileIdle(turn time.Duration, f func()) bool {
	rt.freezing.Lock()
	defer rt.freezing.Unlock()
	rt.frozen.Store(true)
	defer rt.frozen.Store(false)
	start := time.Now()
	for _, d := range rt.Devices() {
		for _, ds := range d.pool.list() {
			var owner *Stream
			for ds.busy.Load() && d.Err() == nil {
				if owner == nil {
					if owner = ds.lockUnvisitedOwner(); owner != nil {
						defer owner.mu.Unlock()
					}
				}
				if owner != nil && owner.probe() {
					break
				}
				if time.Since(start) > turn {
					return false
				}
				poll.Pause(time.Since(start))
			}
		}
	}
	f()
	return true
}

// lockUnvisitedOwner is lockOwner, but lets a [Stream.Visit] end first.
func (ds *driverStream) lockUnvisitedOwner() *Stream {
	s := ds.lockOwner()
	if s != nil && s.visitors > 0 && s.remembersOnly() {
		s.mu.Unlock()
		return nil
	}
	return s
}

// occupy marks the stream's idle driver stream as busy, once no freeze forbids that.
func (s *Stream) occupy() {
	rt := s.dev.rt
	for s.ds.busy.Store(true); rt.frozen.Load(); s.ds.busy.Store(true) {
		s.ds.busy.Store(false)
		rt.awaitThaw()
	}
}

func (f *freezer) awaitThaw() {
	if f.frozen.Load() {
		f.freezing.RLock()
		defer f.freezing.RUnlock()
	}
}
