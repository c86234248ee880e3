package device

import (
	"errors"
	"testing"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device/health"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

const wild = 0x1000 // an address of nothing

func TestFaultFailsEveryPendingToken(t *testing.T) {
	r := newRig(t, emu.Options{Devices: 2})
	other := must(r.rt.Device(1))
	culprit, open := r.gated()
	r.launch(culprit, "append", wild, 1)
	bystander, _ := r.gated()
	follower, held, abroad := r.NewStream(), r.NewStream(), other.NewStream()
	r.ok(follower.After(culprit.Record()), abroad.After(culprit.Record()), held.After(async.NewToken()))
	outcomes := make(chan error)
	streams := []*Stream{culprit, bystander, follower, held, abroad}
	for _, s := range streams {
		r.launch(s, "nothing")
		s.Record().OnReady(func(err error) { outcomes <- err })
	}
	must(held.Alloc(driver.DeviceMemory, 100))
	open()
	for range streams {
		r.fails(<-outcomes, driver.ErrIllegalAddress, "device 0", "kernel append")
	}
	fault, _ := errors.AsType[*health.Fault](r.Err())
	fault = &health.Fault{Kernels: fault.Kernels, Err: driver.ErrIllegalAddress} // as on a GPU
	expect(t, "message", fault.Error(), "device 0 failed: CUDA_ERROR_ILLEGAL_ADDRESS; the unfinished kernels include append, gate, nothing")
	r.fails(r.NewStream().Copy(0, 0, 4, nil), driver.ErrIllegalAddress)
	r.fails(r.NewStream().Launch(r.kernel("nothing"), &one, nil), driver.ErrIllegalAddress)
	r.fails(r.NewStream().Record().Wait(r.ctx), driver.ErrIllegalAddress)
	expect(t, "pending events", r.Stats().PendingEvents, 0)

	s := other.NewStream()
	r.launch(s, "nothing")
	r.sync(s)
}

// unhurried stands for a goroutine that has noticed a fault, and has yet to fail the pending events.
type unhurried struct{ health.Device }

func (unhurried) FailPending(error) {}

func TestCloseOvertakesTheGoroutineThatNoticedAFault(t *testing.T) {
	r := newRig(t, emu.Options{})
	s := r.NewStream()
	r.launch(s, "nothing")
	e := s.Record()
	r.health.Init(unhurried{pendingWork{r.Device}})
	r.health.Stop(driver.ErrLaunchFailed)
	r.fails(r.Close(), driver.ErrLaunchFailed)
	_, err := e.done.Poll()
	r.fails(err, driver.ErrLaunchFailed)
}

func TestDrainFindsAFaultThatNobodyWaitedFor(t *testing.T) {
	r := newRig(t, emu.Options{})
	s, never, gate := r.NewStream(), r.NewStream(), async.NewToken()
	r.ok(s.After(gate), never.After(async.NewToken()))
	r.launch(s, "append", wild, 1)
	gate.Complete(nil)
	r.rt.Drain()
	fault, _ := errors.AsType[*health.Fault](r.Failure())
	if fault == nil || len(fault.Kernels) != 1 || fault.Kernels[0] != "append" {
		t.Errorf("got %v", r.Failure())
	}
}

func TestRefusedDriverCallLeavesNoTokenPending(t *testing.T) {
	for _, call := range []string{"CreateEvent", "RecordEvent", "WaitEvent", "Launch"} {
		t.Run(call, func(t *testing.T) {
			r := newRig(t, emu.Options{})
			first, open := r.gated()
			s, gate := r.NewStream(), async.NewToken()
			r.ok(s.After(first.Record(), gate))
			r.launch(first, "nothing") // Now s needs a driver stream of its own.
			r.launch(s, "nothing")
			last := s.Record()
			r.refuse.Store(call, driver.ErrOperatingSystem)
			gate.Complete(nil)
			r.ok(last.placed.Wait(r.ctx))
			open()
			r.fails(last.Wait(r.ctx), driver.ErrOperatingSystem)
			r.fails(r.Failure(), driver.ErrOperatingSystem)
		})
	}
}

func TestCloseFinishesWorkAndFailsWhatIsHeld(t *testing.T) {
	r := newRig(t, emu.Options{})
	s, held, w := r.NewStream(), r.NewStream(), r.word()
	k, b := r.kernel("add"), must(s.Alloc(driver.ManagedMemory, 64))
	must(r.Capture(func(s *Stream) error { return s.Fill(b.Ptr(), 0, 1, 64) }))
	r.launch(s, "add", w.ptr(), 7)
	r.ok(held.After(async.NewToken()))
	timed, stranded := s.RecordTimed(), held.Record()
	r.launch(s, "add", w.ptr(), 1)

	r.ok(r.Close(), r.Close(), timed.Wait(r.ctx))
	expect(t, "sum", w.Load(), 8)
	r.fails(stranded.Wait(r.ctx), health.ErrClosed)
	r.fails(s.Launch(k, &one, pack(w.ptr(), 1)), health.ErrClosed)
	expect(t, "freed", b.Freed(), true)
	expect(t, "opened anew", must(r.rt.Device(0)) != r.Device, true)
}

// A GPU's driver may keep a fault in any of these ways.
func TestAResetThatFailsSaysSoEachTime(t *testing.T) {
	for call, code := range map[string]driver.Code{"Open": driver.ErrIllegalAddress, "CreateStream": driver.ErrDeviceUnavailable} {
		t.Run(call, func(t *testing.T) {
			r := newRig(t, emu.Options{})
			r.health.Stop(driver.ErrIllegalAddress)
			r.refuse.Store(call, code)
			for range 2 {
				r.fails(r.rt.Reset(func(*Device) {}), code, "device 0 cannot be reset", "new process")
			}
			r.refuse.Delete(call)
			r.ok(r.rt.Reset(func(*Device) {}), must(r.rt.Device(0)).Err())
		})
	}
}
