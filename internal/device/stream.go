package device

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/device/health"
	"github.com/cuasync/cuasync/internal/device/memory"
	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/sched"
)

var errStreamClosed = fmt.Errorf("the stream is %w", health.ErrClosed)

// Stream runs its work in order. It costs the driver nothing until it has work, and
// one that is never closed leaks nothing.
//
// After a dependency or held work fails, the stream drops all later work, and
// its operations and events give that error, up to the next Recover.
type Stream struct {
	mu sync.Mutex
	// plain says that the last operation was a launch, of lastKernel. Another launch then
	// changes none of the state below, and may skip the checks. Method lock clears it.
	plain      bool
	lastKernel *module.Function
	launch     driver.Launch

	dev      *Device
	priority int
	user     memory.User // zero if it may not reuse its own frees early
	ds       *driverStream
	// dirty says that the driver stream has work not known to be finished, and issued
	// changes whenever it gets more.
	dirty  bool
	issued uint64
	// tail marks the current position, if anything does.
	tail *Event
	// waits are dependencies that the driver has not been told of yet.
	waits []*Event
	// remote are dependencies whose failure would not be this device's fault.
	remote []*Event
	// held is the work that waits on the host, oldest first.
	held []step

	lease Lease
	usage Usage // space for what the lease tells
	// recalled is a lease under which a thread may still be waiting for the driver stream.
	recalled Lease

	synchronizing int // threads inside the driver's wait
	err           error
	closed        atomic.Bool
	capture       *Capture // while the stream records a graph

	// These are for a driver stream of the host program's. While visitors is above zero, its
	// handle is known to be alive, and the host may be adding work that we do not see.
	// hostCaptures says that the host records a graph on it.
	visitors     int
	hostCaptures bool
}

// NewStream returns an empty stream. It makes no driver call.
func (d *Device) NewStream() *Stream { return &Stream{dev: d, user: memory.User(d.rt.streams.Add(1))} }

// Device returns the device that the stream's work runs on.
func (s *Stream) Device() *Device { return s.dev }

// lock takes the stream back from both fast paths: plain launches and the lease.
func (s *Stream) lock() {
	s.mu.Lock()
	s.interrupt()
}

func (s *Stream) interrupt() {
	s.plain = false
	if s.lease != nil {
		s.awaitLease()
	}
}

// tryLock is lock for those who must not wait.
func (s *Stream) tryLock() bool {
	if !s.mu.TryLock() {
		return false
	}
	s.plain = false
	if s.lease != nil && !s.recallLease() {
		s.mu.Unlock()
		return false
	}
	return true
}

// lockIf is lock if the caller may wait, and tryLock otherwise.
func (s *Stream) lockIf(wait bool) bool {
	if wait {
		s.lock()
	}
	return wait || s.tryLock()
}

func (s *Stream) failure() error {
	if s.err != nil {
		return s.err
	}
	return s.dev.Err()
}

// Failed reports whether the stream drops new work, because of a failed dependency or
// of its device.
func (s *Stream) Failed() bool {
	s.lock()
	defer s.mu.Unlock()
	return s.failure() != nil
}

// usable returns the reason, if any, for refusing new work.
func (s *Stream) usable() error {
	if s.closed.Load() {
		return errStreamClosed
	}
	return s.failure()
}

// poison fails the stream, which then drops all later work.
func (s *Stream) poison(err error) {
	s.err, s.tail = cmp.Or(s.err, err), nil
}

// begin precedes each driver call that adds work to s.ds.
func (s *Stream) begin() error {
	if s.ds == nil {
		if err := s.acquire(); err != nil {
			return err
		}
	}
	if !s.dirty && s.capture == nil {
		s.occupy()
		s.dirty = true
	}
	s.issued++
	s.tail = nil
	if len(s.waits) > 0 {
		return s.issueWaits()
	}
	return nil
}

// rested reports whether the driver stream's work is known to have finished.
func (s *Stream) rested() bool {
	if s.dirty && s.tail != nil && s.tail.succeeded() {
		s.rest()
	}
	return !s.dirty
}

// rest notes that the driver stream's work has finished.
func (s *Stream) rest() {
	if s.dirty && s.visitors == 0 {
		s.dirty = false
		s.ds.rest()
	}
}

