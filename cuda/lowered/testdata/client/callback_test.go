package client

import (
	"runtime"
	"syscall"
	"testing"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/coro"
)

// Tasks call Go and steps call lowered code, on one pool. Both wait in lowered code, and the
// waits end oldest first, which calls that are nested on one thread cannot do.
func TestGoAndLoweredCodeNest(t *testing.T) {
	pool := must(coro.Default())
	var gates []*async.Token
	var calls []async.Awaitable
	for i := range 4*pool.Workers() + 4 {
		gate, entered, done := async.NewToken(), make(chan struct{}), async.NewToken()
		wait := func() {
			thread := syscall.Gettid()
			close(entered)
			if await(gate); syscall.Gettid() != thread {
				t.Errorf("call %d has changed threads", i)
			}
			done.Complete(nil)
		}
		if i%4 == 3 {
			pool.Resume(coro.Step(wait))
		} else {
			callInTask(wait)
		}
		<-entered
		gates, calls = append(gates, gate), append(calls, done)
	}
	for i, gate := range gates {
		gate.Complete(nil)
		check(calls[i].Wait(ctx))
	}
}

var cores = runtime.GOMAXPROCS(0)

func TestTasksLeaveTheSizeOfNewPoolsAlone(t *testing.T) {
	t.Setenv("CUASYNC_WORKERS", "")
	check(callInTask(func() {}).Wait(ctx))
	if got := must(coro.NewPool(0)).Workers(); got != cores {
		t.Errorf("%d workers for %d cores", got, cores)
	}
}
