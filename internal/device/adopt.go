package device

import "github.com/cuasync/cuasync/internal/driver"

// AdoptStream returns a stream over a driver stream that the caller owns and may
// go on using. Events and waits apply to the caller's work too, except that a
// host token holds back only what is submitted through the result.
//
// The driver stream must live until the result has been closed with no work held.
func (d *Device) AdoptStream(handle driver.Stream) *Stream {
	s := &Stream{dev: d, dirty: true, lane: &lane{dev: d, handle: handle, foreign: true}}
	s.lane.owner.Store(s)
	s.lane.busy.Store(true)
	d.lanes.mu.Lock()
	defer d.lanes.mu.Unlock()
	d.lanes.add(s.lane)
	return s
}

// disown leaves a last event in an adopted stream, which fences wait for in its place.
func (s *Stream) disown() {
	l, last := s.lane, s.record(false)
	if len(s.held) == 0 {
		l.retire()
	}
	last.OnReady(func(error) {
		l.retire()
		l.fence().OnReady(func(error) { l.dev.lanes.discard(l) })
	})
}

// AdoptEvent returns an event for the current snapshot of a driver event, which
// the caller may then record again or destroy.
func (d *Device) AdoptEvent(handle driver.Event) *Event {
	s := d.NewStream()
	defer s.Close()
	err := s.submit(func() error {
		return s.issue("wait", func() error { return d.ctx.WaitEvent(s.lane.handle, handle) },
			func(err error) error { return d.explain(err, "waiting for an adopted event") })
	})
	if err != nil {
		return d.completedEvent(err)
	}
	return s.Record()
}

// AdoptKernel returns a kernel over a driver function, whose module the caller
// keeps loaded. The name is for messages.
func (d *Device) AdoptKernel(handle driver.Function, name string) (*Kernel, error) {
	if err := d.Err(); err != nil {
		return nil, err
	}
	f, err := d.newFunction(handle, name)
	if err != nil {
		return nil, err
	}
	return &Kernel{function: f, module: new(Module)}, nil
}
