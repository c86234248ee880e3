package device

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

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
	r.ok(r.rt.Register(r.Device, b.Ptr()+8, 16), r.rt.Unregister(b.Ptr()+8))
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

func TestSizeClassesWasteLittle(t *testing.T) {
	p, random := memoryPool{pooled: true}, rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		bytes := 1 + random.Uint64()>>(1+random.IntN(63))
		if size := p.roundUp(bytes); size < bytes || size-bytes > max(granule, bytes/8) || p.roundUp(size) != size {
			t.Fatalf("%d becomes %d", bytes, size)
		}
	}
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
	host := must(unix.Mmap(-1, 0, 4096, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON))
	base, s, random := address(host), r.NewStream(), rand.New(rand.NewPCG(3, 4))
	type span struct{ start, bytes driver.Ptr }
	var registered []span
	for range 300 {
		if i := random.IntN(12); i < len(registered) {
			r.ok(r.rt.Unregister(base + registered[i].start))
			registered = append(registered[:i], registered[i+1:]...)
		} else {
			next := span{4 * driver.Ptr(random.IntN(24)), 4 + 4*driver.Ptr(random.IntN(16))}
			r.ok(r.rt.Register(r.Device, base+next.start, uint64(next.bytes)))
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
		r.ok(r.rt.Unregister(base + each.start))
	}
	r.fails(r.rt.Unregister(base), driver.ErrHostMemoryNotRegistered)
	r.eventually("segments are unregistered", func() bool { return r.Stats().Registrations == 0 })
}

func TestRepeatedRegistrationPinsAnew(t *testing.T) {
	r := newRig(t, emu.Options{})
	host := must(unix.Mmap(-1, 0, 4096, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON))
	r.ok(r.rt.Register(r.Device, address(host), 4096))
	calls := r.calls(func() { r.ok(r.rt.Register(r.Device, address(host), 100)) })
	expect(t, "calls", fmt.Sprint(calls), "map[Register:1 Unregister:1]")
}

func TestFreeBarrier(t *testing.T) {
	r := newRig(t, emu.Options{})
	s, open := r.gated()
	b := must(s.Alloc(driver.DeviceMemory, 4))
	expect(t, "calls where the host could not tell", len(r.calls(func() { r.rt.FreeBarrier(b) })), 0)

	must(s.Alloc(driver.ManagedMemory, 4))
	go open()
	r.rt.FreeBarrier(b)
	expect(t, "idle after the barrier", s.Idle(true), true)

	r.rt.patience.Store(int64(leastPatience))
	s, open = r.gated()
	r.rt.FreeBarrier(b) // Gives up, as the kernel waits for this goroutine.
	expect(t, "events recorded while it still does", r.calls(func() { r.rt.FreeBarrier(b) })["RecordEvent"], 0)
	open()
	r.sync(s)

	r.rt.patience.Store(int64(time.Minute))
	s, open = r.gated()
	r.rt.Blocking = func(wait func()) { open(); wait() }
	r.rt.FreeBarrier(b)
	expect(t, "idle after a later barrier", s.Idle(true), true)
}

// A histogram cannot be waiting for the host, however long it takes.
const countingPTX = `.version 7.0
.target sm_75
.address_size 64
.visible .entry count(.param .u64 word) {
	.reg .pred %p<1>; .reg .b32 %r<2>; .reg .b64 %rd<1>;
	ld.param.u64 %rd0, [word];
	mov.u32 %r1, 0;
again:
	atom.add.u32 %r0, [%rd0], 1;
	add.u32 %r1, %r1, 1;
	setp.lt.u32 %p0, %r1, 200000;
	@%p0 bra again;
	ret;
}`

