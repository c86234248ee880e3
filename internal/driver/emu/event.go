package emu

import (
	"time"

	"github.com/cuasync/cuasync/internal/driver"
)

// event is a snapshot of a stream: a position or, if it was recorded during a
// capture, a set of nodes.
type event struct {
	owned
	timing bool
	snapshot
}

type snapshot struct {
	position
	stamp    *time.Time
	capture  *capture
	frontier []int
}

// CreateEvent makes an event, which counts as complete until it is recorded.
func (c *Context) CreateEvent(timing bool) (driver.Event, error) {
	c.enter("CreateEvent")
	defer c.leave()
	if c.err != nil {
		return 0, c.err
	}
	c.d.live.Events++
	return driver.Event(c.d.newHandle(&event{owned: owned{c}, timing: timing})), nil
}

// DestroyEvent returns at once; waits already issued still hold.
func (c *Context) DestroyEvent(handle driver.Event) error {
	c.enter("DestroyEvent")
	defer c.leave()
	return destroy[*event](c, "event", uintptr(handle), &c.d.live.Events)
}

func (c *Context) eventAndStream(eventHandle driver.Event, streamHandle driver.Stream) (*event, *stream, error) {
	e, err := use[*event](c, "event", uintptr(eventHandle))
	if err != nil {
		return nil, nil, err
	}
	s, err := c.stream(streamHandle)
	return e, s, err
}

// RecordEvent makes the event stand for the stream's work so far.
func (c *Context) RecordEvent(eventHandle driver.Event, streamHandle driver.Stream) error {
	c.enter("RecordEvent")
	defer c.leave()
	e, s, err := c.eventAndStream(eventHandle, streamHandle)
	switch {
	case err != nil:
		return err
	case e.context != c:
		return driver.ErrInvalidHandle.Errorf("an event cannot be recorded on %v, which belongs to another context", s)
	case s.capture != nil:
		e.snapshot = snapshot{capture: s.capture, frontier: s.frontier}
		return s.capture.usable()
	}
	if err := c.orderImplicitly(s); err != nil {
		return err
	}
	c.d.beginEntry(s)
	var stamp *time.Time
	if e.timing {
		stamp = new(time.Time)
		c.d.enqueue(s, &work{kind: stampWork, stamp: stamp})
	}
	e.snapshot = snapshot{position: s.end(), stamp: stamp}
	c.d.endEntry(s, 0)
	return nil
}

// WaitEvent orders the stream's later work after the event's current snapshot.
func (c *Context) WaitEvent(streamHandle driver.Stream, eventHandle driver.Event) error {
	c.enter("WaitEvent")
	defer c.leave()
	e, s, err := c.eventAndStream(eventHandle, streamHandle)
	switch {
	case err != nil:
		return err
	case e.capture != nil:
		return e.capture.join(s, e.frontier)
	case s.capture != nil && e.stream != nil:
		s.capture.err = driver.ErrStreamCaptureIsolation.Errorf("%v is capturing, and cannot wait for work outside the capture", s)
		return s.capture.err
	}
	c.d.beginEntry(s)
	c.d.order(s, e.position)
	c.d.endEntry(s, 0)
	return nil
}

// recorded returns the snapshot of an event that the host asks about.
func (c *Context) recorded(handle driver.Event) (snapshot, error) {
	e, err := use[*event](c, "event", uintptr(handle))
	if err != nil {
		return snapshot{}, err
	}
	if e.capture != nil {
		err = driver.ErrCapturedEvent.Errorf("the event was last recorded in a capture, so it stands for no work")
		e.capture.err = err
	}
	return e.snapshot, err
}

// SynchronizeEvent waits for the event, and flushes device printf.
func (c *Context) SynchronizeEvent(handle driver.Event) error {
	c.enter("SynchronizeEvent")
	defer c.leave()
	e, err := c.recorded(handle)
	if err != nil {
		return err
	}
	return c.synchronize(e.position)
}

// QueryEvent reports whether the event is complete.
func (c *Context) QueryEvent(handle driver.Event) (bool, error) {
	c.enter("QueryEvent")
	defer c.leave()
	e, err := c.recorded(handle)
	return err == nil && c.query(e.position), err
}

// Elapsed is the time between two completed timing events.
func (c *Context) Elapsed(startHandle, endHandle driver.Event) (float32, error) {
	c.enter("Elapsed")
	defer c.leave()
	start, err := c.recorded(startHandle)
	if err != nil {
		return 0, err
	}
	end, err := c.recorded(endHandle)
	switch {
	case err != nil:
		return 0, err
	case start.stamp == nil || end.stamp == nil:
		return 0, driver.ErrInvalidHandle.Errorf("elapsed time needs two recorded events with timing on")
	case !c.query(start.position) || !c.query(end.position):
		return 0, driver.ErrNotReady
	}
	return float32(end.stamp.Sub(*start.stamp).Seconds() * 1000), nil
}
