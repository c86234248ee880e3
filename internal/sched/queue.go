package sched

import (
	"sync"
	"sync/atomic"
)

// queue holds the jobs of one Go processor. Its owner takes the newest, which
// walks a task tree depth first; thieves take the oldest, the largest subtrees.
type queue struct {
	// epoch counts changes between empty and occupied, so it is odd while there
	// are jobs. A thief that reads the same odd value twice knows that the owner
	// has not caught up in between.
	epoch atomic.Uint32
	mu    sync.Mutex
	jobs  []Job // oldest first, from index first
	first int

	coroutines []*coroutine // unused ones
	_          [cacheLine - 72]byte
}

func occupied(epoch uint32) bool { return epoch&1 != 0 }

// push adds jobs so that the owner takes them in the order given.
func (q *queue) push(jobs ...Job) {
	q.mu.Lock()
	if len(q.jobs) == 0 {
		q.epoch.Add(1)
	}
	for i := len(jobs) - 1; i >= 0; i-- {
		q.jobs = append(q.jobs, jobs[i])
	}
	q.mu.Unlock()
}

func (q *queue) takeNewest() (job Job) {
	if !occupied(q.epoch.Load()) {
		return nil
	}
	q.mu.Lock()
	if last := len(q.jobs) - 1; last >= 0 {
		job = q.jobs[last]
		q.dropNewest()
	}
	q.mu.Unlock()
	return job
}

func (q *queue) dropNewest() {
	last := len(q.jobs) - 1
	q.jobs[last] = nil
	q.jobs = q.jobs[:last]
	q.shrink()
}

// takeOldest appends the older half of the jobs to into, but at most limit.
func (q *queue) takeOldest(into []Job, limit int) []Job {
	q.mu.Lock()
	if n := min((len(q.jobs)-q.first+1)/2, limit); n > 0 {
		taken := q.jobs[q.first : q.first+n]
		into = append(into, taken...)
		clear(taken)
		q.first += n
		q.shrink()
	}
	q.mu.Unlock()
	return into
}

// shrink follows each removal, and keeps the dead prefix shorter than the rest.
func (q *queue) shrink() {
	live := len(q.jobs) - q.first
	if live > q.first {
		return
	}
	copy(q.jobs, q.jobs[q.first:])
	clear(q.jobs[q.first:])
	q.jobs, q.first = q.jobs[:live], 0
	if live == 0 {
		q.epoch.Add(1)
		if cap(q.jobs) > keptJobs {
			q.jobs = nil
		}
	}
}
