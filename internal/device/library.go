package device

import (
	"cmp"

	"github.com/cuasync/cuasync/internal/driver"
)

// This file lets a library such as cuSPARSE add work to a stream.

// Context returns the device's context. Work goes through [Stream.Call] instead.
func (d *Device) Context() driver.Context { return d.ctx }

// Call runs a function that adds work to the driver stream that it is given. If the
// stream is held on the host, that happens later, in its turn. The name appears in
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
	return s.issue(name, func() error { return call(s.ds.handle) }, func(err error) error { return s.dev.explain(err, "%s", name) })
}

// Observable returns an error that names the operation if the host cannot wait for
// the stream, as during a capture.
func (s *Stream) Observable(operation string) error {
	s.lock()
	defer s.mu.Unlock()
	return s.observable(operation)
}
