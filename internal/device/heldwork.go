package device

import (
	"errors"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device/health"
)

// step is an operation that a stream holds on the host. It may have a gate to
// wait for, and then does at most one of four things.
type step struct {
	gate  async.Awaitable
	armed bool // the gate or the stall will call back

	after    *Event       // to wait for on the device
	work     func() error // to submit
	event    *Event       // to place
	recovers bool         // ends a failure

	// drains says that the work would block in the driver until the stream is idle.
	drains bool
	// stall is what the work was last found to wait for on the device: see prepare.
	stall *Event
}

// hold queues a step, and takes it if it is the first and can be taken.
func (s *Stream) hold(next step) {
	s.held = append(s.held, next)
	if next.work != nil {
		s.dev.rt.epochs.NoteHeld()
	}
	if len(s.held) == 1 {
		s.dev.held.Add(s)
		s.resume()
	}
}

// resume takes the held steps that can be taken.
func (s *Stream) resume() {
	for len(s.held) > 0 {
		next := &s.held[0]
		if !s.try(next) {
			s.arm(next)
			return
		}
		*next = step{}
		s.dev.released.Add(1)
		if s.held = s.held[1:]; len(s.held) == 0 {
			s.held = nil
			s.dev.held.Remove(s)
		}
	}
}

func (s *Stream) arm(next *step) {
	awaited := next.gate
	if next.stall != nil {
		awaited = next.stall
	}
	if !next.armed {
		next.armed = true
		// Submitting may take long, so it gets a goroutine. Starting that needs no worker.
		async.Notify(awaited, func(error) { go s.release() })
	}
}

// release resumes the stream. It returns what on a device the rest waits for, if anything.
func (s *Stream) release() (stall *Event) {
	s.lock()
	defer s.mu.Unlock()
	if s.resume(); len(s.held) > 0 {
		return s.held[0].stall
	}
	return nil
}

// releaseHeld submits the work whose tokens have completed, though their callbacks may not
// have run. It returns the events that some of that work has yet to wait for.
func releaseHeld(devices ...*Device) (stalls []*Event) {
	for again := true; again; {
		before := stepsReleased(devices)
		stalls = stalls[:0]
		for _, d := range devices {
			for _, s := range d.held.List() {
				if stall := s.release(); stall != nil {
					stalls = append(stalls, stall)
				}
			}
		}
		again = stepsReleased(devices) != before // One stream may have waited for another.
	}
	return stalls
}

// flushHeld is releaseHeld that waits until only pending tokens hold work back.
func flushHeld(devices ...*Device) {
	for stalls := releaseHeld(devices...); len(stalls) > 0; stalls = releaseHeld(devices...) {
		block(stalls[0])
	}
}

func stepsReleased(devices []*Device) (n uint64) {
	for _, d := range devices {
		n += d.released.Load()
	}
	return n
}

// try takes a step unless it has to wait. A failed stream waits for nothing and only places
// events, so that they fail too.
func (s *Stream) try(next *step) bool {
	if next.gate != nil && s.failure() == nil {
		ready, err := next.gate.Poll()
		if !ready {
			return false
		}
		if err != nil {
			s.poison(health.DependencyFailed(err))
		}
	}
	switch {
	case next.event != nil:
		s.place(next.event)
		next.event.placed.Complete(nil)
	case next.recovers:
		s.forgetFailure()
	case s.failure() != nil:
	case next.after != nil:
		s.await(next.after)
	case next.work != nil:
		stall, err := s.run(next)
		if stall != nil {
			next.stall, next.armed = stall, next.armed && next.stall == stall
			return false
		}
		if err != nil {
			s.poison(err)
			if !errors.Is(err, health.ErrDependency) {
				s.dev.health.Keep(err)
			}
		}
	}
	return true
}
