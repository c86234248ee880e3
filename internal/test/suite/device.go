package suite

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/cuda"
)

var deviceBehaviours = []Behaviour{
	{"Info", info},
	{"TokensBetweenDevices", tokensBetweenDevices},
	{"FreeWaitsForOtherDevices", freeWaitsForOtherDevices},
	{"Abort", abort},
	{"AbortDuringClose", abortDuringClose},
	{"ClosedDevice", closedDevice},
	{"CloseUnloadsModulesEverywhere", closeUnloadsModulesEverywhere},
	{"CloseRacesWithUse", closeRacesWithUse},
}

// The limits are those of every GPU from compute capability 7.0 on.
func info(r *rig) {
	i := r.device.Info()
	if i.Name == "" || i.Major < 7 || i.Multiprocessors < 1 || i.MemoryBytes < 1<<20 || i.MaxSharedBytes < 64<<10 ||
		i.MaxThreads != 1024 || i.MaxBlock != (cuda.Dim{X: 1024, Y: 1024, Z: 64}) ||
		i.MaxGrid != (cuda.Dim{X: 1<<31 - 1, Y: 65535, Z: 65535}) || i.Backend != r.runtime.Backend() {
		r.Errorf("%+v", i)
	}
	if again := try(r.runtime.Device(0)).must(r); again != r.device {
		r.Error("the same ordinal gave another Device")
	}
	r.fails(try(r.runtime.Device(r.runtime.DeviceCount())).err, cuda.ErrInvalidDevice)
	r.fails(try(r.runtime.Device(-1)).err, cuda.ErrInvalidDevice)
}

func tokensBetweenDevices(r *rig) {
	second := r.on(1)
	here, there, g := upload[uint32](r, 0), upload[uint32](second, 0), r.newGate()
	r.ok(r.appendDigit(second.s, there, 0)) // loads the first device's module on the second
	g.shut(r.s)
	r.ok(r.appendDigit(r.s, here, 1))
	r.ok(second.s.After(r.s.Record()))
	r.ok(there.CopyFrom(second.s, here))
	r.ok(r.appendDigit(second.s, there, 2))
	r.ok(r.s.After(second.s.Record()))
	r.ok(here.CopyFrom(r.s, there))
	r.ok(r.appendDigit(r.s, here, 3))
	r.pending(second.s.Record())
	r.fails(r.appendDigit(second.s, here, 4), cuda.ErrInvalidValue, "another device")
	g.open()
	expect(r, r.s, here, 123)
}

func freeWaitsForOtherDevices(r *rig) {
	second := r.on(1)
	for _, alloc := range allocators {
		for _, throughGraph := range []bool{false, true} {
			src, dst, start := try(alloc(r.s, 1)).must(r), upload[uint32](second, 0), async.NewToken()
			r.ok(src.Fill(r.s, 7))
			r.ok(second.s.After(r.s.Record(), start))
			if body := func(s *cuda.Stream) error { return dst.CopyFrom(s, src) }; throughGraph {
				graph := try(second.s.Capture(body)).must(r)
				r.ok(second.s.LaunchGraph(graph))
				r.ok(graph.Close())
			} else {
				r.ok(body(second.s))
			}
			r.ok(src.Free())
			r.ok(r.device.Synchronize(r.ctx))
			r.ok(try(alloc(r.s, 1)).must(r).Fill(r.s, 0xbad))
			r.ok(r.device.Synchronize(r.ctx))
			start.Complete(nil)
			expect(r, second.s, dst, 7)
		}
	}
}

// runForEver returns once a kernel has begun one of several endless loops.
func (r *rig) runForEver(loop string) {
	r.Helper()
	k := r.compile(`k(.param .u64 started) { .reg .b64 %p; .reg .b32 %v; ld.param.u64 %p, [started];
		atom.exch.b32 %v, [%p], 1; again: ` + loop + ` bra again; }`)
	flag := try(cuda.AllocPinned[uint32](r.s, 1)).must(r)
	started := &try(flag.Host()).must(r)[0]
	atomic.StoreUint32(started, 0)
	r.ok(r.s.Launch(k, cuda.Cover(1<<20, 64), flag.Arg()))
	for atomic.LoadUint32(started) == 0 {
		r.ok(r.ctx.Err())
		runtime.Gosched()
	}
}

