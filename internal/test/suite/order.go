package suite

import (
	"context"
	"errors"
	"runtime/pprof"
	"time"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/cuda"
)

var orderBehaviours = []Behaviour{
	{"EventFollowsItsWork", eventFollowsItsWork},
	{"EventInASelect", eventInASelect},
	{"EventIsASnapshot", eventIsASnapshot},
	{"StreamWaitsForStream", streamWaitsForStream},
	{"StreamWaitsForHost", streamWaitsForHost},
	{"HostStepBetweenKernels", hostStepBetweenKernels},
	{"FailedDependency", failedDependency},
	{"CancellationEndsOnlyTheWait", cancellationEndsOnlyTheWait},
	{"WaitersHoldNoThreads", waitersHoldNoThreads},
	{"TimedEvents", timedEvents},
	{"ClosedStream", closedStream},
}

func eventFollowsItsWork(r *rig) {
	r.ok(r.device.NewStream().Record().Wait(r.ctx))
	g := r.newGate()
	g.shut(r.s)
	event, called := r.s.Record(), async.NewToken()
	event.OnReady(called.Complete)
	group := async.NewGroup(1)
	try(group.Add(event)).must(r)
	r.pending(event)
	r.pending(called)
	r.pending(group)
	g.open()
	r.ok(called.Wait(r.ctx))
	r.ok(group.Wait(r.ctx))
	if ready, err := event.Poll(); !ready || err != nil {
		r.Errorf("Poll gives %v, %v after OnReady ran", ready, err)
	}
}

func eventInASelect(r *rig) {
	g, request := r.newGate(), async.NewToken()
	g.shut(r.s)
	running := r.s.Record()
	r.ok(r.s.After(request))
	held := r.s.Record()
	select {
	case <-running.Done():
		r.Fatal("an event was done before its kernel")
	case <-held.Done():
		r.Fatal("an event was done before its dependency")
	default:
	}
	// Nothing but the channels asks about the events from here on.
	receive := func(done <-chan struct{}) {
		select {
		case <-done:
		case <-r.ctx.Done():
			r.Fatal("the channel was never closed")
		}
	}
	first, second := running.Done(), held.Done()
	g.open()
	receive(first)
	request.Complete(context.Canceled)
	receive(second)
	_, err := held.Poll()
	r.fails(err, context.Canceled)
}

func eventIsASnapshot(r *rig) {
	first, second := r.newGate(), r.newGate()
	first.shut(r.s)
	before := r.s.Record()
	second.shut(r.s)
	after := r.s.Record()
	first.open()
	r.ok(before.Wait(r.ctx))
	r.pending(after)
}

func streamWaitsForStream(r *rig) {
	b, g := upload[uint32](r, 0), r.newGate()
	g.shut(r.s)
	last := r.s
	for digit := range uint32(6) {
		s := r.device.NewStream()
		r.ok(s.After(last.Record()))
		r.ok(r.appendDigit(s, b, digit+1))
		r.ok(last.Close())
		last = s
	}
	r.pending(last.Record())
	g.open()
	expect(r, last, b, 123456)
}

func streamWaitsForHost(r *rig) {
	b, follower := upload[uint32](r, 0), r.device.NewStream()
	first, second := async.NewToken(), async.NewValue[string]()
	r.ok(r.s.After(first))
	r.ok(r.appendDigit(r.s, b, 1))
	middle := r.s.Record()
	r.ok(r.s.After(second))
	r.ok(r.appendDigit(r.s, b, 2))
	r.ok(follower.After(r.s.Record()))
	r.ok(r.appendDigit(follower, b, 3))
	end := follower.Record()

	r.pending(middle)
	first.Complete(nil)
	r.ok(middle.Wait(r.ctx))
	r.pending(end)
	second.Set("go")
	expect(r, follower, b, 123)
	r.fails(r.s.After(nil), cuda.ErrInvalidValue, "nil")
}

func hostStepBetweenKernels(r *rig) {
	b := try(cuda.AllocPinned[uint32](r.s, 1)).must(r)
	host := try(b.Host()).must(r)
	host[0] = 0
	for range 3 {
		r.ok(r.appendDigit(r.s, b, 1))
		r.ok(r.s.After(async.Go(r.ctx, func(context.Context) (struct{}, error) {
			host[0] = host[0]*10 + 2
			return struct{}{}, nil
		}, r.s.Record())))
	}
	expect(r, r.s, b, 121212)
}

