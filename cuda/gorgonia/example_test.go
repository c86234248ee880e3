//go:build gorgonia

package gorgonia_test

import (
	"context"
	"fmt"

	"gorgonia.org/cu"

	"github.com/cuasync/cuasync/cuda"
	"github.com/cuasync/cuasync/cuda/gorgonia"
)

func Example() {
	p := newProgram() // has a cu.CUContext, a cu.Function and a cu.DevicePtr
	defer p.close()
	theirs := must(cu.MakeStream(cu.NonBlocking))

	device := must(gorgonia.Device(p.ctx))
	defer device.Close()
	s := must(gorgonia.Stream(device, theirs))
	kernel := must(gorgonia.Kernel(device, p.function, "append"))
	word := must(gorgonia.Buffer[uint32](device, p.word, 1))
	check(s.Launch(kernel, cuda.Cover(1, 1), word.Arg(), cuda.Scalar(uint32(7))))
	fmt.Println(word.Read(s).Get(context.Background()))
	// Output: [7] <nil>
}

func ExampleEvent() {
	p := newProgram()
	defer p.close()
	device := must(gorgonia.Device(p.ctx))
	defer device.Close()

	event := must(cu.MakeEvent(cu.DisableTiming))
	p.appendDigit(cu.NoStream, 7)
	check(event.Record(cu.NoStream))
	fmt.Println(must(gorgonia.Event(device, event)).Wait(context.Background()))
	// Output: <nil>
}

func ExampleDevicePtr() {
	p := newProgram()
	defer p.close()
	device := must(gorgonia.Device(p.ctx))
	defer device.Close()

	s := device.NewStream()
	ours := must(cuda.Upload(s, []uint32{42}))
	defer ours.Free()
	check(s.Synchronize(context.Background()))
	check(cu.MemcpyDtoD(p.word, gorgonia.DevicePtr(ours), 4))
	fmt.Println(p.read())
	// Output: 42
}
