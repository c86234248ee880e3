package suite

import (
	"errors"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/cuda"
)

var graphBehaviours = []Behaviour{
	{"GraphReplays", graphReplays},
	{"GraphUpdate", graphUpdate},
	{"GraphKeepsWhatItNames", graphKeepsWhatItNames},
	{"FailedCaptures", failedCaptures},
	{"GraphBranches", graphBranches},
	{"GraphUsedInItsUpdate", graphUsedInItsUpdate},
	{"DeviceClosedInACapture", deviceClosedInACapture},
}

// appending returns a graph's body that appends the digits to b.
func (r *rig) appending(b cuda.Buffer[uint32], digits ...uint32) func(*cuda.Stream) error {
	return func(s *cuda.Stream) error {
		for _, digit := range digits {
			if err := r.appendDigit(s, b, digit); err != nil {
				return err
			}
		}
		return nil
	}
}

func graphReplays(r *rig) {
	b := upload[uint32](r, 0, 0, 0, 0)
	graph := try(r.s.Capture(func(s *cuda.Stream) error {
		return errors.Join(
			b.Slice(1, 2).CopyFrom(s, b.Slice(0, 1)), r.appending(b, 1, 2)(s),
			b.Slice(2, 3).Fill(s, 7), b.Slice(3, 4).Write(s, []uint32{8}))
	})).must(r)
	expect(r, r.s, b, 0, 0, 0, 0)
	r.ok(r.s.LaunchGraph(graph))
	expect(r, r.s, b, 12, 0, 7, 8)

	other := r.device.NewStream()
	r.ok(b.Slice(2, 4).Write(other, []uint32{0, 0}))
	r.ok(other.LaunchGraph(graph))
	r.ok(graph.Close())
	r.ok(graph.Close())
	r.fails(other.LaunchGraph(graph), cuda.ErrClosed)
	r.fails(graph.Update(r.appending(b)), cuda.ErrClosed)
	expect(r, other, b, 1212, 12, 7, 8)
}

// Launches keep the arguments that they were queued with, also when held on the host.
func graphUpdate(r *rig) {
	for _, held := range []bool{false, true} {
		a, b, start := upload[uint32](r, 0), upload[uint32](r, 0), async.NewToken()
		graph := try(r.s.Capture(r.appending(a, 1, 2))).must(r)
		if held {
			r.ok(r.s.After(start))
		}
		r.ok(r.s.LaunchGraph(graph))
		r.ok(graph.Update(r.appending(b, 3, 4)))
		r.ok(r.s.LaunchGraph(graph))
		r.fails(graph.Update(r.appending(a, 5)), cuda.ErrGraphUpdate)
		r.ok(r.s.LaunchGraph(graph))
		r.ok(graph.Close())
		start.Complete(nil)
		expect(r, r.s, a, 12)
		expect(r, r.s, b, 3434)
	}
}

func graphKeepsWhatItNames(r *rig) {
	scratch, out := upload[uint32](r, 5), upload[uint32](r, 0)
	graph := try(r.s.Capture(func(s *cuda.Stream) error {
		own := try(cuda.Alloc[uint32](s, 1)).must(r)
		return errors.Join(own.CopyFrom(s, scratch), r.appendDigit(s, own, 6), out.CopyFrom(s, own), own.Free())
	})).must(r)
	r.ok(scratch.Free())
	r.ok(r.module.Close())
	r.ok(r.device.Synchronize(r.ctx))
	r.device.Trim()
	bystander := upload[uint32](r, 1)
	r.ok(r.s.LaunchGraph(graph))
	r.ok(graph.Close())
	expect(r, r.s, out, 56)
	expect(r, r.s, bystander, 1)
}

