package device

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/device/timeline"
	"github.com/cuasync/cuasync/internal/driver"
)

// driverStream is a CUstream with its marks, which are the events recorded in it that the
// device is not yet known to have passed. One Stream owns it at a time, and only that, holding
// its own lock, adds anything to it. One that is not busy has no marks.
type driverStream struct {
	dev      *Device
	handle   driver.Stream
	role     role
	early    bool // made when the device opened
	priority int

	owner atomic.Pointer[Stream]
	// busy says that there may be unfinished work. The owner sets it before
	// submitting any, and clears it under mu.
	busy atomic.Bool

	// These belong to the owner.
	entries uint64 // the launches, copies, fills, waits and records so far
	checkAt uint64 // the number of entries at which to see whether the queue is full
	last    *Event // the latest mark that can be waited for

	takenAt atomic.Uint64         // the pool's count of searches when it was last idle
	follows atomic.Pointer[Event] // what its work began by waiting for, if anything

	polled atomic.Bool // whether the poller has it; changed under mu

	mu       sync.Mutex
	finished uint64         // how many entries are known to have finished
	marks    []*Event       // in the order of recording
	trimAt   int            // the number of marks at which to look for passed ones
	spare    []driver.Event // the pool, which is its own so that streams share no lock
	watched  int            // how many of the marks someone waits for
	// kernels were launched since it was last idle. Only the owner changes
	// it, and so may read it without mu.
	kernels []*module.Function

	row  *timeline.Row  // nil without a trace
	span *timeline.Span // of the operation that the owner is issuing
}

func (d *Device) newDriverStream(handle driver.Stream, r role) *driverStream {
	return &driverStream{dev: d, handle: handle, role: r, checkAt: d.queueDepth / 2, row: d.newRow()}
}

// record makes e a mark behind the work issued so far, or fails it.
func (ds *driverStream) record(e *Event) {
	ds.mu.Lock()
	err := ds.add(e)
	ds.mu.Unlock()
	switch {
	case err == nil:
		if e.wanted.Load() {
			ds.watch(e)
		}
	case ds.dev.health.Ends(err):
		e.finish(ds.dev.health.Fail(err))
	default:
		e.doubt = ds.dev.health.InDoubt(err)
		e.finish(e.doubt)
	}
}

// mark returns an event behind the work issued so far, which fails only with the device.
// Asking again before more is issued costs nothing.
func (ds *driverStream) mark() *Event {
	e := ds.last
	current := e != nil && e.entry == ds.entries && ds.role == pooled && ds.dev.Err() == nil
	if current && e.streamErr == nil && !e.crosses && !e.timed {
		return e
	}
	e = &Event{dev: ds.dev}
	ds.record(e)
	return e
}

// end is mark for a fence, which must leave the handle alone unless it is sure to be alive.
func (ds *driverStream) end() *Event {
	if ds.owner.Load().remembersOnly() {
		return ds.lastMark()
	}
	return ds.mark()
}

func (ds *driverStream) lastMark() *Event { return cmp.Or(ds.last, ds.dev.finished) }

func (ds *driverStream) add(e *Event) error {
	if err := ds.dev.Err(); err != nil {
		return err
	}
	if len(ds.marks) >= max(ds.trimAt, fewMarks) {
		if _, err := ds.advance(); err != nil {
			return err
		}
		ds.trimAt = 2 * len(ds.marks)
	}
	if err := ds.equip(e); err != nil {
		return err
	}
	if err := ds.dev.ctx.RecordEvent(e.handle, ds.handle); err != nil {
		ds.recycle(e)
		return err
	}
	ds.entries++
	e.entry = ds.entries
	ds.marks = append(ds.marks, e)
	if !e.private {
		ds.last = e
		if ds.row != nil {
			e.traced = ds.row.Mark(nil)
		}
	}
	e.ds.Store(ds)
	return nil
}

// equip gives e a driver event.
func (ds *driverStream) equip(e *Event) (err error) {
	switch last := len(ds.spare) - 1; {
	case e.timed:
		err = ds.dev.newTimer(e)
	case last >= 0:
		e.handle, ds.spare = ds.spare[last], ds.spare[:last]
	default:
		e.handle, err = ds.dev.ctx.CreateEvent(false)
	}
	return err
}

func (ds *driverStream) recycle(e *Event) {
	if !e.timed {
		ds.spare = append(ds.spare, e.handle)
	}
}

// watch makes sure that e completes without anyone else asking.
func (ds *driverStream) watch(e *Event) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if e.passed || e.watched {
		return
	}
	e.watched = true
	ds.watched++
	if !ds.polled.Swap(true) {
		ds.dev.poller.Add(ds)
	}
}

