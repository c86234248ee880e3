package device

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/trace"
)

// With tracing on, each operation runs between two timed events, and becomes a
// span on its lane's track when the second has been passed.

// traceClock ties the device's time stamps to the trace's.
type traceClock struct {
	once   sync.Once
	origin *Event
	at     trace.Time
	tracks atomic.Int64
}

// laneTrace is guarded by the lane's lock.
type laneTrace struct {
	track    trace.Track
	last     trace.Point // the end of the last span
	end      trace.Time
	incoming []trace.Flow // arrows that end at the next span
}

// eventTrace is guarded by the lock of the event's lane.
type eventTrace struct {
	span     *span
	outgoing []trace.Flow // arrows that wait for the event to be passed
}

type span struct {
	name      string
	start     *Event
	submitted trace.Time
	incoming  []trace.Flow
}

func (s *Stream) beginSpan(name string) *span {
	if !trace.On() || s.capture != nil {
		return nil
	}
	return s.lane.beginSpan(name)
}

func (s *Stream) endSpan(begun *span) {
	if begun != nil {
		s.lane.record(&Event{dev: s.dev, timed: true, private: true, trace: &eventTrace{span: begun}})
	}
}

func (l *lane) beginSpan(name string) *span {
	clock := &l.dev.clock
	clock.once.Do(l.dev.startClock)
	begun := &span{name: name, start: &Event{dev: l.dev, timed: true, private: true}, submitted: trace.Now()}
	l.record(begun.start)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.track == 0 {
		l.track = trace.NewTrack(fmt.Sprintf("device %d stream %d", l.dev.ordinal, clock.tracks.Add(1)))
	}
	begun.incoming, l.incoming = l.incoming, nil
	return begun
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
	d.keep(d.ctx.DestroyStream(handle))
}

// tracePassed draws what e ends, and the arrows that start there.
func (l *lane) tracePassed(e *Event, err error) {
	if !trace.On() {
		return
	}
	if e.trace == nil {
		e.trace = new(eventTrace)
	}
	if e.trace.span != nil {
		l.draw(e.trace.span, e, err)
	}
	e.origin = l.last
	for _, flow := range e.trace.outgoing {
		l.last.Track.FlowOut(flow, l.last.Time)
	}
}

func (l *lane) draw(s *span, last *Event, failure error) {
	name, start, end := s.name, s.submitted, trace.Now()
	if clock := &l.dev.clock; failure != nil {
		name += " (unfinished)"
	} else if clock.origin != nil {
		// The length is taken apart, as a float32 of milliseconds soon gets coarse.
		offset, offsetErr := between(clock.origin, s.start)
		length, lengthErr := between(s.start, last)
		if offsetErr == nil && lengthErr == nil {
			start = max(clock.at+trace.Time(offset), s.submitted)
			end = start + trace.Time(length)
		}
	}
	start = max(start, l.end)
	l.end = max(end, start+2)
	l.last = trace.Point{Track: l.track, Time: l.end - 1}
	l.track.Span(name, start, l.end)
	for _, flow := range s.incoming {
		l.track.FlowIn(flow, start+1)
	}
}

// Origin is where arrows from a completed event start: the end of the work before it.
func (e *Event) Origin() trace.Point { return e.origin }

// traceWait draws an arrow from the work before e to the lane's next span.
func (l *lane) traceWait(e *Event) {
	from := e.lane.Load()
	if !trace.On() || from == nil {
		return
	}
	flow := trace.NewFlow()
	from.mu.Lock()
	if e.trace == nil {
		e.trace = new(eventTrace)
	}
	if e.passed {
		e.origin.Track.FlowOut(flow, e.origin.Time)
	} else {
		e.trace.outgoing = append(e.trace.outgoing, flow)
	}
	from.mu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.incoming = append(l.incoming, flow)
}
