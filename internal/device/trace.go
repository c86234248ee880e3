package device

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/device/timeline"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/trace"
)

// With tracing on, each operation runs between two timed events. Package timeline draws it when
// the device has passed the second.

// traceClock ties the device's time stamps to the trace's.
type traceClock struct {
	once   sync.Once
	origin *Event
	at     trace.Time
	rows   atomic.Int64
}

// startClock takes a time stamp on a driver stream of its own, which has nothing
// to wait for. If that fails, spans show when work was submitted and seen to end.
func (d *Device) startClock() {
	handle, err := d.ctx.CreateStream()
	if err != nil {
		return
	}
	origin := &Event{dev: d}
	if d.newTimer(origin) == nil && d.ctx.RecordEvent(origin.handle, handle) == nil && d.ctx.SynchronizeEvent(origin.handle) == nil {
		d.clock.origin, d.clock.at = origin, trace.Now()
	}
	d.health.Keep(d.ctx.DestroyStream(handle))
}

// newRow returns a row for a driver stream, or nil if there is no trace.
func (d *Device) newRow() *timeline.Row {
	if !trace.On() {
		return nil
	}
	return timeline.NewRow(func() string { return fmt.Sprintf("device %d stream %d", d.ordinal, d.clock.rows.Add(1)) })
}

// beginSpan precedes the driver call of an operation. It returns the event for endSpan.
func (s *Stream) beginSpan(name string, details ...trace.Detail) (end *Event) {
	ds, clock := s.ds, &s.dev.clock
	if ds.row == nil || !trace.On() || s.capturing() {
		return nil
	}
	clock.once.Do(s.dev.startClock)
	start, end := &Event{dev: s.dev, timed: true, private: true}, &Event{dev: s.dev, timed: true, private: true}
	ds.span = ds.row.Begin(name, details)
	ds.span.Measure = func() (trace.Time, time.Duration, bool) {
		if clock.origin == nil {
			return 0, 0, false
		}
		// The length is measured by itself, as a float32 of milliseconds soon gets coarse.
		offset, offsetErr := between(clock.origin, start)
		length, lengthErr := between(start, end)
		return clock.at + trace.Time(offset), length, offsetErr == nil && lengthErr == nil
	}
	ds.record(start)
	return end
}

func (s *Stream) endSpan(end *Event) {
	if end != nil {
		end.traced, s.ds.span = s.ds.row.Mark(s.ds.span), nil
		s.ds.record(end)
	}
}

// Origin is where arrows from a completed event start: the end of the work before it.
func (e *Event) Origin() trace.Point {
	if e.traced == nil {
		return trace.Point{}
	}
	return e.traced.Origin()
}

func launchDetails(k *module.Kernel, c *module.Shape) []trace.Detail {
	details := append(make([]trace.Detail, 0, 6), trace.Text("grid", spell(c.Grid)), trace.Text("block", spell(c.Block)), trace.Text("source", k.Source()))
	if c.Cluster != (driver.Dim{}) {
		details = append(details, trace.Text("cluster", spell(c.Cluster)))
	}
	if c.SharedBytes > 0 {
		details = append(details, trace.Number("shared bytes", uint64(c.SharedBytes)))
	}
	return details
}

// traceCopy describes the span that is open. Managed memory counts as the device's.
func (s *Stream) traceCopy(dst, src driver.Ptr, bytes, rows uint64) {
	if s.ds.span == nil {
		return
	}
	host := ""
	side := func(p driver.Ptr) string {
		switch at := s.dev.ctx.Locate(p); {
		case at.OnDevice:
			return "device"
		case !s.dev.pinned(p, at, bytes):
			host = "pageable"
		case host == "":
			host = "pinned"
		}
		return "host"
	}
	direction := side(src) + " to " + side(dst)
	s.ds.span.Details = []trace.Detail{trace.Number("bytes", bytes*rows), trace.Text("direction", direction), trace.Text("host memory", host)}
}

func (s *Stream) traceFill(bytes uint64) {
	if s.ds.span != nil {
		s.ds.span.Details = []trace.Detail{trace.Number("bytes", bytes)}
	}
}
