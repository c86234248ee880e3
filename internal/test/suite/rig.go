package suite

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/cuda"
)

var (
	//go:embed testdata/kernels.ptx
	kernelsPTX []byte
	//go:embed testdata/hopper.ptx
	hopperPTX []byte
)

// patience turns a hang into a failure that names its line.
const patience = 30 * time.Second

var oneThread = cuda.Cover(1, 1)

// rig is what a behaviour starts with: a device, a stream and the kernels.
type rig struct {
	*testing.T
	ctx     context.Context
	runtime *cuda.Runtime
	device  *cuda.Device
	s       *cuda.Stream
	module  *cuda.Module
	kernels map[string]*cuda.Kernel
}

// newRig closes the runtime when the test ends.
func newRig(t *testing.T, runtime *cuda.Runtime) *rig {
	t.Helper()
	t.Cleanup(func() {
		if err := runtime.Close(); err != nil && !cuda.IsFault(err) {
			t.Errorf("closing the runtime: %v", err)
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return (&rig{T: t, ctx: ctx, runtime: runtime}).on(0)
}

// on returns a rig for a device. It finds every kernel now, because on a GPU that
// loads them, which can wait for a kernel that a shut gate is holding.
func (r *rig) on(ordinal int) *rig {
	r.Helper()
	if ordinal >= r.runtime.DeviceCount() {
		r.Skipf("needs %d devices", ordinal+1)
	}
	next := &rig{T: r.T, ctx: r.ctx, runtime: r.runtime, kernels: map[string]*cuda.Kernel{}}
	next.device = try(r.runtime.Device(ordinal)).must(r)
	next.s = next.device.NewStream()
	next.module = try(next.device.LoadModule(kernelsPTX)).must(r)
	for _, name := range strings.Fields("saxpy append add gate echo shape count stage") {
		next.kernels[name] = try(next.module.Kernel(name)).must(r)
	}
	return next
}

type attempt[T any] struct {
	value T
	err   error
}

func try[T any](value T, err error) attempt[T] { return attempt[T]{value, err} }

func (a attempt[T]) must(r *rig) T {
	r.Helper()
	r.ok(a.err)
	return a.value
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// fails requires an error that matches want and mentions each of the words.
func (r *rig) fails(err, want error, words ...string) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Fatalf("got error %v, want %v", err, want)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			r.Errorf("error %q does not mention %q", err, word)
		}
	}
}

func (r *rig) pending(a async.Awaitable) {
	r.Helper()
	if ready, err := a.Poll(); ready {
		r.Fatalf("ready too early, with error %v", err)
	}
}

// appendDigit queues *b = *b*10 + digit.
func (r *rig) appendDigit(s *cuda.Stream, b cuda.Buffer[uint32], digit uint32) error {
	return s.Launch(r.kernels["append"], oneThread, b.Arg(), cuda.Scalar(digit))
}

// gate is a kernel that keeps a stream busy until it is opened.
type gate struct {
	*rig
	flag cuda.Buffer[uint32]
	host *uint32
}

// newGate allocates, so call it before any gate is shut.
func (r *rig) newGate() gate {
	r.Helper()
	flag := try(cuda.AllocPinned[uint32](r.s, 1)).must(r)
	g := gate{r, flag, &try(flag.Host()).must(r)[0]}
	atomic.StoreUint32(g.host, 0)
	// Should a driver call wait for the kernel, the test goes on and fails.
	watchdog := time.AfterFunc(patience/3, g.open)
	r.Cleanup(func() {
		watchdog.Stop()
		g.open()
	})
	return g
}

func (g gate) shut(s *cuda.Stream) {
	g.Helper()
	g.ok(s.Launch(g.kernels["gate"], oneThread, g.flag.Arg()))
}

func (g gate) open() { atomic.StoreUint32(g.host, 1) }

// upload returns a device buffer that is ready on every stream.
func upload[T cuda.Elem](r *rig, values ...T) cuda.Buffer[T] {
	r.Helper()
	b := try(cuda.Upload(r.s, values)).must(r)
	r.ok(r.s.Synchronize(r.ctx))
	return b
}

// expect reads the buffer after the work on s.
func expect[T cuda.Elem](r *rig, s *cuda.Stream, b cuda.Buffer[T], want ...T) {
	r.Helper()
	got := try(b.Read(s).Get(r.ctx)).must(r)
	if !slices.Equal(got, want) {
		i := 0
		for i < min(len(got), len(want)) && got[i] == want[i] {
			i++
		}
		r.Fatalf("from element %d: got %v, want %v", i, got[i:min(i+8, len(got))], want[i:min(i+8, len(want))])
	}
}
