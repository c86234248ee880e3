package task

// #include "async.h"
// #include "../process/process.h"
import "C"

import (
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/trace"
)

var drainHooks process.Hooks[func()]

// OnDrain has f called whenever tasks have been drained. f should finish outside
// work and complete the tokens that stand for it; tasks that this releases are
// drained in turn, and f is then called again.
func OnDrain(f func()) {
	process.ContinuesOnError() // A bad setting is reported at the start, not at the first error.
	drainHooks.Add(f)
	C.drain_at_exit()
}

// deadlockGrace is how long a drain waits once every task left is blocked in an
// await, which then only one of the program's own threads could end.
const deadlockGrace = 2 * time.Second

// givenUp is the state that a drain last reported, so that the next one need not.
var givenUp atomic.Pointer[sched.Activity]

//export goDrain
func goDrain() {
	defer process.Guard()
	if callingWorker() == nil { // A task that calls exit cannot wait for itself.
		drain()
	}
}

func drain() {
	last := settle()
	for quietSince := time.Now(); ; {
		for _, f := range drainHooks.All() {
			f()
		}
		switch now := settle(); {
		case now != last:
			last, quietSince = now, time.Now()
		case now.Blocked == 0 || givenUp.Load() != nil && *givenUp.Load() == now:
			return
		case time.Since(quietSince) > deadlockGrace:
			givenUp.Store(&now)
			process.Say("tasks are still blocked at the end of the program, waiting for:\n" + process.Report(false))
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
	defer process.Guard()
	goDrain() // Global destructors may have started more.
	process.ReportLeaks()
	trace.Stop()
}
