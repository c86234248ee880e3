package client

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/cuda"
	"github.com/cuasync/cuasync/cuda/lowered"
)

var ctx = context.Background()

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// number is a number on a device, to which Go and lowered code both append digits.
type number struct {
	s      *cuda.Stream
	buffer cuda.Buffer[int32]
	cell   *cell
}

func newNumber(ordinal int, first int32) number {
	s := must(must(cuda.DefaultRuntime()).Device(ordinal)).NewStream()
	buffer := must(cuda.Upload(s, []int32{first}))
	return number{s, buffer, must(lowered.MemrefOf(buffer, [1]int{1}))}
}

func (n number) expect(t *testing.T, want int32) {
	t.Helper()
	if got, err := n.buffer.Read(n.s).Get(ctx); err != nil || got[0] != want {
		t.Errorf("got %v, %v; want %d", got, err, want)
	}
	check(n.buffer.Free())
}

func pending(t *testing.T, a async.Awaitable) {
	t.Helper()
	if ready, err := a.Poll(); ready {
		t.Fatalf("ready too early, with error %v", err)
	}
}

// This comes first, so that the goroutines race to load the module.
func TestManyGoroutines(t *testing.T) {
	var group sync.WaitGroup
	for i := range int32(32) {
		group.Go(func() {
			n := newNumber(int(i%2), i)
			for digit := range int32(4) {
				check(appendOn(n.s, n.cell, digit))
			}
			n.expect(t, i*10000+123)
		})
	}
	group.Wait()
}

func TestSharedStreamWaitsForTheHost(t *testing.T) {
	n, start := newNumber(0, 9), async.NewToken()
	check(n.s.After(start))
	check(n.buffer.Fill(n.s, 1))
	check(appendOn(n.s, n.cell, 2))
	pending(t, n.s.Record())
	start.Complete(nil)
	n.expect(t, 12)
}

func TestStreamsThatCannotBeShared(t *testing.T) {
	n := newNumber(0, 1)
	other := must(cuda.Open(cuda.Emulator))
	defer other.Close()
	if err := appendOn(must(other.Device(0)).NewStream(), n.cell, 2); !errors.Is(err, cuda.ErrInvalidValue) {
		t.Errorf("another runtime's stream: %v", err)
	}
	closed := n.s.Device().NewStream()
	check(closed.Close())
	if err := appendOn(closed, n.cell, 3); !errors.Is(err, cuda.ErrClosed) {
		t.Errorf("a closed stream: %v", err)
	}
	if _, err := n.s.Capture(func(s *cuda.Stream) error { return appendOn(s, n.cell, 4) }); err == nil {
		t.Error("a capturing stream was shared")
	}
	n.expect(t, 1)
}

func TestReturnedStream(t *testing.T) {
	n := newNumber(0, 1)
	check(n.s.Synchronize(ctx))
	check(n.s.After(must(appendElsewhere(n.cell, 2))))
	n.expect(t, 12)
}

func TestTokensBothWays(t *testing.T) {
	n, start := newNumber(0, 1), async.NewToken()
	check(n.s.After(start))
	second := appendAfter(n.s.Record(), n.cell, 2)
	if _, onDevice := second.(*cuda.Event); !onDevice {
		t.Errorf("a stream's token came back as %T", second)
	}
	third := appendAfter(second, n.cell, 3)
	check(n.s.After(third))
	pending(t, third)
	start.Complete(nil)
	n.expect(t, 123)
}

func TestFailedTokenReachesGo(t *testing.T) {
	check(assert(true).Wait(ctx))
	if err := assert(false).Wait(ctx); !errors.Is(err, lowered.ErrFailed) {
		t.Errorf("a failed assertion gave %v", err)
	}
	n, request := newNumber(0, 1), async.NewToken()
	check(n.s.Synchronize(ctx))
	done := appendAfter(request, n.cell, 2)
	request.Complete(context.Canceled)
	if err := done.Wait(ctx); !errors.Is(err, lowered.ErrFailed) {
		t.Errorf("work after a failed token gave %v", err)
	}
	n.expect(t, 1)
}

