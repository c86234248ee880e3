package sched

import (
	"container/heap"
	"math"
	"sync"
	"sync/atomic"
)

// line holds jobs by their Order. The queues are faster, but a job that starts
// before what it awaits costs a thread. So while threads are scarce, all jobs pass
// through here.
type line struct {
	scarce atomic.Bool // written under the pool's lock
	length atomic.Int64
	_      [cacheLine]byte
	mu     sync.Mutex
	jobs   byOrder
}

func (l *line) occupied() bool { return l.length.Load() > 0 }

// take returns the first job. If threads are scarce, w's jobs and all that are
// queued join the line before.
func (l *line) take(w *Worker) (job Job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.scarce.Load() {
		for q, _, _ := w.pool.victim(); q != nil; q, _, _ = w.pool.victim() {
			w.ready = q.takeOldest(w.ready, math.MaxInt)
		}
		for _, job := range w.ready {
			heap.Push(&l.jobs, job)
		}
		w.ready = nil
	}
	if len(l.jobs) > 0 {
		job = heap.Pop(&l.jobs).(Job)
	}
	if len(l.jobs) == 0 {
		l.jobs = nil
	}
	l.length.Store(int64(len(l.jobs)))
	return job
}

// nextInLine is next for a pool whose line is in use.
func (w *Worker) nextInLine() Job {
	p := w.pool
	for {
		job := p.line.take(w)
		if job.Runner != nil {
			w.publish(0)
			if p.line.occupied() {
				p.Wake()
			}
			return job
		}
		if !p.line.scarce.Load() {
			return w.nextQueued()
		}
		if !w.search() && !p.line.occupied() {
			return job
		}
	}
}

type byOrder []Job

func (h byOrder) Len() int           { return len(h) }
func (h byOrder) Less(i, j int) bool { return h[i].Order < h[j].Order }
func (h byOrder) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byOrder) Push(job any)      { *h = append(*h, job.(Job)) }

func (h *byOrder) Pop() any {
	last := len(*h) - 1
	job := (*h)[last]
	*h = (*h)[:last]
	return job
}
