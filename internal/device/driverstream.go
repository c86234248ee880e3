package device

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
)

// driverStream is a driver stream with the events that are pending in it. It has one
// owner at a time, and changes owner only when it is idle or by [Stream.inherit].
// A driver stream that is not busy has no marks.
type driverStream struct {
	dev     *Device
	handle  driver.Stream
	foreign bool // adopted, so never pooled or destroyed, and never known to be idle

	owner atomic.Pointer[Stream]
	// busy says that there may be unfinished work. The owner sets it before
	// submitting any, and clears it under mu.
	busy atomic.Bool

	mu      sync.Mutex
	marks   []*Event       // in the order of recording
	trimAt  int            // the number of marks at which to look for passed ones
	spare   []driver.Event // the pool, which is per driver stream so that streams share no lock
	watched int            // how many of the marks someone waits for
	polled  bool           // whether the poller has the driver stream
	retired bool           // nothing more is recorded
	// kernels were launched since the driver stream was last idle. Only the owner changes
	// it, and so may read it without mu.
	kernels []*function
	streamTrace
}

// record makes e a mark behind the work issued so far, or fails it.
func (ds *driverStream) record(e *Event) {
	ds.mu.Lock()
	err := ds.add(e)
	ds.mu.Unlock()
	ds.recorded(e, err)
}

// fence returns an event behind the work issued so far. It does not need the owner.
func (ds *driverStream) fence() *Event {
	if !ds.busy.Load() {
		return ds.dev.finished
	}
	ds.mu.Lock()
	if !ds.busy.Load() || ds.retired {
		defer ds.mu.Unlock()
		if len(ds.marks) > 0 {
			return ds.marks[len(ds.marks)-1]
		}
		return ds.dev.finished
	}
	e := &Event{dev: ds.dev}
	err := ds.add(e)
	ds.mu.Unlock()
	ds.recorded(e, err)
	return e
}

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
	ds.marks = append(ds.marks, e)
	e.ds.Store(ds)
	return nil
}

// recorded follows add, outside the lock.
func (ds *driverStream) recorded(e *Event, err error) {
	if err != nil {
		// Failing e alone would let its waiters go on while the device still works.
		e.finish(ds.dev.fail(err))
	} else if e.wanted.Load() {
		ds.watch(e)
	}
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
	if !ds.polled {
		ds.polled = true
		ds.dev.poller.add(ds)
	}
}

// poll completes the marks that the device has passed. It never waits, not even
// for a thread that a full driver queue has stopped inside the lock. With leave,
// it takes the driver stream from the poller if nobody waits for it any more.
func (ds *driverStream) poll(leave bool) (progress, left bool) {
	if !ds.mu.TryLock() {
		return false, false
	}
	progress, err := ds.advance()
	if left = leave && ds.watched == 0; left {
		ds.polled = false
	}
	ds.mu.Unlock()
	if err != nil {
		_ = ds.dev.fail(err) // It reaches the waiters through their events.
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

// pass completes the first n marks.
func (ds *driverStream) pass(n int, err error) {
	for _, e := range ds.marks[:n] {
		e.passed = true
		if e.watched {
			ds.watched--
		}
		ds.tracePassed(e, err)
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
	ds.kernels = ds.kernels[:0]
	ds.busy.Store(false)
}

// follow orders the driver stream's later work after e, which has been recorded or has failed.
func (ds *driverStream) follow(e *Event) error {
	from := e.ds.Load()
	ds.traceWait(e)
	if from == nil || from == ds {
		return nil
	}
	from.mu.Lock()
	defer from.mu.Unlock()
	if e.passed {
		return nil // Its driver event may mark something else by now.
	}
	return ds.dev.ctx.WaitEvent(ds.handle, e.handle)
}

// launched notes a suspect for a later fault. Only the owner may call it.
func (ds *driverStream) launched(f *function) {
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

func (ds *driverStream) forgetKernels() {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.kernels = ds.kernels[:0]
}

func (ds *driverStream) kernelNames() (names []string) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	for _, f := range ds.kernels {
		names = append(names, f.name)
	}
	return names
}

// retire stops all recording in the driver stream.
func (ds *driverStream) retire() {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.retired = true
}

// destroy gives the driver its objects back. Marks can be left only on a device that
// has failed, if the goroutine that noticed has not come to this driver stream yet.
func (ds *driverStream) destroy() {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.retired = true
	ds.pass(len(ds.marks), ds.dev.Err())
	for _, event := range ds.spare {
		ds.dev.keep(ds.dev.ctx.DestroyEvent(event))
	}
	ds.spare = nil
	if !ds.foreign {
		ds.dev.keep(ds.dev.ctx.DestroyStream(ds.handle))
	}
}