func failedDependency(r *rig) {
	cause := errors.New("the input did not arrive")
	b, doomed, follower, input := upload[uint32](r, 5), r.device.NewStream(), r.device.NewStream(), async.NewToken()
	r.ok(doomed.After(input))
	r.ok(r.appendDigit(doomed, b, 1))
	r.ok(follower.After(doomed.Record()))
	r.ok(r.appendDigit(follower, b, 2))
	read := b.Read(follower)
	input.Complete(cause)
	for _, err := range []error{read.Wait(r.ctx), doomed.Synchronize(r.ctx), r.appendDigit(doomed, b, 3)} {
		r.fails(err, cuda.ErrDependency)
		r.fails(err, cause)
	}
	r.ok(r.device.Err())
	expect(r, r.s, b, 5)
}

func cancellationEndsOnlyTheWait(r *rig) {
	b, g := upload[uint32](r, 0), r.newGate()
	g.shut(r.s)
	r.ok(r.appendDigit(r.s, b, 9))
	event := r.s.Record()
	for _, wait := range []func(context.Context) error{event.Wait, r.s.Synchronize, r.device.Synchronize} {
		ctx, cancel := context.WithTimeout(r.ctx, time.Millisecond)
		r.fails(wait(ctx), context.DeadlineExceeded)
		cancel()
	}
	g.open()
	r.ok(event.Wait(r.ctx))
	expect(r, r.s, b, 9)
}

func waitersHoldNoThreads(r *rig) {
	const waiters = 2000
	threads := pprof.Lookup("threadcreate")
	before, g, group := threads.Count(), r.newGate(), async.NewGroup(waiters)
	g.shut(r.s)
	event := r.s.Record()
	for i := range waiters {
		if i%10 == 0 { // a GPU's queue is finite, and a full one blocks the caller
			event = r.s.Record()
		}
		try(group.Add(async.Go(r.ctx, func(context.Context) (int, error) { return i, nil }, event))).must(r)
	}
	r.pending(group)
	if grown := threads.Count() - before; grown > 50 {
		r.Errorf("%d waiters took %d new threads", waiters, grown)
	}
	g.open()
	r.ok(group.Wait(r.ctx))
}

// The gate stays shut for a measured time after start, and the host's clock brackets both events.
func timedEvents(r *rig) {
	const shutFor = 10 * time.Millisecond
	g, began := r.newGate(), time.Now()
	start := r.s.RecordTimed()
	r.ok(start.Wait(r.ctx))
	g.shut(r.s)
	end := r.s.RecordTimed()
	r.fails(try(end.Since(start)).err, cuda.ErrNotReady)
	time.AfterFunc(shutFor, g.open)
	r.ok(end.Wait(r.ctx))
	elapsed := try(end.Since(start)).must(r)
	if most := time.Since(began); elapsed < shutFor*9/10 || elapsed > most*11/10 {
		r.Errorf("the events are %v apart, want between %v and %v", elapsed, shutFor, most)
	}
	g.shut(r.s)
	untimed := r.s.Record()
	r.ok(untimed.Wait(r.ctx))
	if _, err := untimed.Since(start); err == nil {
		r.Error("an event from Record gave a time")
	}
}

func closedStream(r *rig) {
	b, s, start := upload[uint32](r, 0), r.device.NewStream(), async.NewToken()
	r.ok(s.After(start))
	r.ok(r.appendDigit(s, b, 6))
	done := s.Record()
	r.ok(s.Close())
	r.ok(s.Close())
	for _, err := range []error{
		r.appendDigit(s, b, 1), b.Fill(s, 1), b.Write(s, []uint32{1}), b.Read(s).Wait(r.ctx), s.After(done),
		s.Record().Wait(r.ctx), s.Synchronize(r.ctx), try(cuda.Alloc[byte](s, 1)).err,
	} {
		r.fails(err, cuda.ErrClosed)
	}
	start.Complete(nil)
	r.ok(done.Wait(r.ctx))
	expect(r, r.s, b, 6)
}