func graphBranches(r *rig) {
	b, g := upload[uint32](r, 0, 0, 0, 0), r.newGate()
	var escaped *cuda.Event
	diamond := func(digit uint32) func(*cuda.Stream) error {
		return func(s *cuda.Stream) error {
			r.ok(r.appendDigit(s, b, digit))
			side, unjoined := try(s.Fork()).must(r), try(s.Fork()).must(r)
			defer side.Close()
			r.ok(b.Slice(1, 2).CopyFrom(side, b.Slice(0, 1)))
			r.ok(r.appendDigit(side, b.Slice(1, 2), 2))
			r.ok(r.appendDigit(unjoined, b.Slice(3, 4), digit))
			escaped = side.Record()
			r.fails(r.s.After(escaped), cuda.ErrCaptureIsolation, "Fork")
			return errors.Join(s.After(escaped), b.Slice(2, 3).CopyFrom(s, b.Slice(1, 2)))
		}
	}
	graph := try(r.s.Capture(diamond(1))).must(r)
	r.ok(r.s.LaunchGraph(graph))
	r.ok(graph.Update(diamond(3)))
	r.ok(r.s.LaunchGraph(graph))
	expect(r, r.s, b, 13, 132, 132, 13)
	r.fails(try(r.s.Capture(func(s *cuda.Stream) error { return s.After(escaped) })).err, cuda.ErrCaptureIsolation)

	g.shut(r.s)
	fork := try(r.s.Fork()).must(r)
	r.pending(fork.Record())
	g.open()
	r.ok(fork.Synchronize(r.ctx))
}

func graphUsedInItsUpdate(r *rig) {
	b := upload[uint32](r, 0)
	graph := try(r.s.Capture(r.appending(b, 1))).must(r)
	r.ok(graph.Update(func(s *cuda.Stream) error { return errors.Join(r.s.LaunchGraph(graph), r.appendDigit(s, b, 2)) }))
	r.ok(r.s.LaunchGraph(graph))
	r.fails(graph.Update(func(s *cuda.Stream) error { return errors.Join(graph.Close(), r.appendDigit(s, b, 3)) }), cuda.ErrClosed)
	expect(r, r.s, b, 12)
}

func deviceClosedInACapture(r *rig) {
	b := upload[uint32](r, 0)
	r.fails(try(r.s.Capture(func(s *cuda.Stream) error {
		side := try(s.Fork()).must(r)
		r.ok(r.appendDigit(side, b, 1))
		r.ok(r.device.Close())
		r.fails(r.appendDigit(s, b, 2), cuda.ErrClosed)
		r.fails(try(side.Fork()).err, cuda.ErrClosed)
		return nil
	})).err, cuda.ErrClosed)
}

func failedCaptures(r *rig) {
	b, cause := upload[uint32](r, 0), errors.New("changed my mind")
	r.fails(try(r.s.Capture(func(*cuda.Stream) error { return cause })).err, cause)
	for _, body := range []func(*cuda.Stream) error{
		func(s *cuda.Stream) error { return b.Read(s).Wait(r.ctx) },
		func(s *cuda.Stream) error { return s.Synchronize(r.ctx) },
		func(s *cuda.Stream) error { return s.Record().Wait(r.ctx) },
		func(s *cuda.Stream) error { return try(s.Capture(r.appending(b, 1))).err },
	} {
		r.fails(try(r.s.Capture(body)).err, cuda.ErrCaptureUnsupported)
	}
	r.fails(try(r.s.Capture(func(s *cuda.Stream) error { return s.After(async.NewToken()) })).err, cuda.ErrCaptureIsolation)

	var kept *cuda.Stream
	func() {
		defer func() { _ = recover() }()
		_, _ = r.s.Capture(func(s *cuda.Stream) error {
			kept = s
			r.ok(r.appendDigit(s, b, 1))
			panic(cause)
		})
	}()
	r.fails(r.appendDigit(kept, b, 2), cuda.ErrClosed)
	r.ok(r.appendDigit(r.s, b, 3))
	r.ok(r.device.Synchronize(r.ctx))
	expect(r, r.s, b, 3)
}
