package device

import (
	"cmp"
	"context"
	"slices"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/driver"
)

// This file has the way from an operation to the driver: wait for room, then issue it or hold it.
//
// A driver call blocks when its stream's queue is full, and a copy with pageable memory
// until the stream is idle. It would do so holding a thread, the stream's lock, and perhaps
// locks of the driver's. So both are foreseen here, and waited for outside the call.

// submit runs work now, or holds it. It blocks while the driver's queue is full.
func (s *Stream) submit(work func() error) error {
	return untilDone(func() (async.Awaitable, error) { return s.trySubmit(step{work: work}) })
}

// trySubmit is the form of submit that does not block.
func (s *Stream) trySubmit(next step) (async.Awaitable, error) {
	s.lock()
	defer s.mu.Unlock()
	if err := s.usable(); err != nil {
		return nil, err
	}
	return s.runOrHold(next)
}

func (s *Stream) runOrHold(next step) (async.Awaitable, error) {
	if len(s.held) > 0 {
		s.hold(next)
		return nil, nil
	}
	stall, err := s.run(&next)
	return stall.orNil(), err
}

// run does a step's work, or returns what that must wait for.
func (s *Stream) run(next *step) (stall *Event, err error) {
	if stall, err = s.prepare(next.drains); stall != nil || err != nil {
		return stall, err
	}
	return nil, next.work()
}

// untilDone turns a Try form into one that blocks.
func untilDone(try func() (async.Awaitable, error)) error {
	for {
		wait, err := try()
		if wait == nil {
			return err
		}
		block(wait)
	}
}

// block waits on behalf of a form that blocks. The next try finds any failure.
func block(wait async.Awaitable) { _ = wait.Wait(context.Background()) }

// issue makes one driver call that adds work to the driver stream, under the given name in
// the trace. A failure of the call itself goes through describe.
func (s *Stream) issue(name string, call func() error, describe func(error) error) error {
	if err := s.begin(); err != nil {
		return err
	}
	s.ds.entries++
	span := s.beginSpan(name)
	err := call()
	s.endSpan(span)
	if err != nil {
		return describe(err)
	}
	return nil
}

// Room returns nil if the stream can take an operation without blocking in the driver, and
// otherwise what to wait for before asking again.
func (s *Stream) Room() async.Awaitable {
	s.lock()
	defer s.mu.Unlock()
	if len(s.held) > 0 || s.usable() != nil {
		return nil
	}
	wait, _ := s.prepare(false) // The operation meets the same error.
	return wait.orNil()
}

// prepare gives the stream a driver stream, and returns what the next operation must wait
// for, if anything. One that drains needs all earlier work finished.
func (s *Stream) prepare(drains bool) (wait *Event, err error) {
	if s.capturing() {
		return nil, nil
	}
	if drains {
		if i := slices.IndexFunc(s.waits, func(e *Event) bool { return !e.ready() }); i >= 0 {
			return s.waits[i], nil
		}
	}
	if err := s.acquire(); err != nil {
		return nil, err
	}
	if drains && s.dirty && !s.query() {
		if e := s.ds.mark(); !e.ready() {
			return e, nil
		}
	}
	return s.ds.room(), nil
}

// room returns nil if the queue has room, and otherwise an event after which it has plenty.
// Only the owner may call it.
//
// Twice for each queue's length of entries it records an event. As long as the device has
// passed the one before last, the queue cannot be full.
func (ds *driverStream) room() *Event {
	if ds.entries < ds.checkAt {
		return nil
	}
	depth, newest := ds.dev.queueDepth, ds.mark()
	if ds.unfinished() >= depth {
		ds.poll(false)
	}
	if n := ds.unfinished(); n < depth || ds.role == perThread {
		ds.checkAt = ds.entries + min(depth/2, depth-min(n, depth))
		return nil
	}
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if newest.doubt != nil {
		return nil // There is no telling, so the driver will have to block.
	}
	for _, e := range ds.marks {
		if !e.private && e.entry+depth*3/4 >= ds.entries {
			return e
		}
	}
	return nil
}

// Call lets a library such as cuSPARSE add work to the driver stream that call is given. If
// the stream is held on the host, that happens later, in its turn. The name appears in
// errors and in the trace.
func (s *Stream) Call(name string, call func(driver.Stream) error) error {
	return s.submit(func() error { return s.issueCall(name, call) })
}

// CallNow is Call for a function that has results, or that waits for its own work.
// It is never put off, so the caller synchronizes the stream first.
func (s *Stream) CallNow(name string, call func(driver.Stream) error) error {
	s.lock()
	defer s.mu.Unlock()
	if err := cmp.Or(s.observable("run "+name), s.usable()); err != nil {
		return err
	}
	if len(s.held) > 0 {
		return driver.ErrIllegalState.Errorf("%s: another thread has made the stream wait for a token", name)
	}
	return s.issueCall(name, call)
}

func (s *Stream) issueCall(name string, call func(driver.Stream) error) error {
	return s.issue(name, func() error { return call(s.ds.handle) }, func(err error) error { return s.dev.health.Explain(err, "%s", name) })
}
