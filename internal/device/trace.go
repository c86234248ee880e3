package device

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/trace"
)

// With tracing on, each operation runs between two timed events, and becomes a
// span on its driver stream's track when the second has been passed.

// traceClock ties the device's time stamps to the trace's.
type traceClock struct {
	once   sync.Once
	origin *Event
	at     trace.Time
	tracks atomic.Int64
}

// streamTrace is guarded by the driver stream's lock.
type streamTrace struct {
	track    trace.Track
	lastSpan trace.Point // the end of the last span
	spansEnd trace.Time
	incoming []trace.Flow // arrows that end at the next span
	awaited  []string     // the names of the work that they start at

	open *span // the one whose operation is being issued; only the owner uses it
}

// eventTrace is guarded by the lock of the event's driver stream.
type eventTrace struct {
	span     *span
	outgoing []trace.Flow // arrows that wait for the event to be passed
}

type span struct {
	name      string
	start     *Event
	submitted trace.Time
	incoming  []trace.Flow
	awaited   []string
	details   []trace.Detail
}

func (s *Stream) beginSpan(name string, details ...trace.Detail) *span {
	if !trace.On() || s.capturing() {
		return nil
	}
	begun := s.ds.beginSpan(name)
	begun.details = details
	return begun
}

func (s *Stream) endSpan(begun *span) {
	if begun != nil {
		s.ds.open = nil
		s.ds.record(&Event{dev: s.dev, timed: true, private: true, trace: &eventTrace{span: begun}})
	}
}

func (ds *driverStream) beginSpan(name string) *span {
	clock := &ds.dev.clock
	clock.once.Do(ds.dev.startClock)
	begun := &span{name: name, start: &Event{dev: ds.dev, timed: true, private: true}, submitted: trace.Now()}
	ds.record(begun.start)
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if ds.track == 0 {
		ds.track = trace.NewTrack(fmt.Sprintf("device %d stream %d", ds.dev.ordinal, clock.tracks.Add(1)))
	}
	begun.incoming, ds.incoming = ds.incoming, nil
	begun.awaited, ds.awaited, ds.open = ds.awaited, nil, begun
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
func (ds *driverStream) tracePassed(e *Event, err error) {
	if !trace.On() {
		return
	}
	if e.trace == nil {
		e.trace = new(eventTrace)
	}
	if e.trace.span != nil {
		ds.draw(e.trace.span, e, err)
	}
	e.origin = ds.lastSpan
	for _, flow := range e.trace.outgoing {
		ds.lastSpan.Track.FlowOut(flow, ds.lastSpan.Time)
	}
}

func (ds *driverStream) draw(s *span, last *Event, failure error) {
	name, start, end := s.name, s.submitted, trace.Now()
	if clock := &ds.dev.clock; failure != nil {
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
	start = max(start, ds.spansEnd)
	ds.spansEnd = max(end, start+2)
	ds.lastSpan = trace.Point{Track: ds.track, Time: ds.spansEnd - 1, Name: s.name}
	ds.track.Span(name, start, ds.spansEnd, append(s.details, trace.WaitsFor(strings.Join(s.awaited, ", ")))...)
	for _, flow := range s.incoming {
		ds.track.FlowIn(flow, start+1)
	}
}

// Origin is where arrows from a completed event start: the end of the work before it.
func (e *Event) Origin() trace.Point { return e.origin }

// traceWait draws an arrow from the work before e to the driver stream's next span.
func (ds *driverStream) traceWait(e *Event) {
	from := e.ds.Load()
	if !trace.On() || from == nil {
		return
	}
	flow := trace.NewFlow()
	from.mu.Lock()
	name := from.workBefore(e)
	if e.trace == nil {
		e.trace = new(eventTrace)
	}
	if e.passed {
		e.origin.Track.FlowOut(flow, e.origin.Time)
	} else {
		e.trace.outgoing = append(e.trace.outgoing, flow)
	}
	from.mu.Unlock()
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.incoming = append(ds.incoming, flow)
	if name != "" && !slices.Contains(ds.awaited, name) {
		ds.awaited = append(ds.awaited, name)
	}
}

// workBefore names the last operation before one of the driver stream's events. It needs mu.
func (ds *driverStream) workBefore(e *Event) string {
	if e.passed {
		return e.origin.Name
	}
	for _, mark := range slices.Backward(ds.marks) {
		if mark.entry < e.entry && mark.trace != nil && mark.trace.span != nil {
			return mark.trace.span.name
		}
	}
	return ds.lastSpan.Name
}
