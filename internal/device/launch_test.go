package device

import (
	"fmt"
	"testing"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device/health"
	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

func dim(x, y, z uint32) driver.Dim { return driver.Dim{X: x, Y: y, Z: z} }

func TestBadLaunchNamesKernelCauseAndFigures(t *testing.T) {
	r := newRig(t, emu.Options{})
	unit, s := dim(1, 1, 1), r.NewStream()
	for _, c := range []struct {
		module.Shape
		code driver.Code
		text string
	}{
		{module.Shape{Grid: dim(1, 0, 1), Block: unit}, driver.ErrInvalidValue, "grid's y size is 0"},
		{module.Shape{Grid: dim(1, 1, 65536), Block: unit}, driver.ErrInvalidValue, "z size is 65536; it must be from 1 to 65535"},
		{module.Shape{Grid: unit, Block: dim(2048, 1, 1)}, driver.ErrInvalidValue, "x size is 2048; it must be from 1 to 1024"},
		{module.Shape{Grid: unit, Block: dim(64, 32, 1)}, driver.ErrInvalidValue, "2048 threads; the limit is 1024"},
		{module.Shape{Grid: unit, Block: dim(256, 1, 1)}, driver.ErrLaunchOutOfResources, "allow 128"},
		{module.Shape{Grid: unit, Block: unit, SharedBytes: 226<<10 + 1}, driver.ErrInvalidValue, "231425 bytes of dynamic and 1024 of static"},
		{module.Shape{Grid: dim(6, 1, 1), Block: unit, Cluster: dim(4, 1, 1)}, driver.ErrInvalidClusterSize, "x size, 4, does not divide the grid's, 6"},
		{module.Shape{Grid: unit, Block: unit, Cluster: dim(1, 0, 1)}, driver.ErrInvalidClusterSize, "y size, 0"},
		{module.Shape{Grid: dim(32, 1, 1), Block: unit, Cluster: dim(32, 1, 1)}, driver.ErrInvalidClusterSize, "32 blocks; the limit is 16"},
	} {
		r.launch(s, "bounded")
		r.fails(s.Launch(r.kernel("bounded"), &c.Shape, nil), c.code, "kernel bounded", c.text)
	}
	r.launch(s, "add", r.word().ptr(), 1)
	r.fails(s.Launch(r.kernel("add"), &one, pack(0)), driver.ErrInvalidValue, "kernel add", "16 bytes, but 8")
	r.sync(s)
}

func TestGraphUpdateLeavesHeldLaunchesAlone(t *testing.T) {
	r := newRig(t, emu.Options{})
	s, w, gate := r.NewStream(), r.word(), async.NewToken()
	appending := func(digits ...driver.Ptr) func(*Stream) error {
		return func(s *Stream) error {
			for _, digit := range digits {
				r.launch(s, "append", w.ptr(), digit)
			}
			return nil
		}
	}
	g := must(r.Capture(appending(1, 2)))
	r.ok(s.After(gate), s.LaunchGraph(g), g.Update(appending(3, 4)), s.LaunchGraph(g))
	r.fails(g.Update(appending(5)), driver.ErrGraphExecUpdateFailure)
	r.ok(s.LaunchGraph(g), g.Close())
	r.fails(s.LaunchGraph(g), health.ErrClosed)
	gate.Complete(nil)
	r.sync(s)
	expect(t, "order", w.Load(), 123434)
}

// testLease plays the part of C.
type testLease struct {
	ds                       driver.Stream
	idle, launching, waiting bool
	Usage
}

func (l *testLease) Grant(_ *Direct, ds driver.Stream, idle bool, _ uint32) {
	*l = testLease{ds: ds, idle: idle}
}

func (l *testLease) Waiting() bool { return l.waiting }

func (l *testLease) Recall(u *Usage) bool {
	if !l.launching {
		l.ds, *u = 0, l.Usage
	}
	return !l.launching
}

func TestLease(t *testing.T) {
	r := newRig(t, emu.Options{})
	s, lease, flag := r.NewStream(), new(testLease), r.word()
	s.Offer(lease)
	expect(t, "leased before it has a driver stream", lease.ds != 0, false)
	r.launch(s, "nothing")
	r.sync(s)
	s.Offer(lease)
	expect(t, "leased idle", lease.ds != 0 && lease.idle, true)

	lease.launching = true
	expect(t, "idle during a launch", s.Idle(true), false)
	k := r.kernel("gate")
	r.ok(r.Device.ctx.Launch(&driver.Launch{Function: k.Handle(), Grid: one.Grid, Block: one.Block, Packed: pack(flag.ptr())}, lease.ds))
	lease.launching, lease.Launched = false, []*module.Kernel{k}
	lease.Launches = 1
	expect(t, "a fence sees the launch", pending(r.rt.barrier()), true)
	expect(t, "an event sees the launch", pending(s.Record()), true)
	expect(t, "suspects", fmt.Sprint(pendingWork{r.Device}.UnfinishedKernels()), "[gate]")

	s.Offer(lease)
	lease.waiting = true
	flag.Store(1)
	r.sync(s)
	expect(t, "may lose its driver stream during a wait", s.Idle(true), false)
	lease.waiting = false
	expect(t, "idle after the wait", s.Idle(false), true)

	r.ok(s.After(async.NewToken()))
	s.Offer(lease)
	expect(t, "leased while held", lease.ds != 0, false)
}

// idleContext accepts launches and does nothing.
type idleContext struct{ driver.Context }

func (idleContext) Launch(*driver.Launch, driver.Stream) error { return nil }

func idleLaunches(tb testing.TB, names ...string) (launch func()) {
	emulator := must(emu.Open(emu.Options{}))
	d := must(New(emulator)).Adopt(idleContext{must(emulator.Open(0))}, 0)
	tb.Cleanup(func() { _ = d.Close() })
	m, s := must(d.Modules().Load(kernelsPTX, -1)), d.NewStream()
	var kernels []*module.Kernel
	for _, name := range names {
		kernels = append(kernels, must(m.Kernel(name)))
	}
	return func() {
		var args [16]byte
		config := one
		for _, k := range kernels {
			if err := s.Launch(k, &config, args[:]); err != nil {
				tb.Fatal(err)
			}
		}
	}
}

func TestLaunchDoesNotAllocate(t *testing.T) {
	expect(t, "allocations", testing.AllocsPerRun(100, idleLaunches(t, "add", "add", "append")), 0)
}

func BenchmarkLaunch(b *testing.B) {
	for name, kernels := range map[string][]string{"TwiceTheSame": {"add", "add"}, "TwoKernels": {"add", "append"}} {
		b.Run(name, func(b *testing.B) {
			launch := idleLaunches(b, kernels...)
			for b.Loop() {
				launch()
			}
		})
	}
}
