package device

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device/memory"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

func (r *rig) register(p driver.Ptr, bytes uint64) error {
	r.await(r.rt.RegisterBarrier(p, bytes))
	return r.rt.Register(r.Device, p, bytes)
}

func (r *rig) unregister(p driver.Ptr) error {
	r.await(r.rt.UnregisterBarrier(p))
	return r.rt.Unregister(p)
}

func hostPage() []byte {
	return must(unix.Mmap(-1, 0, 4096, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON))
}

func TestStreamReusesItsOwnFrees(t *testing.T) {
	r := newPooledRig(t, emu.Options{})
	s, open := r.gated()
	calls := r.calls(func() {
		for i := range uint64(100) {
			b := must(s.Alloc(driver.DeviceMemory, 1000-i))
			r.ok(s.Fill(b.Ptr(), 1, 1, b.Bytes()), s.Free(b))
			r.fails(s.Free(b), driver.ErrInvalidValue, "freed already")
		}
	})
	expect(t, "calls", fmt.Sprint(calls), "map[Alloc:1 Fill:100]")
	open()
}

func TestMemoryInUseIsNotReused(t *testing.T) {
	for _, c := range []struct {
		name                 string
		kind                 driver.MemoryKind
		held                 bool
		freeOnUser, takeOnIt bool
	}{
		{name: "taken by another stream", freeOnUser: true},
		{name: "freed on another stream"},
		{name: "freed on another stream while held", held: true},
		{name: "managed, which the host may write", kind: driver.ManagedMemory, freeOnUser: true, takeOnIt: true},
		{name: "pinned", kind: driver.PinnedMemory, freeOnUser: true, takeOnIt: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newPooledRig(t, emu.Options{})
			user, other, flag, gate, w := r.NewStream(), r.NewStream(), r.word(), async.NewToken(), r.word()
			pick := map[bool]*Stream{true: user, false: other}
			b := must(user.Alloc(c.kind, 4))
			if c.held {
				r.ok(user.After(gate))
			} else {
				r.launch(user, "gate", flag.ptr())
			}
			r.ok(user.Fill(b.Ptr(), 7, 4, 1))
			r.launch(user, "move", w.ptr(), b.Ptr())
			r.ok(pick[c.freeOnUser].Free(b))
			expect(t, "reused while in use", must(pick[c.takeOnIt].Alloc(c.kind, 4)).Ptr() == b.Ptr(), false)
			flag.Store(1)
			gate.Complete(nil)
			r.ok(r.Synchronize(r.ctx))
			expect(t, "what the kernel read", w.Load(), 7)
			r.eventually("reused afterwards", func() bool { return must(other.Alloc(c.kind, 4)).Ptr() == b.Ptr() })
		})
	}
}

func TestHeldStreamDoesNotKeepLaterBlocks(t *testing.T) {
	for _, pool := range []string{"on", "off"} {
		t.Setenv("CUASYNC_MEMORY_POOL", pool)
		r := newRig(t, emu.Options{MemoryBytes: 1 << 20})
		held, s := r.NewStream(), r.NewStream()
		r.ok(held.After(async.NewToken()))
		r.launch(held, "nothing")
		for i := range uint64(50) {
			b := must(s.Alloc(driver.DeviceMemory, 100_000+5000*i))
			r.ok(s.Fill(b.Ptr(), 0, 1, 4), s.Synchronize(r.ctx), s.Free(b))
		}
	}
}

func TestRegisteringManagedMemoryIsHarmless(t *testing.T) {
	r := newRig(t, emu.Options{})
	b := must(r.NewStream().Alloc(driver.ManagedMemory, 64))
	r.ok(r.register(b.Ptr()+8, 16), r.unregister(b.Ptr()+8))
}

func TestExhaustionEmptiesTheCache(t *testing.T) {
	const capacity = 1 << 20
	r := newPooledRig(t, emu.Options{MemoryBytes: capacity})
	s, open := r.gated()
	r.ok(s.Free(must(s.Alloc(driver.DeviceMemory, capacity/5))))
	go open()
	// This fits only once the cache is empty, and only if it is not rounded up.
	b := must(r.NewStream().Alloc(driver.DeviceMemory, capacity-4096))
	for _, bytes := range []uint64{8192, math.MaxUint64} {
		_, err := s.Alloc(driver.DeviceMemory, bytes)
		r.fails(err, driver.ErrOutOfMemory, fmt.Sprint(bytes, " bytes"), fmt.Sprint("of ", capacity))
	}
	r.ok(s.Free(b))
	expect(t, "a cache above its limit", r.Stats().CachedBytes, 0)
}

