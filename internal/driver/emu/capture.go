package emu

import (
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu/order"
)

// capture collects the work of its origin stream, and of the streams that wait
// for its events, as the nodes of a graph.
type capture struct {
	began   order.Tick // which no other capture shares
	origin  *stream
	streams []*stream // nil once the capture has ended
	nodes   []node
	err     error // why the capture is invalid
	mode    CaptureMode
	thread  uintptr // that began it
}

// BeginCapture makes the stream record its work instead of running it.
func (c *Context) BeginCapture(handle driver.Stream) error {
	return c.BeginCaptureIn(handle, RelaxedCapture, 0)
}

// BeginCaptureIn is BeginCapture in any mode, on behalf of a thread.
func (c *Context) BeginCaptureIn(handle driver.Stream, mode CaptureMode, thread uintptr) error {
	c.enter("BeginCapture")
	defer c.leave()
	s, err := c.stream(handle)
	switch {
	case err != nil:
		return err
	case s == c.legacy:
		return driver.ErrStreamCaptureUnsupported.Errorf("the default stream cannot capture")
	case s.capture != nil:
		return driver.ErrIllegalState.Errorf("%v is already capturing", s)
	}
	s.capture = &capture{began: c.d.tick(), origin: s, streams: []*stream{s}, mode: mode, thread: thread}
	c.d.setStrict(s.capture, mode != RelaxedCapture)
	c.captures[s.capture] = true
	return nil
}

// EndCapture ends the capture that began on the stream, and returns its graph.
func (c *Context) EndCapture(handle driver.Stream) (driver.Graph, error) {
	c.enter("EndCapture")
	defer c.leave()
	s, err := c.stream(handle)
	if s == nil || s.capture == nil {
		if err == nil {
			err = driver.ErrIllegalState.Errorf("%v is not capturing", s)
		}
		return 0, err
	}
	capture := s.capture
	if capture.origin != s {
		capture.err = driver.ErrStreamCaptureUnmatched.Errorf("the capture began on %v, not on %v", capture.origin, s)
		return 0, capture.err
	}
	defer capture.end()
	if err := capture.usable(); err != nil {
		return 0, err
	}
	if err := capture.checkJoined(); err != nil {
		return 0, err
	}
	c.d.live.Graphs++
	return driver.Graph(c.d.newHandle(&graph{owned{c}, capture.nodes})), nil
}

func (c *capture) end() {
	for _, s := range c.streams {
		s.capture, s.frontier = nil, nil
	}
	c.streams, c.nodes = nil, nil
	delete(c.origin.context.captures, c)
	c.origin.context.d.setStrict(c, false)
}

func (c *capture) usable() error {
	if c.err != nil {
		return driver.ErrStreamCaptureInvalidated.Errorf("the capture is invalid: %s", c.err.Error())
	}
	return nil
}

// invalidate ruins the capture because of a call that it does not allow.
func (c *capture) invalidate(action string) error {
	c.err = driver.ErrStreamCaptureUnsupported.Errorf("cannot %s during a capture", action)
	return c.err
}

func (c *capture) add(s *stream, w *work) error {
	if err := c.usable(); err != nil {
		return err
	}
	n := node{work: *w, after: s.frontier}
	n.launch.arguments = slices.Clone(w.launch.arguments)
	s.frontier = []int{len(c.nodes)}
	c.nodes = append(c.nodes, n)
	return nil
}

// join makes the later work of s depend on some nodes, and draws s into the
// capture if it is not yet part of it.
func (c *capture) join(s *stream, nodes []int) error {
	switch {
	case c.streams == nil:
		return driver.ErrInvalidValue.Errorf("the event was last recorded in a capture that has ended")
	case s == s.context.legacy:
		c.err = driver.ErrStreamCaptureImplicit.Errorf("the default stream cannot wait for a captured event")
		return c.err
	case s.capture == nil:
		s.capture = c
		c.streams = append(c.streams, s)
	case s.capture != c:
		c.err = driver.ErrStreamCaptureMerge.Errorf("%v belongs to another capture than the event", s)
		s.capture.err = c.err
		return c.err
	}
	s.frontier = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.frontier, nodes))))
	return c.usable()
}

// checkJoined requires that all the nodes come before the origin stream's end.
func (c *capture) checkJoined() error {
	joined := make([]bool, len(c.nodes))
	for _, i := range c.origin.frontier {
		joined[i] = true
	}
	for i, n := range slices.Backward(c.nodes) {
		if !joined[i] {
			return driver.ErrStreamCaptureUnjoined.Errorf("%v was captured on a forked stream that never rejoined %v", n.label(), c.origin)
		}
		for _, j := range n.after {
			joined[j] = true
		}
	}
	return nil
}

// CaptureMode is a CUstreamCaptureMode. A capture is begun in one and each thread is in
// one. Together they decide whether the thread may allocate, free, query or synchronize.
type CaptureMode uint32

// The modes.
const (
	GlobalCapture CaptureMode = iota
	ThreadLocalCapture
	RelaxedCapture
)

// CheckUnsafeCall refuses the action, and invalidates the captures that forbid it, by the
// rules of cuThreadExchangeStreamCaptureMode. The mode is that of the calling thread.
func (d *Driver) CheckUnsafeCall(action string, mode CaptureMode, thread uintptr) (err error) {
	if mode == RelaxedCapture || !d.anyStrictCapture.Load() {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for c := range d.strictCaptures {
		if c.thread == thread || c.mode == GlobalCapture && mode == GlobalCapture {
			err = c.invalidate(action)
		}
	}
	return err
}

// setStrict says whether a capture is under way that is not relaxed.
func (d *Driver) setStrict(c *capture, strict bool) {
	if strict {
		d.strictCaptures[c] = true
	} else {
		delete(d.strictCaptures, c)
	}
	d.anyStrictCapture.Store(len(d.strictCaptures) > 0)
}
