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
	epoch, passed atomic.Uint64
	// holds counts the operations that have ever been held on the host.
	holds atomic.Uint64

	queue    sync.Mutex
	deferred []deferred
	wanted   uint64 // the epoch that the background goroutine works towards
	running  bool
	// acting is held for reading while deferred actions run.
	acting sync.RWMutex

	// stuck is an event for which Settle has waited in vain.
	stuck atomic.Pointer[Event]
	// While frozen is set, freezing is held and no idle lane takes work.
	frozen   atomic.Bool
	freezing sync.RWMutex
}

type deferred struct {
	epoch  uint64
	dev    *Device
	action func() error
}

// reach says whether a fence includes the work held on the host.
type reach bool

const (
	allWork    reach = true
	issuedWork reach = false
)

// fence returns events behind the work submitted so far. Held streams come first,
// as work moves from them to the lanes.
func (d *Device) fence(r reach) (events []*Event) {
	if r == allWork {
		for _, s := range d.held.list() {
			s.lock()
			events = append(events, s.record(false))
			s.mu.Unlock()
		}
	}
	for _, l := range d.lanes.list() {
		if e := l.fence(); e != d.finished {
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

// quiet reports whether no work is unfinished, apart from what the given stream
// has issued. It does not block.
func (rt *Runtime) quiet(except *Stream) bool {
	return !rt.holdsWork() && rt.lanesQuiet(except)
}

// lanesQuiet is quiet for the work that has reached a device.
func (rt *Runtime) lanesQuiet(except *Stream) bool {
	for _, d := range rt.Devices() {
		for _, l := range d.lanes.list() {
			if l.busy.Load() && !l.quiet(except) && d.Err() == nil {
				return false
			}
		}
	}
	return true
}

func (l *lane) quiet(except *Stream) bool {
	s := l.owner.Load()
	if s == nil || s == except {
		return true
	}
	if !s.tryLock() {
		return false
	}
	defer s.mu.Unlock()
	return s.lane == l && s.probe() || !l.busy.Load()
}

// later runs an action that gives something back to the driver, once the work
// submitted so far has finished. After the device's close it does nothing.
func (d *Device) later(action func() error) {
	rt := d.rt
	rt.queue.Lock()
	if slices.Contains(rt.Devices(), d) {
		rt.deferred = append(rt.deferred, deferred{rt.epoch.Load(), d, action})
	}
	rt.queue.Unlock()
	rt.hasten()
}

// collect passes the current epoch if that needs no waiting.
func (rt *Runtime) collect() bool {
	epoch := rt.epoch.Add(1) - 1
	if !rt.quiet(nil) {
		return false
	}
	rt.pass(epoch)
	return true
}

// hasten passes the current epoch now, or else in the background.
func (rt *Runtime) hasten() {
	epoch := rt.epoch.Load()
	if rt.collect() {
		return
	}
	rt.queue.Lock()
	defer rt.queue.Unlock()
	rt.wanted = max(rt.wanted, epoch)
	if !rt.running {
		rt.running = true
		go func() {
			for rt.behind() {
				rt.catchUp(context.Background())
			}
		}()
	}
}

func (rt *Runtime) behind() bool {
	rt.queue.Lock()
	defer rt.queue.Unlock()
	rt.running = rt.passed.Load() < rt.wanted
	return rt.running
}

// catchUp waits until the current epoch has passed, or ctx ends.
func (rt *Runtime) catchUp(ctx context.Context) {
	epoch := rt.epoch.Add(1) - 1
	if waitForAll(ctx, rt.fence(allWork)) == nil {
		rt.pass(epoch)
	}
}

func (rt *Runtime) pass(epoch uint64) {
	rt.acting.RLock()
	defer rt.acting.RUnlock()
	rt.queue.Lock()
	rt.passed.Store(max(rt.passed.Load(), epoch))
	n := 0
	for n < len(rt.deferred) && rt.deferred[n].epoch <= epoch {
		n++
	}
	due := rt.deferred[:n]
	rt.deferred = rt.deferred[n:]
	rt.queue.Unlock()
	for _, item := range due {
		item.dev.keep(item.action())
	}
	clear(due)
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
	rt.deferred = slices.DeleteFunc(rt.deferred, func(item deferred) bool {
		if item.dev == d {
			due = append(due, item)
		}
		return item.dev == d
	})
	rt.queue.Unlock()
	for _, item := range due {
		d.keep(item.action())
	}
}