func TestValuesBothWays(t *testing.T) {
	x, lost := async.NewValue[int64](), async.NewValue[int64]()
	y, failed := doubled(doubled(x)), doubled(lost)
	pending(t, y)
	x.Set(1 << 40)
	lost.Fail(context.Canceled)
	if got := must(y.Get(ctx)); got != 1<<42 {
		t.Errorf("got %d", got)
	}
	if err := failed.Wait(ctx); !errors.Is(err, lowered.ErrFailed) {
		t.Errorf("a failed operand gave %v", err)
	}
}

func TestMemrefResults(t *testing.T) {
	s := must(cuda.Default()).NewStream()
	before := s.Device().Stats().Allocations
	in := must(cuda.Upload(s, []float32{1, 2, 3, 4, 5, 6}))
	check(s.Synchronize(ctx))
	result := transposed(must(lowered.MemrefOf(in, [2]int{2, 3})))
	if _, err := result.Host(); !errors.Is(err, cuda.ErrInvalidValue) {
		t.Errorf("a view of device memory: %v", err)
	}
	out := must(result.Buffer())
	if _, err := result.Buffer(); !errors.Is(err, cuda.ErrInvalidValue) {
		t.Errorf("a second owner of the result: %v", err)
	}
	if got := must(out.Read(s).Get(ctx)); result.Sizes != [2]int{3, 2} || !slices.Equal(got, []float32{1, 4, 2, 5, 3, 6}) {
		t.Errorf("got %v of sizes %v", got, result.Sizes)
	}
	check(errors.Join(in.Free(), out.Free()))
	if after := s.Device().Stats().Allocations; after != before {
		t.Errorf("%d allocations before, and %d after", before, after)
	}

	onHost := must(filled(3, 0.5).Get(ctx))
	defer free(onHost)
	if got := fmt.Sprint(onHost.Host()); got != "[0.5 0.5 0.5] <nil>" {
		t.Errorf("got %s", got)
	}
	if _, err := onHost.Buffer(); !errors.Is(err, cuda.ErrInvalidValue) {
		t.Errorf("a buffer of memory from malloc: %v", err)
	}
}

func TestWrongMemrefs(t *testing.T) {
	b := must(cuda.Alloc[float32](must(cuda.Default()).NewStream(), 6))
	for _, sizes := range [][2]int{{2, 4}, {-2, -3}, {1<<62 + 3, 2}, {1<<62 + 1, 6}, {}} {
		if _, err := lowered.MemrefOf(b, sizes); !errors.Is(err, cuda.ErrInvalidValue) {
			t.Errorf("sizes %v: %v", sizes, err)
		}
	}
	columns := must(lowered.MemrefOf(b, [2]int{2, 3}))
	if _, err := columns.Buffer(); !errors.Is(err, cuda.ErrInvalidValue) {
		t.Errorf("a second owner of Go's buffer: %v", err)
	}
	columns.Strides = [2]int{1, 2}
	if _, err := columns.Buffer(); !errors.Is(err, cuda.ErrInvalidValue) {
		t.Errorf("a memref by columns: %v", err)
	}
	check(b.Free())
	if _, err := lowered.MemrefOf(b, [1]int{6}); !errors.Is(err, cuda.ErrFreed) {
		t.Errorf("a freed buffer: %v", err)
	}
}

