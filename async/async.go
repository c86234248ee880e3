// Package async provides the tokens, values and groups of MLIR's async dialect
// to Go programs, and [Go], which starts a task once others have finished.
//
// A token, value or group completes once, with success or an error. Whatever happened
// before the completion is visible to whoever sees it. All three may be shared between
// goroutines, and need no closing.
//
// Tasks, and the functions given to OnReady, run on workers: goroutines that this package
// starts when there is work. A completion queues them instead of calling them, so a chain
// of any length runs in constant stack.
package async

import (
	"context"

	"github.com/cuasync/cuasync/internal/future"
	"github.com/cuasync/cuasync/internal/sched"
)

// Awaitable is something that completes once: a [Token], a [Value], a [Group] or
// a position in a CUDA stream.
type Awaitable interface {
	// Poll reports whether it has completed and, if so, with which error. It does not block.
	Poll() (ready bool, err error)
	// Wait blocks until it completes, and returns its error. Cancelling ctx ends
	// the wait with the context's error; it does not end the work.
	Wait(ctx context.Context) error
	// OnReady queues f on a worker after the completion. It does not block, and never
	// calls f itself. f may block. A panic in f ends the program, as in a goroutine.
	OnReady(f func(error))
}

// Notify calls f when a completes, or before returning if it already has. Unlike OnReady
// it may call f on the goroutine that completes a. So f must be brief and must not block,
// and a long chain of such functions that complete each other would use a deep stack.
// It is for schedulers, whose f only adds a job to a queue of their own.
func Notify(a Awaitable, f func(error)) {
	listen(a, &waiter{Item: immediate(f)})
}

// listener hears of a completion on the completing goroutine. w is the worker
// whose job ends with that completion, or nil.
type listener interface {
	completed(w *sched.Worker, err error)
}

type waiter = future.Waiter[listener]

type immediate func(error)

func (f immediate) completed(_ *sched.Worker, err error) { f(err) }

// native is an Awaitable of this package. The token is nil when a is another
// type that merely embeds it, and whose OnReady must not be bypassed.
type native interface {
	tokenOf(a Awaitable) *Token
}

func listen(a Awaitable, w *waiter) {
	if n, ok := a.(native); ok {
		if t := n.tokenOf(a); t != nil {
			t.subscribe(w)
			return
		}
	}
	if ready, err := a.Poll(); ready {
		w.Item.completed(nil, err)
		return
	}
	a.OnReady(func(err error) { w.Item.completed(nil, err) })
}

// enqueue runs a job on the default pool: next on w, if there is one.
func enqueue(w *sched.Worker, job sched.Job) {
	if w != nil {
		w.Ready(job)
	} else {
		sched.Default().Submit(job)
	}
}
