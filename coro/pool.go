// Package coro suspends and resumes coroutines on a pool of workers.
//
// A coroutine is a [Frame]: state, and a Resume method that runs its next step.
// A step suspends the coroutine by passing the frame to [Pool.ResumeAfter] and returning.
// Until it is resumed, the coroutine holds no goroutine or thread. Code that was lowered
// from MLIR and linked through package cuda/lowered runs its coroutines on the [Default] pool.
package coro

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/settings"
	"github.com/cuasync/cuasync/internal/trace"
	"github.com/cuasync/cuasync/internal/trace/symbol"
)

// Frame is a suspended coroutine. A pool keeps it until it is resumed, and calls Resume
// once for each time that it was queued.
type Frame interface {
	// Resume runs the next step. A panic in it ends the program, as in a goroutine.
	Resume()
}

// Step is a function as a [Frame].
type Step func()

// Resume calls s.
func (s Step) Resume() { s() }

// Pool resumes frames on a bounded number of workers. It is safe for concurrent use.
// Get one from [NewPool] or [Default]: the zero Pool is not usable. An idle pool holds
// no goroutine, and needs no closing.
//
// While a step blocks in a Wait, Get or Synchronize of packages async and cuda, or in
// [Blocking], another worker takes its place. A step that blocks in any other way keeps
// its place, so fewer steps run meanwhile.
type Pool struct {
	workers *sched.Pool
	size    int
	frames  sync.Pool
}

// NewPool returns a pool that runs up to workers steps at once, at most 1,024. For 0 the
// number is CUASYNC_WORKERS, or else GOMAXPROCS.
func NewPool(workers int) (*Pool, error) {
	if workers < 0 || workers > settings.MaxWorkers {
		return nil, fmt.Errorf("coro: %d workers; use 0 to %d", workers, settings.MaxWorkers)
	}
	return newPool(workers, nil)
}

// Default returns the process's shared pool, which has the size of NewPool(0). If the
// program imports cuda/lowered, this pool also runs the tasks of lowered code, so
// the two kinds of work share the cores. A step on it must not call runtime.Goexit.
func Default() (*Pool, error) { return defaultPool() }

var defaultPool = sync.OnceValues(func() (*Pool, error) { return newPool(0, sched.LinkedThreads) })

func newPool(workers int, threads sched.ForeignThreads) (*Pool, error) {
	if workers == 0 {
		var err error
		if workers, err = settings.Workers(sched.Cores()); err != nil {
			return nil, fmt.Errorf("coro: %w", err)
		}
	}
	p := &Pool{workers: sched.New(sched.Config{Workers: workers, Threads: threads}), size: workers}
	p.frames.New = func() any { return &queued{pool: p} }
	return p, nil
}

// Workers returns how many steps may run at once.
func (p *Pool) Workers() int { return p.size }

// queued is a Frame as a job.
type queued struct {
	pool  *Pool
	frame Frame
}

func (q *queued) Run(w *sched.Worker) {
	frame := q.frame
	q.frame = nil
	q.pool.frames.Put(q)
	if trace.On() {
		traceStep(w, frame, nil)
		return
	}
	frame.Resume()
}

func traceStep(w *sched.Worker, f Frame, awaited async.Awaitable) {
	var function *symbol.Function
	if step, ok := f.(Step); ok {
		function = symbol.Of(step)
	} else {
		function = &symbol.Function{Name: reflect.TypeOf(f).String()}
	}
	defer w.Track.End(w.Track.Resume(function, awaited))
	f.Resume()
}

// Resume queues f. It does not block, and never runs f itself.
func (p *Pool) Resume(f Frame) {
	q := p.frames.Get().(*queued)
	q.frame = f
	p.workers.Submit(q)
}

// awaiting is a frame with what it waits for, so that a trace can join the two.
type awaiting struct {
	awaited async.Awaitable
	frame   Frame
}

func (a *awaiting) Run(w *sched.Worker) { traceStep(w, a.frame, a.awaited) }

// ResumeAfter queues f once a has completed, with or without an error; the step
// learns which from a.Poll. It does not block, and never runs f itself.
func (p *Pool) ResumeAfter(a async.Awaitable, f Frame) {
	if trace.On() {
		async.Notify(a, func(error) { p.workers.Submit(&awaiting{a, f}) })
		return
	}
	async.Notify(a, func(error) { p.Resume(f) })
}

// Drain blocks until no step is queued, running or blocked. It does not wait for
// frames that are still suspended. A step must not call it on its own pool.
func (p *Pool) Drain() {
	p.workers.Await(func(a sched.Activity) bool { return !a.Busy && a.Blocked == 0 })
}

// Blocking calls wait, and returns when that does. If the caller is a step, another worker
// takes its place meanwhile. Use it around a channel, a lock or slow I/O.
func Blocking(wait func()) { sched.Blocking(wait) }
