//go:build gorgonia

package gorgonia_test

import (
	"errors"
	"os"
	"runtime"
	"testing"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/cuda"
	"github.com/cuasync/cuasync/cuda/gorgonia"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// program is what a user of gorgonia.org/cu has: its own context, current on a
// locked thread, with a word of memory and a kernel that appends a digit to it.
type program struct {
	ctx      cu.CUContext
	function cu.Function
	word     cu.DevicePtr
}

func newProgram() *program {
	runtime.LockOSThread()
	p := &program{ctx: must(cu.Device(0).MakeContext(cu.SchedAuto))}
	module := must(cu.LoadData(string(must(os.ReadFile("../../internal/test/suite/testdata/kernels.ptx")))))
	p.function, p.word = must(module.Function("append")), must(cu.MemAlloc(4))
	check(cu.MemsetD32(p.word, 0, 1))
	check(cu.Synchronize())
	return p
}

func (p *program) close() {
	check(p.ctx.Destroy())
	runtime.UnlockOSThread()
}

func (p *program) appendDigit(s cu.Stream, digit uint64) {
	word := p.word
	check(p.function.Launch(1, 1, 1, 1, 1, 1, 0, s, []unsafe.Pointer{unsafe.Pointer(&word), unsafe.Pointer(&digit)}))
}

func (p *program) read() (word uint32) {
	check(cu.Synchronize())
	check(cu.MemcpyDtoH(unsafe.Pointer(&word), p.word, 4))
	return word
}

// bridged is a program's objects as package cuda sees them.
type bridged struct {
	*program
	device *cuda.Device
	kernel *cuda.Kernel
	buffer cuda.Buffer[uint32]
}

func bridge(t *testing.T) bridged {
	p := newProgram()
	t.Cleanup(p.close)
	d := must(gorgonia.Device(p.ctx))
	t.Cleanup(func() { check(d.Close()) })
	return bridged{p, d, must(gorgonia.Kernel(d, p.function, "append")), must(gorgonia.Buffer[uint32](d, p.word, 1))}
}

func (b bridged) launch(s *cuda.Stream, digit uint32) error {
	return s.Launch(b.kernel, cuda.Cover(1, 1), b.buffer.Arg(), cuda.Scalar(digit))
}

func TestLaunchesInterleaveOnOneStream(t *testing.T) {
	for name, create := range map[string]func() cu.Stream{
		"own":     func() cu.Stream { return must(cu.MakeStream(cu.NonBlocking)) },
		"default": func() cu.Stream { return cu.NoStream },
	} {
		t.Run(name, func(t *testing.T) {
			b, theirs := bridge(t), create()
			ours := must(gorgonia.Stream(b.device, theirs))
			b.appendDigit(theirs, 1)
			check(b.launch(ours, 2))
			check(ours.Synchronize(t.Context()))
			b.appendDigit(theirs, 3) // the token must cover work that we never saw
			check(ours.Record().Wait(t.Context()))
			check(theirs.Query())
			if got := must(b.buffer.Read(ours).Get(t.Context()))[0]; got != 123 {
				t.Errorf("got %d, want 123", got)
			}
		})
	}
}

func TestEventsOrderWorkBothWays(t *testing.T) {
	b, theirs, event := bridge(t), must(cu.MakeStream(cu.NonBlocking)), must(cu.MakeEvent(cu.DisableTiming))
	b.appendDigit(theirs, 1)
	check(event.Record(theirs))
	first := must(gorgonia.Event(b.device, event))
	check(cu.DestroyEvent(&event))

	pooled := b.device.NewStream()
	check(pooled.After(first))
	check(b.launch(pooled, 2))
	check(must(gorgonia.Stream(b.device, theirs)).After(pooled.Record()))
	b.appendDigit(theirs, 3)
	check(first.Wait(t.Context()))
	if got := b.read(); got != 123 {
		t.Errorf("got %d, want 123", got)
	}
}

func TestHostTokenHoldsAWrappedStream(t *testing.T) {
	b, start := bridge(t), async.NewToken()
	s := must(gorgonia.Stream(b.device, must(cu.MakeStream(cu.NonBlocking))))
	check(s.After(start))
	check(b.launch(s, 7))
	if got := b.read(); got != 0 {
		t.Errorf("the launch ran before its token: %d", got)
	}
	start.Complete(nil)
	check(s.Synchronize(t.Context()))
	if got := b.read(); got != 7 {
		t.Errorf("got %d, want 7", got)
	}
}

func TestOurBufferInTheirCalls(t *testing.T) {
	b := bridge(t)
	s := b.device.NewStream()
	ours := must(cuda.Upload(s, []uint32{1, 42}))
	check(s.Synchronize(t.Context()))
	check(cu.MemcpyDtoD(b.word, gorgonia.DevicePtr(ours.Slice(1, 2)), 4))
	if got := b.read(); got != 42 {
		t.Errorf("got %d, want 42", got)
	}
}

func TestThreadsKeepTheirContexts(t *testing.T) {
	b, other := bridge(t), newProgram() // the other's context is now current
	defer other.close()
	s := b.device.NewStream()
	check(b.launch(s, 1))
	if current := must(cu.CurrentContext()); current != other.ctx {
		t.Errorf("the current context is %v, want %v", current, other.ctx)
	}
	bare := make(chan cu.CUContext)
	go func() {
		runtime.LockOSThread() // never unlocked, so that the thread ends
		check(cu.SetCurrentContext(cu.CUContext{}))
		check(b.launch(s, 2))
		bare <- must(cu.CurrentContext())
	}()
	if current := <-bare; current != (cu.CUContext{}) {
		t.Errorf("a thread without a context was left with %v", current)
	}
	if got := must(b.buffer.Read(s).Get(t.Context()))[0]; got != 12 {
		t.Errorf("got %d, want 12", got)
	}
}

func TestClosingLeavesTheOriginals(t *testing.T) {
	b, theirs := bridge(t), must(cu.MakeStream(cu.NonBlocking))
	ours := must(gorgonia.Stream(b.device, theirs))
	check(b.launch(ours, 1))
	check(errors.Join(ours.Close(), b.buffer.Free(), b.device.Close()))
	b.appendDigit(theirs, 2)
	if got := b.read(); got != 12 {
		t.Errorf("got %d, want 12", got)
	}
}

func TestBadInput(t *testing.T) {
	b := bridge(t)
	if err := b.device.NewStream().Launch(b.kernel, cuda.Cover(1, 1), b.buffer.Arg(), cuda.Scalar(1.5)); !errors.Is(err, cuda.ErrInvalidValue) {
		t.Errorf("a wrong argument gave %v", err)
	}
	if _, err := gorgonia.Device(cu.CUContext{}); err == nil {
		t.Error("a null context was wrapped")
	}
	if _, err := gorgonia.Kernel(b.device, cu.Function{}, "null"); err == nil {
		t.Error("a null function was wrapped")
	}
	if _, err := gorgonia.Event(b.device, cu.Event{}); err == nil {
		t.Error("a null event was wrapped")
	}
	if _, err := gorgonia.Buffer[byte](b.device, 0, 1); !errors.Is(err, cuda.ErrInvalidValue) {
		t.Errorf("a null pointer gave %v", err)
	}
	emulator := must(cuda.Open(cuda.Emulator))
	defer emulator.Close()
	if _, err := gorgonia.Stream(must(emulator.Device(0)), cu.NoStream); !errors.Is(err, cuda.ErrNotSupported) {
		t.Errorf("wrapping for the emulator gave %v", err)
	}
}
