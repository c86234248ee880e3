package sched

import (
	"sync/atomic"
	"time"
)

// Source holds requests that foreign code has posted, each on behalf of a worker
// or of an outside thread, and turns them into jobs.
type Source interface {
	// Attach and Detach bracket the time in which w is neither blocked nor gone.
	// Detach hands w what was posted on its behalf.
	Attach(w *Worker)
	Detach(w *Worker)
	// Pending reports whether there are requests that an idle worker should collect.
	Pending() bool
	// Collect hands w the requests within reach, and reports whether there were any.
	Collect(w *Worker, reach Reach) bool
	// Sweep submits every waiting request to the pool, and reports whether there were any.
	Sweep() bool
	// Expecting reports whether a request is likely soon, and worth spinning for.
	Expecting() bool
	// Yield offers a searcher's core to other threads.
	Yield()
	// Move takes the calling thread to another core.
	Move()
	// Park puts the calling thread to sleep until Unpark has been called with the
	// same word, and resets it. Workers that run foreign code keep their threads
	// like this: the kernel then keeps each on its core, and wakes it in one step.
	Park(word *atomic.Uint32)
	Unpark(word *atomic.Uint32)
}

// Reach says which requests a worker collects.
type Reach uint8

// Each Reach includes those before it.
const (
	Urgent  Reach = iota // of outside threads that are likely waiting for the result
	Outside              // of all outside threads
	Overdue              // and of workers that have been in one job since the last look
)

// sweep runs while any worker has a place in the pool. It serves the requests that
// none is free to collect, and looks less often while it finds none.
func (p *Pool) sweep() {
	for delay, awake := shortestSweep, true; awake; {
		time.Sleep(delay)
		if delay = min(2*delay, longestSweep); p.source.Sweep() {
			delay = shortestSweep
		}
		p.mu.Lock()
		awake = p.awake > 0 || p.withholdsPlaces()
		p.sweeping = awake
		p.mu.Unlock()
	}
}
