package async

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/future"
	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/trace"
)

// ErrGroupFull is the error for adding more members than a group's size.
var ErrGroupFull = errors.New("async: group is full")

// Group completes when a fixed number of members have, and fails with the first
// error among them. It is safe for concurrent use, and must not be copied. Make one
// with [NewGroup]: the zero Group is not usable, and its Add and Wait panic.
type Group struct {
	token   Token
	pending atomic.Int64
	_       [64]byte // Adding and completing usually happen on different cores.
	added   atomic.Int64
	size    int64
}

// NewGroup returns a group that completes once n members have been added and have
// completed. It is ready at once if n is 0. NewGroup panics if n is negative.
func NewGroup(n int) *Group {
	if n < 0 {
		panic(fmt.Sprintf("async: NewGroup(%d): negative size", n))
	}
	g := &Group{size: int64(n)}
	g.pending.Store(g.size)
	if n == 0 {
		g.token.Complete(nil)
	}
	return g
}

// Add makes a a member, and returns its rank: the number of members added before it.
// It does not block. An awaitable may be a member of several groups, or of one several
// times. Past the group's size the error is [ErrGroupFull].
func (g *Group) Add(a Awaitable) (rank int, err error) {
	added := g.added.Add(1)
	if added > g.size {
		g.checkMade()
		return 0, fmt.Errorf("%w: its size is %d", ErrGroupFull, g.size)
	}
	if trace.On() {
		traceMember(a)
	}
	if inner, ok := a.(*Group); ok {
		// Through the queue, or deeply nested groups would complete recursively.
		inner.OnReady(func(err error) { g.completed(nil, err) })
	} else {
		listen(a, &waiter{Item: g})
	}
	return int(added - 1), nil
}

// checkMade stops a program that uses the zero Group, which would never complete.
func (g *Group) checkMade() {
	if g.size == 0 && g.token.cell.State() == future.Pending {
		panic("async: a Group must come from NewGroup")
	}
}

func (g *Group) completed(w *sched.Worker, err error) {
	if err != nil {
		g.token.noteFailure(err)
	}
	if g.pending.Add(-1) == 0 {
		g.token.complete(w, g.token.failure())
	}
}

// Err returns the first error of a member so far, or nil. It does not block.
func (g *Group) Err() error { return g.token.failure() }

// Poll implements [Awaitable].
func (g *Group) Poll() (ready bool, err error) { return g.token.Poll() }

// Wait implements [Awaitable]. It waits for every member, also after a failure.
func (g *Group) Wait(ctx context.Context) error {
	g.checkMade()
	return g.token.Wait(ctx)
}

// OnReady implements [Awaitable].
func (g *Group) OnReady(f func(error)) { g.token.OnReady(f) }

// Done returns a channel that is closed on completion, for use in a select.
func (g *Group) Done() <-chan struct{} { return g.token.Done() }

func (g *Group) tokenOf(a Awaitable) *Token {
	if _, ok := a.(*Group); ok {
		return &g.token
	}
	return nil
}