func TestHostViewsOfSlices(t *testing.T) {
	s := must(cuda.Default()).NewStream()
	tail := func(b cuda.Buffer[int32]) ([]int32, error) {
		t.Cleanup(func() { check(b.Free()) })
		check(errors.Join(b.Write(s, []int32{1, 2, 3}), s.Synchronize(ctx)))
		return must(lowered.MemrefOf(b.Slice(1, 3), [1]int{2})).Host()
	}
	if _, err := tail(must(cuda.Alloc[int32](s, 3))); !errors.Is(err, cuda.ErrInvalidValue) {
		t.Errorf("a view of device memory: %v", err)
	}
	for _, b := range []cuda.Buffer[int32]{must(cuda.AllocPinned[int32](s, 3)), must(cuda.AllocManaged[int32](s, 3))} {
		if got, err := tail(b); !slices.Equal(got, []int32{2, 3}) {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

func TestFinishWaitsForTasks(t *testing.T) {
	n := newNumber(0, 0)
	for digit := range int32(8) {
		appendLater(n.s.Record(), n.cell, digit)
		lowered.Finish()
	}
	n.expect(t, 1234567)
}

func TestFinishLeavesWhatWaitsForGo(t *testing.T) {
	n, start := newNumber(0, 1), async.NewToken()
	check(n.s.Synchronize(ctx))
	appendLater(start, n.cell, 2)
	lowered.Finish()
	start.Complete(nil)
	lowered.Finish()
	n.expect(t, 12)
}

func TestErrorsCanBeTaken(t *testing.T) {
	lowered.ContinueOnError(true)
	defer lowered.ContinueOnError(false)
	tooWide := must(cuda.Alloc[float32](must(cuda.Default()).NewStream(), 1<<16)) // for the grid's y size
	defer tooWide.Free()
	transposed(must(lowered.MemrefOf(tooWide, [2]int{1, 1 << 16})))
	if first, second := lowered.TakeError(), lowered.TakeError(); !errors.Is(first, cuda.ErrInvalidValue) || second != nil {
		t.Errorf("got %v, and then %v", first, second)
	}
}

// The C interface and the emulator have signal handlers of their own.
func TestGoStillRecoversFromItsFaults(t *testing.T) {
	defer func() {
		if _, ok := recover().(runtime.Error); !ok {
			t.Error("a nil pointer did not panic")
		}
	}()
	var null *int
	t.Log(*null)
}

func BenchmarkValueThroughATask(b *testing.B) {
	x := async.NewValue[int64]()
	x.Set(1)
	for b.Loop() {
		must(doubled(x).Get(ctx))
	}
}

func BenchmarkTokenOfATask(b *testing.B) {
	for b.Loop() {
		check(assert(true).Wait(ctx))
	}
}

func BenchmarkLaunch(b *testing.B) {
	n := newNumber(0, 0)
	check(n.s.Synchronize(ctx))
	for name, launch := range map[string]func(){
		"AndWait":  func() { appendAndWait(n.cell, 0) },
		"OnStream": func() { check(appendOn(n.s, n.cell, 0)); check(n.s.Synchronize(ctx)) },
		"Tokens":   func() { check(appendAfter(n.s.Record(), n.cell, 0).Wait(ctx)) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				launch()
			}
		})
	}
}

// Memref.Buffer, through cuda.AdoptMemory, takes over what lowered code allocated.
func Example_memrefResult() {
	s := must(cuda.Default()).NewStream()
	in := must(cuda.Upload(s, []float32{1, 2, 3, 4}))
	defer in.Free()
	check(s.Synchronize(ctx))
	result := transposed(must(lowered.MemrefOf(in, [2]int{2, 2})))
	out := must(result.Buffer())
	defer out.Free()
	fmt.Println(out.Read(s).Get(ctx))
	// Output: [1 3 2 4] <nil>
}

func BenchmarkMemrefResult(b *testing.B) {
	s := must(cuda.Default()).NewStream()
	in := must(lowered.MemrefOf(must(cuda.Upload(s, []float32{1, 2, 3, 4})), [2]int{2, 2}))
	check(s.Synchronize(ctx))
	for b.Loop() {
		result := transposed(in)
		check(must(result.Buffer()).Free())
	}
}
