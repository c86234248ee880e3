package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/coro"
	"github.com/cuasync/cuasync/cuda"
)

func ExampleStream_After() {
	s, scale := setUp()
	defer s.Device().Close()
	data, other := must(cuda.Upload(s, []float32{1, 2})), s.Device().NewStream()

	approved := async.NewToken()
	check(other.After(s.Record(), approved))
	check(other.Launch(scale, cuda.Cover(2, 2), data.Arg(), cuda.Scalar(float32(5))))
	result := data.Read(other)
	fmt.Println(result.Poll())
	approved.Complete(nil)
	fmt.Println(result.Get(ctx))
	// Output:
	// false <nil>
	// [5 10] <nil>
}

// Requests share a stream, and the one that is cancelled costs only its own work.
func ExampleStream_Recover() {
	s, scale := setUp()
	defer s.Device().Close()
	data := must(cuda.Upload(s, []float32{1, 2}))

	serve := func(request async.Awaitable, factor float32) *async.Value[[]float32] {
		defer func() { check(s.Recover()) }()
		check(s.After(request))
		err := s.Launch(scale, cuda.Cover(2, 2), data.Arg(), cuda.Scalar(factor))
		if !errors.Is(err, cuda.ErrDependency) { // Read reports that.
			check(err)
		}
		return data.Read(s)
	}
	first, second := async.NewToken(), async.NewToken()
	cancelled, served := serve(first, 3), serve(second, 10)
	first.Complete(context.Canceled)
	second.Complete(nil)
	fmt.Println(errors.Is(cancelled.Wait(ctx), context.Canceled))
	fmt.Println(served.Get(ctx))
	// Output:
	// true
	// [10 20] <nil>
}

func ExampleDevice_NewPriorityStream() {
	s, scale := setUp()
	device := s.Device()
	defer device.Close()

	urgent := must(device.NewPriorityStream(must(device.GreatestPriority())))
	defer urgent.Close()
	data := must(cuda.Upload(urgent, []float32{1, 2}))
	check(urgent.Launch(scale, cuda.Cover(2, 2), data.Arg(), cuda.Scalar(float32(2))))
	fmt.Println(urgent.Priority(), must(data.Read(urgent).Get(ctx)))
	// Output: -5 [2 4]
}

// A coroutine suspends until the device is done, and holds no thread meanwhile.
func ExampleStream_Record() {
	s, scale := setUp()
	defer s.Device().Close()
	data := must(cuda.Upload(s, []float32{1, 2}))
	check(s.Launch(scale, cuda.Cover(2, 2), data.Arg(), cuda.Scalar(float32(5))))

	pool, finished := must(coro.NewPool(0)), async.NewToken()
	event := s.Record()
	pool.ResumeAfter(event, coro.Step(func() {
		fmt.Println(event.Poll())
		finished.Complete(nil)
	}))
	check(finished.Wait(ctx))
	// Output: true <nil>
}

func ExampleBuffer_Read() {
	s, _ := setUp()
	defer s.Device().Close()
	data := must(cuda.Upload(s, []float32{1, 2}))

	values := data.Read(s)
	sum := async.Go(ctx, func(ctx context.Context) (float32, error) {
		v := must(values.Get(ctx))
		return v[0] + v[1], nil
	}, values)
	fmt.Println(sum.Get(ctx))
	// Output: 3 <nil>
}

func ExampleEvent_Wait() {
	s, _ := setUp()
	defer s.Device().Close()
	check(s.After(async.NewToken()))

	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	fmt.Println(s.Record().Wait(cancelled))
	// Output: context canceled
}

func ExampleEvent_Done() {
	s, scale := setUp()
	defer s.Device().Close()
	data := must(cuda.Upload(s, []float32{1, 2}))
	check(s.Launch(scale, cuda.Cover(2, 2), data.Arg(), cuda.Scalar(float32(5))))

	event := s.Record()
	select {
	case <-event.Done():
		fmt.Println(event.Poll())
	case <-ctx.Done():
		fmt.Println("gave up")
	}
	// Output: true <nil>
}

func ExampleEvent_Since() {
	s, _ := setUp()
	defer s.Device().Close()
	data := must(cuda.Alloc[float32](s, 1<<20))

	start := s.RecordTimed()
	check(data.Fill(s, 1))
	end := s.RecordTimed()
	check(end.Wait(ctx))
	fmt.Println(must(end.Since(start)) > 0)
	// Output: true
}

func ExampleStream_Fork() {
	s := must(cuda.Default()).NewStream()
	defer s.Close()
	data := must(cuda.Alloc[int32](s, 4))
	defer data.Free()
	graph := must(s.Capture(func(s *cuda.Stream) error {
		side := must(s.Fork())
		check(data.Slice(0, 1).Fill(s, 1))
		check(data.Slice(1, 2).Fill(side, 2))
		check(s.After(side.Record()))
		return data.Slice(2, 4).CopyFrom(s, data.Slice(0, 2))
	}))
	defer graph.Close()
	check(s.LaunchGraph(graph))
	fmt.Println(data.Read(s).Get(ctx))
	// Output: [1 2 1 2] <nil>
}

func ExampleStream_Capture() {
	s, scale := setUp()
	defer s.Device().Close()
	data := must(cuda.Upload(s, []float32{1, 2}))

	times := func(factor float32) func(*cuda.Stream) error {
		return func(s *cuda.Stream) error {
			return s.Launch(scale, cuda.Cover(2, 2), data.Arg(), cuda.Scalar(factor))
		}
	}
	graph := must(s.Capture(times(2)))
	defer graph.Close()
	check(s.LaunchGraph(graph))
	check(s.LaunchGraph(graph))
	check(graph.Update(times(10)))
	check(s.LaunchGraph(graph))
	fmt.Println(data.Read(s).Get(ctx))
	// Output: [40 80] <nil>
}

// Events and copies pass between devices as they do between streams.
func ExampleRuntime_Device() {
	runtime := must(cuda.OpenEmulator(cuda.EmulatorOptions{Devices: 2}))
	defer runtime.Close()
	first, second := must(runtime.Device(0)).NewStream(), must(runtime.Device(1)).NewStream()

	here, there := must(cuda.Upload(first, []int32{1, 2})), must(cuda.Alloc[int32](second, 2))
	check(second.After(first.Record()))
	check(there.CopyFrom(second, here))
	fmt.Println(there.Read(second).Get(ctx))
	// Output: [1 2] <nil>
}

func ExampleEvent_OnReady() {
	s, _ := setUp()
	defer s.Device().Close()
	check(must(cuda.Alloc[byte](s, 100)).Fill(s, 1))

	outcome := make(chan error, 1)
	s.Record().OnReady(func(err error) { outcome <- err })
	fmt.Println(<-outcome)
	// Output: <nil>
}

// Two streams write one buffer, and no event orders them. A GPU would not object.
func ExampleChecks() {
	var warnings strings.Builder
	runtime := must(cuda.OpenEmulator(cuda.EmulatorOptions{Checks: cuda.WarnChecks, Warnings: &warnings}))
	device := must(runtime.Device(0))
	first, second := device.NewStream(), device.NewStream()
	data := must(cuda.AllocManaged[int32](first, 4))
	check(data.Fill(first, 1))
	check(data.Fill(second, 2))
	check(runtime.Close())
	fmt.Println(strings.Contains(warnings.String(), "missing dependency"))
	// Output: true
}
