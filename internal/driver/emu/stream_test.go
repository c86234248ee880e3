package emu

import (
	"runtime"
	"testing"
	"weak"

	"golang.org/x/sync/errgroup"

	"github.com/cuasync/cuasync/internal/driver"
)

func TestWorkRunsWithoutAnotherCall(t *testing.T) {
	for seed := range uint64(2) {
		m := newMachine(t, Options{Seed: seed})
		flag := m.zeros(driver.PinnedMemory, 1)
		m.meet(m.newStream(), flag, 1, 0)
		for word(flag).Load() == 0 {
			runtime.Gosched()
		}
	}
}

func TestKernelsOverlap(t *testing.T) {
	for seed := range uint64(2) {
		m := newMachine(t, Options{Seed: seed})
		flag := m.zeros(driver.DeviceMemory, 1)
		for range 4 {
			m.meet(m.newStream(), flag, 1, 4)
		}
		m.ok(m.Synchronize())
		m.expect(flag, 4)
	}
}

func TestWaitIsNotHeldByOtherStreams(t *testing.T) {
	m := newMachine(t, Options{})
	flag, spinning, s := m.zeros(driver.DeviceMemory, 1), m.newStream(), m.newStream()
	m.meet(spinning, flag, 0, 2)
	for range 2 {
		m.meet(s, flag, 1, 0)
		m.ok(m.SynchronizeStream(s))
	}
	m.ok(m.SynchronizeStream(spinning))
}

func TestEventIsASnapshot(t *testing.T) {
	m := newMachine(t, Options{})
	a, b, e := m.newStream(), m.newStream(), must(m.CreateEvent(false))
	if !must(m.QueryEvent(e)) {
		t.Error("an event that was never recorded is not complete")
	}
	release := m.hold(a)
	m.ok(m.RecordEvent(e, a))
	m.ok(m.WaitEvent(b, e))
	if must(m.QueryEvent(e)) {
		t.Error("the event is complete before its work")
	}
	m.hold(a)
	m.ok(m.RecordEvent(e, a))
	m.ok(m.DestroyEvent(e))
	m.ok(m.DestroyStream(a))
	if must(m.QueryStream(b)) {
		t.Error("the waiting stream is complete before the event")
	}
	release()
	m.ok(m.SynchronizeStream(b))
	m.fails(m.DestroyStream(a), driver.ErrInvalidHandle)
	m.fails(m.SynchronizeEvent(driver.Event(b)), driver.ErrInvalidHandle)
}

func TestLegacyStreamOrdersBlockingStreamsOnly(t *testing.T) {
	m := newMachine(t, Options{})
	p, blocking := m.zeros(driver.DeviceMemory, 1), must(m.CreateBlockingStream())
	m.hold(m.newStream())
	release := m.hold(blocking)
	m.store(blocking, p, 1, 5, 1)
	m.add(0, p, p, 1, 10)
	m.add(blocking, p, p, 1, 100)
	m.ok(m.DestroyStream(blocking))
	if must(m.QueryStream(0)) {
		t.Error("the legacy stream did not wait")
	}
	release()
	m.ok(m.SynchronizeStream(0))
	m.expect(p, 115)
}

func TestElapsed(t *testing.T) {
	m := newMachine(t, Options{})
	s, start, end := m.newStream(), must(m.CreateEvent(true)), must(m.CreateEvent(true))
	m.ok(m.RecordEvent(start, s))
	m.fails(errorOf(m.Elapsed(start, end)), driver.ErrInvalidHandle)
	m.fails(errorOf(m.Elapsed(start, m.record(s))), driver.ErrInvalidHandle)
	release := m.hold(s)
	m.ok(m.RecordEvent(end, s))
	m.fails(errorOf(m.Elapsed(start, end)), driver.ErrNotReady)
	release()
	m.ok(m.SynchronizeEvent(end))
	if ms := must(m.Elapsed(start, end)); ms <= 0 {
		t.Errorf("%v ms elapsed", ms)
	}
}

func TestPrintfAppearsAtSynchronizeButNotAtQuery(t *testing.T) {
	m := newMachine(t, Options{})
	m.ok(m.Launch(m.config("print", 2, nil, 42), 0))
	for !must(m.QueryStream(0)) {
		runtime.Gosched()
	}
	before := m.output.String()
	m.ok(m.SynchronizeStream(0))
	if after := m.output.String(); before != "" || after != "42\n42\n" {
		t.Errorf("the output is %q after the query and %q after the synchronize", before, after)
	}
}

func TestFaultIsStickyAndEndsAllWork(t *testing.T) {
	m := newMachine(t, Options{Devices: 2, Seed: 7})
	other := m.open(m.d, 1)
	flag, p := m.zeros(driver.DeviceMemory, 1), other.zeros(driver.DeviceMemory, 1)
	spinning, faulting := m.newStream(), m.newStream()
	m.meet(spinning, flag, 0, 1)
	m.ok(other.WaitEvent(0, m.record(spinning)))
	other.store(0, p, 1, 3, 1)
	m.store(faulting, 0, 1, 0, 1)

	m.fails(m.SynchronizeStream(spinning), driver.ErrIllegalAddress, "kernel store", "null", "CUASYNC_SEED=7")
	m.fails(errorOf(m.QueryStream(faulting)), driver.ErrIllegalAddress)
	m.fails(errorOf(m.Alloc(driver.DeviceMemory, 1)), driver.ErrIllegalAddress)
	other.ok(other.Synchronize())
	other.expect(p, 3)
}

