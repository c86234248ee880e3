// Package timeline draws a driver stream's work in the trace: a span for each operation, and an
// arrow for each wait on another driver stream.
//
// A span can be drawn only when its operation has finished, which is long after the waits for
// it were submitted. So an arrow gets its number at once, and each of its ends is written when
// the span at that end is.
package timeline

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cuasync/cuasync/internal/trace"
)

// Span is an operation on a driver stream.
type Span struct {
	Name    string
	Details []trace.Detail
	// Measure says when the finished operation began and how long it took, if the device can tell.
	Measure func() (start trace.Time, length time.Duration, ok bool)

	submitted trace.Time
	incoming  []trace.Flow // arrows that end here
	awaited   []string     // the names of the work that they start at
}

// Row is the track of one driver stream. Goroutines may share it.
type Row struct {
	name func() string

	mu       sync.Mutex
	track    trace.Track // made with the first span
	next     Span        // collects the arrows that end at the next span
	lastName string      // of the last span to have begun
	lastEnd  trace.Point // of the last span to have been drawn
}

// NewRow returns an empty row. It calls name if the row ever gets a span.
func NewRow(name func() string) *Row { return &Row{name: name} }

// Begin starts the span of an operation that is about to be submitted.
func (r *Row) Begin(name string, details []trace.Detail) *Span {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.track == 0 {
		r.track = trace.NewTrack(r.name())
	}
	s := r.next
	s.Name, s.Details, s.submitted = name, details, trace.Now()
	r.next, r.lastName = Span{}, name
	return &s
}

// Mark is the place of an event in a row.
type Mark struct {
	row  *Row
	ends *Span

	// The row's lock guards these.
	passed   bool
	origin   trace.Point  // has only its name until the mark is passed
	outgoing []trace.Flow // arrows that wait for that
}

// Mark notes an event behind the work submitted so far. If ends is not nil, it is the end of that span.
func (r *Row) Mark(ends *Span) *Mark {
	r.mu.Lock()
	defer r.mu.Unlock()
	return &Mark{row: r, ends: ends, origin: trace.Point{Name: r.lastName}}
}

// Follow draws an arrow from the work before a mark, of any row, to this row's next span.
func (r *Row) Follow(m *Mark) {
	flow := trace.NewFlow()
	m.row.mu.Lock()
	name := m.origin.Name
	if m.passed {
		m.origin.Track.FlowOut(flow, m.origin.Time)
	} else {
		m.outgoing = append(m.outgoing, flow)
	}
	m.row.mu.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.next.incoming = append(r.next.incoming, flow)
	if name != "" && !slices.Contains(r.next.awaited, name) {
		r.next.awaited = append(r.next.awaited, name)
	}
}

// Pass draws the span that the mark ends, and the arrows that start there. A row's marks are
// passed in their order, when the device has reached them or has failed.
func (m *Mark) Pass(failed bool) {
	r := m.row
	r.mu.Lock()
	defer r.mu.Unlock()
	if m.ends != nil {
		r.draw(m.ends, failed)
	}
	m.passed, m.origin = true, r.lastEnd
	for _, flow := range m.outgoing {
		m.origin.Track.FlowOut(flow, m.origin.Time)
	}
	m.ends, m.outgoing = nil, nil
}

// Origin is where arrows from a passed mark start: the end of the work before it.
func (m *Mark) Origin() trace.Point { return m.origin }

func (r *Row) draw(s *Span, failed bool) {
	name, start, end := s.Name, s.submitted, trace.Now()
	if failed {
		name += " (unfinished)"
	} else if began, length, ok := s.Measure(); ok {
		start = max(began, s.submitted)
		end = start + trace.Time(length)
	}
	// Spans must not overlap, and need a moment inside them for arrows to attach to.
	start = max(start, r.lastEnd.Time+1)
	end = max(end, start+2)
	r.lastEnd = trace.Point{Track: r.track, Time: end - 1, Name: s.Name}
	r.track.Span(name, start, end, append(s.Details, trace.WaitsFor(strings.Join(s.awaited, ", ")))...)
	for _, flow := range s.incoming {
		r.track.FlowIn(flow, start+1)
	}
}
