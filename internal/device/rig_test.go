package device

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/device/poll"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

//go:embed testdata/kernels.ptx
var kernelsPTX []byte

var one = module.Shape{Grid: driver.Dim{X: 1, Y: 1, Z: 1}, Block: driver.Dim{X: 1, Y: 1, Z: 1}}

// rig is a device on the emulator, which counts the driver's calls and objects.
// At the end of the test it is closed, and must have leaked nothing.
type rig struct {
	*Device
	t      *testing.T
	ctx    context.Context // ends a wait that would hang
	emu    *emu.Driver
	gpu    bool // it has a GPU's limits, and passes for one
	module *module.Module
	output testenv.Output
	// refuse has the error that a driver call of the given name returns.
	refuse sync.Map

	// Words of host memory that kernels can reach. Mapping them here keeps the
	// runtime from knowing of them.
	page []byte
	used atomic.Int64
}

func newRig(t *testing.T, options emu.Options) *rig {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	r := &rig{t: t, ctx: ctx}
	options.Output, options.Warnings = &r.output, &r.output
	r.emu = must(emu.Open(options))
	r.gpu = options.HardwareLimits
	r.Device = must(must(New(refusingDriver{r.emu, r})).Device(0))
	r.module = must(r.Modules().Load(kernelsPTX, -1))
	r.page = must(unix.Mmap(-1, 0, 1<<16, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON))
	host := must(r.emu.Open(0))
	r.ok(host.Register(address(r.page), uint64(len(r.page))))
	t.Cleanup(func() {
		defer cancel()
		for i := range r.used.Load() {
			r.wordAt(i).Store(1) // Opens the gates that a failed test left shut.
		}
		faulty := r.Failure() != nil
		if err := r.rt.Close(); err != nil && !faulty {
			t.Errorf("Close: %v", err)
		}
		_ = host.Unregister(address(r.page))
		if live := r.emu.Stats().Live; live != (emu.Live{}) {
			t.Errorf("leaked %+v", live)
		}
	})
	return r
}

// newPooledRig has the memory pool on, as it is on a GPU.
func newPooledRig(t *testing.T, options emu.Options) *rig {
	t.Setenv("CUASYNC_MEMORY_POOL", "on")
	return newRig(t, options)
}