func TestInjectedFaultsLeaveNothingBehind(t *testing.T) {
	m := newMachine(t, Options{FailAlloc: 2, FailLaunch: 2})
	p, s := m.zeros(driver.ManagedMemory, 1), m.newStream()
	m.fails(errorOf(m.Alloc(driver.DeviceMemory, 8)), driver.ErrOutOfMemory, "injection")
	m.ok(m.Free(driver.DeviceMemory, must(m.Alloc(driver.DeviceMemory, 8))))
	release := m.hold(s)
	for range 3 {
		m.add(s, p, p, 1, 1)
	}
	e := m.record(s)
	release()
	m.fails(m.SynchronizeEvent(e), driver.ErrLaunchFailed, "kernel add", "injection")
	m.expect(p, 1)
	for _, err := range []error{m.DestroyEvent(e), m.DestroyStream(s), m.Free(driver.ManagedMemory, p), m.UnloadModule(m.module)} {
		m.fails(err, driver.ErrLaunchFailed)
	}
	if stats := m.d.Stats(); stats.Live != (Live{}) || stats.Pending != 0 || stats.Calls["Launch"] != 3 {
		t.Errorf("%+v", stats)
	}
}

func TestClosingFreesEverythingButHidesNoLeak(t *testing.T) {
	d := must(Open(Options{}))
	c := must(d.Open(0))
	s, _ := must(c.CreateStream()), must(c.Alloc(driver.DeviceMemory, 10))
	m := machine{TB: t}
	m.ok(c.Close())
	m.fails(c.SynchronizeStream(s), driver.ErrContextIsDestroyed)
	if live := d.Stats().Live; live != (Live{Streams: 1, Allocations: 1, Bytes: 10}) || d.heap.Areas() != 0 {
		t.Errorf("%+v are counted, and %d areas are mapped", live, d.heap.Areas())
	}
	m.fails(must(d.Open(0)).SynchronizeStream(s), driver.ErrInvalidHandle)
}

func TestManyThreads(t *testing.T) {
	m := newMachine(t, Options{})
	shared, total := m.newStream(), m.zeros(driver.DeviceMemory, 1)
	var threads errgroup.Group
	for range 8 {
		own, p := m.newStream(), m.zeros(driver.DeviceMemory, 1)
		threads.Go(func() error {
			for range 200 {
				m.store(own, p, 1, 1, 1)
				m.after(shared, own)
				m.add(shared, total, total, 1, 1)
				if err := m.SynchronizeStream(own); err != nil {
					return err
				}
			}
			return nil
		})
	}
	m.ok(threads.Wait())
	m.ok(m.Synchronize())
	m.expect(total, 1600)
}

func TestQueueIsBounded(t *testing.T) {
	m := newMachine(t, Options{})
	l := m.config("empty", 1, nil)
	for range 2 * maxQueued {
		m.ok(m.Launch(l, 0))
	}
	if pending := m.d.Stats().Pending; pending >= maxQueued {
		t.Errorf("%d operations are pending", pending)
	}
}

func TestFromEnvironment(t *testing.T) {
	for name, value := range map[string]string{
		"EMULATOR_DEVICES": "3", "EMULATOR_MEMORY_MIB": "2", "SEED": "4", "CHECKS": "warn", "FAIL_ALLOC": "5", "FAIL_LAUNCH": "6",
	} {
		t.Setenv("CUASYNC_"+name, value)
	}
	want := Options{Devices: 3, MemoryBytes: 2 << 20, Seed: 4, Checks: WarnChecks, FailAlloc: 5, FailLaunch: 6}
	if got, err := FromEnvironment(); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	t.Setenv("CUASYNC_EMULATOR_DEVICES", "17")
	if _, err := FromEnvironment(); err == nil {
		t.Error("17 devices were accepted")
	}
}

// MLIR's lowering makes a stream for each join, so programs build such chains.
func TestChainOfDestroyedStreamsIsCollected(t *testing.T) {
	m := newMachine(t, Options{})
	p, last := m.zeros(driver.DeviceMemory, 1), m.newStream()
	first := weak.Make(m.d.objects[uintptr(last)].(*stream))
	release := m.hold(last)
	for range 4 * maxSpareOps {
		s := m.newStream()
		m.after(s, last)
		m.add(s, p, p, 1, 1)
		m.ok(m.DestroyStream(last))
		last = s
	}
	release()
	m.ok(m.Synchronize())
	m.expect(p, 4*maxSpareOps)
	if runtime.GC(); first.Value() != nil {
		t.Error("the first stream is still reachable")
	}
}

func BenchmarkChainOfStreams(b *testing.B) {
	m := newMachine(b, Options{})
	l, last := m.config("empty", 1, nil), m.newStream()
	for b.Loop() {
		s := m.newStream()
		m.after(s, last)
		m.ok(m.Launch(l, s))
		m.ok(m.DestroyStream(last))
		last = s
	}
	m.ok(m.Synchronize())
}
