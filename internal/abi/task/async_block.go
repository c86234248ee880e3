package task

// #include "async.h"
import "C"

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/trace"
)

// maxReplacedWorkers bounds the threads that blocked tasks take. Any more keep
// their places in the pool, and so hold up the tasks that are queued.
const maxReplacedWorkers = 8192

// blockedWorkers counts the blocked tasks, and awaitingWorkers those in an await.
var blockedWorkers, awaitingWorkers atomic.Int64

// callingWorker returns the worker whose task has called into Go, or nil.
func callingWorker() *sched.Worker {
	if shared := C.mailbox_current(); shared != nil && !shared.guest {
		return mailboxFor(shared).author
	}
	return nil
}

// Blocking calls wait. If a task is the caller, its worker is replaced meanwhile.
func Blocking(wait func()) {
	w := callingWorker()
	if w == nil {
		wait()
		return
	}
	if blockedWorkers.Add(1) > maxReplacedWorkers && watchingLimit.CompareAndSwap(false, true) {
		go watchLimit()
	}
	C.mailbox_make_current(nil)
	order := mailboxOf(w).nextOrder()
	w.Block(wait)
	mailboxOf(w).setNextOrder(order) // The task goes on with another mailbox.
	C.mailbox_make_current(mailboxOf(w).shared)
	blockedWorkers.Add(-1)
}

var watchingLimit atomic.Bool

// watchLimit ends the program if queued tasks cannot run, because every place in
// the pool stays taken by a task that awaits.
func watchLimit() {
	o := tasks()
	for last := o.pool.Activity(); ; {
		time.Sleep(deadlockGrace)
		now := o.pool.Activity()
		if now == last && now.Busy && awaitingWorkers.Load() >= int64(maxReplacedWorkers+o.size) {
			process.Fatal(fmt.Errorf("more than %d tasks are blocked at once, which is the thread limit; "+
				"an await inside async.execute or async.func suspends instead, and holds no thread", maxReplacedWorkers))
		}
		last = now
		watchingLimit.Store(false)
		if blockedWorkers.Load() <= maxReplacedWorkers || !watchingLimit.CompareAndSwap(false, true) {
			return
		}
	}
}

func sleepUntil(token *async.Token) {
	if callingWorker() == nil {
		var word atomic.Uint32
		async.Notify(token, func(error) { unparkThread(&word) })
		parkThread(&word)
		return
	}
	// A channel frees Go's processor at once, for the worker that takes over.
	Blocking(func() {
		awaitingWorkers.Add(1)
		<-token.Done()
		awaitingWorkers.Add(-1)
	})
}

//export goBlock
func goBlock(handle C.async_handle) {
	defer process.Guard()
	h, start := Handle(handle), trace.Now()
	token := watch(h)
	if ready, _ := token.Poll(); !ready {
		sleepUntil(token)
	}
	if trace.On() {
		TraceWait("await", start, origins.get(h))
	}
}

// Running reports whether a task has made the present call into Go.
func Running() bool { return tasksStarted.Load() && callingWorker() != nil }
