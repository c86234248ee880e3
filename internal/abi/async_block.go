package abi

// #include "async.h"
import "C"

import (
	"fmt"
	"sync/atomic"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/trace"
)

// maxBlockedWorkers bounds the tasks that block at once, as each keeps a thread.
const maxBlockedWorkers = 8192

// blockedWorkers counts them, and awaitingWorkers those of them in an await.
var blockedWorkers, awaitingWorkers atomic.Int64

// callingWorker returns the worker whose task has called into Go, or nil.
func callingWorker() *sched.Worker {
	if shared := C.mailbox_current(); shared != nil && !shared.guest {
		return mailboxFor(shared).author
	}
	return nil
}

// blocking calls wait. If a task is the caller, its worker is replaced meanwhile.
func blocking(wait func()) {
	w := callingWorker()
	if w == nil {
		wait()
		return
	}
	if blockedWorkers.Add(1) > maxBlockedWorkers {
		fatal(fmt.Errorf("more than %d tasks are blocked at once, which is the thread limit; "+
			"an await inside async.execute or async.func suspends instead, and holds no thread", maxBlockedWorkers))
	}
	C.mailbox_make_current(nil)
	w.Block(wait)
	C.mailbox_make_current(mailboxOf(w).shared)
	blockedWorkers.Add(-1)
}

func sleepUntil(token *async.Token) {
	if callingWorker() == nil {
		var word atomic.Uint32
		async.Notify(token, func(error) { unparkThread(&word) })
		parkThread(&word)
		return
	}
	// A channel frees Go's processor at once, for the worker that takes over.
	blocking(func() {
		awaitingWorkers.Add(1)
		<-token.Done()
		awaitingWorkers.Add(-1)
	})
}

//export goBlock
func goBlock(handle C.async_handle) {
	defer guard()
	h, start := tokenHandle(handle), trace.Now()
	token := watch(h)
	if ready, _ := token.Poll(); !ready {
		sleepUntil(token)
	}
	if trace.On() {
		track := mailboxFor(C.mailbox_mine()).clerk.track
		trace.Arrow(origins.get(h), track.Mark("resume"))
		track.Span("await", start, trace.Now())
	}
}
