// Package trace writes the file that CUASYNC_TRACE names, in the Trace Event
// JSON format that Perfetto opens.
//
// Each event goes straight to the file, followed by a closing bracket that the
// next event overwrites. The file is therefore whole between any two events, and
// needs no closing.
package trace

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

var (
	path  = os.Getenv("CUASYNC_TRACE")
	start = time.Now()
	out   = sync.OnceValue(func() *writer { return create(path) })

	lastTrack, lastFlow atomic.Uint64
)

// On reports whether a trace is being written. Check it before building names.
func On() bool { return path != "" }

// Time is a moment in the trace.
type Time time.Duration

// Now returns the present moment.
func Now() Time { return Time(time.Since(start)) }

func (t Time) microseconds() float64 { return float64(t) / 1e3 }

// Track is a row of the trace. Spans on one track must nest or be disjoint. The
// zero Track discards its events.
type Track uint64

// NewTrack adds a row. It returns the zero Track when tracing is off.
func NewTrack(name string) Track {
	if !On() {
		return 0
	}
	t := Track(lastTrack.Add(1))
	t.emit(event{Phase: "M", Name: "thread_name", Args: map[string]string{"name": name}})
	return t
}

// Span records something that ran from start to end.
func (t Track) Span(name string, start, end Time) {
	t.emit(event{Phase: "X", Name: name, Time: start.microseconds(), Length: max(end-start, 1).microseconds()})
}

// Flow names an arrow between two spans.
type Flow uint64

// NewFlow returns an unused arrow.
func NewFlow() Flow { return Flow(lastFlow.Add(1)) }

// FlowOut starts an arrow at the span that covers the given moment.
func (t Track) FlowOut(f Flow, at Time) {
	t.emit(event{Phase: "s", Name: "token", Category: "token", Flow: f, Time: at.microseconds()})
}

// FlowIn ends an arrow at the span that covers the given moment.
func (t Track) FlowIn(f Flow, at Time) {
	t.emit(event{Phase: "f", Name: "token", Category: "token", Flow: f, Binding: "e", Time: at.microseconds()})
}

// Point is a moment inside a span. The zero Point is nowhere.
type Point struct {
	Track Track
	Time  Time
}

// Mark records a very short span now, for arrows to start or end at.
func (t Track) Mark(name string) Point {
	now := Now()
	t.Span(name, now, now+2)
	return Point{t, now + 1}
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

type event struct {
	Phase    string            `json:"ph"`
	Name     string            `json:"name"`
	Category string            `json:"cat,omitempty"`
	Process  int               `json:"pid"`
	Track    Track             `json:"tid"`
	Time     float64           `json:"ts"`
	Length   float64           `json:"dur,omitempty"`
	Flow     Flow              `json:"id,omitempty"`
	Binding  string            `json:"bp,omitempty"`
	Args     map[string]string `json:"args,omitempty"`
}

func (t Track) emit(e event) {
	if t != 0 {
		e.Process, e.Track = 1, t
		out().write(e)
	}
}

// Start creates the file, so that a run with no events still leaves a trace.
func Start() {
	if On() {
		out()
	}
}

// Stop waits for the event being written and discards later ones. Ending the
// process could otherwise cut a write short at a page boundary.
func Stop() {
	if On() {
		w := out()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.file = nil
	}
}

type writer struct {
	mu   sync.Mutex
	file *os.File // nil once stopped
	end  int64    // where the closing bracket begins
}

const closing = "\n]\n"

func create(path string) *writer {
	file, err := os.Create(path)
	w := &writer{file: file}
	if err != nil {
		w.stop(err)
	}
	w.append(`[{"ph":"M","name":"process_name","pid":1,"tid":0,"args":{"name":"cuasync"}}`)
	return w
}

func (w *writer) write(e event) {
	text, _ := json.Marshal(e) // Strings and finite numbers always encode.
	w.append(",\n" + string(text))
}

func (w *writer) append(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file == nil {
		return
	}
	if _, err := w.file.WriteAt([]byte(text+closing), w.end); err != nil {
		w.stop(err)
	}
	w.end += int64(len(text))
}

// stop gives up the trace but not the program, whose results matter more.
func (w *writer) stop(err error) {
	fmt.Fprintf(os.Stderr, "cuasync: CUASYNC_TRACE: %v; tracing stops\n", err)
	w.file = nil
}
