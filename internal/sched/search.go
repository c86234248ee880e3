package sched

import (
	"math/rand/v2"
	"runtime"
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

// takeOldest puts the oldest job of some queue ahead of the worker's own.
func (w *Worker) takeOldest() {
	if q, _, _ := w.pool.victim(); q != nil {
		w.publish(0)
		w.ready = q.takeOldest(w.ready, 1)
	}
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
	p := w.pool
	if p.threads == nil {
		runtime.Gosched() // A goroutine that the last job woke is queued behind this one.
	}
	start := now()
	w.setPatience(start-w.foundAt < worthStealing)
	before, lookedAt := watch(w.nextWindow()), start
	var lastSum uint32
	for active, t := start, start; p.worthSpinning(t-start, t-active); {
		q, epoch, sum := p.victim()
		t = w.spinUntil(before.queues, t+patience)
		if !w.found() && q != nil && q.epoch.Load() == epoch {
			w.ready = q.takeOldest(w.ready, stealLimit)
		}
		if sum != lastSum {
			active, lastSum = t, sum
		}
		if !w.found() && p.threads != nil {
			if t-lookedAt >= w.patience {
				if used := w.stealOverdue(&before); used && !w.found() {
					w.setPatience(true)
					w.standBy()
					start, active = now(), now() // If it slept, the next job would wake it.
				}
				before, lookedAt = watch(w.nextWindow()), now()
			}
			if !w.found() {
				p.threads.Yield(w)
			}
		}
		if w.found() {
			break
		}
	}
	w.foundAt = now()
}

// setPatience doubles or halves the patience with C jobs. Both looking at a queue and
// stealing from it slow its thread down, which tiny jobs do not repay.
func (w *Worker) setPatience(more bool) {
	if more && w.pool.threads != nil {
		w.patience = min(2*w.patience, longestPatience)
	} else {
		w.patience /= 2
	}
	w.patience = max(w.patience, patience)
}

func (p *Pool) worthSpinning(spun, quiet time.Duration) bool {
	if quiet < quietSpin && spun < longestSpin {
		return true
	}
	return p.threads != nil && spun < expectantSpin && searchers(p.demand.Load()) == 1 && p.threads.Expecting()
}

// spinUntil spins until the deadline, but steals at once from an urgent queue.
func (w *Worker) spinUntil(queues []ForeignQueue, deadline time.Duration) time.Duration {
	for {
		for range 8 {
			for _, q := range queues {
				if q.Urgent() && w.steal(q, stealLimit) {
					return deadline
				}
			}
			pause(1)
		}
		if t := now(); t >= deadline {
			return t
		}
	}
}
