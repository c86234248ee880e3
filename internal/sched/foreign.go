package sched

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// ForeignThreads supplies the workers of a pool that also runs C code. Such a thread runs the C
// jobs in a queue of its own, and calls [Worker.Work] to be told what to do next.
type ForeignThreads interface {
	// Attach is called once, and returns where the pool is to keep its demand word.
	// Whoever adds to a ForeignQueue must then call Wake if the word is positive.
	Attach(p *Pool) (demand *atomic.Int64)
	// Start has w's thread call Work, and makes that thread the first time.
	Start(w *Worker)
	// Expecting reports whether a job is likely soon, and worth spinning for.
	Expecting() bool
	// Yield offers the core of w's thread to other threads.
	Yield(w *Worker)
	// Progress returns a number that changes as workers begin C jobs.
	Progress() uint64
	// AsleepInTasks counts the workers whose C task is blocked in the system.
	AsleepInTasks() int
	// Nap has w's thread sleep for about d, or until a thread that was Busy goes to sleep.
	Nap(w *Worker, d time.Duration)
}

// LinkedThreads is set during initialization if the program links the C interface.
var LinkedThreads ForeignThreads

// ForeignQueue holds the C jobs that one thread has started or released.
type ForeignQueue interface {
	// Look reports whether there are jobs. The mark changes whenever the oldest is taken.
	Look() (mark uint64, occupied bool)
	// Urgent reports whether there are jobs that the thread is probably waiting for.
	Urgent() bool
	// Busy reports whether the thread is not a worker and probably needs a core: it has
	// queued a job since it last slept in an await, and since NotBusy.
	Busy() bool
	NotBusy()
	// ProcessorTime returns how long the thread has run.
	ProcessorTime() time.Duration
	// Steal gives up to limit of the oldest jobs to w's thread, and reports whether it did.
	Steal(w *Worker, limit int) bool
	// Listed is the flag that says whether the pool looks at this queue. Whoever adds a
	// job must then read it, and call [Pool.List] if it is zero.
	Listed() *atomic.Uint32
}

// foreignQueues lists the queues that have been used lately, and is read without a lock.
//
// No job is overlooked, as each side writes before it reads: a thread adds a job and
// then reads the flag, and prune clears the flag and then looks for jobs.
type foreignQueues struct {
	listed atomic.Pointer[[]ForeignQueue]
	mu     sync.Mutex
}

func (f *foreignQueues) list() []ForeignQueue {
	if list := f.listed.Load(); list != nil {
		return *list
	}
	return nil
}

// List has the pool look at q.
func (p *Pool) List(q ForeignQueue) {
	f := &p.foreign
	f.mu.Lock()
	defer f.mu.Unlock()
	if q.Listed().Swap(1) == 0 {
		f.listed.Store(new(append(f.list(), q)))
	}
}

// prune drops the empty queues from a long list, so that idle threads cost searchers nothing.
func (f *foreignQueues) prune() {
	if len(f.list()) <= 2*searchWindow {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listed.Store(new(slices.DeleteFunc(slices.Clone(f.list()), func(q ForeignQueue) bool {
		q.Listed().Store(0)
		if holdsJobs(q) {
			q.Listed().Store(1)
			return false
		}
		return true
	})))
}

func holdsJobs(q ForeignQueue) bool {
	_, occupied := q.Look()
	return occupied
}

func (f *foreignQueues) occupied() bool { return slices.ContainsFunc(f.list(), holdsJobs) }

// nextWindow returns the next few queues, in turn. A searcher watches only those, so
// its cost does not grow with the number of threads.
func (w *Worker) nextWindow() []ForeignQueue {
	list := w.pool.foreign.list()
	if w.window += searchWindow; w.window >= len(list) {
		w.window = 0
	}
	return list[w.window:min(w.window+searchWindow, len(list))]
}

// stealAny takes jobs from the next queue, in turn, that has some.
func (w *Worker) stealAny(limit int) {
	list := w.pool.foreign.list()
	for range list {
		w.nextQueue++
		if q := list[w.nextQueue%uint(len(list))]; holdsJobs(q) && w.steal(q, limit) {
			return
		}
	}
}

func (w *Worker) steal(q ForeignQueue, limit int) bool {
	w.stolen = q.Steal(w, limit)
	return w.stolen
}

// watched is what some queues looked like a while ago.
type watched struct {
	queues   []ForeignQueue
	marks    [searchWindow]uint64
	occupied [searchWindow]bool
}

func watch(queues []ForeignQueue) watched {
	before := watched{queues: queues}
	for i, q := range queues {
		before.marks[i], before.occupied[i] = q.Look()
	}
	return before
}

// stealOverdue steals from a queue whose oldest job has lain there since before, unless the
// worker has work by now. It reports whether any queue is in use.
func (w *Worker) stealOverdue(before *watched) (used bool) {
	for i, q := range before.queues {
		if w.found() {
			break
		}
		mark, occupied := q.Look()
		if before.occupied[i] && occupied && mark == before.marks[i] {
			w.steal(q, stealLimit)
		}
		used = used || occupied || mark != before.marks[i]
	}
	return used
}
