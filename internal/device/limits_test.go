package device

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"unsafe"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

func TestTheFirstDriverStreamsExistBeforeAnyKernel(t *testing.T) {
	r := newGPURig(t)
	calls := r.calls(func() {
		for range driver.HardwareQueues {
			r.gated()
		}
	})
	expect(t, "streams made", calls["CreateStream"], 0)
}

func TestPastTheCapStreamsQueueAndKeepTheirOrder(t *testing.T) {
	r := newGPURig(t)
	var opens []func()
	for range MaxDriverStreams {
		_, open := r.gated()
		opens = append(opens, open)
	}
	streams, words, wants := make([]*Stream, 100), make([]word, 100), make([]uint32, 100)
	for i := range streams {
		streams[i], words[i] = r.NewStream(), r.word()
	}
	random := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		i, digit := random.IntN(len(streams)), random.Uint32N(10)
		r.launch(streams[i], "append", words[i].ptr(), driver.Ptr(digit))
		wants[i] = 10*wants[i] + digit
	}
	expect(t, "driver streams", r.Stats().DriverStreams, MaxDriverStreams)
	for _, open := range opens {
		open()
	}
	for i, s := range streams {
		r.sync(s)
		expect(t, "order", words[i].Load(), wants[i])
	}
}

func TestABurstOfStreamsSparesAnOlderKernel(t *testing.T) {
	r := newRig(t, emu.Options{})
	r.gated()
	flag, ends := r.word(), []*Event(nil)
	for range 4 * MaxDriverStreams {
		s := r.NewStream()
		r.launch(s, "gate", flag.ptr())
		ends = append(ends, s.Record())
	}
	flag.Store(1)
	for _, e := range ends {
		r.await(e)
	}
}

// The emulator blocks the call that overfills a queue, so these would hang.
func TestAFullQueueIsForeseen(t *testing.T) {
	for name, try := range map[string]func(*rig, *Stream, word) (async.Awaitable, error){
		"launches": func(r *rig, s *Stream, w word) (async.Awaitable, error) {
			return s.TryLaunch(r.kernel("add"), &one, pack(w.ptr(), 1), nil)
		},
		"fills with events": func(_ *rig, s *Stream, w word) (async.Awaitable, error) {
			s.Record()
			return s.TryFill(w.ptr(), 1, 4, 1)
		},
		"followers": func(r *rig, s *Stream, w word) (async.Awaitable, error) {
			follower := r.NewStream()
			r.ok(follower.After(s.Record()))
			return follower.TryLaunch(r.kernel("add"), &one, pack(w.ptr(), 1), nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newGPURig(t)
			s, open := r.gated()
			w, taken := r.word(), 0
			wait := must(try(r, s, w))
			for ; wait == nil; wait = must(try(r, s, w)) {
				taken++
			}
			if taken < driver.HardwareQueueDepth/4 {
				t.Errorf("the queue took only %d", taken)
			}
			for range 2 * driver.HardwareQueueDepth {
				must(try(r, s, w))
			}
			open()
			r.await(wait)
			r.ok(r.Synchronize(r.ctx))
			expect(t, "what to wait for afterwards", must(try(r, s, w)), nil)
		})
	}
}

func TestAJoinOfManyEventsFitsTheQueue(t *testing.T) {
	r := newGPURig(t)
	join, count := r.NewStream(), r.word()
	for range 4 {
		s, open := r.gated()
		defer open()
		for range 400 {
			r.launch(s, "add", count.ptr(), 1)
			r.ok(join.After(s.Record()))
		}
	}
	calls := r.calls(func() { r.launch(join, "nothing") })
	if calls["WaitEvent"] > fewWaits {
		t.Errorf("%d waits", calls["WaitEvent"])
	}
}

func TestAPageableCopyWaitsOutsideTheDriver(t *testing.T) {
	r := newGPURig(t)
	s, open := r.gated()
	b, pinned, pageable := must(s.Alloc(driver.DeviceMemory, 4)), r.word(), new(uint32)
	host := unsafe.Pointer(pageable)
	r.ok(s.Fill(b.Ptr(), 7, 4, 1))
	expect(t, "the wait of a pinned copy", must(s.TryCopy(pinned.ptr(), b.Ptr(), 4, nil)), nil)
	wait := must(s.TryCopy(driver.Ptr(host), b.Ptr(), 4, host))
	expect(t, "a pageable one waits", pending(wait), true)
	expect(t, "and one within the host", pending(must(s.TryCopy(r.word().ptr(), pinned.ptr(), 4, nil))), true)
	open()
	r.await(wait)
	expect(t, "the wait afterwards", must(s.TryCopy(driver.Ptr(host), b.Ptr(), 4, host)), nil)
	expect(t, "copied", *pageable, 7)
}

// lateContext reaches pageable memory, and makes each copy as late as CUDA allows.
type lateContext struct {
	driver.Context
	copies []func() error
}

