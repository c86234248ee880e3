package async

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/trace"
	"github.com/cuasync/cuasync/internal/trace/symbol"
)

// Go starts a task that calls f on a worker once everything in after has completed. It
// returns at once, with a value for the result of f. Until then the task holds no
// goroutine. f may block in any way.
//
// If one of the dependencies has failed, or ctx has been cancelled, f is not called and
// the value fails with that error. That too happens only once all of them have completed.
//
// A panic in f fails the value with a [*PanicError].
// runtime.Goexit in f fails the value too, and ends no other goroutine.
func Go[T any](ctx context.Context, f func(context.Context) (T, error), after ...Awaitable) *Value[T] {
	t := &task[T]{ctx: ctx, f: f}
	t.value.task = t
	if len(after) == 0 {
		enqueue(nil, t)
		return &t.value
	}
	if trace.On() {
		traceDependencies(&t.value.token, after)
	}
	t.state.Store(int64(len(after)))
	t.first.Item = t
	listen(after[0], &t.first)
	others := make([]waiter, len(after)-1)
	for i, a := range after[1:] {
		others[i].Item = t
		listen(a, &others[i])
	}
	return &t.value
}

// PanicError is the error of a task that panicked. Its text includes the stack.
type PanicError struct {
	Value any    // what was passed to panic
	Stack []byte // of the task, at the panic
}

func (e *PanicError) Error() string {
	return fmt.Sprintf("async: task panicked: %v\n%s", e.Value, e.Stack)
}

var errGoexit = errors.New("async: task called runtime.Goexit")

// A task's state counts down its dependencies to runnable. Whoever moves it on to
// started, a worker or a waiter, runs it.
const (
	runnable = 0
	started  = -1
)

type task[T any] struct {
	value Value[T]
	state atomic.Int64
	ctx   context.Context
	f     func(context.Context) (T, error)
	first waiter
}

func (t *task[T]) completed(w *sched.Worker, err error) {
	if err != nil {
		t.value.token.noteFailure(err)
	}
	if t.state.Add(-1) == runnable {
		enqueue(w, t)
	}
}

func (t *task[T]) Run(w *sched.Worker) {
	if t.state.CompareAndSwap(runnable, started) {
		t.run(w)
	}
}

func (t *task[T]) run(w *sched.Worker) {
	token := &t.value.token
	ctx, f := t.ctx, t.f
	t.ctx, t.f = nil, nil // The value may outlive them by far.
	if trace.On() {
		defer traceTask(w, token, symbol.Of(f))()
	}
	err := errGoexit
	defer func() {
		if err == errGoexit { //nolint:errorlint // f did not return, so nothing wrapped it.
			if p := recover(); p != nil {
				err = &PanicError{Value: p, Stack: debug.Stack()}
			}
		}
		token.complete(w, err)
	}()
	if failure := token.failure(); failure != nil {
		err = failure
	} else if cancelled := ctx.Err(); cancelled != nil {
		err = cancelled
	} else {
		t.value.result, err = f(ctx)
	}
}