func TestBarriersOutlastTheirPatience(t *testing.T) {
	r := newRig(t, emu.Options{})
	expect(t, "an atomic whose result is used polls", polls(strings.Replace(countingPTX, "%r1, 200000", "%r0, 1", 1), r.info), true)
	r.ok(r.module.Close())
	r.Trim()
	r.rt.patience.Store(1)
	s, count := r.NewStream(), must(must(r.LoadModule([]byte(countingPTX), -1)).Kernel("count"))
	host := must(unix.Mmap(-1, 0, 4096, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON))
	r.ok(r.rt.Register(r.Device, address(host), 4))
	b := must(s.Alloc(driver.DeviceMemory, 4))
	for _, barrier := range []func(){func() { r.rt.FreeBarrier(b) }, func() { r.ok(r.rt.Unregister(address(host))) }} {
		w := r.word()
		r.ok(s.Launch(count, &one, pack(w.ptr())))
		barrier()
		expect(t, "the count after a barrier", w.Load(), 200000)
	}
}

func TestHeldStreamDoesNotKeepBusyStreamsFrees(t *testing.T) {
	r := newPooledRig(t, emu.Options{MemoryBytes: 1 << 20})
	r.rt.patience.Store(int64(leastPatience))
	held, gate := r.NewStream(), async.NewToken()
	named := must(held.Alloc(driver.DeviceMemory, 300_000))
	r.ok(held.After(gate), held.Fill(named.Ptr(), 0, 1, 4), held.Free(named))
	for range 3 {
		s, open := r.gated()
		r.ok(s.Free(must(s.Alloc(driver.DeviceMemory, 600_000))))
		r.rt.Blocking = func(wait func()) { open(); wait() }
		r.ok(s.Free(must(r.NewStream().Alloc(driver.DeviceMemory, 600_000))))
	}
	_, err := held.Alloc(driver.DeviceMemory, 900_000)
	r.fails(err, driver.ErrOutOfMemory, "freed bytes wait for work that a pending token holds back")
	gate.Complete(nil)
	must(held.Alloc(driver.DeviceMemory, 900_000))
}

func TestCacheRipensBeforeItRunsDry(t *testing.T) {
	r := newPooledRig(t, emu.Options{})
	s := r.NewStream()
	var blocks []*Block
	for range 8 {
		blocks = append(blocks, must(s.Alloc(driver.PinnedMemory, 4)))
	}
	r.ok(s.Free(blocks[0]))
	_, open := r.gated()
	for _, b := range blocks[1:] {
		r.ok(s.Free(b))
	}
	epoch := r.rt.epoch.Load()
	expect(t, "the one ready block", must(s.Alloc(driver.PinnedMemory, 4)).Ptr(), blocks[0].Ptr())
	open()
	r.eventually("the others ripen", func() bool { return r.rt.progress()[issuedWork] >= epoch })
}

func TestHostAllocationsKeepPaceWithTheDevice(t *testing.T) {
	r := newPooledRig(t, emu.Options{})
	s, open := r.gated()
	waited := false
	r.rt.Blocking = func(wait func()) { waited = true; open(); wait() }
	for range 3 {
		r.ok(s.Free(must(s.Alloc(driver.PinnedMemory, hostWindowBytes))))
	}
	expect(t, "waited within three windows", waited, true)
}

func TestTensorMapsAreSharedAndEndWithTheirTensor(t *testing.T) {
	r := newRig(t, emu.Options{})
	s := r.NewStream()
	b := must(s.Alloc(driver.DeviceMemory, 4096))
	tiling := driver.TensorTiling{Rank: 1, Base: b.Ptr(), Dims: [5]uint64{4096}, Box: [5]uint32{16}, Steps: [5]uint32{1}}
	first := must(r.TensorMap(&tiling, b.Ptr()))
	expect(t, "the same tiling", must(r.TensorMap(&tiling, b.Ptr())), first)
	tiling.Box[0] = 32
	expect(t, "another tiling shares it", must(r.TensorMap(&tiling, b.Ptr())) == first, false)
	tiling.Box[0] = 257
	_, err := r.TensorMap(&tiling, b.Ptr())
	r.fails(err, driver.ErrInvalidValue, "boxDim", "257")
	r.ok(s.Free(b))
	expect(t, "allocations", r.emu.Stats().Allocations, 0)
}