func TestEmulatorStillCatchesUseAfterFree(t *testing.T) {
	r := newRig(t, emu.Options{})
	s, open := r.gated()
	b := must(s.Alloc(driver.DeviceMemory, 4))
	r.ok(s.Free(b))
	r.launch(s, "add", b.Ptr(), 1)
	open()
	r.fails(s.Synchronize(r.ctx), driver.ErrIllegalAddress, "freed")
}

func TestRegistrationTracksBytes(t *testing.T) {
	r := newRig(t, emu.Options{})
	host := hostPage()
	base, s, random := address(host), r.NewStream(), rand.New(rand.NewPCG(3, 4))
	type span struct{ start, bytes driver.Ptr }
	var registered []span
	for range 300 {
		if i := random.IntN(12); i < len(registered) {
			r.ok(r.unregister(base + registered[i].start))
			registered = append(registered[:i], registered[i+1:]...)
		} else {
			next := span{4 * driver.Ptr(random.IntN(24)), 4 + 4*driver.Ptr(random.IntN(16))}
			r.ok(r.register(base+next.start, uint64(next.bytes)))
			registered = append(registered, next)
		}
		for _, each := range registered {
			r.launch(s, "add", base+each.start+4*driver.Ptr(random.IntN(int(each.bytes/4))), 1)
		}
	}
	// A copy may cross segments and the gaps between them.
	b := must(s.Alloc(driver.DeviceMemory, 256))
	r.ok(s.Fill(b.Ptr(), 0x5a, 1, 256), s.Copy(base, b.Ptr(), 256, nil))
	r.sync(s)
	for i := range 256 {
		expect(t, "copied byte", host[i], 0x5a)
	}
	for _, each := range registered {
		r.ok(r.unregister(base + each.start))
	}
	r.fails(r.unregister(base), driver.ErrHostMemoryNotRegistered)
	r.eventually("segments are unregistered", func() bool { return r.Stats().Registrations == 0 })
}

func TestClosingADeviceEndsItsRegistrationsAlone(t *testing.T) {
	r := newRig(t, emu.Options{Devices: 2})
	host, closing := address(hostPage()), must(r.rt.Device(1))
	r.ok(r.rt.Register(closing, host, 4096), r.register(host+8, 4), closing.Close())
	s := r.NewStream()
	r.launch(s, "add", host+8, 1)
	r.sync(s)
	r.ok(r.unregister(host+8), r.register(host, 4096), r.unregister(host))
	expect(t, "pinned ranges", r.Stats().Registrations, 0)
	expect(t, "nothing is registered", r.rt.registry.Empty(), true)
}

func TestRepeatedRegistrationPinsAnew(t *testing.T) {
	r := newRig(t, emu.Options{})
	host := hostPage()
	r.ok(r.register(address(host), 4096))
	calls := r.calls(func() { r.ok(r.register(address(host), 100)) })
	expect(t, "calls", fmt.Sprint(calls), "map[Register:1 Unregister:1]")
}

// There is no barrier here, as if other threads had got in after that. The length of the first
// turn makes no difference.
func TestRepeatedRegistrationPinsAnewOnABusyDevice(t *testing.T) {
	r := newGPURig(t)
	host, stop := address(hostPage()), async.NewToken()
	r.ok(r.register(host, 4096), r.NewStream().After(stop))
	hostStream := r.HostStream(must(r.Device.ctx.CreateStream()))
	var users sync.WaitGroup
	var launches atomic.Uint32
	for _, s := range []*Stream{r.NewStream(), r.NewStream(), hostStream} {
		launch := func() error { return s.Launch(r.kernel("add"), &one, pack(host, 1)) }
		users.Go(func() {
			for ; pending(stop); launches.Add(1) {
				if s == hostStream {
					expect(t, "launch", s.Visit(launch), nil)
				} else {
					expect(t, "launch", launch(), nil)
				}
			}
		})
	}
	turns := []time.Duration{time.Nanosecond, time.Microsecond, firstTurn, time.Hour}
	calls := r.calls(func() {
		for _, turn := range turns {
			before := launches.Load()
			r.eventually("more launches", func() bool { return launches.Load() > before+10 })
			r.rt.repin(host, 4096, turn)
		}
	})
	stop.Complete(nil)
	users.Wait()
	r.ok(r.Synchronize(r.ctx), r.Device.ctx.DestroyStream(hostStream.ds.handle), hostStream.Close())
	expect(t, "new pinnings", calls["Register"], uint64(len(turns)))
}

