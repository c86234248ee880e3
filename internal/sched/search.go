package sched

import (
	"math/rand/v2"
	"time"
)

// This file is how a worker with nothing to do finds jobs. Each function leaves
// the Go jobs that it finds in w.ready, and sets w.stolen for C jobs.

var began = time.Now()

func now() time.Duration { return time.Since(began) }

func (w *Worker) found() bool { return w.stolen || len(w.ready) > 0 }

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
func (w *Worker) grab() {
	if q, _, _ := w.pool.victim(); q != nil {
		w.ready = q.takeOldest(w.ready, stealLimit)
	}
	if !w.found() {
		w.stealAny(stealLimit)
	}
}

// takeOldest puts the oldest job of some Go queue, and of some C queue, ahead of the
// worker's own.
func (w *Worker) takeOldest() {
	if q, _, _ := w.pool.victim(); q != nil {
		w.publish(0)
		w.ready = q.takeOldest(w.ready, 1)
	}
	w.stealAny(1)
}

// search spins until it has a job or the pool has been quiet for a while.
func (w *Worker) search() {
	p := w.pool
	if !w.searching && searchers(p.demand.Load()) < p.maxSearchers {
		w.searching = true
		p.demand.Add(-searcher)
	}
	if w.searching && p.maxSearchers > 0 {
		w.spin()
	}
	if !w.found() {
		w.grab()
	}
}

func (w *Worker) spin() {
	p, start := w.pool, now()
	brisk := start-w.searched < quietSpin // The jobs since the last search were short.
	w.searched = start
	var lastSum uint32
	for active, t := start, start; p.worthSpinning(t-start, t-active); {
		q, epoch, sum := p.victim()
		used := w.watch(w.nextWindow(), t+patience)
		if !w.found() && q != nil && q.epoch.Load() == epoch {
			w.ready = q.takeOldest(w.ready, stealLimit)
		}
		if w.found() || p.host != nil && !w.shareCore(brisk) {
			return
		}
		if t = now(); used || sum != lastSum {
			active, lastSum = t, sum
		}
	}
}

func (p *Pool) worthSpinning(spun, quiet time.Duration) bool {
	if quiet < quietSpin && spun < longestSpin {
		return true
	}
	return p.host != nil && spun < expectantSpin && searchers(p.demand.Load()) == 1 && p.host.Expecting()
}

// watch spins until the deadline. It steals at once from an urgent queue, and at the end
// from one whose oldest job has lain there all the time. It reports whether any was used.
func (w *Worker) watch(queues []ForeignQueue, deadline time.Duration) (used bool) {
	var marks [searchWindow]uint64
	var occupied [searchWindow]bool
	for i, q := range queues {
		marks[i], occupied[i] = q.Look()
	}
	for waiting := true; waiting; waiting = now() < deadline {
		for range 8 {
			for _, q := range queues {
				if q.Urgent() && w.steal(q, stealLimit) {
					return true
				}
			}
			pause(1)
		}
	}
	for i, q := range queues {
		mark, still := q.Look()
		if occupied[i] && still && mark == marks[i] && w.steal(q, stealLimit) {
			return true
		}
		used = used || still || mark != marks[i]
	}
	return used
}

// shareCore offers the core to other threads, and reports whether to search on.
// If one took it, a lone worker is probably beside the thread that woke it, where
// the kernel may leave it for tens of milliseconds while other cores idle.
func (w *Worker) shareCore(mayMove bool) bool {
	p, before := w.pool, now()
	if p.host.Yield(); now()-before < crowded {
		return true
	}
	p.mu.Lock()
	alone := p.awake == 1
	p.mu.Unlock()
	if !mayMove || !alone || before-w.moved < moveEvery {
		return false
	}
	w.moved = before
	p.host.Move()
	return true
}
