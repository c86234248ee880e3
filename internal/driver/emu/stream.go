package emu

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
)

func (s *stream) String() string {
	switch {
	case s == s.context.legacy:
		return "the default stream"
	case s.handle == 0:
		return "a branch of a graph"
	default:
		return fmt.Sprintf("stream %d", s.number)
	}
}

func (c *Context) stream(handle driver.Stream) (*stream, error) {
	if handle == 0 {
		return c.legacy, c.err
	}
	s, err := use[*stream](c, "stream", uintptr(handle))
	if err == nil && s.context != c {
		return nil, driver.ErrInvalidHandle.Errorf("%v belongs to another context", s)
	}
	return s, err
}

// CreateStream makes a stream that does not synchronize with the legacy one.
func (c *Context) CreateStream() (driver.Stream, error) {
	return c.CreateStreamWith(false, LeastPriority)
}

// CreateBlockingStream makes a stream that does synchronize with the legacy one.
func (c *Context) CreateBlockingStream() (driver.Stream, error) {
	return c.CreateStreamWith(true, LeastPriority)
}

// CreatePriorityStream is CreateStream with a priority.
func (c *Context) CreatePriorityStream(priority int) (driver.Stream, error) {
	return c.CreateStreamWith(false, priority)
}

// GreatestPriority is the number of the most urgent priority.
func (*Context) GreatestPriority() (int, error) { return GreatestPriority, nil }

// CreateStreamWith makes any kind of stream. A priority out of range is clamped.
func (c *Context) CreateStreamWith(blocking bool, priority int) (driver.Stream, error) {
	c.enter("CreateStream")
	defer c.leave()
	if c.err != nil {
		return 0, c.err
	}
	d, s := c.d, c.newStream()
	s.handle, s.number = d.newHandle(s), *d.calls.of("CreateStream")
	s.priority = min(max(priority, GreatestPriority), LeastPriority)
	c.joinQueue(s)
	if blocking {
		c.blocking[s] = true
	}
	d.live.Streams++
	d.peakStreams = max(d.peakStreams, d.live.Streams)
	return driver.Stream(s.handle), nil
}

// DestroyStream returns at once; the stream's work still completes.
func (c *Context) DestroyStream(handle driver.Stream) error {
	c.enter("DestroyStream")
	defer c.leave()
	s, err := find[*stream](c, "stream", uintptr(handle))
	if err != nil {
		return err
	}
	if s.capture != nil && s.capture.origin == s {
		s.capture.end()
	}
	if c.blocking[s] {
		c.d.order(c.legacy, s.end())
		delete(c.blocking, s)
	}
	s.timeline.Close()
	delete(c.d.objects, s.handle)
	c.d.live.Streams--
	return c.err
}

// SynchronizeStream waits for the stream's work, and flushes device printf.
func (c *Context) SynchronizeStream(handle driver.Stream) error {
	c.enter("SynchronizeStream")
	defer c.leave()
	end, err := c.streamEnd(handle, "synchronize a capturing stream")
	if err != nil {
		return err
	}
	return c.synchronize(end)
}

// QueryStream reports whether the stream's work is complete.
func (c *Context) QueryStream(handle driver.Stream) (bool, error) {
	c.enter("QueryStream")
	defer c.leave()
	end, err := c.streamEnd(handle, "query a capturing stream")
	return err == nil && c.query(end), err
}

// StreamState describes a stream.
type StreamState struct {
	Blocking    bool // it synchronizes with the legacy stream, or is that stream
	Priority    int
	Capturing   bool
	Invalidated bool   // its capture can only end in an error
	CaptureID   uint64 // zero unless it is capturing
}

// StreamState describes a stream.
func (c *Context) StreamState(handle driver.Stream) (StreamState, error) {
	c.enter("StreamState")
	defer c.leave()
	s, err := c.stream(handle)
	if err != nil {
		return StreamState{}, err
	}
	state := StreamState{Blocking: s == c.legacy || c.blocking[s], Priority: s.priority}
	if s.capture != nil {
		state.Capturing, state.Invalidated, state.CaptureID = true, s.capture.err != nil, uint64(s.capture.began)
	}
	return state, nil
}

// Capturing reports whether the stream records a graph.
func (c *Context) Capturing(handle driver.Stream) (bool, error) {
	state, err := c.StreamState(handle)
	return state.Capturing, err
}

// streamEnd returns the position that the host means by naming a stream.
func (c *Context) streamEnd(handle driver.Stream, ifCapturing string) (position, error) {
	s, err := c.stream(handle)
	if err != nil {
		return position{}, err
	}
	if s.capture != nil {
		return position{}, s.capture.invalidate(ifCapturing)
	}
	if s == c.legacy {
		err = c.orderImplicitly(s)
	}
	return s.end(), err
}

// orderImplicitly applies the legacy stream's rule before work goes to s: the
// legacy stream waits for the blocking streams, and they wait for it.
func (c *Context) orderImplicitly(s *stream) error {
	if s != c.legacy {
		if c.blocking[s] {
			c.d.order(s, c.legacy.end())
		}
		return nil
	}
	if len(c.blocking) == 0 { // Even an empty map is slow to range over.
		return nil
	}
	for other := range c.blocking {
		if other.capture != nil {
			other.capture.err = driver.ErrStreamCaptureImplicit.Errorf("the default stream was used while %v was capturing", other)
			return other.capture.err
		}
		c.d.order(s, other.end())
	}
	return nil
}

// submit queues a copy of w on the stream, or adds it to the stream's capture.
func (c *Context) submit(s *stream, w *work) error {
	if s.capture != nil {
		return s.capture.add(s, w)
	}
	if err := c.orderImplicitly(s); err != nil {
		return err
	}
	c.d.beginEntry(s)
	c.d.enqueue(s, w)
	c.d.endEntry(s, 1)
	return nil
}

// hostCall is a function that runs on the host in stream order.
type hostCall struct {
	f          func(sticky error)
	afterFault bool
}

// CallHost queues f, which holds up the stream while it runs. After a sticky
// error it runs only if afterFault is set.
func (c *Context) CallHost(handle driver.Stream, afterFault bool, f func(sticky error)) error {
	c.enter("CallHost")
	defer c.leave()
	s, err := c.stream(handle)
	if err != nil {
		return err
	}
	if afterFault && s.capture != nil {
		return s.capture.invalidate("add a stream callback")
	}
	err = c.submit(s, &work{kind: hostWork, host: hostCall{f, afterFault}})
	if s.capture == nil {
		c.d.hasten(s.end().point()) // The caller is likely to wait for f without another call.
	}
	return err
}

func (d *Driver) callHost(o *op) {
	c := o.stream.context
	sticky := c.err
	if sticky != nil && !o.host.afterFault {
		return
	}
	o.Previous().Observe(d.tick())
	c.printf.flush()
	d.mu.Unlock()
	o.host.f(sticky)
	d.mu.Lock()
	d.detector.NoteHostFunction(d.tick())
}
