package sched

import (
	"math/rand/v2"
	"time"
)

// This file is how a worker with nothing to do finds jobs. Each function leaves
// what it finds in w.ready.

var began = time.Now()

func now() time.Duration { return time.Since(began) }

// collect asks the Source, and reports whether it had any request.
func (w *Worker) collect(reach Reach) bool {
	return w.pool.source != nil && w.pool.source.Collect(w, reach)
}

// victim returns an occupied queue, and a sum that changes when any queue is used.
func (p *Pool) victim() (q *queue, epoch, sum uint32) {
	i := rand.IntN(len(p.queues))
	for range p.queues {
		if i++; i == len(p.queues) {
			i = 0
		}
		e := p.queues[i].epoch.Load()
		if occupied(e) {
			return &p.queues[i], e, sum + e
		}
		sum += e
	}
	return nil, 0, sum
}

// grab takes any work at once.
func (w *Worker) grab() bool {
	if q, _, _ := w.pool.victim(); q != nil {
		w.ready = q.takeOldest(w.ready, stealLimit)
	}
	if len(w.ready) == 0 {
		w.collect(Overdue)
	}
	return len(w.ready) > 0
}

// serveOldest puts the oldest job of some queue ahead of the worker's own.
func (w *Worker) serveOldest() {
	p := w.pool
	if q, _, _ := p.victim(); q != nil {
		w.publish(0)
		w.ready = q.takeOldest(w.ready, 1)
	}
	w.collect(Outside)
}

// search spins until it has a job or the pool has been quiet for a while.
func (w *Worker) search() bool {
	p := w.pool
	if w.collect(Urgent) && len(w.ready) > 0 {
		return true
	}
	if p.maxSearchers == 0 {
		return w.grab()
	}
	if !w.searching {
		// Work often comes at once, and then no shared word has been written.
		if p.source != nil {
			if w.linger(now() + patience/4); len(w.ready) > 0 {
				return true
			}
		}
		if searchers(p.demand.Load()) >= p.maxSearchers {
			return w.grab()
		}
		w.searching = true
		p.demand.Add(-searcher)
	}

	var lastSum uint32
	start := now()
	brisk := start-w.searched < quietSpin // The jobs since the last search were short.
	w.searched = start
	for active, t := start, start; p.worthSpinning(t-start, t-active); {
		q, epoch, sum := p.victim()
		if t = w.linger(t + patience); len(w.ready) > 0 {
			return true
		}
		if q != nil && q.epoch.Load() == epoch {
			w.ready = q.takeOldest(w.ready, stealLimit)
		}
		if len(w.ready) == 0 && (w.collect(Overdue) || sum != lastSum) {
			active, lastSum = t, sum
		}
		if len(w.ready) > 0 {
			return true
		}
		if p.source != nil && !w.shareCore(brisk) {
			break
		}
	}
	return w.grab()
}

func (p *Pool) worthSpinning(spun, quiet time.Duration) bool {
	if p.line.occupied() {
		return false
	}
	if quiet < quietSpin && spun < longestSpin {
		return true
	}
	return p.source != nil && spun < expectantSpin && searchers(p.demand.Load()) == 1 && p.source.Expecting()
}

// shareCore offers the core to other threads, and reports whether to search on.
// If one took it, a lone worker is probably beside the thread that woke it, where
// the kernel may leave it for tens of milliseconds while other cores idle.
func (w *Worker) shareCore(mayMove bool) bool {
	p, before := w.pool, now()
	if p.source.Yield(); now()-before < crowded {
		return true
	}
	p.mu.Lock()
	alone := p.awake == 1
	p.mu.Unlock()
	if !mayMove || !alone || before-w.moved < moveEvery {
		return false
	}
	w.moved = before
	p.source.Move()
	return true
}

// linger spins until the deadline or an urgent job, and returns the time.
func (w *Worker) linger(deadline time.Duration) time.Duration {
	for {
		for range 16 {
			if w.collect(Urgent) && len(w.ready) > 0 {
				return 0
			}
			pause(1)
		}
		if t := now(); t >= deadline {
			return t
		}
	}
}
