package sched

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cuasync/cuasync/internal/trace"
)

// Worker runs jobs. Only the job that it is running may use it.
type Worker struct {
	// Local belongs to the pool's Source.
	Local unsafe.Pointer
	// Track is the worker's row in the trace.
	Track trace.Track

	pool      *Pool
	ready     []Job // released by the current job, and not yet visible to thieves
	ran       uint
	searched  time.Duration
	moved     time.Duration
	parked    atomic.Uint32
	searching bool // counted in the demand word
	_         [cacheLine]byte
}

func (p *Pool) start() {
	switch w, used := p.takeWorker(); {
	case p.source == nil:
		go w.work()
	case used:
		p.source.Unpark(&w.parked)
	default:
		go w.workOnThread()
	}
}

func (p *Pool) takeWorker() (w *Worker, used bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.countAwake()
	if last := len(p.unused) - 1; last >= 0 {
		w, p.unused = p.unused[last], p.unused[:last]
		return w, true
	}
	w = &Worker{pool: p}
	p.created++
	if trace.On() {
		w.Track = trace.NewTrack(fmt.Sprint("worker ", p.created))
	}
	return w, false
}

// countAwake needs p.mu.
func (p *Pool) countAwake() {
	p.awake++
	p.starts++
	if p.source != nil && !p.sweeping {
		p.sweeping = true
		go p.sweep()
	}
}

// Ready queues a job that the current one has released. The first such job runs
// next on this worker, without touching a queue. Others see none of them until
// the current job returns, so call it only when that is about to happen.
func (w *Worker) Ready(job Job) { w.ready = append(w.ready, job) }

func (w *Worker) workOnThread() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for w.work() {
		w.pool.source.Park(&w.parked)
	}
}

// work runs jobs until there are none, and reports whether the pool keeps the
// worker for later. Wake has counted it as a searcher.
func (w *Worker) work() (kept bool) {
	p := w.pool
	w.searching = true
	if p.source != nil {
		p.source.Attach(w)
	} else if p.bounded {
		defer w.enrol()()
	}
	held := int64(1)
	defer func() { kept = w.exit(held) }() // also if a job calls runtime.Goexit

	w.grab()
	for job := w.next(); job.Runner != nil; job = w.next() {
		if trace.On() {
			start := trace.Now()
			job.Runner.Run(w, job.Arg)
			w.Track.Span("task", start, trace.Now())
		} else {
			job.Runner.Run(w, job.Arg)
		}
		// A worker that was replaced while it blocked leaves the pool overfull.
		if d := p.demand.Load(); spare(d) < 0 && p.demand.CompareAndSwap(d, d+1) {
			held = 0
			break
		}
	}
	return kept
}

// next returns the job to run, or none if the worker should exit.
func (w *Worker) next() (job Job) {
	if w.ran++; w.ran%fairEvery == 0 {
		w.serveOldest()
	}
	if line := &w.pool.line; line.scarce.Load() || line.occupied() {
		job = w.nextInLine()
	} else {
		job = w.nextQueued()
	}
	if w.searching && job.Runner != nil {
		w.searching = false
		w.pool.raise(searcher)
	}
	return job
}

func (w *Worker) nextQueued() (job Job) {
	if len(w.ready) == 0 {
		if job = w.pool.local().takeNewest(nil); job.Runner != nil || !w.search() {
			return job
		}
	}
	job, w.ready[0] = w.ready[0], Job{}
	w.publish(1)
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

// leave hands the worker's jobs to the others.
func (w *Worker) leave() {
	if source := w.pool.source; source != nil {
		source.Detach(w)
	}
	w.publish(0)
}

// exit ends the worker, and gives back the places in the pool that it holds.
func (w *Worker) exit(held int64) (kept bool) {
	p := w.pool
	w.leave()
	if w.searching {
		held += searcher
	}
	p.mu.Lock()
	p.awake--
	if kept = len(p.unused) < len(p.queues) || trace.On() && p.source == nil; kept {
		p.unused = append(p.unused, w)
	}
	p.mu.Unlock()
	p.raise(held)
	return kept
}
