// This program is built in a module of its own, which imports cuasync by URL.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/coro"
	"github.com/cuasync/cuasync/cuda"
)

const ptx = `
.version 7.0
.target sm_75
.address_size 64
.visible .entry twice(.param .u64 number) {
  .reg .u64 %address;
  .reg .u32 %x;
  ld.param.u64 %address, [number];
  ld.u32 %x, [%address];
  add.u32 %x, %x, %x;
  st.u32 [%address], %x;
  ret;
}`

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	device := must(cuda.Default())
	kernel := must(must(device.LoadModule([]byte(ptx))).Kernel("twice"))
	stream := device.NewStream()
	number := must(cuda.Upload(stream, []int32{21}))
	if err := stream.Launch(kernel, cuda.Cover(1, 1), number.Arg()); err != nil {
		log.Fatal(err)
	}
	read := number.Read(stream)

	result := async.NewValue[int32]()
	must(coro.NewPool(1)).ResumeAfter(read, coro.Step(func() {
		result.Set(must(read.Get(context.Background()))[0])
	}))
	fmt.Println(must(result.Get(context.Background())))
}
