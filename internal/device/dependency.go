package device

import (
	"cmp"
	"slices"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device/health"
	"github.com/cuasync/cuasync/internal/driver"
)

// Record returns an event that completes when the work submitted so far has, and
// fails if that fails. It blocks only where that adds to a full queue.
func (s *Stream) Record() *Event { return s.recordWithRoom(false) }

// RecordTimed is Record with a time stamp, for [Elapsed].
func (s *Stream) RecordTimed() *Event { return s.recordWithRoom(true) }

// TryRecord is the form of Record that does not block.
func (s *Stream) TryRecord() (e *Event, wait async.Awaitable) { return s.tryRecord(false) }

func (s *Stream) recordWithRoom(timed bool) *Event {
	for {
		e, wait := s.tryRecord(timed)
		if wait == nil {
			return e
		}
		block(wait)
	}
}

func (s *Stream) tryRecord(timed bool) (*Event, async.Awaitable) {
	s.lock()
	defer s.mu.Unlock()
	if s.capture != nil && !timed && s.usable() == nil {
		return s.recordInCapture(), nil
	}
	if err := s.observable("record an event"); err != nil {
		return s.dev.completedEvent(err), nil
	}
	// The one event that follows an operation has room in the queue's reserve.
	if len(s.held) == 0 && (timed || s.position() == nil && (len(s.waits) > 0 || s.adopted())) {
		if full, _ := s.prepare(false); full != nil { // Recording meets the same error.
			return nil, full
		}
	}
	return s.record(timed), nil
}

func (s *Stream) record(timed bool) *Event {
	if !timed {
		if e := s.position(); e != nil {
			return e
		}
	}
	e := &Event{dev: s.dev, timed: timed}
	if len(s.held) > 0 {
		e.placed = async.NewToken()
		s.hold(step{event: e})
	} else {
		s.place(e)
	}
	return e
}

// position returns an event that already marks the current position, or nil.
func (s *Stream) position() *Event {
	if n := len(s.held); n > 0 {
		return s.held[n-1].event
	}
	s.dropFinished()
	switch {
	case s.failure() != nil, s.dirty && s.ds.role == adopted:
		return nil
	case s.tail != nil:
		return s.tail
	case !s.dirty && !s.dependent():
		return s.dev.finished
	case !s.dirty && len(s.waits) == 1 && all(s.remote, func(e *Event) bool { return e == s.waits[0] }):
		return s.waits[0]
	default:
		return nil
	}
}

// place puts e at the current position.
func (s *Stream) place(e *Event) {
	var err error
	onDevice := s.dirty || len(s.waits) > 0 || e.timed
	if onDevice {
		if err = s.dev.Err(); err == nil {
			err = s.begin()
		}
	}
	e.streamErr = cmp.Or(s.err, err)
	if len(s.remote) > 0 {
		e.remote, e.crosses, s.remote = s.remote, true, []*Event{e}
	}
	if onDevice && err == nil {
		s.ds.record(e)
		s.tail = e
	} else {
		e.finish(s.dev.Err())
	}
}

// After makes later work wait for deps. It does not block. An event of the same
// back end becomes a wait on the device. For anything else the later work is held
// on the host, with no thread waiting for it.
func (s *Stream) After(deps ...async.Awaitable) error {
	s.lock()
	defer s.mu.Unlock()
	if err := s.usable(); err != nil {
		return err
	}
	if slices.Contains(deps, nil) {
		return driver.ErrInvalidValue.Errorf("a dependency is nil")
	}
	for _, dep := range deps {
		if err := s.checkIsolation(dep); err != nil {
			return err
		}
	}
	for _, dep := range deps {
		if s.capture != nil {
			if err := s.afterInCapture(dep); err != nil {
				return err
			}
			continue
		}
		next := s.stepFor(dep)
		if len(s.held) == 0 && s.try(&next) {
			continue
		}
		if s.adopted() && s.ds.role == perThread {
			return driver.ErrNotSupported.Errorf("the per-thread stream cannot wait for a pending token, as another thread would " +
				"have to submit its work; await the token first, or use another stream")
		}
		s.hold(next)
	}
	return nil
}

// Recover ends the failure, if any, that the stream has when it gets to this point. The
// work before it stays dropped, and later work runs. It does not block.
func (s *Stream) Recover() error {
	s.lock()
	defer s.mu.Unlock()
	if err := cmp.Or(s.observable("recover"), s.dev.Err()); err != nil {
		return err
	}
	if len(s.held) > 0 {
		s.hold(step{recovers: true})
	} else {
		s.forgetFailure()
	}
	return nil
}

// forgetFailure also drops the events that would pass the failure on.
func (s *Stream) forgetFailure() {
	if s.err != nil || slices.ContainsFunc(s.remote, (*Event).failed) {
		s.err, s.tail = nil, nil
		s.waits = slices.DeleteFunc(s.waits, (*Event).failed)
		s.remote = slices.DeleteFunc(s.remote, func(e *Event) bool { return e.failed() || e.streamErr != nil })
	}
}

func (s *Stream) stepFor(dep async.Awaitable) step {
	wrapper, ok := dep.(eventWrapper)
	if !ok {
		return step{gate: dep}
	}
	e := wrapper.DeviceEvent()
	switch {
	case e.dev.rt.driver != s.dev.rt.driver:
		return step{gate: e}
	case e.placed != nil:
		return step{gate: e.placed, after: e}
	default:
		return step{after: e}
	}
}

// await makes a placed event a dependency. The driver hears of it only when work
// follows, so a stream that just passes an event on needs no driver stream.
func (s *Stream) await(e *Event) {
	ready, err := e.done.Poll()
	if err = cmp.Or(err, e.streamErr); err != nil {
		s.poison(health.DependencyFailed(err))
		return
	}
	if ready || e == s.tail {
		return
	}
	s.tail = nil
	s.addWait(e)
	if e.dev != s.dev || e.crosses {
		s.remote = append(s.remote, e)
	}
	if len(s.waits) > fewWaits || s.adopted() {
		if err := s.begin(); err != nil {
			s.poison(err)
		}
	}
}

// addWait notes a dependency. Of many in one driver stream, only the last is kept.
func (s *Stream) addWait(e *Event) {
	if s.waits = append(s.waits, e); len(s.waits) <= fewWaits {
		return
	}
	s.dropFinished()
	last := map[*driverStream]*Event{}
	for _, each := range s.waits {
		if ds := each.ds.Load(); ds != nil && (last[ds] == nil || last[ds].entry < each.entry) {
			last[ds] = each
		}
	}
	s.waits = slices.DeleteFunc(s.waits, func(each *Event) bool {
		ds := each.ds.Load()
		if ds == nil || last[ds] != each {
			return ds != nil
		}
		delete(last, ds) // It may be in the list twice.
		return false
	})
}

func (s *Stream) issueWaits() error {
	waits := s.waits
	s.waits = waits[:0]
	defer clear(waits)
	for _, e := range waits {
		err := s.ds.follow(e)
		if err == nil {
			continue
		}
		if e.dev == s.dev {
			err = s.dev.health.Explain(err, "waiting for an event")
		} else {
			err = health.DependencyFailed(err) // A sticky error may be the other device's.
		}
		s.poison(err)
		return err
	}
	return nil
}

// dropFinished forgets the dependencies that are known to have succeeded.
func (s *Stream) dropFinished() {
	s.waits = slices.DeleteFunc(s.waits, (*Event).succeeded)
	s.remote = slices.DeleteFunc(s.remote, (*Event).succeeded)
}