func abort(r *rig) {
	if r.runtime.Backend() == cuda.NVIDIA {
		r.fails(r.runtime.Abort(), cuda.ErrNotSupported, "emulator")
		return
	}
	idle := r.on(1)
	for _, loop := range []string{"add.u32 %v, %v, 1;", "ld.volatile.u32 %v, [%p];", "red.add.u32 [%p], 2; bar.sync 0;"} {
		b := upload[uint32](r, 0)
		r.runForEver(loop)
		r.ok(r.appendDigit(r.s, b, 1))
		behind := r.s.Record()
		r.ok(idle.s.After(behind))
		r.ok(r.runtime.Abort())
		r.fails(behind.Wait(r.ctx), cuda.ErrLaunchTimeout, "aborted")
		r.fails(r.s.Recover(), cuda.ErrLaunchTimeout)
		r.fails(idle.s.Synchronize(r.ctx), cuda.ErrLaunchTimeout)
		r.ok(idle.s.Recover())
		r.ok(idle.roundTrip(idle.s))
		r.fails(r.device.Close(), cuda.ErrLaunchTimeout)
		r = r.on(0)
	}
	r.ok(r.runtime.Abort())
	r.ok(r.roundTrip(r.s))
	r.ok(idle.roundTrip(idle.s))
}

func abortDuringClose(r *rig) {
	if r.runtime.Backend() == cuda.NVIDIA {
		r.Skip("only the emulator can abort")
	}
	r.runForEver("add.u32 %v, %v, 1;")
	closed := async.Go(r.ctx, func(context.Context) (struct{}, error) { return struct{}{}, r.runtime.Close() })
	for try(r.runtime.Device(1)).err == nil {
		runtime.Gosched()
	}
	r.ok(r.runtime.Abort())
	r.fails(closed.Wait(r.ctx), cuda.ErrLaunchTimeout)
}

func closedDevice(r *rig) {
	b, pinned, held := upload[uint32](r, 4), try(cuda.AllocPinned[uint32](r.s, 1)).must(r), r.device.NewStream()
	r.ok(r.appendDigit(r.s, b, 2))
	finished := b.Read(r.s)
	r.ok(held.After(r.s.Record(), async.NewToken()))
	dropped, event := b.Read(held), held.Record()
	r.ok(r.device.Close())
	r.ok(r.device.Close())

	if got := try(finished.Get(r.ctx)).must(r); !slices.Equal(got, []uint32{42}) {
		r.Errorf("the read that was queued before Close gave %v, want [42]", got)
	}
	for _, err := range []error{
		dropped.Wait(r.ctx), event.Wait(r.ctx), r.device.Err(), r.device.Synchronize(r.ctx),
		r.appendDigit(r.s, b, 1), b.Write(r.s, []uint32{1}), try(pinned.Host()).err,
		r.device.NewStream().Record().Wait(r.ctx), try(r.device.LoadModule(kernelsPTX)).err,
		try(r.s.Capture(r.appending(b))).err,
	} {
		r.fails(err, cuda.ErrClosed)
	}

	reopened := r.on(0)
	r.fails(b.Fill(reopened.s, 1), cuda.ErrClosed)
	r.fails(reopened.appendDigit(reopened.s, pinned, 1), cuda.ErrClosed)
	expect(r, reopened.s, upload(reopened, 1, 2), 1, 2)
	r.ok(r.runtime.Close())
	r.fails(try(r.runtime.Device(0)).err, cuda.ErrClosed)
}

func closeUnloadsModulesEverywhere(r *rig) {
	second, start := r.on(1), async.NewToken()
	b, before := upload[uint32](second, 4), second.device.Stats().Modules
	k := r.compile(`k(.param .u64 p) { .reg .b64 %p; ld.param.u64 %p, [p]; red.add.u32 [%p], 1; ret; }`)
	r.ok(second.s.After(start))
	r.ok(second.s.Launch(k, oneThread, b.Arg()))
	r.ok(r.device.Close())
	r.fails(second.s.Launch(k, oneThread, b.Arg()), cuda.ErrClosed)
	start.Complete(nil)
	expect(r, second.s, b, 5)
	r.ok(second.device.Synchronize(r.ctx))
	if after := second.device.Stats().Modules; after != before {
		r.Errorf("the other device had %d modules, and has %d", before, after)
	}
}

func closeRacesWithUse(r *rig) {
	const users = 4
	var group errgroup.Group
	working := make(chan bool, users)
	for range users {
		group.Go(func() error {
			s := r.device.NewStream()
			err := r.roundTrip(s)
			for working <- true; err == nil; {
				err = r.roundTrip(s)
			}
			if errors.Is(err, cuda.ErrClosed) {
				return nil
			}
			return err
		})
	}
	for range users {
		<-working
	}
	r.ok(r.device.Close())
	r.ok(group.Wait())
}

func (r *rig) roundTrip(s *cuda.Stream) error {
	b, err := cuda.Upload(s, []uint32{4})
	if err != nil {
		return err
	}
	defer b.Free()
	if err := r.appendDigit(s, b, 2); err != nil {
		return err
	}
	got, err := b.Read(s).Get(r.ctx)
	if err == nil && got[0] != 42 {
		return errors.New("a round trip gave the wrong value")
	}
	return err
}
