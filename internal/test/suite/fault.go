package suite

import (
	"cmp"
	"strings"
	"unsafe"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/cuda"
)

// Faults each ruin their device, and on a GPU their process.
var Faults = []Behaviour{
	{"BadAddress", func(r *rig) { r.fault(r.kernels["append"], cuda.ErrIllegalAddress, cuda.Scalar(uintptr(0x1000)), one) }},
	{"MisalignedAddress", func(r *rig) {
		r.fault(r.kernels["append"], cuda.ErrMisalignedAddress, cuda.Scalar(upload[uint32](r, 0, 0).Addr()+1), one)
	}},
	{"Trap", func(r *rig) { r.fault(r.compile("k() { trap; }"), nil) }}, // NVIDIA does not document which code it gives
	{"UnregisteredHostPointer", unregisteredHostPointer},
}

var one = cuda.Scalar(uint32(1))

var hostWord uint32

func unregisteredHostPointer(r *rig) {
	address := cuda.Scalar(uintptr(unsafe.Pointer(&hostWord)))
	if r.runtime.Backend() == cuda.NVIDIA && !strings.Contains(strings.ToLower(r.device.Info().Name), "emul") {
		r.Skip("where the kernel module has HMM, a GPU can reach all of the host's memory")
	}
	r.fault(r.kernels["append"], cuda.ErrIllegalAddress, address, one)
	if hostWord != 0 {
		r.Errorf("the kernel wrote %d to the host's variable", hostWord)
	}
}

// fault launches a kernel that faults while much is waiting, and requires that all
// of it fails with the cause. A nil want accepts any fault.
func (r *rig) fault(k *cuda.Kernel, want error, args ...cuda.Arg) {
	b, g := upload[uint32](r, 0), r.newGate()
	follower, held := r.device.NewStream(), r.device.NewStream()
	r.ok(held.After(async.NewToken())) // never completed
	waiting := []async.Awaitable{held.Record(), b.Read(held)}
	g.shut(r.s)
	r.ok(r.s.Launch(k, oneThread, args...))
	r.ok(follower.After(r.s.Record()))
	r.ok(b.Fill(follower, 1))
	waiting = append(waiting, r.s.Record(), follower.Record())
	g.open()

	err := r.s.Synchronize(r.ctx)
	if !cuda.IsFault(err) {
		r.Fatalf("%v is not a fault", err)
	}
	want = cmp.Or(want, err)
	r.fails(err, want, k.Name())
	for _, w := range waiting {
		r.fails(w.Wait(r.ctx), want)
	}
	for _, err := range []error{
		r.device.Err(), r.appendDigit(r.device.NewStream(), b, 1), try(cuda.Alloc[byte](r.s, 1)).err, b.Read(r.s).Wait(r.ctx),
	} {
		r.fails(err, want)
	}
}
