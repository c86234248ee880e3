package task

// #include "async.h"
import "C"

import (
	"sync"

	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/trace"
)

// origins remembers, while tracing, where each slot's object was completed.
var origins = originLog{points: map[Handle]origin{}}

type origin struct {
	handle Handle
	point  trace.Point
}

type originLog struct {
	mu     sync.Mutex
	points map[Handle]origin
}

// set keeps an object's first origin, so that a stream token's can be its kernel.
func (l *originLog) set(h Handle, p trace.Point) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if o := l.points[h&C.INDEX_MASK]; o.handle != h || o.point.Track == 0 {
		l.points[h&C.INDEX_MASK] = origin{h, p}
	}
}

func (l *originLog) get(h Handle) trace.Point {
	l.mu.Lock()
	defer l.mu.Unlock()
	if o := l.points[h&C.INDEX_MASK]; o.handle == h {
		return o.point
	}
	return trace.Point{}
}

// TraceWait draws a wait of the calling C thread that has just ended, and an arrow
// from what ended it.
func TraceWait(name string, start trace.Time, from trace.Point) {
	track := mailboxFor(C.mailbox_mine()).clerk.track
	trace.Arrow(from, track.Mark("resume"))
	track.Span(name, start, trace.Now())
}

// tracedRunner draws an arrow from what released a job to the job.
type tracedRunner struct {
	sched.Runner
	from trace.Point
}

func (c *clerk) traced(r sched.Runner, dependency Handle) sched.Runner {
	if dependency == 0 {
		return &tracedRunner{r, c.track.Mark("execute")}
	}
	return &tracedRunner{r, origins.get(dependency)}
}

func (r *tracedRunner) Run(w *sched.Worker, frame uintptr) {
	trace.Arrow(r.from, w.Track.Mark("resume"))
	r.Runner.Run(w, frame)
}

// SetOrigin says where in the trace a token was produced.
func SetOrigin(h Handle, p trace.Point) { origins.set(h, p) }
