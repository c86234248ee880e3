package async

import (
	"cmp"
	"slices"
	"sync"

	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/trace"
	"github.com/cuasync/cuasync/internal/trace/symbol"
)

// produced is an Awaitable of this package, or a type that embeds one.
type produced interface{ origin() trace.Point }

func init() { trace.Locate(produced.origin) }

func (t *Token) origin() trace.Point    { return t.details().origin }
func (v *Value[T]) origin() trace.Point { return v.token.origin() }
func (g *Group) origin() trace.Point    { return g.token.origin() }

func trackOf(w *sched.Worker) trace.Track {
	if w == nil {
		return trace.Goroutines()
	}
	return w.Track
}

// dependencies has, while tracing, the []Awaitable that each task's *Token waits for.
var dependencies sync.Map

func traceDependencies(task *Token, after []Awaitable) { dependencies.Store(task, slices.Clone(after)) }

// traceTask begins the step of a task that runs f, with arrows from everything that it has
// waited for. The result ends the step.
func traceTask(w *sched.Worker, task *Token, f *symbol.Function) (end func()) {
	step, track := &trace.Step{Start: trace.Now(), Function: f}, trackOf(w)
	if w == nil {
		track = trace.Borrow()
	}
	task.details().origin = trace.Point{Track: track, Name: f.Name} // traceCompletion adds the time.
	if after, ok := dependencies.LoadAndDelete(task); ok {
		var last trace.Point
		for _, a := range after.([]Awaitable) {
			if from := track.ArrowFrom(a, "resume"); from.Time >= last.Time {
				last = from
			}
		}
		step.After = last.Name
	}
	return func() {
		if track.End(step); w == nil {
			track.Return()
		}
	}
}

func (t *Token) traceCompletion(w *sched.Worker) {
	origin := &t.details().origin
	*origin = cmp.Or(origin.Track, trackOf(w)).Complete(cmp.Or(origin.Name, "a goroutine"))
}

func traceMember(a Awaitable) {
	Notify(a, func(error) { trace.Goroutines().ArrowFrom(a, "join group") })
}
