package device

import "github.com/cuasync/cuasync/internal/driver"

// AdoptStream returns a stream over a driver stream that the caller owns and may
// go on using. Events and waits apply to the caller's work too, except that a
// host token holds back only what is submitted through the result.
//
// The driver stream must live until the result has been closed with no work held.
func (d *Device) AdoptStream(handle driver.Stream) *Stream {
	s := &Stream{dev: d, dirty: true, ds: &driverStream{dev: d, handle: handle, foreign: true}}
	s.ds.owner.Store(s)
	s.ds.busy.Store(true)
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	d.pool.add(s.ds)
	return s
}

// disown leaves a last event in an adopted stream, which fences wait for in its place.
func (s *Stream) disown() {
	ds, last := s.ds, s.record(false)
	if len(s.held) == 0 {
		ds.retire()
	}
	last.OnReady(func(error) {
		ds.retire()
		ds.fence().OnReady(func(error) { ds.dev.pool.discard(ds) })
	})
}

// AdoptEvent returns an event for the current snapshot of a driver event, which
// the caller may then record again or destroy.
func (d *Device) AdoptEvent(handle driver.Event) *Event {
	s := d.NewStream()
	defer s.Close()
	err := s.submit(func() error {
		return s.issue("wait", func() error { return d.ctx.WaitEvent(s.ds.handle, handle) },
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