// probe is rested, but asks the driver. It does not block.
func (s *Stream) probe() bool {
	switch {
	case s.rested():
		return true
	case !s.remembersOnly():
		return s.query()
	case s.visitors > 0 || !s.ds.lastMark().ready():
		return false
	default:
		s.rest()
		return true
	}
}

// query asks the driver whether a dirty stream's work has finished. After an error that
// does not end the device the answer is no, and an event then finds out more.
func (s *Stream) query() bool {
	if s.dev.Err() != nil {
		return false // The driver stream may be gone.
	}
	done, err := s.dev.ctx.QueryStream(s.ds.handle)
	if done {
		err = s.dev.ctx.SynchronizeStream(s.ds.handle) // Flushes device printf.
	}
	if err != nil && s.dev.health.Ends(err) {
		_ = s.dev.health.Fail(err) // It is kept in the device.
	}
	if done = done && err == nil; done {
		s.rest()
	}
	return done
}

// Idle reports whether the stream is as good as a new one: all its work has
// succeeded. It does not block, and asks the driver only if told to.
func (s *Stream) Idle(ask bool) bool {
	if !s.tryLock() {
		return false
	}
	defer s.mu.Unlock()
	if ask {
		s.probe()
		for _, e := range s.waits {
			_, _ = e.Poll() // The outcome is read below.
		}
	}
	s.dropFinished()
	return s.rested() && !s.dependent() && (s.adopted() || !s.pinned()) && s.failure() == nil
}

// dependent reports whether the stream's position involves more than its driver stream.
func (s *Stream) dependent() bool { return len(s.held)+len(s.waits)+len(s.remote) > 0 }

// Synchronize waits for the work submitted so far and returns its error. Device
// printf is flushed. Cancelling ctx ends the wait, but not the work.
func (s *Stream) Synchronize(ctx context.Context) error {
	s.lock()
	if err := s.observable("synchronize"); err != nil {
		s.mu.Unlock()
		return err
	}
	if s.dependent() || ctx.Done() != nil {
		e := s.record(false)
		s.mu.Unlock()
		return e.Wait(ctx)
	}
	err := s.waitInDriver()
	if err == nil {
		err = s.failure()
	}
	s.mu.Unlock()
	return err
}

// waitInDriver waits for the driver stream's work. It lets go of the lock meanwhile.
func (s *Stream) waitInDriver() (err error) {
	if s.rested() || s.dev.Err() != nil {
		return nil
	}
	handle, issued := s.ds.handle, s.issued
	s.synchronizing++
	s.mu.Unlock()
	sched.Blocking(func() { err = s.dev.ctx.SynchronizeStream(handle) })
	s.lock()
	s.synchronizing--
	switch {
	case err == nil:
		if s.issued == issued {
			s.rest()
		}
		return nil
	case s.dev.health.Ends(err):
		return s.dev.health.Fail(err)
	default:
		return s.dev.health.Explain(err, "synchronizing a stream")
	}
}

// Observable returns an error that names the operation if the host cannot wait for
// the stream, as during a capture.
func (s *Stream) Observable(operation string) error {
	s.lock()
	defer s.mu.Unlock()
	return s.observable(operation)
}

// observable returns the reason, if any, why the stream has no position to wait for.
func (s *Stream) observable(operation string) error {
	if s.closed.Load() {
		return errStreamClosed
	}
	return s.outsideCapture(operation)
}

// capturing reports whether the stream's work goes into a graph.
func (s *Stream) capturing() bool { return s.capture != nil || s.hostCaptures }

func (s *Stream) outsideCapture(operation string) error {
	if s.capturing() {
		return driver.ErrStreamCaptureUnsupported.Errorf("cannot %s while the stream captures a graph", operation)
	}
	return nil
}

// Close returns at once, and the stream's work still completes. Closing twice is
// harmless.
func (s *Stream) Close() error {
	s.lock()
	defer s.mu.Unlock()
	if s.closed.Swap(true) {
		return nil
	}
	switch {
	case s.adopted():
		s.disown()
	case s.rested():
		s.returnDriverStream()
	}
	return nil
}
