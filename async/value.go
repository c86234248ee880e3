package async

import (
	"context"

	"github.com/cuasync/cuasync/internal/future"
	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/trace"
)

// Value is a completion with a result. The zero Value is pending. It is safe for
// concurrent use, and must not be copied.
type Value[T any] struct {
	token  Token
	task   *task[T] // the producer, for a Value from Go
	result T
}

// NewValue returns a pending value.
func NewValue[T any]() *Value[T] { return new(Value[T]) }

// Set completes the value with a result. It does not block. It panics if the
// value has completed before, or comes from [Go].
func (v *Value[T]) Set(result T) {
	v.checkSettable()
	v.result = result
	if trace.On() || !v.token.cell.SucceedUnwatched() {
		v.token.Complete(nil)
	}
}

// Fail completes the value with an error. It panics where [Value.Set] does, and
// if err is nil.
func (v *Value[T]) Fail(err error) {
	if err == nil {
		panic("async: Fail needs an error")
	}
	v.checkSettable()
	v.token.Complete(err)
}

func (v *Value[T]) checkSettable() {
	if v.task != nil {
		panic("async: a Value from Go is completed by its task")
	}
	if v.token.cell.State() != future.Pending {
		panic(completedTwice)
	}
}

// Get waits as [Value.Wait] does, and returns the result. With an error the
// result is the zero T.
func (v *Value[T]) Get(ctx context.Context) (result T, err error) {
	if v.token.cell.State() == future.Succeeded && !trace.On() {
		return v.result, nil
	}
	if v.canRunNow(ctx) {
		sched.Default().RunNow(v.task)
	}
	if err = v.token.Wait(ctx); err == nil {
		result = v.result
	}
	return result, err
}

// Wait implements [Awaitable]. Instead of sleeping it may run the value's own task, if that
// is ready to start and ctx can never be cancelled. It runs no other task.
func (v *Value[T]) Wait(ctx context.Context) error {
	_, err := v.Get(ctx)
	return err
}

// canRunNow reports whether the task may run in a waiter's place. That cannot deadlock,
// since the waiter could not go on before the task returns anyway.
func (v *Value[T]) canRunNow(ctx context.Context) bool {
	return v.task != nil && v.task.state.Load() == runnable && ctx.Done() == nil
}

// Poll implements [Awaitable].
func (v *Value[T]) Poll() (ready bool, err error) { return v.token.Poll() }

// OnReady implements [Awaitable].
func (v *Value[T]) OnReady(f func(error)) { v.token.OnReady(f) }

// Done returns a channel that is closed on completion, for use in a select.
func (v *Value[T]) Done() <-chan struct{} { return v.token.Done() }

func (v *Value[T]) tokenOf(a Awaitable) *Token {
	if _, ok := a.(*Value[T]); ok {
		return &v.token
	}
	return nil
}