func TestPinningAnewLetsThroughTheKernelThatAnotherWaitsFor(t *testing.T) {
	r := newRig(t, emu.Options{})
	host, flag, registered := address(hostPage()), r.word(), async.NewToken()
	r.ok(r.register(host, 4096))
	r.launch(r.NewStream(), "gate", flag.ptr())
	calls := r.calls(func() {
		go func() { registered.Complete(r.rt.Register(r.Device, host, 4096)) }()
		r.eventually("the runtime asks about the kernel", func() bool { return r.emu.Stats().Calls["QueryStream"] > 0 })
		r.launch(r.NewStream(), "add", flag.ptr(), 1)
		r.await(registered)
	})
	expect(t, "new pinnings", calls["Register"], 1)
}

func TestLiveRangeStaysPinnedWhenAFreedOneAroundItIsUnmapped(t *testing.T) {
	r := newRig(t, emu.Options{})
	page := uint64(unix.Getpagesize())
	start := must(unix.MmapPtr(-1, 0, nil, uintptr(2*page), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON))
	base, s := driver.Ptr(start), r.NewStream()
	r.ok(r.register(base, 2*page), r.register(base, 4), r.register(base+8, 4))
	r.ok(unix.MunmapPtr(unsafe.Add(start, page), uintptr(page)), r.register(base+16, 4))
	for _, p := range []driver.Ptr{base, base + 8, base + 16} {
		r.launch(s, "add", p, 1)
	}
	r.sync(s)
	r.ok(r.unregister(base), r.unregister(base), r.unregister(base+8), r.unregister(base+16))
	expect(t, "registrations", r.Stats().Registrations, 0)
}

// The program may free what it has unregistered, and get other pages at the same address.
func TestMemoryThatStaysPinnedForHeldWorkIsCopiedAsPageable(t *testing.T) {
	r := newRig(t, emu.Options{})
	host, token, held := hostPage(), async.NewToken(), r.NewStream()
	p, b := address(host), must(held.Alloc(driver.DeviceMemory, 4))
	r.ok(r.register(p, 4096), held.After(token))
	r.launch(held, "add", p+16, 5)
	r.ok(r.unregister(p))
	for _, each := range []driver.Ptr{p, p + 4, p + 8} {
		r.refuse.Store(fmt.Sprint(each), errors.New("the driver was given an address with old pages"))
	}
	s, open := r.gated()
	expect(t, "waits for the stream", must(s.TryCopy(b.Ptr(), p, 4, nil)) != nil, true)
	open()
	copy(host, "abcd")
	r.ok(s.Copy(b.Ptr(), p, 4, nil), s.Copy(p+4, b.Ptr(), 4, nil), s.Copy(p+8, p+2, 4, nil))
	expect(t, "copies", string(host[:12]), "abcdabcdcdab")
	token.Complete(nil)
	r.sync(held)
	expect(t, "what the held kernel added", host[16], 5)
}

func TestARangeThatTheHostRegisteredInPartIsPinnedInWhole(t *testing.T) {
	for _, theirs := range [][2]uint64{{0, 100}, {1001, 7}, {4000, 96}, {0, 4096}} {
		r := newRig(t, emu.Options{})
		base, s := address(hostPage()), r.NewStream()
		r.ok(r.Device.ctx.Register(base+driver.Ptr(theirs[0]), theirs[1]), r.register(base, 4096))
		for p := base; p < base+4096; p++ {
			if r.Device.ctx.Locate(p).PinnedBytes == 0 {
				t.Fatalf("with %v registered, byte %d is pageable", theirs, p-base)
			}
		}
		b := must(s.Alloc(driver.DeviceMemory, 4096))
		r.ok(s.Copy(b.Ptr(), base, 4096, nil), r.unregister(base))
		expect(t, "the host's own range is left", r.emu.Stats().Registrations, 2) // with the rig's
		r.ok(r.Device.ctx.Unregister(base + driver.Ptr(theirs[0])))
	}
}