func (c *lateContext) Info() *driver.Info {
	info := *c.Context.Info()
	info.ReachesPageable = true
	return &info
}

func (c *lateContext) Copy(dst, src driver.Ptr, bytes uint64, s driver.Stream) error {
	c.copies = append(c.copies, func() error { return c.Context.Copy(dst, src, bytes, s) })
	return nil
}

func (c *lateContext) SynchronizeStream(s driver.Stream) (err error) {
	for _, each := range c.copies {
		err = errors.Join(err, each())
	}
	c.copies = nil
	return errors.Join(err, c.Context.SynchronizeStream(s))
}

func TestWriteIsDoneWithItsSliceWhereTheDeviceReachesPageableMemory(t *testing.T) {
	r := newRig(t, emu.Options{})
	s := r.rt.Adopt(&lateContext{Context: must(r.emu.Open(0))}, 0).NewStream()
	b, text := must(s.Alloc(driver.DeviceMemory, 3)), []byte("old")
	r.ok(s.Write(b.Ptr(), text))
	copy(text, "new")
	r.ok(s.Read(text, b.Ptr()))
	r.sync(s)
	expect(t, "what was written", string(text), "old")
}

func TestAQueryThatFailsSparesTheDevice(t *testing.T) {
	r := newPooledRig(t, emu.Options{})
	s, open := r.gated()
	b := must(s.Alloc(driver.PinnedMemory, 4))
	r.refuse.Store("QueryEvent", driver.ErrStreamCaptureUnsupported)
	r.fails(s.Record().Wait(r.ctx), driver.ErrStreamCaptureUnsupported)
	r.ok(r.Err(), s.Free(b))
	for range 3 {
		expect(t, "memory in use is reused", must(s.Alloc(driver.PinnedMemory, 4)).Ptr() == b.Ptr(), false)
	}
	r.refuse.Delete("QueryEvent")
	open()
	r.launch(s, "nothing")
	r.ok(s.Record().Wait(r.ctx))
}

func TestAHostStreamIsLeftAloneBetweenVisits(t *testing.T) {
	r := newGPURig(t)
	ctx := r.Device.ctx
	handle, flag := must(ctx.CreateStream()), r.word()
	s, b := r.HostStream(handle), must(r.NewStream().Alloc(driver.DeviceMemory, 4))
	r.ok(s.Visit(func() error { return s.Launch(r.kernel("gate"), &one, pack(flag.ptr())) }), ctx.DestroyStream(handle))
	other := r.NewStream()
	r.ok(other.Free(b))
	expect(t, "memory in use is reused", must(other.Alloc(driver.DeviceMemory, 4)).Ptr() == b.Ptr(), false)
	barrier := r.rt.barrier()
	expect(t, "a barrier sees the kernel", pending(barrier), true)
	flag.Store(1)
	r.await(barrier)
	expect(t, "idle", s.Idle(true), true)
	r.ok(s.Close(), r.Failure())
}

func TestWorkJoinsTheHostsCapture(t *testing.T) {
	r := newGPURig(t)
	ctx := r.Device.ctx
	handle, w := must(ctx.CreateStream()), r.word()
	s := r.HostStream(handle)
	r.ok(ctx.BeginCapture(handle))
	for digit := range driver.Ptr(3) {
		r.ok(s.Visit(func() error { return s.Launch(r.kernel("append"), &one, pack(w.ptr(), digit+1)) }), r.Synchronize(r.ctx))
	}
	r.fails(s.Visit(func() error { return s.Synchronize(context.Background()) }), driver.ErrStreamCaptureUnsupported)
	graph := must(ctx.EndCapture(handle))
	exec := must(ctx.Instantiate(graph))
	r.ok(ctx.LaunchGraph(exec, handle), s.Visit(func() error { return s.Synchronize(r.ctx) }))
	expect(t, "order", w.Load(), 123)
	r.ok(ctx.DestroyGraphExec(exec), ctx.DestroyGraph(graph), ctx.DestroyStream(handle))
}

// More chains than driver streams, on the limits of a GPU. The emulator fails the device if
// two steps of a chain are not ordered.
func TestRandomChainsShareDriverStreams(t *testing.T) {
	r := newGPURig(t)
	flag := r.word()
	for range MaxDriverStreams {
		r.launch(r.NewStream(), "gate", flag.ptr())
	}
	var started, chains sync.WaitGroup
	for chain := range uint64(MaxDriverStreams + 16) {
		started.Add(1)
		chains.Go(func() {
			r.launch(r.NewStream(), "nothing")
			started.Done()
			if err := r.randomChain(rand.New(rand.NewPCG(7, chain)), 60); err != nil {
				t.Errorf("chain %d: %v", chain, err)
			}
		})
	}
	started.Wait()
	flag.Store(1)
	chains.Wait()
}
