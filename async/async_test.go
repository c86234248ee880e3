package async_test

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"testing"

	"github.com/cuasync/cuasync/async"
)

var errBoom = errors.New("boom")

func one(context.Context) (int, error) { return 1, nil }

func TestMisusePanicsAndChangesNothing(t *testing.T) {
	token, value := async.NewToken(), async.NewValue[int]()
	token.Complete(nil)
	value.Set(7)
	for want, misuses := range map[string][]func(){
		"completed twice": {func() { token.Complete(errBoom) }, func() { value.Set(8) }, func() { value.Fail(errBoom) }},
		"needs an error":  {func() { async.NewValue[int]().Fail(nil) }},
		"negative size":   {func() { async.NewGroup(-1) }},
		"from NewGroup":   {func() { _ = new(async.Group).Wait(t.Context()) }, func() { _, _ = new(async.Group).Add(token) }},
		"by its task":     {func() { async.Go(t.Context(), one).Set(2) }},
	} {
		for i, misuse := range misuses {
			func() {
				defer func() {
					if got, _ := recover().(string); !strings.Contains(got, want) {
						t.Errorf("misuse %d: panic %q, want %q", i, got, want)
					}
				}()
				misuse()
			}()
		}
	}
	if got, err := value.Get(t.Context()); got != 7 || err != nil || token.Wait(t.Context()) != nil {
		t.Errorf("afterwards the value is %d, %v and the token %v", got, err, token.Wait(t.Context()))
	}
}

func TestGroupShowsAnErrorAtOnceButWaitsForAll(t *testing.T) {
	g, failed, slow := async.NewGroup(3), async.NewToken(), async.NewToken()
	for want, member := range []async.Awaitable{failed, slow, slow} {
		if rank, err := g.Add(member); rank != want || err != nil {
			t.Fatalf("Add = %d, %v; want rank %d", rank, err, want)
		}
	}
	if _, err := g.Add(slow); !errors.Is(err, async.ErrGroupFull) {
		t.Errorf("a fourth Add = %v", err)
	}
	failed.Complete(errBoom)
	if ready, _ := g.Poll(); ready || !errors.Is(g.Err(), errBoom) {
		t.Errorf("after one failure: ready %v, Err %v", ready, g.Err())
	}
	slow.Complete(errors.New("second"))
	if err := g.Wait(t.Context()); !errors.Is(err, errBoom) {
		t.Errorf("Wait = %v, want the first error", err)
	}
	if ready, err := async.NewGroup(0).Poll(); !ready || err != nil {
		t.Errorf("an empty group: %v, %v", ready, err)
	}
}

func TestCancellingEndsTheWaitNotTheWork(t *testing.T) {
	gate := async.NewToken()
	task := async.Go(t.Context(), one, gate)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	wait := func() {
		if err := task.Wait(cancelled); !errors.Is(err, context.Canceled) {
			t.Fatalf("Wait = %v", err)
		}
	}
	if allocations := testing.AllocsPerRun(100, wait); allocations != 0 {
		t.Errorf("each cancelled wait allocates %v times", allocations)
	}
	gate.Complete(nil)
	<-task.Done()
	if got, err := task.Get(cancelled); got != 1 || err != nil {
		t.Errorf("Get = %d, %v", got, err)
	}
}

func TestATaskThatDoesNotReturnFailsItsValue(t *testing.T) {
	for _, ctx := range []context.Context{t.Context(), context.Background()} { // on a worker, and on the waiter
		err := async.Go(ctx, func(context.Context) (int, error) { panic("ouch") }).Wait(ctx)
		if p, ok := errors.AsType[*async.PanicError](err); !ok || p.Value != "ouch" {
			t.Errorf("after a panic: %v", err)
		}
	}
	err := async.Go(t.Context(), func(context.Context) (int, error) { runtime.Goexit(); return 0, nil }).Wait(t.Context())
	if err == nil || !strings.Contains(err.Error(), "Goexit") {
		t.Errorf("after Goexit: %v", err)
	}
}

func TestTasksMayAllBlockAtOnce(t *testing.T) {
	const n = 2000
	var arrived sync.WaitGroup
	arrived.Add(n)
	g := async.NewGroup(n)
	for range n {
		_, _ = g.Add(async.Go(t.Context(), func(context.Context) (int, error) {
			arrived.Done()
			arrived.Wait()
			return 0, nil
		}))
	}
	if err := g.Wait(t.Context()); err != nil {
		t.Error(err)
	}
}

// lazy starts its work only when asked, as a wrapper that embeds a Token may.
type lazy struct{ async.Token }

func (l *lazy) OnReady(f func(error)) {
	l.Token.OnReady(f)
	l.Complete(errBoom)
}

func TestAWrappersOnReadyIsUsed(t *testing.T) {
	if err := async.Go(t.Context(), one, new(lazy)).Wait(t.Context()); !errors.Is(err, errBoom) {
		t.Errorf("Wait = %v", err)
	}
}

func TestChainsRunInConstantStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(256 << 10))
	for name, extend := range map[string]func(async.Awaitable) async.Awaitable{
		"tasks": func(a async.Awaitable) async.Awaitable { return async.Go(t.Context(), one, a) },
		"callbacks": func(a async.Awaitable) async.Awaitable {
			next := async.NewToken()
			a.OnReady(next.Complete)
			return next
		},
		"groups": func(a async.Awaitable) async.Awaitable {
			g := async.NewGroup(1)
			_, _ = g.Add(a)
			return g
		},
	} {
		for _, want := range []error{nil, errBoom} {
			head := async.NewToken()
			var last async.Awaitable = head
			for range 50_000 {
				last = extend(last)
			}
			head.Complete(want)
			if err := last.Wait(t.Context()); !errors.Is(err, want) {
				t.Errorf("%s: the end has %v, want %v", name, err, want)
			}
		}
	}
}

// With a context that cannot be cancelled, the task usually runs in its waiter's place.
func TestGoexitSparesTheWaiter(t *testing.T) {
	ctx := context.Background()
	for _, locked := range []bool{false, true} {
		failures := make(chan int)
		go func() {
			count := 0
			defer func() { failures <- count }()
			if locked {
				runtime.LockOSThread()
			}
			for range 200 {
				err := async.Go(ctx, func(context.Context) (int, error) { runtime.Goexit(); return 0, nil }).Wait(ctx)
				if err != nil && strings.Contains(err.Error(), "Goexit") {
					count++
				}
			}
		}()
		if got := <-failures; got != 200 {
			t.Errorf("locked %t: the waiter saw %d of 200 failures", locked, got)
		}
	}
}