func TestBarriersLastAsLongAsTheWork(t *testing.T) {
	r := newRig(t, emu.Options{})
	s, open := r.gated()
	b, host := must(s.Alloc(driver.DeviceMemory, 4)), address(hostPage())
	expect(t, "a barrier where the host could not tell", r.rt.FreeBarrier(b), nil)

	r.ok(r.register(host, 4))
	var barriers []async.Awaitable
	calls := r.calls(func() {
		for range 2000 {
			barriers = append(barriers, r.rt.FreeBarrier(b), r.rt.UnregisterBarrier(host))
		}
	})
	expect(t, "events for all of them", calls["RecordEvent"], 1)
	expect(t, "pending while the kernel runs", pending(barriers[0]) && pending(barriers[1]), true)
	open()
	for _, barrier := range barriers {
		r.await(barrier)
	}
	expect(t, "idle after the barrier", s.Idle(true), true)
	expect(t, "a barrier with nothing to wait for", r.rt.FreeBarrier(b), nil)
}

func TestAFreeWaitsWhereTheHostPinnedMemoryItself(t *testing.T) {
	for name, use := range map[string]func(*rig, *Stream, *Block) error{
		"copied to":        func(r *rig, s *Stream, b *Block) error { return s.Copy(r.word().ptr(), b.Ptr(), 4, nil) },
		"registered again": func(r *rig, _ *Stream, _ *Block) error { return r.register(r.word().ptr(), 4) },
	} {
		r := newRig(t, emu.Options{})
		s, _ := r.gated()
		b := must(s.Alloc(driver.DeviceMemory, 4))
		r.ok(use(r, s, b))
		expect(t, "a barrier after memory was "+name, r.rt.FreeBarrier(b) != nil, true)
	}
}

func TestABarrierCoversMoreReleasedWorkThanAQueueHolds(t *testing.T) {
	r := newGPURig(t)
	s, open := r.gated()
	token, count, b := async.NewToken(), r.word(), must(s.Alloc(driver.DeviceMemory, 4))
	must(s.Alloc(driver.ManagedMemory, 4))
	r.ok(s.After(token), r.NewStream().After(async.NewToken()))
	const launches = 3 * driver.HardwareQueueDepth
	for range launches {
		r.launch(s, "add", count.ptr(), 1)
	}
	token.Complete(nil)
	barrier := r.rt.FreeBarrier(b)
	open()
	r.await(barrier)
	expect(t, "launches", count.Load(), launches)
}

func TestHeldStreamDoesNotKeepBusyStreamsFrees(t *testing.T) {
	r := newPooledRig(t, emu.Options{MemoryBytes: 1 << 20})
	held, gate := r.NewStream(), async.NewToken()
	named := must(held.Alloc(driver.DeviceMemory, 300_000))
	r.ok(held.After(gate), held.Fill(named.Ptr(), 0, 1, 4), held.Free(named))
	for range 3 {
		s, open := r.gated()
		r.ok(s.Free(must(s.Alloc(driver.DeviceMemory, 600_000))))
		_, wait, err := r.NewStream().TryAlloc(driver.DeviceMemory, 600_000)
		expect(t, "waits for memory that a kernel may use", err == nil && pending(wait), true)
		open()
		r.ok(s.Free(must(r.NewStream().Alloc(driver.DeviceMemory, 600_000))))
	}
	_, err := held.Alloc(driver.DeviceMemory, 900_000)
	r.fails(err, driver.ErrOutOfMemory, "freed bytes wait for work that a pending token holds back")
	gate.Complete(nil)
	must(held.Alloc(driver.DeviceMemory, 900_000))
}

