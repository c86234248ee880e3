//go:build cgo && linux

package lowered_test

// An example cannot use cgo, so these hand each handle straight back, as a lowered
// function that returns its argument would. The folder examples/go has a real call.

import (
	"context"
	"fmt"
	"log"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/cuda"
	"github.com/cuasync/cuasync/cuda/lowered"
)

var ctx = context.Background()

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func ExampleToken() {
	request := async.NewToken()
	handle := lowered.TokenArg(request)
	result := lowered.Token(handle)

	request.Complete(context.Canceled)
	fmt.Println(result.Wait(ctx))
	// Output: an async token failed
}

func ExampleValue() {
	input := async.NewValue[float32]()
	handle := lowered.ValueArg(input)
	result := lowered.Value[float32](handle)

	input.Set(2.5)
	fmt.Println(result.Get(ctx))
	// Output: 2.5 <nil>
}

func ExampleOnStream() {
	defer lowered.Finish()
	s := must(cuda.Default()).NewStream()
	defer s.Close()

	var event *cuda.Event
	err := lowered.OnStream(s, func(stream uintptr) { event = must(lowered.Event(stream)) })
	fmt.Println(err, event.Wait(ctx))
	// Output: <nil> <nil>
}

func ExampleMemrefOf() {
	matrix := must(cuda.AllocManaged[float32](must(cuda.Default()).NewStream(), 6))
	defer matrix.Free()

	memref := must(lowered.MemrefOf(matrix, [2]int{2, 3}))
	fmt.Println(memref.Sizes, memref.Strides, len(must(memref.Host())))
	// Output: [2 3] [3 1] 6
}

func ExampleContinueOnError() {
	lowered.ContinueOnError(true)
	defer lowered.ContinueOnError(false)

	// Call lowered code, and then ask whether its results can be trusted.
	fmt.Println(lowered.TakeError())
	// Output: <nil>
}
