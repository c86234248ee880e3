package async

import (
	"context"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/future"
	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/trace"
	"github.com/cuasync/cuasync/internal/trace/symbol"
)

// Token is a completion without a result. The zero Token is pending. It is safe
// for concurrent use, and must not be copied.
type Token struct {
	cell future.Cell[listener]
	rare atomic.Pointer[details]
}

// details is what only a token that fails, is slept on or is traced needs.
type details struct {
	err    atomic.Pointer[error] // the first one, stored before the cell completes
	gate   atomic.Pointer[gate]
	origin trace.Point
}

func (t *Token) details() *details {
	if d := t.rare.Load(); d != nil {
		return d
	}
	t.rare.CompareAndSwap(nil, new(details))
	return t.rare.Load()
}

// NewToken returns a pending token.
func NewToken() *Token { return new(Token) }

// Complete completes the token: with success if err is nil, and otherwise with err. It
// does not block. It panics if the token has completed before.
func (t *Token) Complete(err error) { t.complete(nil, err) }

const completedTwice = "async: completed twice"

func (t *Token) complete(w *sched.Worker, err error) {
	if err != nil {
		t.noteFailure(err)
		err = t.failure()
	}
	if trace.On() && t.cell.State() == future.Pending {
		t.traceCompletion(w)
	}
	next, ok := t.cell.Complete(future.Outcome(err != nil))
	if !ok {
		panic(completedTwice)
	}
	for next != nil {
		item := next.Item
		next, next.Next = next.Next, nil // A waiter may be part of a long-lived task.
		item.completed(w, err)
	}
}

// noteFailure records err, unless there is an error already.
func (t *Token) noteFailure(err error) { t.details().err.CompareAndSwap(nil, &err) }

// failure returns the recorded error, which may precede the completion.
func (t *Token) failure() error {
	if d := t.rare.Load(); d != nil {
		if err := d.err.Load(); err != nil {
			return *err
		}
	}
	return nil
}

// Poll implements [Awaitable].
func (t *Token) Poll() (ready bool, err error) {
	state := t.cell.State()
	if state == future.Failed {
		return true, t.failure()
	}
	return state == future.Succeeded, nil
}

func (t *Token) subscribe(w *waiter) {
	if t.cell.Subscribe(w) != future.Pending {
		w.Next = nil
		_, err := t.Poll()
		w.Item.completed(nil, err)
	}
}

func (t *Token) tokenOf(a Awaitable) *Token {
	self, _ := a.(*Token)
	return self
}

// gate is one channel for all who sleep on a token, so cancelled waits leave
// nothing behind.
type gate struct {
	waiter waiter
	open   chan struct{}
}

func (g *gate) completed(*sched.Worker, error) { close(g.open) }

// Done returns a channel that is closed on completion, for use in a select.
func (t *Token) Done() <-chan struct{} {
	slot := &t.details().gate
	if slot.Load() == nil {
		g := &gate{open: make(chan struct{})}
		g.waiter.Item = g
		if slot.CompareAndSwap(nil, g) {
			t.subscribe(&g.waiter)
		}
	}
	return slot.Load().open
}

// Wait implements [Awaitable]. A completion wins over a cancelled context.
func (t *Token) Wait(ctx context.Context) error {
	ready, err := t.Poll()
	if !ready {
		t.sleep(ctx)
		if ready, err = t.Poll(); !ready {
			return ctx.Err()
		}
	}
	if trace.On() {
		trace.Goroutines().ArrowFrom(t, "resume")
	}
	return err
}

func (t *Token) sleep(ctx context.Context) {
	if sched.SpinUntil(func() bool { return t.cell.State() != future.Pending }) {
		return
	}
	done, cancelled := t.Done(), ctx.Done()
	sched.Blocking(func() {
		if cancelled == nil {
			<-done
			return
		}
		select {
		case <-done:
		case <-cancelled:
		}
	})
}

// OnReady implements [Awaitable].
func (t *Token) OnReady(f func(error)) {
	c := &callback{f: f, token: t}
	c.waiter.Item = c
	t.subscribe(&c.waiter)
}

type callback struct {
	waiter waiter
	token  *Token
	f      func(error)
}

func (c *callback) completed(w *sched.Worker, _ error) { enqueue(w, c) }

func (c *callback) Run(w *sched.Worker) {
	if trace.On() {
		defer w.Track.End(w.Track.Resume(symbol.Of(c.f), c.token))
	}
	_, err := c.token.Poll()
	c.f(err)
}
