package device

import (
	"errors"

	"github.com/cuasync/cuasync/async"
)

// step is an operation that a stream holds on the host. It may have a gate to
// wait for, and then does at most one of three things.
type step struct {
	gate  async.Awaitable
	armed bool // the gate will call back

	after *Event       // to wait for on the device
	work  func() error // to submit
	event *Event       // to place
}

// hold queues a step. The first one must have a gate.
func (s *Stream) hold(next step) {
	s.held = append(s.held, next)
	if next.work != nil {
		s.dev.rt.holds.Add(1)
	}
	if len(s.held) == 1 {
		s.dev.held.add(s)
		s.resume()
	}
}

// resume takes the held steps that can be taken, and reports whether there were any.
func (s *Stream) resume() (progress bool) {
	for len(s.held) > 0 {
		next := &s.held[0]
		if !s.try(*next) {
			if !next.armed {
				next.armed = true
				// Submitting may block, which a worker should not.
				next.gate.OnReady(func(error) { go s.release() })
			}
			return progress
		}
		*next = step{}
		s.held, progress = s.held[1:], true
	}
	if progress {
		s.held = nil
		s.dev.held.remove(s)
	}
	return progress
}

func (s *Stream) release() bool {
	s.lock()
	defer s.mu.Unlock()
	return s.resume()
}

func (d *Device) releaseHeld() (progress bool) {
	for _, s := range d.held.list() {
		progress = s.release() || progress
	}
	return progress
}

// try takes a step unless its gate is pending. A failed stream waits for no gate
// and only places events, so that they fail too.
func (s *Stream) try(next step) bool {
	if next.gate != nil && s.failure() == nil {
		ready, err := next.gate.Poll()
		if !ready {
			return false
		}
		if err != nil {
			s.poison(dependencyFailed(err))
		}
	}
	switch {
	case next.event != nil:
		s.place(next.event)
		next.event.placed.Complete(nil)
	case s.failure() != nil:
	case next.after != nil:
		s.await(next.after)
	case next.work != nil:
		if err := next.work(); err != nil {
			s.poison(err)
			if !errors.Is(err, ErrDependency) {
				s.dev.keep(err)
			}
		}
	}
	return true
}

// submit runs work now, or holds it.
func (s *Stream) submit(work func() error) error {
	s.lock()
	defer s.mu.Unlock()
	if err := s.usable(); err != nil {
		return err
	}
	return s.runOrHold(work)
}

func (s *Stream) runOrHold(work func() error) error {
	if len(s.held) > 0 {
		s.hold(step{work: work})
		return nil
	}
	return work()
}

// issue makes one driver call that adds work to the driver stream, under the given name in
// the trace. A failure of the call itself goes through describe.
func (s *Stream) issue(name string, call func() error, describe func(error) error) error {
	if err := s.begin(); err != nil {
		return err
	}
	span := s.beginSpan(name)
	err := call()
	s.endSpan(span)
	if err != nil {
		return describe(err)
	}
	return nil
}
