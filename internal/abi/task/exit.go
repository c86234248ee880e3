package task

// #include "internal.h"
import "C"

import (
	"errors"
	"time"

	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/trace"
)

var drainHooks process.Hooks[func()]

// OnDrain has f called whenever tasks have been drained. f should finish the outside work
// that can finish by itself, and complete the tokens that stand for it. Tasks that this
// releases are drained in turn, and f is then called again.
func OnDrain(f func()) {
	process.ContinuesOnError() // A bad setting is reported at the start, not at the first error.
	drainHooks.Add(f)
	C.drain_at_exit()
}

// goDrain finishes the tasks and the device work that are left. A runner's hook may be
// followed by more of the program, which could still complete what tasks wait for. So only
// at exit does it wait for suspended frames, or give up on tasks.
//
//export goDrain
func goDrain(atExit C.bool) {
	defer process.Guard()
	if t := C.thread_current(); t != nil && t.is_worker {
		return // A task that calls exit cannot wait for itself.
	}
	if !drain(bool(atExit)) && bool(atExit) {
		process.Fatal(errors.New("the program has ended, and no thread is left that could let these tasks finish:\n" + process.Report(false)))
	}
}

// drain returns false if tasks are left that provably cannot finish. Each conclusion holds
// only if no worker has started since the observations that it rests on began.
func drain(suspendedToo bool) (finished bool) {
	stuck := false
	for delay := 50 * time.Microsecond; ; {
		before := idlePool()
		for _, f := range drainHooks.All() {
			f()
		}
		sched.Default().Await(idle)
		parked, suspended := threads.waitingTasks()
		finished = parked == 0 && before.Blocked == 0 && (suspended == 0 || !suspendedToo)
		wasStuck := stuck
		stuck = !finished && process.OthersAsleep()
		switch {
		case idlePool() != before:
			stuck = false
		case finished || stuck && wasStuck: // The hooks ran once more after the last thread stopped.
			return finished
		default:
			time.Sleep(delay)
			delay = min(2*delay, 10*time.Millisecond)
		}
	}
}

func idle(a sched.Activity) bool { return !a.Busy }

// idlePool waits until no task is queued or running.
func idlePool() sched.Activity {
	if p := pool.Load(); p != nil {
		return p.Await(idle)
	}
	return sched.Activity{}
}

//export goExit
func goExit() {
	defer process.Guard()
	goDrain(true) // Global destructors may have started more.
	process.ReportLeaks()
	trace.Stop()
}
