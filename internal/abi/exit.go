package abi

// #include "async.h"
// #include "fail.h"
import "C"

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/trace"
)

// hooks is a list that only grows. It is safe for concurrent use.
type hooks[F any] struct {
	mu   sync.Mutex
	list []F
}

func (h *hooks[F]) add(f F) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.list = append(h.list, f)
}

func (h *hooks[F]) all() []F {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.list)
}

var drainHooks hooks[func()]

// onDrain has f called whenever tasks have been drained. f should finish outside
// work and complete the tokens that stand for it; tasks that this releases are
// drained in turn, and f is then called again.
func onDrain(f func()) {
	continuesOnError() // A bad setting is reported at the start, not at the first error.
	drainHooks.add(f)
	C.drain_at_exit()
}

// deadlockGrace is how long a drain waits once every task left is blocked in an
// await, which then only one of the program's own threads could end.
const deadlockGrace = 2 * time.Second

// givenUp is the state that a drain last reported, so that the next one need not.
var givenUp atomic.Pointer[sched.Activity]

//export goDrain
func goDrain() {
	defer guard()
	if callingWorker() == nil { // A task that calls exit cannot wait for itself.
		drain()
	}
}

func drain() {
	last := settle()
	for quietSince := time.Now(); ; {
		for _, f := range drainHooks.all() {
			f()
		}
		switch now := settle(); {
		case now != last:
			last, quietSince = now, time.Now()
		case now.Blocked == 0 || givenUp.Load() != nil && *givenUp.Load() == now:
			return
		case time.Since(quietSince) > deadlockGrace:
			givenUp.Store(&now)
			say("tasks are still blocked at the end of the program, waiting for:\n" + report(false))
			return
		default:
			time.Sleep(time.Millisecond)
		}
	}
}

// settle waits until no task can go on by itself, and returns the pool's state.
func settle() sched.Activity {
	sched.Default().Await(func(a sched.Activity) bool { return !a.Busy })
	if !tasksStarted.Load() {
		return sched.Activity{}
	}
	return tasks().pool.Await(func(a sched.Activity) bool {
		return !a.Busy && int64(a.Blocked) <= awaitingWorkers.Load()
	})
}

//export goExit
func goExit() {
	defer guard()
	goDrain() // Global destructors may have started more.
	reportLeaks()
	trace.Stop()
}
