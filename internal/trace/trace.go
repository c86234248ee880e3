// Package trace writes the file that CUASYNC_TRACE names, in the Trace Event
// JSON format that Perfetto opens.
//
// Events are stored straight into a mapping of the file, so recording one makes no
// system call and allocates nothing. The file is valid JSON after every single
// store, and therefore needs no closing and survives any crash.
package trace

import (
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/internal/trace/symbol"
)

var (
	path  = os.Getenv("CUASYNC_TRACE")
	start = time.Now()
	out   = sync.OnceValue(func() *file { return create(path) })

	lastTrack, lastFlow atomic.Uint64
)

// On reports whether a trace is being written. Check it before building names.
func On() bool { return path != "" }

// Start creates the file, so that a run with no events still leaves a trace.
func Start() {
	if On() {
		out()
	}
}

// Stop discards later events, and trims the blank space at the end of the file.
func Stop() {
	if On() {
		out().close()
	}
}

// Time is a moment in the trace.
type Time time.Duration

// Now returns the present moment.
func Now() Time { return Time(time.Since(start)) }

// Track is a row of the trace. Spans on one track must nest or be disjoint. Any
// goroutine may use it. The zero Track discards its events.
type Track uint64

// NewTrack adds a row. It returns the zero Track when tracing is off.
func NewTrack(name string) Track {
	if !On() {
		return 0
	}
	t := Track(lastTrack.Add(1))
	t.emit(&event{phase: metadata, name: "thread_name"}, []Detail{Text("name", name)})
	return t
}

// Detail is a fact that the viewer shows when its span is selected.
type Detail struct {
	key, text string
	number    uint64
	isNumber  bool
}

// Text returns a detail. One with an empty value is left out.
func Text(key, value string) Detail { return Detail{key: key, text: value} }

// Number returns a detail.
func Number(key string, value uint64) Detail { return Detail{key: key, number: value, isNumber: true} }

func (d Detail) present() bool { return d.isNumber || d.text != "" }

// Span records something that ran from start to end.
func (t Track) Span(name string, start, end Time, details ...Detail) {
	t.emit(&event{phase: span, name: name, time: start, length: max(end-start, 1)}, details)
}

// Flow names an arrow between two spans.
type Flow uint64

// NewFlow returns an unused arrow.
func NewFlow() Flow { return Flow(lastFlow.Add(1)) }

// FlowOut starts an arrow at the span that covers the given moment.
func (t Track) FlowOut(f Flow, at Time) {
	t.emit(&event{phase: flowStart, name: "token", flow: f, time: at}, nil)
}

// FlowIn ends an arrow at the span that covers the given moment.
func (t Track) FlowIn(f Flow, at Time) {
	t.emit(&event{phase: flowEnd, name: "token", flow: f, time: at}, nil)
}

// Point is a moment inside a span. The zero Point is nowhere.
type Point struct {
	Track Track
	Time  Time
	// Name says what produced it, for those that wait: a task's function, or a kernel.
	Name string
}

// Mark records a very short span now, for arrows to start or end at.
func (t Track) Mark(name string, details ...Detail) Point {
	now := Now()
	t.Span(name, now, now+2, details...)
	return Point{Track: t, Time: now + 1}
}

// Complete marks the moment at which the named producer completes something.
func (t Track) Complete(producer string) Point {
	p := t.Mark("complete")
	p.Name = producer
	return p
}

// WaitsFor is the detail that names what something has waited for.
func WaitsFor(producer string) Detail { return Text("waits for", producer) }

// Arrive marks the end of a wait, and draws an arrow to it from what ended it.
func (t Track) Arrive(from Point, mark string) { Arrow(from, t.Mark(mark, WaitsFor(from.Name))) }

// Step is a stretch in which a worker runs one task. Only that worker uses it.
type Step struct {
	Start    Time
	Function *symbol.Function // nil until the task says what it runs
	After    string           // the Name of the last Point that it waited for
}

// Name is that of the task's function.
func (s *Step) Name() string {
	if s.Function == nil {
		return "task"
	}
	return s.Function.Name
}

// Resume begins a step that runs f, with an arrow from what it has awaited unless that is nil.
func (t Track) Resume(f *symbol.Function, awaited any) *Step {
	s := &Step{Start: Now(), Function: f}
	s.After = t.ArrowFrom(awaited, "resume").Name
	return s
}

// End records a step that ends now.
func (t Track) End(s *Step) {
	source := ""
	if s.Function != nil {
		source = s.Function.Source
	}
	t.Span(s.Name(), s.Start, Now(), Text("source", source), WaitsFor(s.After))
}

// Arrow joins two points, unless one of them is nowhere.
func Arrow(from, to Point) {
	if from.Track == 0 || to.Track == 0 {
		return
	}
	f := NewFlow()
	from.Track.FlowOut(f, from.Time)
	to.Track.FlowIn(f, to.Time)
}

func (t Track) emit(e *event, details []Detail) {
	if t != 0 {
		e.track = t
		out().write(e, details)
	}
}
