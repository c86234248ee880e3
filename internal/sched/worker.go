package sched

import (
	"fmt"
	"time"

	"github.com/cuasync/cuasync/internal/trace"
)

// Worker runs jobs. Only the job that it is running, or its thread, may use it.
type Worker struct {
	// Thread is the queue of the worker's C thread, if it has one. ForeignThreads.Start sets it.
	Thread ForeignQueue
	// AwakeAtStart is how many workers were awake when this one was made.
	AwakeAtStart int
	// Track is the worker's row in the trace. Each job draws its own span there.
	Track trace.Track

	pool      *Pool
	ready     []Job // released by the current job, and not yet visible to thieves
	ran       uint
	blocks    int
	window    int
	nextQueue uint // to steal from
	patience  time.Duration
	foundAt   time.Duration
	hasWorked bool
	stolen    bool // the thread has been given C jobs
	searching bool // counted in the demand word
	_         [cacheLine]byte
}

// start needs Wake to have counted a searcher.
func (p *Pool) start() {
	w := p.takeWorker()
	w.searching = true
	if p.threads != nil {
		p.threads.Start(w)
	} else {
		go w.workAsGoroutine()
	}
}

func (p *Pool) takeWorker() (w *Worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.countAwake()
	if last := len(p.unused) - 1; last >= 0 {
		w, p.unused = p.unused[last], p.unused[:last]
		return w
	}
	p.created++
	w = &Worker{AwakeAtStart: p.awake, pool: p, nextQueue: uint(p.created)}
	if trace.On() {
		w.Track = trace.NewTrack(fmt.Sprint("worker ", p.created))
	}
	return w
}

// countAwake needs p.mu.
func (p *Pool) countAwake() {
	p.awake++
	p.starts++
}

// Ready queues a job that the current one has released. The first such job runs
// next on this worker, without touching a queue. Others see none of them until
// the current job returns, so call it only when that is about to happen.
func (w *Worker) Ready(job Job) { w.ready = append(w.ready, job) }

func (w *Worker) workAsGoroutine() {
	if w.pool.bound > 0 {
		defer w.Register()()
	}
	outcome := Idle
	defer func() { w.Leave(outcome) }() // also if a job calls runtime.Goexit
	outcome = w.Work()
}

// Outcome is why a worker has stopped running Go jobs.
type Outcome uint8

// After Idle or Surplus the worker must Leave.
const (
	Stolen  Outcome = iota // its thread has been given C jobs
	Idle                   // it found no work
	Surplus                // another took its place while it blocked, and the pool is overfull
)

// Work runs Go jobs, and searches for work when it has none.
func (w *Worker) Work() Outcome {
	if w.stolen = false; w.searching {
		if w.standBy(); !w.found() {
			w.grab() // It was woken for work that is there already.
		}
	} else if w.surplus() {
		return Surplus
	}
	for job := w.next(); job != nil; job = w.next() {
		job.Run(w)
		if w.surplus() {
			return Surplus
		}
		if w.ran++; w.ran%fairEvery == 0 {
			if w.stealAny(1); w.stolen {
				w.publish(0)
				break
			}
		} else if w.ran%fairEvery == fairEvery/2 {
			w.takeOldest()
		}
	}
	if w.stolen {
		return Stolen
	}
	return Idle
}

// TakeTurn is for a thread that has run many C jobs in a row. It runs a Go job that is
// waiting, and gives the thread the oldest job of some queue, so that none starves.
func (w *Worker) TakeTurn() Outcome {
	if w.surplus() {
		return Surplus
	}
	w.stolen = false
	if w.takeOldest(); len(w.ready) > 0 {
		w.next().Run(w)
		w.publish(0)
	}
	w.stealAny(1)
	return Stolen
}

// surplus gives up the worker's place if the pool is overfull.
func (w *Worker) surplus() bool {
	d := w.pool.demand.Load()
	return freePlaces(d) < 0 && w.pool.demand.CompareAndSwap(d, d+1)
}

// next returns the Go job to run. There is none if the worker is idle or has C jobs.
func (w *Worker) next() (job Job) {
	if len(w.ready) == 0 && !w.stolen {
		if job = w.pool.local().takeNewest(); job == nil {
			w.search()
		}
	}
	if job == nil && len(w.ready) > 0 {
		job, w.ready[0] = w.ready[0], nil
		w.publish(1)
	}
	if w.searching && (job != nil || w.stolen) {
		w.searching, w.hasWorked = false, true
		w.pool.raise(searcher)
	}
	return job
}

// publish empties w.ready, and submits all but its first skip jobs.
func (w *Worker) publish(skip int) {
	if rest := w.ready[skip:]; len(rest) > 0 {
		w.pool.Submit(rest...)
		clear(rest)
		if cap(w.ready) > keptJobs {
			w.ready = nil
		}
	}
	w.ready = w.ready[:0]
}

// Leave gives back the worker's place, and reports whether the pool keeps the worker to
// start it again. That may happen before Leave returns.
func (w *Worker) Leave(why Outcome) (kept bool) {
	p := w.pool
	w.publish(0)
	p.foreign.prune()
	var held int64
	if why != Surplus {
		held++
	}
	if w.searching {
		held += searcher
	}
	p.mu.Lock()
	p.awake--
	if kept = len(p.unused) < max(len(p.queues), p.bound) || trace.On() && p.threads == nil; kept {
		p.unused = append(p.unused, w)
	}
	p.mu.Unlock()
	p.raise(held)
	p.stopCoroutinesIfIdle()
	return kept
}
