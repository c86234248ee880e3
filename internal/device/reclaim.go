package device

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// An epoch is a stretch of submissions. Something given up in an epoch is safe to
// reuse once that epoch has passed, which is when all work submitted by its end,
// on any stream of any device, has finished. One fence serves a whole epoch.
const (
	longAgo    = 0
	firstEpoch = 1
)

// reclaimer passes epochs, and runs what was put off until then.
type reclaimer struct {
	epoch atomic.Uint64
	// holds counts the operations that have ever been held on the host.
	holds atomic.Uint64

	queue sync.Mutex // guards the timelines, apart from reading passed
	// There is a timeline for each reach, so that a stream which is held for long
	// delays only what its work may name.
	timelines [2]timeline
	// acting is held for reading while deferred actions run.
	acting sync.RWMutex
}

type timeline struct {
	passed   atomic.Uint64
	deferred []deferred
	wanted   uint64 // the epoch that the background goroutine works towards
	running  bool
}

// progress has the last epoch that has passed, for each reach.
type progress [2]uint64

func (rt *Runtime) progress() progress {
	return progress{rt.timelines[issuedWork].passed.Load(), rt.timelines[allWork].passed.Load()}
}

type deferred struct {
	epoch  uint64
	dev    *Device
	action func() error
}

// reach says whether a fence includes the work held on the host.
type reach uint8

const (
	issuedWork reach = iota
	allWork
)

// fence returns events behind the work submitted so far. Held streams come first,
// as work moves from them to the driver streams.
func (d *Device) fence(r reach) (events []*Event) {
	if r == allWork {
		for _, s := range d.held.list() {
			s.lock()
			events = append(events, s.record(false))
			s.mu.Unlock()
		}
	}
	for _, ds := range d.pool.list() {
		if e := ds.fence(); e != d.finished {
			events = append(events, e)
		}
	}
	return events
}

func (rt *Runtime) fence(r reach) (events []*Event) {
	for _, d := range rt.Devices() {
		events = append(events, d.fence(r)...)
	}
	return events
}

func (rt *Runtime) holdsWork() bool {
	return slices.ContainsFunc(rt.Devices(), func(d *Device) bool { return d.held.len() > 0 })
}

// quiet reports whether all work that has reached a device has finished, apart
// from that of the given stream. It does not block.
func (rt *Runtime) quiet(except *Stream) bool {
	for _, d := range rt.Devices() {
		for _, ds := range d.pool.list() {
			if ds.busy.Load() && !ds.quiet(except) && d.Err() == nil {
				return false
			}
		}
	}
	return true
}

func (ds *driverStream) quiet(except *Stream) bool {
	s := ds.owner.Load()
	if s == nil || s == except {
		return true
	}
	if !s.tryLock() {
		return false
	}
	defer s.mu.Unlock()
	return s.ds == ds && s.probe() || !ds.busy.Load()
}

// later runs an action that gives something back to the driver, once the work
// submitted so far has finished. After the device's close it does nothing.
func (d *Device) later(r reach, action func() error) {
	rt, t := d.rt, &d.rt.timelines[r]
	rt.queue.Lock()
	if slices.Contains(rt.Devices(), d) {
		t.deferred = append(t.deferred, deferred{rt.epoch.Load(), d, action})
	}
	rt.queue.Unlock()
	rt.hasten(r)
}

// collect passes the current epoch as far as that needs no waiting.
func (rt *Runtime) collect() {
	epoch, r := rt.epoch.Add(1)-1, allWork
	if rt.holdsWork() {
		r = issuedWork
	}
	if rt.quiet(nil) {
		rt.pass(r, epoch)
	}
}

// hasten passes the current epoch now, or else in the background.
func (rt *Runtime) hasten(r reach) {
	epoch := rt.epoch.Load()
	if rt.collect(); rt.timelines[r].passed.Load() < epoch {
		rt.pursue(r, epoch)
	}
}

// pursue passes an epoch in the background.
func (rt *Runtime) pursue(r reach, epoch uint64) {
	t := &rt.timelines[r]
	rt.queue.Lock()
	defer rt.queue.Unlock()
	t.wanted = max(t.wanted, epoch)
	if !t.running {
		t.running = true
		go func() {
			for rt.behind(t) {
				rt.catchUp(context.Background(), r)
			}
		}()
	}
}

func (rt *Runtime) behind(t *timeline) bool {
	rt.queue.Lock()
	defer rt.queue.Unlock()
	t.running = t.passed.Load() < t.wanted
	return t.running
}

// catchUp waits until the current epoch has passed, or ctx ends.
func (rt *Runtime) catchUp(ctx context.Context, r reach) {
	epoch := rt.epoch.Add(1) - 1
	if waitForAll(ctx, rt.fence(r)) == nil {
		rt.pass(r, epoch)
	}
}

// pass passes an epoch for a reach, and so for any shorter one.
func (rt *Runtime) pass(r reach, epoch uint64) {
	rt.acting.RLock()
	defer rt.acting.RUnlock()
	for i := range r + 1 {
		due := rt.takeDue(&rt.timelines[i], epoch)
		for _, item := range due {
			item.dev.keep(item.action())
		}
		clear(due)
	}
}

func (rt *Runtime) takeDue(t *timeline, epoch uint64) (due []deferred) {
	rt.queue.Lock()
	defer rt.queue.Unlock()
	t.passed.Store(max(t.passed.Load(), epoch))
	n := 0
	for n < len(t.deferred) && t.deferred[n].epoch <= epoch {
		n++
	}
	due, t.deferred = t.deferred[:n], t.deferred[n:]
	return due
}

// awaitActions waits for the deferred actions that other goroutines have begun.
func (rt *Runtime) awaitActions() {
	rt.acting.Lock()
	defer rt.acting.Unlock()
}

// runDeferredOf runs a closing device's actions, whatever their epoch.
func (rt *Runtime) runDeferredOf(d *Device) {
	rt.acting.Lock()
	defer rt.acting.Unlock()
	var due []deferred
	rt.queue.Lock()
	for r := range rt.timelines {
		t := &rt.timelines[r]
		t.deferred = slices.DeleteFunc(t.deferred, func(item deferred) bool {
			if item.dev == d {
				due = append(due, item)
			}
			return item.dev == d
		})
	}
	rt.queue.Unlock()
	for _, item := range due {
		d.keep(item.action())
	}
}
