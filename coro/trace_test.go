package coro_test

import (
	"context"
	"testing"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/coro"
	"github.com/cuasync/cuasync/internal/test/testenv"
	"github.com/cuasync/cuasync/internal/trace"
)

// waitInEveryWay gives one value five waiters, and nothing else any.
func waitInEveryWay(t *testing.T) {
	value, ran := async.NewValue[int](), make(chan struct{})
	value.OnReady(func(error) { ran <- struct{}{} })
	newPool(t, 1).ResumeAfter(value, coro.Step(func() { ran <- struct{}{} }))
	async.Go(t.Context(), func(context.Context) (int, error) { ran <- struct{}{}; return 0, nil }, value)
	_, _ = async.NewGroup(1).Add(value)
	value.Set(1)
	_, _ = value.Get(t.Context())
	for range 3 {
		<-ran
	}
	trace.Stop()
}

func TestTraceHasAnArrowToEachKindOfWaiter(t *testing.T) {
	if trace.On() {
		waitInEveryWay(t)
		return
	}
	events := testenv.TraceOfSelf(t)
	origins, ends := map[float64]bool{}, 0
	for _, e := range events {
		switch e.Ph {
		case "s":
			origins[e.Ts] = true
		case "f":
			ends++
		}
	}
	if len(origins) != 1 || ends != 5 {
		t.Errorf("%d arrows from %d points, want 5 from 1:\n%v", ends, len(origins), events)
	}
}
