package device

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device/health"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

func TestSynchronousLaunchMakesTwoDriverCalls(t *testing.T) {
	r := newRig(t, emu.Options{})
	s := r.NewStream()
	round := func() {
		m := must(r.Modules().LoadKernels(kernelsPTX, -1)) // as MLIR 19 does
		r.ok(s.Launch(must(m.Kernel("nothing")), &one, nil), m.Close())
		r.sync(s)
		r.ok(s.Close())
		s = r.NewStream()
	}
	round()
	got := r.calls(func() {
		for range 100 {
			round()
		}
	})
	if want := map[string]uint64{"Launch": 100, "SynchronizeStream": 100}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestStreamsWithoutWorkMakeNoDriverCall(t *testing.T) {
	r := newRig(t, emu.Options{})
	got := r.calls(func() {
		a, b := r.NewStream(), r.NewStream()
		r.ok(b.After(a.Record()), b.Record().Wait(r.ctx), b.Synchronize(r.ctx), a.Close(), a.Close())
	})
	expect(t, "calls", fmt.Sprint(got), "map[]")
}

func TestLeakedStreamsLeaveDriverStreamsBounded(t *testing.T) {
	const streams = 2000
	for _, chained := range []bool{false, true} {
		r := newRig(t, emu.Options{})
		count, last := r.word(), r.finished
		for range streams {
			s := r.NewStream()
			r.ok(s.After(last))
			r.launch(s, "add", count.ptr(), 1)
			if chained {
				last = s.Record()
			}
		}
		r.ok(r.Synchronize(r.ctx))
		expect(t, "launches", count.Load(), streams)
		if peak := r.emu.Stats().PeakStreams; peak > MaxDriverStreams || chained && peak > driver.HardwareQueues {
			t.Errorf("chained %v: %d driver streams", chained, peak)
		}
	}
}

func TestFollowersLeaveRoomForOtherWork(t *testing.T) {
	r := newGPURig(t)
	flag, count, first := r.word(), r.word(), r.NewStream()
	r.launch(first, "gate", flag.ptr())
	const waiters = 500
	for range waiters {
		s := r.NewStream()
		r.ok(s.After(first.Record()))
		r.launch(s, "add", count.ptr(), 1)
		r.ok(s.Close())
	}
	r.launch(r.NewStream(), "add", flag.ptr(), 1) // All the others are waiting for this.
	r.ok(r.Synchronize(r.ctx))
	expect(t, "launches", count.Load(), waiters)
}

func TestStreamKeepsItsOrderWhenItsDriverStreamIsTaken(t *testing.T) {
	r := newRig(t, emu.Options{})
	s, w := r.NewStream(), r.word()
	for digit := range driver.Ptr(5) {
		r.launch(s, "append", w.ptr(), digit+1)
		for range 2 * MaxDriverStreams {
			r.launch(r.NewStream(), "nothing")
		}
	}
	r.sync(s)
	expect(t, "order", w.Load(), 12345)
}

func TestDependencyStaysOnTheDevice(t *testing.T) {
	r := newRig(t, emu.Options{Devices: 2})
	w := r.word()
	a, open := r.gated()
	r.launch(a, "append", w.ptr(), 1)
	b, c := r.NewStream(), must(r.rt.Device(1)).NewStream()
	calls := r.calls(func() {
		r.ok(b.After(a.Record()))
		r.launch(b, "append", w.ptr(), 2)
		r.ok(c.After(b.Record()))
		r.launch(c, "append", w.ptr(), 3)
	})
	expect(t, "waits, of which b needs none in the driver stream of a", calls["WaitEvent"], 1)
	expect(t, "launches made before the first had finished", calls["Launch"], 2)
	open()
	r.sync(c)
	expect(t, "order", w.Load(), 123)
}

func TestBranchesOfAForkDoNotWaitForEachOther(t *testing.T) {
	r := newRig(t, emu.Options{})
	trunk, open := r.gated()
	left, right, fork, flag, w := r.NewStream(), r.NewStream(), trunk.Record(), r.word(), r.word()
	r.ok(left.After(fork), right.After(fork))
	r.launch(left, "gate", flag.ptr()) // Takes the trunk's driver stream.
	r.launch(right, "add", w.ptr(), 1)
	r.launch(trunk, "add", w.ptr(), 1)
	expect(t, "the trunk keeps its order", pending(trunk.Record()), true)
	open()
	r.ok(trunk.Synchronize(r.ctx), right.Synchronize(r.ctx))
	expect(t, "launches", w.Load(), 2)
}

func TestHostTokenHoldsWork(t *testing.T) {
	r := newRig(t, emu.Options{})
	s, other, w, gate := r.NewStream(), r.NewStream(), r.word(), async.NewToken()
	source, args := new(uint32), pack(w.ptr(), 2)
	calls := r.calls(func() {
		r.ok(s.After(gate), s.Copy(w.ptr(), driver.Ptr(unsafe.Pointer(source)), 4, unsafe.Pointer(source)))
		r.ok(s.Launch(r.kernel("append"), &one, args), other.After(s.Record()), s.Close())
		r.launch(other, "append", w.ptr(), 3)
	})
	expect(t, "operations before the token", calls["Launch"]+calls["Copy"], 0)
	clear(args)
	*source = 1

	cancelled, cancel := context.WithCancel(r.ctx)
	cancel()
	r.fails(other.Synchronize(cancelled), context.Canceled)
	gate.Complete(nil)
	r.sync(other)
	expect(t, "order", w.Load(), 123)
	r.eventually("no stream is held", func() bool { return r.Stats().HeldStreams == 0 })
}

func TestFailedDependencyFailsWhatFollows(t *testing.T) {
	cause := errors.New("the cause")
	for _, early := range []bool{false, true} {
		r := newRig(t, emu.Options{})
		s, open := r.gated()
		w, gate, next := r.word(), async.NewToken(), r.NewStream()
		r.launch(s, "append", w.ptr(), 1)
		before := s.Record()
		if early {
			gate.Complete(cause)
		}
		r.ok(s.After(gate))
		_ = s.Launch(r.kernel("append"), &one, pack(w.ptr(), 2))
		after := s.Record()
		r.ok(next.After(after))
		_ = next.Launch(r.kernel("append"), &one, pack(w.ptr(), 3))
		if !early {
			gate.Complete(cause)
		}
		r.fails(next.Synchronize(r.ctx), cause)
		expect(t, "a failed event waits for the work before it", pending(after), true)
		open()
		r.ok(before.Wait(r.ctx))
		r.fails(after.Wait(r.ctx), health.ErrDependency, "the cause")
		r.fails(s.Fill(w.ptr(), 9, 4, 1), cause)
		expect(t, "what ran", w.Load(), 1)
		r.ok(r.Failure())
	}
}

func TestManyWaitersNeedOnePoller(t *testing.T) {
	r := newRig(t, emu.Options{})
	s, open := r.gated()
	goroutines := runtime.NumGoroutine()
	var resumed sync.WaitGroup
	for range 10_000 {
		r.launch(s, "nothing")
		resumed.Add(1)
		s.Record().OnReady(func(err error) {
			expect(t, "error", err, nil)
			resumed.Done()
		})
	}
	if more := runtime.NumGoroutine() - goroutines; more > 8 {
		t.Errorf("waiting takes %d goroutines", more)
	}
	ds := s.ds
	ds.mu.Lock() // Keeps the poller out of the count.
	queries := r.calls(func() { must(ds.advance()) })["QueryEvent"]
	ds.mu.Unlock()
	expect(t, "queries in one poll", queries, 1)
	open()
	resumed.Wait()
	r.eventually("the poller lets go", func() bool { return !ds.polled.Load() })
}

func TestCancelledSynchronizesLeaveNothingBehind(t *testing.T) {
	r := newRig(t, emu.Options{})
	r.ok(r.NewStream().After(async.NewToken()))
	cancelled, cancel := context.WithCancel(r.ctx)
	cancel()
	liveObjects := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapObjects)
	}
	const times = 5000
	before := liveObjects()
	for range times {
		r.fails(r.Synchronize(cancelled), context.Canceled)
	}
	if more := liveObjects() - before; more > times/2 {
		t.Errorf("%d waits left %d objects", times, more)
	}
}

