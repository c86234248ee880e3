package device

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device/memory"
	"github.com/cuasync/cuasync/internal/device/syncset"
)

// A fence is an event behind the work of every busy driver stream. It is how anything waits
// for "all work so far".

// submittedWork is the [memory.Work] of a runtime.
type submittedWork struct{ *Runtime }

func (w submittedWork) Quiet(except memory.User) bool { return w.quiet(except) }
func (w submittedWork) Held() bool                    { return w.holdsWork() }

func (w submittedWork) Fence(r memory.Reach, done func(error)) {
	all := &countdown{done: done}
	all.add()
	for _, d := range w.Devices() {
		d.fence(r, all)
	}
	all.finish(nil)
}

// countdown calls done when all that was added to it has finished.
type countdown struct {
	left atomic.Int64
	err  atomic.Pointer[error]
	done func(error)
	// events, if not nil, collects the events in place of waiting for them.
	events *syncset.Set[*Event]
}

func (c *countdown) add() { c.left.Add(1) }

func (c *countdown) finish(err error) {
	if err != nil {
		c.err.CompareAndSwap(nil, &err)
	}
	if c.left.Add(-1) == 0 {
		var first error
		if p := c.err.Load(); p != nil {
			first = *p
		}
		c.done(first)
	}
}

// await adds an event. Work that has failed is over too, so the only error is a doubt about
// whether it has finished.
func (c *countdown) await(e *Event) {
	switch {
	case e.succeeded():
	case c.events != nil:
		c.events.Add(e)
	default:
		c.add()
		e.Notify(func(error) { c.finish(e.doubt) })
	}
}

// attempt calls try with false, and if that fails, with true on another goroutine. The
// argument says whether it may wait for a stream's lock, which a long copy can hold.
func (c *countdown) attempt(try func(wait bool) bool) {
	for range fewTries {
		if try(false) {
			return
		}
		runtime.Gosched()
	}
	c.add()
	go func() {
		try(true)
		c.finish(nil)
	}()
}

// fence adds the device's work so far to c, and does not block.
func (d *Device) fence(r memory.Reach, c *countdown) {
	if r == memory.All {
		// Held streams come first, as work moves from them to the driver streams.
		for _, s := range d.held.List() {
			c.attempt(func(wait bool) bool {
				if !s.lockIf(wait) {
					return false
				}
				e := s.record(false)
				s.mu.Unlock()
				c.await(e)
				return true
			})
		}
	}
	for _, ds := range d.pool.list() {
		if ds.busy.Load() {
			c.attempt(func(wait bool) bool { return ds.fence(c, wait) })
		}
	}
}

// fence adds the driver stream's work to c, unless its owner's lock is taken and it may not wait.
func (ds *driverStream) fence(c *countdown, wait bool) bool {
	for s := ds.owner.Load(); s != nil; s = ds.owner.Load() {
		if !s.lockIf(wait) {
			return false
		}
		owns, e := s.ds == ds, ds.dev.finished
		if owns && !s.rested() {
			e = ds.end()
		}
		s.mu.Unlock()
		if c.await(e); owns {
			break
		}
	}
	return true
}

// awaitFence waits for the device's work so far. It fails only if ctx ends, or by a doubt.
// It registers no callbacks, which a cancelled wait would leave behind.
func (d *Device) awaitFence(ctx context.Context, r memory.Reach) error {
	recorded := async.NewToken()
	c := &countdown{done: recorded.Complete, events: new(syncset.Set[*Event])}
	c.add()
	d.fence(r, c)
	c.finish(nil)
	if err := recorded.Wait(ctx); err != nil {
		return err
	}
	var doubt error
	for _, e := range c.events.List() {
		if err := e.Wait(ctx); !e.ready() {
			return err
		}
		doubt = cmp.Or(doubt, e.doubt)
	}
	return doubt
}

func (rt *Runtime) holdsWork() bool {
	return slices.ContainsFunc(rt.Devices(), func(d *Device) bool { return d.held.Len() > 0 })
}

// quiet reports whether all work that has reached a device has finished, apart
// from that of the given stream. It does not block.
func (rt *Runtime) quiet(except memory.User) bool {
	for _, d := range rt.Devices() {
		for _, ds := range d.pool.list() {
			if ds.busy.Load() && !ds.quiet(except) && d.Err() == nil {
				return false
			}
		}
	}
	return true
}

func (ds *driverStream) quiet(except memory.User) bool {
	s := ds.owner.Load()
	if s == nil || except != 0 && s.user == except {
		return true
	}
	if !s.tryLock() {
		return false
	}
	defer s.mu.Unlock()
	return s.ds == ds && s.probe() || !ds.busy.Load()
}

// barrier returns what completes with the work that no pending token holds back, or nil if
// that has finished.
func (rt *Runtime) barrier() async.Awaitable {
	stalled := rt.holdsWork() && len(releaseHeld(rt.Devices()...)) > 0
	if !stalled && rt.quiet(0) {
		return nil
	}
	passed := async.NewToken()
	fence := func() { submittedWork{rt}.Fence(memory.Issued, passed.Complete) }
	if stalled {
		go func() {
			flushHeld(rt.Devices()...)
			fence()
		}()
	} else {
		fence()
	}
	return passed
}
