package device

import (
	"context"
	"fmt"
	"math/rand/v2"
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

func TestOnlyUnwritableVariablesAreShared(t *testing.T) {
	const module = `.version 8.0
.target sm_90
.address_size 64
.extern .func (.param .b32 status) vprintf(.param .b64 format, .param .b64 values);
.func helper(.param .b64 p) { ret; }
.global .align 8 .b8 printfFormat_0[8];
%s
.visible .entry k(.param .u64 out) {
	.reg .b64 %%a, %%b, %%c; .param .b64 first; .param .b64 second; .param .b32 status;
again:
	%s
	mov.u64 %%a, printfFormat_0;
	cvta.global.u64 %%b, %%a;
	bra again;
}`
	for _, c := range []struct {
		declaration, use string
		shared           bool
	}{
		{"", "st.param.b64 [first], %b; call (status), vprintf, (first, second);", true},
		{"", "ld.u64 %c, [%b]; st.u64 [%c], 1;", true},
		{".const .u32 table[2] = {1, 2};", "", true},
		{"", "st.global.u8 [printfFormat_0], 1;", false},
		{"", "add.u64 %c, %b, 4; st.u8 [%c], 1;", false},
		{"", "atom.add.u64 %c, [%b], 1;", false},
		{"", "ld.param.u64 %c, [out]; st.u64 [%c], %b;", false},
		{"", "st.param.b64 [first], %b; call helper, (first);", false},
		{"", "st.param.b64 [first], %b; ld.param.b64 %c, [first];", false},
		{".const .u64 pointer = generic(printfFormat_0);", "", false},
		{"", ".global .u32 inner; st.global.u32 [inner], 1;", false},
	} {
		image, info := fmt.Sprintf(module, c.declaration, c.use), &driver.Info{Major: 9}
		expect(t, c.declaration+c.use, stateless(image, true, info), c.shared)
		expect(t, "shared where the host can write them", stateless(image, false, info), false)
	}
}
