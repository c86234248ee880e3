package device

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device/health"
	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/device/syncset"
	"github.com/cuasync/cuasync/internal/driver"
)

var errCaptureEnded = fmt.Errorf("the capturing stream is %w", health.ErrClosed)

// Capture is a graph while it is recorded. Its streams keep their driver streams until it ends.
type Capture struct {
	dev *Device

	// mu is taken before any stream's lock.
	mu      sync.Mutex
	streams []*Stream // the origin, then the forks; nil once the capture has ended
	// events has a driver event for each position that was recorded.
	events syncset.Set[driver.Event]
}

// recording is the result of a capture.
type recording struct {
	graph   driver.Graph
	kernels []*module.Function
}

// BeginCapture returns a new capture and its first stream. [Capture.End] or [Capture.Abandon]
// must follow.
func (d *Device) BeginCapture() (*Capture, *Stream, error) {
	c := &Capture{dev: d}
	d.captures.Add(c)
	c.mu.Lock()
	defer c.mu.Unlock()
	s, err := c.addStream(func(s *Stream) error { return d.ctx.BeginCapture(s.ds.handle) })
	if err != nil {
		d.captures.Remove(c)
		return nil, nil, err
	}
	return c, s, nil
}

// Branch adds a stream to the capture, whose work follows an event of one of its streams.
func (c *Capture) Branch(after *Event) (*Stream, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.streams == nil {
		return nil, errCaptureEnded
	}
	return c.addStream(func(fork *Stream) error { return fork.afterInCapture(after) })
}

// End joins and closes the capture's streams, and returns their graph.
func (c *Capture) End() (*Graph, error) {
	r, err := c.end(true)
	if err != nil {
		return nil, err
	}
	return c.dev.instantiate(r)
}

// Abandon ends the capture without a graph, unless it has ended.
func (c *Capture) Abandon() {
	_, _ = c.end(false) // Whatever went wrong with it no longer matters.
}

func (d *Device) capture(f func(*Stream) error) (r recording, err error) {
	c, s, err := d.BeginCapture()
	if err != nil {
		return r, err
	}
	defer c.Abandon() // The capture must end even if f panics.
	if err := f(s); err != nil {
		return r, err
	}
	return c.end(true)
}

// addStream makes a stream with a driver stream, which join draws into the capture.
func (c *Capture) addStream(join func(*Stream) error) (*Stream, error) {
	s := &Stream{dev: c.dev, capture: c}
	err := s.submit(func() error {
		err := s.begin()
		if err == nil {
			err = c.dev.health.Check(join(s))
		}
		if err != nil {
			s.capture = nil
			s.returnDriverStream()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	c.streams = append(c.streams, s)
	return s, nil
}

// Fork returns a new stream whose work follows that of s so far. The fork of a
// capturing stream records a branch of the same graph.
func (s *Stream) Fork() (*Stream, error) {
	s.lock()
	c, err := s.capture, s.usable()
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	if c == nil {
		fork := s.dev.NewStream()
		fork.priority = s.priority
		return fork, fork.After(s.Record())
	}
	return c.Branch(s.Record())
}

// recordInCapture returns an event that only the capture's streams can wait for.
// To anyone else it has failed.
func (s *Stream) recordInCapture() *Event {
	d := s.dev
	handle, err := d.ctx.CreateEvent(false)
	if err == nil {
		s.capture.events.Add(handle)
		err = d.ctx.RecordEvent(handle, s.ds.handle)
	}
	if err != nil {
		return d.completedEvent(d.health.Explain(err, "recording an event in a graph"))
	}
	e := d.completedEvent(driver.ErrStreamCaptureUnsupported.Errorf("the event is part of a graph, so only that graph's streams can wait for it"))
	e.capture, e.handle = s.capture, handle
	return e
}

// afterInCapture accepts the capture's own events. Anything else must have
// finished, as a graph cannot wait for it.
func (s *Stream) afterInCapture(dep async.Awaitable) error {
	if e := s.stepFor(dep).after; e != nil && e.capture == s.capture {
		return s.dev.health.Check(s.dev.ctx.WaitEvent(s.ds.handle, e.handle))
	}
	switch ready, err := dep.Poll(); {
	case err != nil:
		return health.DependencyFailed(err)
	case !ready:
		return driver.ErrStreamCaptureIsolation.Errorf("a graph cannot wait for unfinished work; make the stream that launches it wait")
	default:
		return nil
	}
}

// checkIsolation refuses an event of any capture but the stream's own.
func (s *Stream) checkIsolation(dep async.Awaitable) error {
	if wrapper, ok := dep.(eventWrapper); ok {
		if c := wrapper.DeviceEvent().capture; c != nil && c != s.capture {
			return driver.ErrStreamCaptureIsolation.Errorf("the event is part of a graph, and the stream is not; Fork makes one that is")
		}
	}
	return nil
}

// end joins the forks and ends the capture, unless that has been done.
func (c *Capture) end(keep bool) (r recording, err error) {
	d := c.dev
	c.mu.Lock()
	defer c.mu.Unlock()
	defer d.captures.Remove(c)
	streams := c.streams
	if c.streams = nil; streams == nil {
		return r, errCaptureEnded
	}
	for _, s := range streams {
		s.lock()
		s.closed.Store(true)
		s.mu.Unlock()
	}
	// Closed streams leave their driver streams alone, and those stay theirs while they capture.
	origin := streams[0]
	for _, fork := range streams[1:] {
		err = cmp.Or(err, origin.afterInCapture(fork.recordInCapture()))
	}
	graph, endErr := d.ctx.EndCapture(origin.ds.handle)
	r.graph, err = graph, cmp.Or(err, endErr)
	for _, s := range streams {
		r.kernels = append(r.kernels, s.leaveCapture()...)
	}
	for _, event := range c.events.List() {
		d.health.Keep(d.ctx.DestroyEvent(event))
	}
	if err != nil {
		err = d.health.Explain(err, "capturing a graph")
	}
	if err != nil || !keep {
		d.discard(r)
	}
	return r, err
}

// leaveCapture returns the kernels that the stream recorded.
func (s *Stream) leaveCapture() []*module.Function {
	s.lock()
	defer s.mu.Unlock()
	kernels := slices.Clone(s.ds.kernels)
	s.ds.rest()
	s.capture = nil
	s.returnDriverStream()
	return kernels
}

func (d *Device) discard(r recording) {
	if r.graph != 0 {
		d.health.Keep(d.ctx.DestroyGraph(r.graph))
	}
}

// abandonCaptures ends those whose functions have yet to return.
func (d *Device) abandonCaptures() {
	for _, c := range d.captures.List() {
		c.Abandon() // Its own goroutine reports that it has ended.
	}
}
