package coro_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/coro"
)

// Random task graphs run through async and coro, and are compared with a
// sequential model. Each node writes a plain variable that its dependants read,
// so the race detector checks the ordering too.

// style is how a node waits for its dependencies.
type style int

const (
	dependentTask style = iota
	blockingTask
	groupTask
	impatientTask // first makes a wait that is cancelled
	suspendingFrame
	blockingFrame
	styles
)

type node struct {
	style     style
	after     []int
	fails     bool
	cancelled bool // its context is
}

func randomGraph(random *rand.Rand) []node {
	graph := make([]node, 1+random.IntN(60))
	for i := range graph {
		n := &graph[i]
		n.style = style(random.IntN(int(styles)))
		n.fails = random.IntN(30) == 0
		n.cancelled = n.style < suspendingFrame && random.IntN(40) == 0
		for range min(i, random.IntN(4)) {
			n.after = append(n.after, random.IntN(i))
		}
	}
	return graph
}

// model returns each node's output, and the nodes whose error it may carry.
func model(graph []node) (outputs []uint64, culprits []map[int]bool) {
	for i, n := range graph {
		output, blamed := uint64(i), map[int]bool{}
		for _, d := range n.after {
			output = output*31 + outputs[d]
			for culprit := range culprits[d] {
				blamed[culprit] = true
			}
		}
		if n.cancelled || n.fails && len(blamed) == 0 {
			blamed[i] = true
		}
		outputs, culprits = append(outputs, output), append(culprits, blamed)
	}
	return outputs, culprits
}

type nodeError int

func (e nodeError) Error() string { return fmt.Sprint("node ", int(e)) }

type run struct {
	ctx, cancelled context.Context
	pool           *coro.Pool
	graph          []node
	outputs        []uint64
	values         []*async.Value[uint64]
}

// body waits for the node's dependencies, if it still has to, and computes.
func (r *run) body(i int) (uint64, error) {
	output := uint64(i)
	for _, d := range r.graph[i].after {
		if err := r.values[d].Wait(r.ctx); err != nil {
			return 0, err
		}
		output = output*31 + r.outputs[d]
	}
	if r.graph[i].fails {
		return 0, nodeError(i)
	}
	r.outputs[i] = output
	return output, nil
}

func (r *run) start(t *testing.T, i int) *async.Value[uint64] {
	n, ctx := r.graph[i], r.ctx
	if n.cancelled {
		ctx = r.cancelled
	}
	var after []async.Awaitable
	for _, d := range n.after {
		after = append(after, r.values[d])
	}
	body := func(context.Context) (uint64, error) { return r.body(i) }
	checked := func(ctx context.Context) (uint64, error) {
		for _, a := range after {
			if ready, _ := a.Poll(); !ready {
				t.Errorf("node %d started early", i)
			}
		}
		return body(ctx)
	}
	switch n.style {
	case dependentTask:
		return async.Go(ctx, checked, after...)
	case blockingTask:
		return async.Go(ctx, body)
	case groupTask:
		g := async.NewGroup(len(after))
		for _, a := range after {
			_, _ = g.Add(a)
		}
		return async.Go(ctx, checked, g)
	case impatientTask:
		return async.Go(ctx, func(ctx context.Context) (uint64, error) {
			for _, a := range after {
				_ = a.Wait(r.cancelled)
			}
			return body(ctx)
		})
	case suspendingFrame:
		return r.startFrame(after, checked)
	default:
		return r.startFrame(nil, body)
	}
}

func (r *run) startFrame(after []async.Awaitable, body func(context.Context) (uint64, error)) *async.Value[uint64] {
	value := async.NewValue[uint64]()
	var step coro.Step
	step = func() {
		if len(after) > 0 {
			next := after[0]
			after = after[1:]
			r.pool.ResumeAfter(next, step)
		} else if output, err := body(r.ctx); err != nil {
			value.Fail(err)
		} else {
			value.Set(output)
		}
	}
	r.pool.Resume(step)
	return value
}

func TestRandomGraphsMatchASequentialModel(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	pools := []*coro.Pool{newPool(t, 1), newPool(t, 2), newPool(t, 64)}
	for seed := range uint64(600) {
		graph := randomGraph(rand.New(rand.NewPCG(seed, 0)))
		r := &run{
			ctx:       []context.Context{t.Context(), context.Background()}[seed%2], // Only the second lets waiters help.
			cancelled: cancelled, pool: pools[seed%3], graph: graph,
			outputs: make([]uint64, len(graph)), values: make([]*async.Value[uint64], len(graph)),
		}
		for i := range graph {
			r.values[i] = r.start(t, i)
		}
		outputs, culprits := model(graph)
		for i := len(graph) - 1; i >= 0; i-- {
			got, err := r.values[i].Get(r.ctx)
			explained := len(culprits[i]) == 0 && err == nil && got == outputs[i]
			for c := range culprits[i] {
				explained = explained || errors.Is(err, nodeError(c)) || graph[c].cancelled && errors.Is(err, context.Canceled)
			}
			if !explained {
				t.Fatalf("seed %d, node %d: got %d, %v; want %d or an error of %v", seed, i, got, err, outputs[i], culprits[i])
			}
		}
	}
}