func TestEventsArePooled(t *testing.T) {
	r := newRig(t, emu.Options{})
	s := r.NewStream()
	calls := r.calls(func() {
		for range 200 {
			r.launch(s, "nothing")
			r.ok(s.Record().Wait(r.ctx), s.Record().Wait(r.ctx))
		}
	})
	expect(t, "events made", calls["CreateEvent"], 1)
	expect(t, "events recorded", calls["RecordEvent"], 200)
}

func TestTokenFlushesPrintf(t *testing.T) {
	r := newRig(t, emu.Options{})
	s, seen := r.NewStream(), make(chan string)
	r.launch(s, "hello")
	s.Record().OnReady(func(error) { seen <- r.output.String() })
	expect(t, "output", <-seen, "hello\n")
}

func TestReports(t *testing.T) {
	r := newRig(t, emu.Options{})
	s, open := r.gated()
	b := must(s.Alloc(driver.DeviceMemory, 1000))
	r.ok(r.NewStream().After(async.NewToken()))
	var report strings.Builder
	r.ReportBusy(&report)
	r.ReportLeaks(&report)
	expect(t, "report", report.String(), "  device 0: stream 1 is busy; kernels since it was last idle: gate\n"+
		"  device 0: streams that hold work until a token completes: 1\n"+
		fmt.Sprintf("  device 0: leaked 1000 bytes of device memory at %#x\n", b.Ptr()))
	open()
}

