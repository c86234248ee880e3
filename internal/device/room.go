package device

import (
	"slices"

	"github.com/cuasync/cuasync/async"
)

// A driver call blocks when its stream's queue is full, and a copy with pageable memory
// until the stream is idle. It would do so holding a thread, the stream's lock, and perhaps
// locks of the driver's. So both are foreseen here, and waited for outside the call.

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