func TestAHeldFreeForTheDriverCountsAsHeld(t *testing.T) {
	r := newPooledRig(t, emu.Options{MemoryBytes: 1 << 20})
	held, gate := r.NewStream(), async.NewToken()
	named := must(held.Alloc(driver.DeviceMemory, 600_000))
	r.ok(held.After(gate), held.Fill(named.Ptr(), 0, 1, 4))
	must(held.FreeInDriver(named))
	_, err := held.Alloc(driver.DeviceMemory, 900_000)
	r.fails(err, driver.ErrOutOfMemory, "freed bytes wait for work that a pending token holds back")
	gate.Complete(nil)
	must(held.Alloc(driver.DeviceMemory, 900_000))
	expect(t, "cached bytes", r.Stats().CachedBytes, 0)
}

func TestClosingMakesAFreeThatWaitsForTheDriver(t *testing.T) {
	r := newPooledRig(t, emu.Options{})
	b, earlier := must(r.NewStream().Alloc(driver.DeviceMemory, 1000)), async.NewToken()
	freed := must(b.FreeInDriver(memory.Freer{}, earlier))
	r.ok(r.Close())
	expect(t, "allocations after the close", r.emu.Stats().Allocations, 0)
	earlier.Complete(nil)
	expect(t, "later driver calls", len(r.calls(func() { r.await(freed) })), 0)
}

func TestDeferredFreesAreBounded(t *testing.T) {
	const size = 8 << 20
	for _, c := range []struct {
		pool        string
		kind        driver.MemoryKind
		live, bound uint64
	}{
		{"on", driver.DeviceMemory, size, 256 << 20},
		{"off", driver.DeviceMemory, size, 256 << 20},
		{"on", driver.PinnedMemory, size, 256 << 20},
		{"on", driver.DeviceMemory, 256 << 20, 512 << 20},
	} {
		t.Setenv("CUASYNC_MEMORY_POOL", c.pool)
		r := newRig(t, emu.Options{})
		_, open := r.gated()
		s, freed := r.NewStream(), uint64(0)
		if c.live > size {
			must(s.Alloc(c.kind, c.live-size))
		}
		b, wait, err := s.TryAlloc(c.kind, size)
		for ; b != nil && freed <= 2*c.bound; b, wait, err = s.TryAlloc(c.kind, size) {
			r.ok(s.Free(b))
			freed += size
		}
		r.ok(err)
		expect(t, fmt.Sprint("freed before an allocation waits, with ", c), freed, c.bound+size)
		r.gated() // It came after the frees, so it is not waited for.
		open()
		r.await(wait)
		must(s.Alloc(c.kind, size))
	}
}

func TestAllocationWaitsForHeldWorkOnlyOnceItIsLetGo(t *testing.T) {
	r := newPooledRig(t, emu.Options{})
	s, token := r.NewStream(), async.NewToken()
	_, open := r.gated()
	r.ok(s.After(token))
	for range 100 {
		b, wait, err := s.TryAlloc(driver.DeviceMemory, 8<<20)
		expect(t, "what to wait for", wait, nil)
		r.ok(err, s.Fill(b.Ptr(), 0, 1, 4), s.Free(b))
	}
	token.Complete(nil)
	r.sync(s)
	_, wait, err := s.TryAlloc(driver.DeviceMemory, 8<<20)
	expect(t, "waits for the kernel", err == nil && wait != nil && pending(wait), true)
	open()
	r.await(wait)
	expect(t, "allocations of the driver afterwards", r.calls(func() { must(s.Alloc(driver.DeviceMemory, 8<<20)) })["Alloc"], 0)
}

// On a GPU, cuMemFree and cuModuleUnload may wait for every running kernel.
func TestNothingIsReleasedBesideARunningKernel(t *testing.T) {
	r := newGPURig(t)
	s, m := r.NewStream(), must(r.Modules().Load(append([]byte("// other\n"), kernelsPTX...), -1))
	r.ok(s.Free(must(s.Alloc(driver.DeviceMemory, 4))), m.Close())
	_, open := r.gated()
	calls := r.calls(func() {
		r.Trim()
		r.rt.epochs.Release()
	})
	expect(t, "releases", calls["Free"]+calls["UnloadModule"], 0)
	open()
	r.eventually("they follow", func() bool { return r.emu.Stats().Allocations == 0 && r.emu.Stats().Modules == 1 })
}
