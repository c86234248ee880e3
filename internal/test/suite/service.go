package suite

import (
	"context"
	"math/rand/v2"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/cuda"
)

// These are what a long-lived service needs of its streams.
var serviceBehaviours = []Behaviour{
	{"RecoverAfterTheFailure", recoverAfterTheFailure},
	{"CancelledRequestsCostOnlyTheirOwnWork", cancelledRequests},
	{"Priorities", priorities},
}

func recoverAfterTheFailure(r *rig) {
	b, g, request, follower := upload[uint32](r, 0), r.newGate(), async.NewToken(), r.device.NewStream()
	g.shut(r.s)
	r.ok(r.appendDigit(r.s, b, 1))
	r.ok(r.s.After(request))
	r.ok(r.appendDigit(r.s, b, 2))
	dropped := r.s.Record()
	r.ok(follower.After(dropped))
	request.Complete(context.Canceled)
	r.ok(r.s.Recover())
	r.ok(r.appendDigit(r.s, b, 3))
	r.pending(r.s.Record())
	g.open()
	expect(r, r.s, b, 13)
	r.fails(dropped.Wait(r.ctx), cuda.ErrDependency)

	r.fails(follower.Synchronize(r.ctx), context.Canceled)
	r.fails(r.appendDigit(follower, b, 4), cuda.ErrDependency)
	r.ok(follower.Recover())
	r.ok(follower.Recover())
	r.ok(follower.Synchronize(r.ctx))
	r.ok(r.appendDigit(follower, b, 5))
	expect(r, follower, b, 135)

	r.fails(try(r.s.Capture((*cuda.Stream).Recover)).err, cuda.ErrCaptureUnsupported)
	r.ok(follower.Close())
	r.fails(follower.Recover(), cuda.ErrClosed)
}

// Requests complete in any order, some before they are queued, and a third are cancelled.
// Where there is a second device, some also wait for work on that.
func cancelledRequests(r *rig) {
	const n = 200
	random, other := rand.New(rand.NewPCG(3, 4)), r.on(min(1, r.runtime.DeviceCount()-1))
	total, elsewhere := upload[uint32](r, 0), upload[uint32](other, 0)
	requests, results, order := make([]async.Token, n), make([]*async.Value[[]uint32], n), random.Perm(n)
	completeNext := func() {
		requests[order[0]].Complete([]error{context.Canceled, nil, nil}[order[0]%3])
		order = order[1:]
	}
	for i := range n {
		if random.IntN(4) == 0 {
			r.ok(other.appendDigit(other.s, elsewhere, 0))
			r.ok(r.s.After(other.s.Record()))
		}
		r.ok(r.s.After(&requests[i]))
		_ = r.s.Launch(r.kernels["add"], oneThread, total.Arg(), cuda.Scalar(uint32(i))) // The read has its error.
		results[i] = total.Read(r.s)
		r.ok(r.s.Recover())
		if random.IntN(4) > 0 {
			completeNext()
		}
	}
	for len(order) > 0 {
		completeNext()
	}
	sum := uint32(0)
	for i, result := range results {
		got, err := result.Get(r.ctx)
		if i%3 == 0 {
			r.fails(err, context.Canceled)
		} else if sum += uint32(i); err != nil || got[0] != sum {
			r.Fatalf("request %d got %v, %v; want %d", i, got, err, sum)
		}
	}
}

// A priority promises no order of its own, and must not disturb the order that is asked for.
func priorities(r *rig) {
	greatest := try(r.device.GreatestPriority()).must(r)
	if greatest >= 0 {
		r.Fatalf("the greatest priority is %d, though every GPU since 3.5 has more than one", greatest)
	}
	r.fails(try(r.device.NewPriorityStream(1)).err, cuda.ErrInvalidValue, "priority is 1")
	r.fails(try(r.device.NewPriorityStream(greatest-1)).err, cuda.ErrInvalidValue, "most urgent")
	var streams []*cuda.Stream
	for _, priority := range []int{greatest, 0, -1, greatest, greatest, greatest, greatest, greatest} {
		streams = append(streams, try(r.device.NewPriorityStream(priority)).must(r))
	}
	b, g, last := upload[uint32](r, 0), r.newGate(), r.s
	g.shut(last)
	for i, s := range streams {
		r.ok(s.After(last.Record()))
		r.ok(r.appendDigit(s, b, uint32(i+1)))
		last = s
	}
	fork := try(last.Fork()).must(r)
	if fork.Priority() != greatest || r.s.Priority() != 0 {
		r.Errorf("a fork has priority %d, and an ordinary stream %d", fork.Priority(), r.s.Priority())
	}
	g.open()
	expect(r, fork, b, 12345678)
}