// newGPURig has that too, and a GPU's limits.
func newGPURig(t *testing.T) *rig { return newPooledRig(t, emu.Options{HardwareLimits: true}) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func address(b []byte) driver.Ptr { return driver.Ptr(unsafe.Pointer(&b[0])) }

func (r *rig) ok(errs ...error) {
	r.t.Helper()
	if err := errors.Join(errs...); err != nil {
		r.t.Fatal(err)
	}
}

// fails checks an error's identity and the words in its message.
func (r *rig) fails(err, target error, words ...string) {
	r.t.Helper()
	if !errors.Is(err, target) {
		r.t.Fatalf("got %v, want %v", err, target)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			r.t.Errorf("%q is missing from: %v", word, err)
		}
	}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

type word struct{ *atomic.Uint32 }

func (w word) ptr() driver.Ptr { return driver.Ptr(unsafe.Pointer(w.Uint32)) }

func (r *rig) wordAt(i int64) word { return word{(*atomic.Uint32)(unsafe.Pointer(&r.page[4*i]))} }
func (r *rig) word() word          { return r.wordAt(r.used.Add(1) - 1) }

func pack(args ...driver.Ptr) (packed []byte) {
	for _, arg := range args {
		packed = binary.LittleEndian.AppendUint64(packed, uint64(arg))
	}
	return packed
}

func (r *rig) kernel(name string) *module.Kernel { return must(r.module.Kernel(name)) }

func (r *rig) launch(s *Stream, name string, args ...driver.Ptr) {
	r.t.Helper()
	r.ok(s.Launch(r.kernel(name), &one, pack(args...)))
}

// gated returns a stream that is busy until open is called.
func (r *rig) gated() (s *Stream, open func()) {
	s, w := r.NewStream(), r.word()
	r.launch(s, "gate", w.ptr())
	return s, func() { w.Store(1) }
}

// await waits for what a Try form or a barrier has returned, if anything.
func (r *rig) await(wait async.Awaitable) {
	r.t.Helper()
	if wait != nil {
		r.ok(wait.Wait(r.ctx))
	}
}

// sync waits inside the driver, as a context that cannot end allows.
func (r *rig) sync(s *Stream) {
	r.t.Helper()
	r.ok(s.Synchronize(context.Background()))
}

// calls returns the driver calls that f causes.
func (r *rig) calls(f func()) map[string]uint64 {
	before := r.emu.Stats().Calls
	f()
	made := map[string]uint64{}
	for name, n := range r.emu.Stats().Calls {
		if n > before[name] {
			made[name] = n - before[name]
		}
	}
	return made
}

// eventually waits for something that the runtime does in the background.
func (r *rig) eventually(what string, done func() bool) {
	r.t.Helper()
	for start := time.Now(); !done(); poll.Pause(time.Since(start)) {
		if r.ctx.Err() != nil {
			r.t.Fatalf("never happened: %s", what)
		}
	}
}

func pending(e async.Awaitable) bool {
	ready, _ := e.Poll()
	return !ready
}

type refusingDriver struct {
	driver.Driver
	rig *rig
}

func (d refusingDriver) Name() string {
	if d.rig.gpu {
		return "cuda"
	}
	return d.Driver.Name()
}

func (d refusingDriver) Open(ordinal int) (driver.Context, error) {
	if err := (refusingContext{rig: d.rig}).refusal("Open"); err != nil {
		return nil, err
	}
	ctx, err := d.Driver.Open(ordinal)
	return refusingContext{ctx, d.rig}, err
}

// refusingContext injects the errors in rig.refuse.
type refusingContext struct {
	driver.Context
	rig *rig
}

func (c refusingContext) refusal(call string) error {
	value, _ := c.rig.refuse.Load(call)
	err, _ := value.(error)
	return err
}

func (c refusingContext) CreateStream() (driver.Stream, error) {
	if err := c.refusal("CreateStream"); err != nil {
		return 0, err
	}
	return c.Context.CreateStream()
}

func (c refusingContext) CreateEvent(timing bool) (driver.Event, error) {
	if err := c.refusal("CreateEvent"); err != nil {
		return 0, err
	}
	return c.Context.CreateEvent(timing)
}

func (c refusingContext) RecordEvent(e driver.Event, s driver.Stream) error {
	if err := c.refusal("RecordEvent"); err != nil {
		return err
	}
	return c.Context.RecordEvent(e, s)
}

func (c refusingContext) QueryEvent(e driver.Event) (bool, error) {
	if err := c.refusal("QueryEvent"); err != nil {
		return false, err
	}
	return c.Context.QueryEvent(e)
}

func (c refusingContext) WaitEvent(s driver.Stream, e driver.Event) error {
	if err := c.refusal("WaitEvent"); err != nil {
		return err
	}
	return c.Context.WaitEvent(s, e)
}

func (c refusingContext) Launch(ds *driver.Launch, s driver.Stream) error {
	if err := c.refusal("Launch"); err != nil {
		return err
	}
	return c.Context.Launch(ds, s)
}

// Copy refuses the address under which rig.refuse has an error.
func (c refusingContext) Copy(dst, src driver.Ptr, bytes uint64, s driver.Stream) error {
	if err := cmp.Or(c.refusal(fmt.Sprint(dst)), c.refusal(fmt.Sprint(src))); err != nil {
		return err
	}
	return c.Context.Copy(dst, src, bytes, s)
}

// DirectLaunch lets streams be leased. The tests make the launches themselves.
func (refusingContext) DirectLaunch() (unsafe.Pointer, uintptr) { return nil, 0 }
func (refusingContext) DirectSynchronize() unsafe.Pointer       { return nil }
