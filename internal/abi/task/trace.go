package task

// #include "internal.h"
import "C"

import (
	"sync"

	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/trace"
)

// origins remembers, while tracing, what each job's cause stands for: where an object was
// completed, or where a task was started.
var origins = originLog{completions: map[uint64]completion{}, starts: map[uint64]trace.Point{}}

type completion struct {
	handle Handle
	point  trace.Point
}

type originLog struct {
	mu          sync.Mutex
	completions map[uint64]completion // by slot
	starts      map[uint64]trace.Point
	lastStart   uint64 // These numbers have no generation, so none is a handle.
}

// SetOrigin says where in the trace a token was produced. The first origin stays, so a
// stream token's can be its kernel.
func SetOrigin(h Handle, p trace.Point) {
	origins.mu.Lock()
	defer origins.mu.Unlock()
	if c := origins.completions[h.Slot()]; c.handle != h || c.point.Track == 0 {
		origins.completions[h.Slot()] = completion{h, p}
	}
}

func (l *originLog) started(p trace.Point) (cause uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastStart++
	l.starts[l.lastStart] = p
	return l.lastStart
}

func (l *originLog) of(cause uint64) trace.Point {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.completions[Handle(cause).Slot()]; c.handle == Handle(cause) {
		return c.point
	}
	p := l.starts[cause]
	delete(l.starts, cause)
	return p
}

// TraceWait draws a wait of the caller that has just ended, and an arrow from what ended
// it. A task's wait has no span: it is the gap between two of its steps.
func TraceWait(name string, start trace.Time, from trace.Point) {
	t := threadFor(C.thread_own())
	trace.Arrow(from, t.track.Mark("resume"))
	if !t.shared.is_worker {
		t.track.Span(name, start, trace.Now())
	}
}

//export goTraceNow
func goTraceNow() C.int64_t { return C.int64_t(trace.Now()) }

//export goTraceAwait
func goTraceAwait(h C.async_handle, start C.int64_t) {
	defer process.Guard()
	TraceWait("await", trace.Time(start), origins.of(uint64(h)))
}

//export goTraceExecute
func goTraceExecute(shared *C.struct_thread) (cause C.uint64_t) {
	defer process.Guard()
	return C.uint64_t(origins.started(threadFor(shared).track.Mark("execute")))
}

//export goTraceComplete
func goTraceComplete(shared *C.struct_thread, h C.async_handle) {
	defer process.Guard()
	SetOrigin(Handle(h), threadFor(shared).track.Mark("complete"))
}

//export goTraceJoin
func goTraceJoin(shared *C.struct_thread, member C.async_handle) {
	defer process.Guard()
	trace.Arrow(origins.of(uint64(member)), threadFor(shared).track.Mark("join group"))
}

//export goTraceStep
func goTraceStep(shared *C.struct_thread, cause C.uint64_t) {
	defer process.Guard()
	t := threadFor(shared)
	if t.stepStart = trace.Now(); cause != 0 {
		trace.Arrow(origins.of(uint64(cause)), t.track.Mark("resume"))
	}
}

//export goTraceStepEnd
func goTraceStepEnd(shared *C.struct_thread, _ C.uintptr_t) {
	defer process.Guard()
	t := threadFor(shared)
	t.track.Span("task", t.stepStart, trace.Now())
}
