package cuda

import "github.com/cuasync/cuasync/internal/trace"

// In a trace, the arrow to an event's waiter starts at the work before the event.
func init() { trace.Locate(func(e *Event) trace.Point { return e.inner().Origin() }) }

// traceResume ends such an arrow on the row of the goroutines, if the event is ready.
func (e *Event) traceResume() {
	if !trace.On() {
		return
	}
	if ready, _ := e.Poll(); ready {
		trace.Goroutines().ArrowFrom(e, "resume")
	}
}
