package async

import (
	"slices"
	"sync"

	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/trace"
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

// traceStart draws arrows to a task from everything that it has waited for.
func traceStart(w *sched.Worker, task *Token) {
	if after, ok := dependencies.LoadAndDelete(task); ok {
		for _, a := range after.([]Awaitable) {
			trackOf(w).ArrowFrom(a, "resume")
		}
	}
}

func traceMember(a Awaitable) {
	Notify(a, func(error) { trace.Goroutines().ArrowFrom(a, "join group") })
}
