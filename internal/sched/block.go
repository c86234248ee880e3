package sched

import (
	"sync"
	"sync/atomic"
)

// Go code is not handed its worker, so a worker of a bounded pool is found here by its
// goroutine.
var (
	workerOf   sync.Map
	registered atomic.Int32
)

// Register lets [Blocking] find w from the calling goroutine, until leave is called.
func (w *Worker) Register() (leave func()) {
	g := goroutine()
	workerOf.Store(g, w)
	registered.Add(1)
	return func() {
		registered.Add(-1)
		workerOf.Delete(g)
	}
}

// callingWorker returns the caller, if that is a worker of a bounded pool.
func callingWorker() *Worker {
	if registered.Load() == 0 {
		return nil
	}
	entry, _ := workerOf.Load(goroutine())
	w, _ := entry.(*Worker)
	return w
}

// Blocking calls wait. If the caller is a worker of a bounded pool, another takes its
// place meanwhile.
func Blocking(wait func()) {
	if w := callingWorker(); w != nil {
		w.BeginBlock()
		defer w.EndBlock()
	}
	wait()
}

// BeginBlock gives the worker's place and its jobs to the others, until EndBlock. Pairs
// may nest.
func (w *Worker) BeginBlock() {
	p := w.pool
	if w.blocks++; w.blocks > 1 {
		return
	}
	w.publish(0)
	p.mu.Lock()
	p.awake--
	p.blocked++
	p.mu.Unlock()
	p.raise(1)
}

// EndBlock takes a place even if the pool is full. Waiting for one could deadlock
// behind jobs that spin for this one.
func (w *Worker) EndBlock() {
	p := w.pool
	if w.blocks--; w.blocks > 0 {
		return
	}
	p.demand.Add(-1)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.blocked--
	p.countAwake()
}

// AddWorkers lets n more workers run at once. A negative n takes that back, and the extra workers
// leave as they do after EndBlock.
func (p *Pool) AddWorkers(n int) { p.raise(int64(n)) }
