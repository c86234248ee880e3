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

// goDrain finishes the tasks and the device work that are left, as far as they can finish.
// A runner's hook or a later exit handler may still complete what the others wait for.
//
//export goDrain
func goDrain(atExit C.bool) {
	defer process.Guard()
	drain(bool(atExit))
}

// goExit comes after the program's exit handlers and global destructors.
//
//export goExit
func goExit() {
	defer process.Guard()
	if !drain(true) {
		process.Fatal(errors.New("the program has ended, and no thread is left that could let these tasks finish:\n" + process.Report(false)))
	}
	process.ReportLeaks()
	trace.Stop()
}

// longestDelay is the most time between two looks at the pool. A look at every thread of the
// process costs more, so that waits until the delay has grown to this.
const longestDelay = 5 * time.Millisecond

// drain returns false if tasks are left that provably cannot finish. Only at exit does it wait
// for suspended frames, or give up on a task that holds its worker. Each conclusion holds only
// if no worker has started since the observations that it rests on began.
func drain(atExit bool) (finished bool) {
	if t := C.thread_current(); t != nil && t.is_worker {
		return true // A task that calls exit cannot wait for itself.
	}
	for delay := 10 * time.Microsecond; ; delay = min(2*delay, longestDelay) {
		before := activity()
		if !before.Busy {
			finishOutsideWork()
			parked, suspended := threads.waitingTasks()
			if parked == 0 && before.Blocked == 0 && (suspended == 0 || !atExit) && activity() == before {
				return true
			}
		}
		if delay == longestDelay && (atExit || !before.Busy) && process.OthersSleepThrough(finishOutsideWork) &&
			!waitersAreHeldBack() && activity() == before {
			return false
		}
		time.Sleep(delay)
	}
}

func finishOutsideWork() {
	for _, f := range drainHooks.All() {
		f()
	}
	sched.Default().Await(func(a sched.Activity) bool { return !a.Busy })
}

func activity() sched.Activity {
	if p := pool.Load(); p != nil {
		return p.Activity()
	}
	return sched.Activity{}
}
