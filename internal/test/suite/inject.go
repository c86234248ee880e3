package suite

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/cuda"
)

// pipeline runs a program on two devices that uses every kind of object, goes on
// after errors, and releases all that it made. It returns what there is to wait for,
// with the result last.
func (r *rig) pipeline(second *rig) (waits []async.Awaitable, result *async.Value[[]uint32], err error) {
	note := func(e error) { err = errors.Join(err, e) }
	buffer := func(b cuda.Buffer[uint32], e error) cuda.Buffer[uint32] { note(e); return b }
	a, other, there := r.s, r.device.NewStream(), second.s
	x, y, z := buffer(cuda.Upload(a, []uint32{0})), buffer(cuda.AllocManaged[uint32](a, 1)), buffer(cuda.Alloc[uint32](there, 1))
	defer func() { note(errors.Join(x.Free(), y.Free(), z.Free(), other.Close())) }()
	if err != nil {
		return nil, nil, err
	}

	start := async.NewToken()
	defer start.Complete(nil)
	note(r.appendDigit(a, x, 1))
	note(other.After(a.Record(), start))
	note(y.CopyFrom(other, x))
	graph, e := a.Capture(r.appending(y, 2, 3))
	if note(e); e == nil {
		note(other.LaunchGraph(graph))
		note(graph.Close())
	}
	waits = append(waits, a.Record(), other.RecordTimed(), y.Read(other))
	note(there.After(other.Record()))
	note(z.CopyFrom(there, y))
	note(second.appendDigit(there, z, 4))
	result = z.Read(there)
	return append(waits, there.Record(), result), result, err
}

// InjectedFaults makes each allocation and launch of a program fail in turn, on the
// emulator. Every token must complete, the failure must be reported, and nothing
// may be left on either device.
func InjectedFaults(t *testing.T) {
	t.Setenv("CUASYNC_MEMORY_POOL", "off") // The pool would try again, and so hide the failure.
	const allocations, launches = 3, 4     // the pipeline's
	type injection struct {
		options cuda.EmulatorOptions
		want    error
	}
	injections := []injection{{cuda.EmulatorOptions{FailAlloc: allocations + 1, FailLaunch: launches + 1}, nil}}
	for n := range uint64(allocations) {
		injections = append(injections, injection{cuda.EmulatorOptions{FailAlloc: n + 1}, cuda.ErrOutOfMemory})
	}
	for n := range uint64(launches) {
		injections = append(injections, injection{cuda.EmulatorOptions{FailLaunch: n + 1}, cuda.ErrLaunchFailed})
	}
	for _, in := range injections {
		for seed := range uint64(8) {
			in.options.Seed, in.options.Warnings = seed, io.Discard
			t.Run(fmt.Sprintf("alloc=%d,launch=%d,seed=%d", in.options.FailAlloc, in.options.FailLaunch, seed), func(t *testing.T) {
				r := newRig(t, Emulator(t, in.options))
				second := r.on(1)
				waits, result, err := r.pipeline(second)
				for _, w := range waits {
					err = errors.Join(err, w.Wait(r.ctx))
				}
				r.ok(r.ctx.Err())
				r.fails(err, in.want)
				if result != nil {
					if got, err := result.Get(r.ctx); (err == nil) != (in.want == nil) || err == nil && !slices.Equal(got, []uint32{1234}) {
						t.Errorf("the result is %v, %v", got, err)
					}
				}
				r.checkNothingLeft()
				second.checkNothingLeft()
			})
		}
	}
}

func (r *rig) checkNothingLeft() {
	r.Helper()
	r.ok(r.module.Close())
	if err := r.device.Synchronize(r.ctx); !cuda.IsFault(err) {
		r.ok(err)
	}
	left := r.device.Stats()
	if left.CachedBytes = 0; left != (cuda.Stats{}) {
		r.Errorf("device %d is left with %+v", r.device.Info().Ordinal, left)
	}
}
