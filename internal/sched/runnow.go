package sched

import (
	"iter"
	"runtime"
)

// A waiter may run the job that it waits for, which saves two wake-ups. It must not do so
// on its own goroutine, which runtime.Goexit in the job would end. So it switches to a
// coroutine, which costs far less than waking a goroutine.

// coroutine runs one job at a time for a waiter.
type coroutine struct {
	job    Job
	resume func() (usable, _ bool)
	stop   func()
}

// Every call that spans a switch costs a mispredicted return, so this file keeps them few.
func newCoroutine(lockWord int) *coroutine {
	c := new(coroutine)
	// Go refuses to switch from a goroutine that the job has left locked.
	finish := func() {
		for c.job = nil; lockedToThread(lockWord); {
			runtime.UnlockOSThread()
		}
	}
	c.resume, c.stop = iter.Pull(func(yield func(usable bool) bool) {
		defer func() {
			if c.job != nil { // The job called Goexit, which now stays suspended until stop.
				finish()
				yield(false)
			}
		}()
		for more := true; more; more = yield(true) {
			c.job.Run(nil)
			finish()
		}
	})
	return c
}

// RunNow runs a queued job, with no worker, and returns when that has ended. A worker may
// get the job too, so the job must see to it that only one of them does its work. RunNow
// does nothing for a caller that is locked to its thread, which Go will not switch from.
func (p *Pool) RunNow(job Job) {
	if lockedToThread(p.lockWord) {
		return
	}
	c := p.local().withdraw(job)
	if c == nil {
		c = newCoroutine(p.lockWord)
	}
	c.job = job
	if w := callingWorker(); w != nil { // The job may block in any way.
		w.BeginBlock()
		defer w.EndBlock()
	}
	if usable, _ := c.resume(); !usable {
		go c.stop() // It passes the Goexit on to its caller.
		return
	}
	p.local().keep(c)
	p.stopCoroutinesIfIdle()
}

// withdraw removes the job if it is the newest, and returns an unused coroutine or nil.
func (q *queue) withdraw(job Job) (c *coroutine) {
	q.mu.Lock()
	if last := len(q.jobs) - 1; last >= 0 && q.jobs[last] == job {
		q.dropNewest()
	}
	if last := len(q.coroutines) - 1; last >= 0 {
		c, q.coroutines = q.coroutines[last], q.coroutines[:last]
	}
	q.mu.Unlock()
	return c
}

func (q *queue) keep(c *coroutine) {
	q.mu.Lock()
	q.coroutines = append(q.coroutines, c)
	q.mu.Unlock()
}

// stopCoroutinesIfIdle sees to it that an idle pool holds no goroutine. It follows both the
// keeping of a coroutine and the leaving of a worker, so one of the two sees the other.
func (p *Pool) stopCoroutinesIfIdle() {
	if p.demand.Load() != p.places {
		return
	}
	for i := range p.queues {
		q := &p.queues[i]
		q.mu.Lock()
		unused := q.coroutines
		q.coroutines = nil
		q.mu.Unlock()
		for _, c := range unused {
			go c.stop() // The caller may be locked to its thread.
		}
	}
}
