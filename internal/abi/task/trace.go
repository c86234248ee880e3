package task

// #include "internal.h"
import "C"

import (
	"cmp"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/cuasync/cuasync/internal/abi/object"
	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/trace"
	"github.com/cuasync/cuasync/internal/trace/symbol"
)

// A job's cause is the handle that it waited for, or a number that stands for the call that
// started it. Such numbers have no generation, so none is a handle.

// origins remembers, while tracing, where each cause came from. It is split by slot, so
// that workers seldom meet.
var origins [64]struct {
	mu          sync.Mutex
	completions map[uint64]completion // by slot
	starts      map[uint64]trace.Point
	_           cpu.CacheLinePad
}

var lastStart atomic.Uint32

type completion struct {
	handle object.Handle
	point  trace.Point
}

func init() {
	if !trace.On() {
		return
	}
	for i := range origins {
		origins[i].completions, origins[i].starts = map[uint64]completion{}, map[uint64]trace.Point{}
	}
	drainHooks.Add(symbol.Forget) // A runner frees its code after it has drained the tasks.
}

// SetOrigin says where in the trace a token was produced. The first origin stays, so a
// stream token's can be its kernel.
func SetOrigin(h object.Handle, p trace.Point) {
	o := &origins[h.Slot()%uint64(len(origins))]
	o.mu.Lock()
	defer o.mu.Unlock()
	if c := o.completions[h.Slot()]; c.handle != h || c.point.Track == 0 {
		o.completions[h.Slot()] = completion{h, p}
	}
}

func originOf(cause object.Handle) trace.Point {
	o := &origins[cause.Slot()%uint64(len(origins))]
	o.mu.Lock()
	defer o.mu.Unlock()
	if c := o.completions[cause.Slot()]; c.handle == cause {
		return c.point
	}
	p := o.starts[uint64(cause)]
	delete(o.starts, uint64(cause))
	return p
}

// TraceWait draws a wait of the caller that has just ended, and an arrow from what ended
// it. A task's wait has no span: it is the gap between two of its steps.
func TraceWait(name string, start trace.Time, from trace.Point) {
	t := threadFor(C.thread_own())
	t.track.Arrive(from, "resume")
	if t.shared.is_worker {
		t.step.After = cmp.Or(t.step.After, from.Name)
	} else {
		t.track.Span(name, start, trace.Now(), trace.WaitsFor(from.Name))
	}
}

//export goTraceNow
func goTraceNow() C.int64_t { return C.int64_t(trace.Now()) }

//export goTraceAwait
func goTraceAwait(h C.async_handle, start C.int64_t) {
	defer process.Guard()
	TraceWait("await", trace.Time(start), originOf(object.Handle(h)))
}

//export goTraceExecute
func goTraceExecute(shared *C.struct_thread) C.uint64_t {
	defer process.Guard()
	p, cause := threadFor(shared).track.Mark("execute"), object.Handle(lastStart.Add(1))
	o := &origins[cause.Slot()%uint64(len(origins))]
	o.mu.Lock()
	defer o.mu.Unlock()
	o.starts[uint64(cause)] = p
	return C.uint64_t(cause)
}

//export goTraceComplete
func goTraceComplete(shared *C.struct_thread, h C.async_handle) {
	defer process.Guard()
	t, producer := threadFor(shared), "a host thread"
	if shared.is_worker {
		producer = t.step.Name()
	}
	SetOrigin(object.Handle(h), t.track.Complete(producer))
}

//export goTraceJoin
func goTraceJoin(shared *C.struct_thread, member C.async_handle) {
	defer process.Guard()
	threadFor(shared).track.Arrive(originOf(object.Handle(member)), "join group")
}

// functionOf names a stack's task. MLIR resumes every coroutine through one function, which
// calls the first word of the frame.
func functionOf(s *C.struct_stack) *symbol.Function {
	f := symbol.At(uintptr(s.resume))
	if f.Name == "__resume" {
		return symbol.At(**(**uintptr)(unsafe.Pointer(&s.frame)))
	}
	return f
}

//export goTraceStep
func goTraceStep(shared *C.struct_thread, cause C.uint64_t) {
	defer process.Guard()
	t, function := threadFor(shared), functionOf(shared.stack)
	t.step = trace.Step{Start: trace.Now(), Function: function}
	if cause != 0 {
		from := originOf(object.Handle(cause))
		t.step.After = from.Name
		t.track.Arrive(from, "resume")
	}
}

//export goTraceStepEnd
func goTraceStepEnd(shared *C.struct_thread) {
	defer process.Guard()
	t := threadFor(shared)
	t.track.End(&t.step)
	t.step = trace.Step{}
}
