package coro_test

import (
	"context"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/coro"
)

func newPool(t *testing.T, workers int) *coro.Pool {
	t.Helper()
	pool, err := coro.NewPool(workers)
	if err != nil {
		t.Fatal(err)
	}
	return pool
}

func TestBlockingAwaitsNestBeyondThePool(t *testing.T) {
	const depth = 5000
	pool := newPool(t, 1)
	var descend func(left int) *async.Value[int]
	descend = func(left int) *async.Value[int] {
		levels := async.NewValue[int]()
		pool.Resume(coro.Step(func() {
			below := 0
			if left > 1 {
				below, _ = descend(left - 1).Get(t.Context())
			}
			levels.Set(below + 1)
		}))
		return levels
	}
	if got, err := descend(depth).Get(t.Context()); got != depth {
		t.Errorf("reached %d levels, %v", got, err)
	}
}

// The step may run the task itself, which then waits for a later step.
func TestAStepThatAwaitsATaskIsReplaced(t *testing.T) {
	pool := newPool(t, 1)
	for range 100 {
		pool.Resume(coro.Step(func() {
			later := make(chan struct{})
			pool.Resume(coro.Step(func() { close(later) }))
			task := async.Go(context.Background(), func(context.Context) (struct{}, error) { return <-later, nil })
			if err := task.Wait(context.Background()); err != nil {
				t.Error(err)
			}
		}))
		pool.Drain()
	}
}

func TestPoolSize(t *testing.T) {
	t.Setenv("CUASYNC_WORKERS", "7")
	if got := newPool(t, 0).Workers(); got != 7 {
		t.Errorf("%d workers, want 7", got)
	}
	t.Setenv("CUASYNC_WORKERS", "many")
	if _, err := coro.NewPool(0); err == nil || !strings.Contains(err.Error(), `CUASYNC_WORKERS is "many"`) {
		t.Errorf("a bad setting gives %v", err)
	}
	if _, err := coro.NewPool(-1); err == nil {
		t.Error("a negative size is accepted")
	}
}