// Each goroutine passes a word along a random chain of streams, dependencies and
// pooled buffers. The emulator fails the device if two steps are not ordered.
func TestRandomChains(t *testing.T) {
	for seed := range uint64(6) {
		r := newPooledRig(t, emu.Options{Seed: seed})
		var chains sync.WaitGroup
		for chain := range uint64(6) {
			chains.Go(func() {
				if err := r.randomChain(rand.New(rand.NewPCG(seed, chain)), 200); err != nil {
					t.Errorf("seed %d, chain %d: %v", seed, chain, err)
				}
			})
		}
		chains.Wait()
	}
}

func (r *rig) randomChain(random *rand.Rand, steps int) error {
	s, w, want := r.NewStream(), r.word(), uint32(0)
	var problems []error
	note := func(errs ...error) { problems = append(problems, errs...) }
	for range steps {
		switch next := r.NewStream(); random.IntN(7) {
		case 0:
			note(next.After(s.Record()), s.Close())
			s = next
		case 1:
			note(next.After(async.Go(r.ctx, func(context.Context) (int, error) { return 0, nil }, s.Record())))
			s = next
		case 2:
			note(s.Synchronize(context.Background()))
		case 3:
			b := must(s.Alloc(driver.DeviceMemory, 4))
			note(s.Launch(r.kernel("move"), &one, pack(b.Ptr(), w.ptr())), s.Fill(w.ptr(), 0, 4, 1))
			note(s.Launch(r.kernel("move"), &one, pack(w.ptr(), b.Ptr())), next.Free(b))
		default:
			digit := random.Uint32N(10)
			want = 10*want + digit
			note(s.Launch(r.kernel("append"), &one, pack(w.ptr(), driver.Ptr(digit))))
		}
	}
	if note(s.Synchronize(r.ctx)); w.Load() != want {
		note(fmt.Errorf("got %d, want %d", w.Load(), want))
	}
	return errors.Join(problems...)
}
