package memory

import (
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/async"
)

// Reach says which work may still use something that has been given up.
type Reach uint8

const (
	// Issued is the work that has reached a device.
	Issued Reach = iota
	// All adds the work that streams hold on the host until a token completes.
	All
	reaches
)

// User identifies a stream. Zero is none.
type User uint64

// Work is what this package needs to know of the streams of all devices. No method
// waits for a device.
type Work interface {
	// Quiet reports whether all issued work has finished, apart from one stream's.
	Quiet(except User) bool
	// Held reports whether any stream holds work on the host.
	Held() bool
	// Fence calls done once the work submitted so far has finished, or with an error if
	// that cannot be learnt. The call may be made under the locks of streams.
	Fence(r Reach, done func(error))
}

// Epochs divides the submissions to all devices into numbered stretches. Something
// given up in an epoch is safe to reuse once that epoch has passed, which is when all
// work submitted by its end has finished. So one fence serves a whole epoch.
type Epochs struct {
	work    Work
	current atomic.Uint64
	// holds counts the operations that have ever been held on the host.
	holds atomic.Uint64
	// There is a timeline for each reach, so that a stream which is held for long delays
	// only what its work may name.
	timelines [reaches]timeline
	// inDoubt says that the last fence failed, so that waiting for another may be in vain.
	inDoubt atomic.Bool
	releaser
}

type timeline struct {
	passed atomic.Uint64

	mu     sync.Mutex
	latest *fence
}

// fence is the end of an epoch. Its token completes when the epoch has passed.
type fence struct {
	epoch  uint64
	passed async.Token
}

// NewEpochs starts the first epoch. driverWaits says that the driver's frees and unloads
// may wait for running kernels.
func NewEpochs(work Work, driverWaits bool) *Epochs {
	e := &Epochs{work: work}
	e.current.Store(1)
	e.driverWaits = driverWaits
	return e
}

// NoteHeld tells of an operation that a stream holds on the host.
func (e *Epochs) NoteHeld() { e.holds.Add(1) }

// Collect passes the current epoch if that needs no waiting, and reports whether it did.
func (e *Epochs) Collect() (quiet bool) {
	epoch, r := e.current.Add(1)-1, All
	if e.work.Held() {
		r = Issued
	}
	if quiet = e.work.Quiet(0); quiet {
		e.pass(r, epoch)
	}
	return quiet
}

// pass passes an epoch for a reach, and so for any shorter one.
func (e *Epochs) pass(r Reach, epoch uint64) {
	for i := range r + 1 {
		raise(&e.timelines[i].passed, epoch)
	}
}

func (e *Epochs) passed(r Reach) uint64 { return e.timelines[r].passed.Load() }

// end ends the current epoch with a fence.
func (e *Epochs) end(r Reach) *async.Token {
	t := &e.timelines[r]
	t.mu.Lock()
	f := &fence{epoch: e.current.Add(1) - 1}
	t.latest = f
	t.mu.Unlock()
	covered := r
	if !e.work.Held() {
		covered = All
	}
	e.work.Fence(r, func(err error) {
		if e.inDoubt.Store(err != nil); err == nil {
			e.pass(covered, f.epoch)
		}
		f.passed.Complete(err)
		e.wakeReleaser()
	})
	return &f.passed
}

// pending returns the token of the latest fence, or nil if that is not waited for.
func (e *Epochs) pending(r Reach) *async.Token {
	t := &e.timelines[r]
	t.mu.Lock()
	defer t.mu.Unlock()
	if f := t.latest; f != nil && f.epoch > t.passed.Load() {
		if ready, _ := f.passed.Poll(); !ready {
			return &f.passed
		}
	}
	return nil
}

// pursue makes sure that some epoch is on its way to passing.
func (e *Epochs) pursue(r Reach) {
	if e.pending(r) == nil {
		e.end(r)
	}
}

// raise stores value unless the counter is higher already.
func raise(counter *atomic.Uint64, value uint64) {
	for old := counter.Load(); old < value && !counter.CompareAndSwap(old, value); {
		old = counter.Load()
	}
}
