package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/cuasync/cuasync/cuda"
)

// ptx holds a kernel, scale(data *float32, factor float32), in which each thread
// multiplies one element, and a global that counts the threads that have run.
const ptx = `
.version 7.0
.target sm_70
.address_size 64
.visible .global .u32 threads;
.visible .entry scale(.param .u64 data, .param .f32 factor) {
	.reg .b32 %i; .reg .b64 %p; .reg .f32 %v, %factor;
	ld.param.u64 %p, [data];
	ld.param.f32 %factor, [factor];
	mov.u32 %i, %tid.x;
	mad.wide.u32 %p, %i, 4, %p;
	ld.f32 %v, [%p];
	mul.f32 %v, %v, %factor;
	st.f32 [%p], %v;
	red.global.add.u32 [threads], 1;
	ret;
}`

var ctx = context.Background()

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// setUp returns a stream of a new emulated device, which the caller must close, and
// the kernel above.
func setUp() (*cuda.Stream, *cuda.Kernel) {
	device := must(must(cuda.Open(cuda.Emulator)).Device(0))
	return device.NewStream(), must(must(device.LoadModule([]byte(ptx))).Kernel("scale"))
}

func Example() {
	device := must(cuda.Default())
	module := must(device.LoadModule([]byte(ptx)))
	defer module.Close()
	scale := must(module.Kernel("scale"))

	s := device.NewStream()
	defer s.Close()
	data := must(cuda.Upload(s, []float32{1, 2, 3, 4}))
	defer data.Free()
	check(s.Launch(scale, cuda.Cover(4, 4), data.Arg(), cuda.Scalar(float32(10))))
	fmt.Println(data.Read(s).Get(ctx))
	// Output: [10 20 30 40] <nil>
}

func ExampleOpen() {
	runtime, err := cuda.Open(cuda.NVIDIA)
	if errors.Is(err, cuda.ErrNoDriver) || errors.Is(err, cuda.ErrNoDevice) {
		runtime, err = cuda.Open(cuda.Emulator)
	}
	check(err)
	defer runtime.Close()
	fmt.Println(must(runtime.Device(0)).Info().MaxThreads)
	// Output: 1024
}

func ExampleOpenEmulator() {
	runtime := must(cuda.OpenEmulator(cuda.EmulatorOptions{Devices: 2, Seed: 7, FailAlloc: 1}))
	defer runtime.Close()
	fmt.Println(runtime.Backend(), runtime.DeviceCount())

	_, err := cuda.Alloc[float32](must(runtime.Device(1)).NewStream(), 100)
	fmt.Println(errors.Is(err, cuda.ErrOutOfMemory), cuda.Code(err))
	// Output:
	// emulator 2
	// true 2
}

const endlessPTX = `
.version 7.0
.target sm_70
.address_size 64
.visible .entry endless() { .reg .b32 %n; mov.u32 %n, 0; again: add.u32 %n, %n, 1; bra again; }`

func ExampleRuntime_Abort() {
	runtime := must(cuda.Open(cuda.Emulator))
	defer runtime.Close()
	device := must(runtime.Device(0))
	module := must(device.LoadModule([]byte(endlessPTX)))
	s := device.NewStream()
	check(s.Launch(must(module.Kernel("endless")), cuda.Cover(1, 1)))

	check(runtime.Abort())
	fmt.Println(errors.Is(s.Synchronize(ctx), cuda.ErrLaunchTimeout))
	// Output: true
}

func ExampleIsFault() {
	s, scale := setUp()
	defer s.Device().Close()

	var null cuda.Buffer[float32]
	check(s.Launch(scale, cuda.Cover(1, 1), null.Arg(), cuda.Scalar(float32(2))))
	err := s.Device().Synchronize(ctx)
	fmt.Println(cuda.IsFault(err), errors.Is(s.Device().Err(), cuda.ErrIllegalAddress))
	// Output: true true
}

func ExampleDevice_LoadModule() {
	s, _ := setUp()
	defer s.Device().Close()

	module := must(s.Device().LoadModule([]byte(ptx)))
	defer module.Close()
	scale := must(module.Kernel("scale"))
	fmt.Println(scale.Name(), scale.ParamSizes())

	_, err := module.Kernel("shear")
	fmt.Println(errors.Is(err, cuda.ErrNotFound))
	// Output:
	// scale [8 4]
	// true
}

func ExampleGlobal() {
	s, _ := setUp()
	defer s.Device().Close()

	module := must(s.Device().LoadModule([]byte(ptx)))
	data := must(cuda.Upload(s, make([]float32, 32)))
	check(s.Launch(must(module.Kernel("scale")), cuda.Cover(32, 32), data.Arg(), cuda.Scalar(float32(2))))
	fmt.Println(must(cuda.Global[uint32](module, "threads")).Read(s).Get(ctx))
	// Output: [32] <nil>
}

func ExampleStream_Launch() {
	s, scale := setUp()
	defer s.Device().Close()

	data := must(cuda.Upload(s, []float32{1, 2}))
	shape := cuda.Config{Grid: cuda.Dim{X: 1}, Block: cuda.Dim{X: 2}}
	fmt.Println(s.Launch(scale, shape, data.Arg(), cuda.Scalar(0.5)))
	fmt.Println(s.Launch(scale, shape, data.Arg(), cuda.Scalar(int32(2))))
	fmt.Println(s.Launch(scale, shape, data.Arg(), cuda.Scalar(float32(0.5))))
	fmt.Println(data.Read(s).Get(ctx))
	// Output:
	// kernel scale, argument 1: it has 8 bytes, and the parameter has 4 (CUDA_ERROR_INVALID_VALUE)
	// kernel scale, argument 1: it is an integer or an address, and the kernel takes a float32; cuda.Struct passes bits unchecked (CUDA_ERROR_INVALID_VALUE)
	// <nil>
	// [0.5 1] <nil>
}

func ExampleKernel_Occupancy() {
	s, scale := setUp()
	defer s.Device().Close()

	fmt.Println(scale.Occupancy(256, 0))
	fmt.Println(scale.Occupancy(256, 100<<10))
	// Output:
	// 8 <nil>
	// 2 <nil>
}

func ExampleKernel_BestConfig() {
	s, scale := setUp()
	defer s.Device().Close()

	shape := must(scale.BestConfig(nil))
	fmt.Println(int(shape.Grid.X)/s.Device().Info().Multiprocessors, "blocks of", shape.Block.X, "on each multiprocessor")
	// Output: 2 blocks of 1024 on each multiprocessor
}

func ExampleDefaultRuntime() {
	runtime := must(cuda.DefaultRuntime())
	fmt.Println(must(runtime.Device(0)) == must(cuda.Default()))
	// Output: true
}

func ExampleCover() {
	c := cuda.Cover(1000, 256)
	fmt.Println(c.Grid.X, "blocks of", c.Block.X)
	// Output: 4 blocks of 256
}

func ExampleStruct() {
	s, scale := setUp()
	defer s.Device().Close()

	data := must(cuda.Upload(s, []float32{1, 2}))
	view := struct{ Data uintptr }{data.Addr()}
	options := struct{ Factor float32 }{3}
	check(s.Launch(scale, cuda.Cover(2, 2), cuda.Struct(&view), cuda.Struct(&options)))
	fmt.Println(data.Read(s).Get(ctx))
	// Output: [3 6] <nil>
}