// Poll implements [poll.Source].
func (ds *driverStream) Poll() (news, finished bool) { return ds.poll(true) }

// poll completes the marks that the device has passed. It never waits, not even
// for a thread that a full driver queue has stopped inside the lock. With leave,
// it takes the driver stream from the poller if nobody waits for it any more.
func (ds *driverStream) poll(leave bool) (progress, left bool) {
	if !ds.mu.TryLock() {
		return false, false
	}
	progress, err := ds.advance()
	if err != nil && !ds.dev.health.Ends(err) {
		ds.giveUp(err)
		err = nil
	}
	if left = leave && ds.watched == 0; left {
		ds.polled.Store(false)
	}
	ds.mu.Unlock()
	if err != nil {
		_ = ds.dev.health.Fail(err) // It reaches the waiters through their events.
	}
	return progress, left
}

// advance stops at the first unfinished mark, so the cost of a poll does not
// grow with the number of waiters.
func (ds *driverStream) advance() (progress bool, err error) {
	n := 0
	for ; n < len(ds.marks); n++ {
		done, err := ds.dev.ctx.QueryEvent(ds.marks[n].handle)
		if err != nil {
			return false, err
		}
		if !done {
			break
		}
	}
	if n == 0 {
		return false, nil
	}
	// This returns at once, and flushes device printf as a query does not.
	if err := ds.dev.ctx.SynchronizeEvent(ds.marks[n-1].handle); err != nil {
		return false, err
	}
	ds.pass(n, nil)
	return true, nil
}

// giveUp fails the marks, about which the driver will not say whether they have been passed.
func (ds *driverStream) giveUp(err error) {
	err = ds.dev.health.InDoubt(err)
	for _, e := range ds.marks {
		e.doubt = err
	}
	ds.pass(len(ds.marks), err)
}

// pass completes the first n marks.
func (ds *driverStream) pass(n int, err error) {
	for _, e := range ds.marks[:n] {
		e.passed = true
		ds.finished = max(ds.finished, e.entry)
		if e.watched {
			ds.watched--
		}
		if e.traced != nil {
			e.traced.Pass(err != nil)
		}
		ds.recycle(e)
		e.finish(err)
	}
	clear(ds.marks[:n])
	if n == len(ds.marks) {
		ds.marks = ds.marks[:0]
	} else {
		ds.marks = ds.marks[n:]
	}
}

// rest notes that all work has finished. Only the owner may call it.
func (ds *driverStream) rest() {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.pass(len(ds.marks), ds.dev.Err())
	ds.drained()
	ds.last = nil
	ds.busy.Store(false)
}

// drained notes that the entries so far have finished. The owner calls it under mu.
func (ds *driverStream) drained() {
	ds.kernels, ds.finished, ds.checkAt = ds.kernels[:0], ds.entries, ds.entries+ds.dev.queueDepth/2
}

// unfinished is how many entries are not known to have finished. Only the owner may call it.
func (ds *driverStream) unfinished() uint64 {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	return ds.entries - ds.finished
}

// follow orders the driver stream's later work after e, which has been recorded or has failed.
func (ds *driverStream) follow(e *Event) error {
	from := e.ds.Load()
	if from == nil {
		return e.doubt
	}
	if ds.row != nil && e.traced != nil {
		ds.row.Follow(e.traced)
	}
	if from == ds {
		return nil
	}
	from.mu.Lock()
	defer from.mu.Unlock()
	if e.passed {
		return e.doubt // Its driver event may mark something else by now.
	}
	ds.entries++
	return ds.dev.ctx.WaitEvent(ds.handle, e.handle)
}

// launched notes a suspect for a later fault. Only the owner may call it.
func (ds *driverStream) launched(f *module.Function) {
	if slices.Contains(ds.kernels, f) {
		return
	}
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if len(ds.kernels) == fewKernels {
		ds.kernels = slices.Delete(ds.kernels, 0, 1)
	}
	ds.kernels = append(ds.kernels, f)
}

func (ds *driverStream) kernelNames() (names []string) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	for _, f := range ds.kernels {
		names = append(names, f.Name())
	}
	return names
}

// destroy gives the driver its objects back. Marks can be left only on a device that
// has failed, if the goroutine that noticed has not come to this driver stream yet.
func (ds *driverStream) destroy() {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.pass(len(ds.marks), ds.dev.Err())
	for _, event := range ds.spare {
		ds.dev.health.Keep(ds.dev.ctx.DestroyEvent(event))
	}
	ds.spare = nil
	if ds.role == pooled {
		ds.dev.health.Keep(ds.dev.ctx.DestroyStream(ds.handle))
	}
}
