package device

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
)

// lane is a driver stream with the events that are pending in it. It has one
// owner at a time, and changes owner only when it is idle or by [Stream.inherit].
// A lane that is not busy has no marks.
type lane struct {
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
	spare   []driver.Event // the pool, which is per lane so that streams share no lock
	watched int            // how many of the marks someone waits for
	polled  bool           // whether the poller has the lane
	retired bool           // nothing more is recorded
	// kernels were launched since the lane was last idle. Only the owner changes
	// it, and so may read it without mu.
	kernels []*function
	laneTrace
}

// record makes e a mark behind the work issued so far, or fails it.
func (l *lane) record(e *Event) {
	l.mu.Lock()
	err := l.add(e)
	l.mu.Unlock()
	l.recorded(e, err)
}

// fence returns an event behind the work issued so far. It does not need the owner.
func (l *lane) fence() *Event {
	if !l.busy.Load() {
		return l.dev.finished
	}
	l.mu.Lock()
	if !l.busy.Load() || l.retired {
		defer l.mu.Unlock()
		if len(l.marks) > 0 {
			return l.marks[len(l.marks)-1]
		}
		return l.dev.finished
	}
	e := &Event{dev: l.dev}
	err := l.add(e)
	l.mu.Unlock()
	l.recorded(e, err)
	return e
}

func (l *lane) add(e *Event) error {
	if err := l.dev.Err(); err != nil {
		return err
	}
	if len(l.marks) >= max(l.trimAt, fewMarks) {
		if _, err := l.advance(); err != nil {
			return err
		}
		l.trimAt = 2 * len(l.marks)
	}
	if err := l.equip(e); err != nil {
		return err
	}
	if err := l.dev.ctx.RecordEvent(e.handle, l.handle); err != nil {
		l.recycle(e)
		return err
	}
	l.marks = append(l.marks, e)
	e.lane.Store(l)
	return nil
}

// recorded follows add, outside the lock.
func (l *lane) recorded(e *Event, err error) {
	if err != nil {
		// Failing e alone would let its waiters go on while the device still works.
		e.finish(l.dev.fail(err))
	} else if e.wanted.Load() {
		l.watch(e)
	}
}

// equip gives e a driver event.
func (l *lane) equip(e *Event) (err error) {
	switch last := len(l.spare) - 1; {
	case e.timed:
		err = l.dev.newTimer(e)
	case last >= 0:
		e.handle, l.spare = l.spare[last], l.spare[:last]
	default:
		e.handle, err = l.dev.ctx.CreateEvent(false)
	}
	return err
}

func (l *lane) recycle(e *Event) {
	if !e.timed {
		l.spare = append(l.spare, e.handle)
	}
}

// watch makes sure that e completes without anyone else asking.
func (l *lane) watch(e *Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.passed || e.watched {
		return
	}
	e.watched = true
	l.watched++
	if !l.polled {
		l.polled = true
		l.dev.poller.add(l)
	}
}

// poll completes the marks that the device has passed. It never waits, not even
// for a thread that a full driver queue has stopped inside the lock. With leave,
// it takes the lane from the poller if nobody waits for it any more.
func (l *lane) poll(leave bool) (progress, left bool) {
	if !l.mu.TryLock() {
		return false, false
	}
	progress, err := l.advance()
	if left = leave && l.watched == 0; left {
		l.polled = false
	}
	l.mu.Unlock()
	if err != nil {
		_ = l.dev.fail(err) // It reaches the waiters through their events.
	}
	return progress, left
}

// advance stops at the first unfinished mark, so the cost of a poll does not
// grow with the number of waiters.
func (l *lane) advance() (progress bool, err error) {
	n := 0
	for ; n < len(l.marks); n++ {
		done, err := l.dev.ctx.QueryEvent(l.marks[n].handle)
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
	if err := l.dev.ctx.SynchronizeEvent(l.marks[n-1].handle); err != nil {
		return false, err
	}
	l.pass(n, nil)
	return true, nil
}

// pass completes the first n marks.
func (l *lane) pass(n int, err error) {
	for _, e := range l.marks[:n] {
		e.passed = true
		if e.watched {
			l.watched--
		}
		l.tracePassed(e, err)
		l.recycle(e)
		e.finish(err)
	}
	clear(l.marks[:n])
	if n == len(l.marks) {
		l.marks = l.marks[:0]
	} else {
		l.marks = l.marks[n:]
	}
}

// rest notes that all work has finished. Only the owner may call it.
func (l *lane) rest() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pass(len(l.marks), l.dev.Err())
	l.kernels = l.kernels[:0]
	l.busy.Store(false)
}

// follow orders the lane's later work after e, which has been recorded or has failed.
func (l *lane) follow(e *Event) error {
	from := e.lane.Load()
	l.traceWait(e)
	if from == nil || from == l {
		return nil
	}
	from.mu.Lock()
	defer from.mu.Unlock()
	if e.passed {
		return nil // Its driver event may mark something else by now.
	}
	return l.dev.ctx.WaitEvent(l.handle, e.handle)
}

// launched notes a suspect for a later fault. Only the owner may call it.
func (l *lane) launched(f *function) {
	if slices.Contains(l.kernels, f) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.kernels) == fewKernels {
		l.kernels = slices.Delete(l.kernels, 0, 1)
	}
	l.kernels = append(l.kernels, f)
}

func (l *lane) forgetKernels() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kernels = l.kernels[:0]
}

func (l *lane) kernelNames() (names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range l.kernels {
		names = append(names, f.name)
	}
	return names
}

// retire stops all recording in the lane.
func (l *lane) retire() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.retired = true
}

// destroy gives the driver its objects back. Marks can be left only on a device that
// has failed, if the goroutine that noticed has not come to this lane yet.
func (l *lane) destroy() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.retired = true
	l.pass(len(l.marks), l.dev.Err())
	for _, event := range l.spare {
		l.dev.keep(l.dev.ctx.DestroyEvent(event))
	}
	l.spare = nil
	if !l.foreign {
		l.dev.keep(l.dev.ctx.DestroyStream(l.handle))
	}
}
