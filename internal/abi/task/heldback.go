package task

// #include "internal.h"
import "C"

import (
	"slices"
	"sync/atomic"
	"time"
)

// MLIR's runtime runs a token's waiters inside the call that completes it, so a task may
// complete a token and then block until a waiter has run. Here the waiters are queued, and in a
// full pool nobody would take them. So a task that holds back its waiters gets an extra worker.
// Nothing signals that a task has blocked, so a goroutine looks while the pool is in use.

// lookPeriod is the time between two looks. It only sets how soon the extra worker comes.
const lookPeriod = 25 * time.Millisecond

var watching atomic.Bool

// heldBack identifies the waiters that a step has released, while they are still queued.
type heldBack struct {
	mark     uint64
	position int64
	budget   uint32
}

// heldBack is zero if the worker's present step holds back no waiter.
func (t *thread) heldBack() heldBack {
	w := t.shared
	mark, occupied := t.Look()
	position, budget := load(&w.released_below), atomic.LoadUint32((*uint32)(&w.budget))
	if !bool(w.is_worker) || !occupied || position <= t.Oldest() || budget != atomic.LoadUint32((*uint32)(&w.released_in)) {
		return heldBack{}
	}
	return heldBack{mark, position, budget}
}

func waitersAreHeldBack() bool {
	return slices.ContainsFunc(threads.list(), func(t *thread) bool { return t.heldBack() != heldBack{} })
}

// startWatching follows each start of a worker.
func startWatching() {
	if !watching.Load() && watching.CompareAndSwap(false, true) {
		go watchHeldBack()
	}
}

func watchHeldBack() {
	for inUse() {
		time.Sleep(lookPeriod)
		for _, t := range threads.list() {
			now := t.heldBack()
			if now != (heldBack{}) && now == t.lastHeldBack {
				t.extraWorkers.Add(1)
				pool.Load().AddWorkers(1)
			}
			t.lastHeldBack = now
		}
	}
	if watching.Store(false); inUse() {
		startWatching()
	}
}

func inUse() bool {
	a := activity()
	return a.Busy || a.Blocked > 0
}

// endExtraWorkers is for a worker that is between two steps.
func (t *thread) endExtraWorkers() {
	if t.extraWorkers.Load() > 0 {
		pool.Load().AddWorkers(-int(t.extraWorkers.Swap(0)))
	}
}
