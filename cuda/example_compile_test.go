package cuda_test

import (
	_ "embed"
	"errors"
	"fmt"

	"github.com/cuasync/cuasync/cuda"
)

// The source is a template: ramp<T>(T *out, T step) sets out[i] to step*i.
//
//go:embed testdata/ramp.cu
var rampSource string

// Compiled ahead of time, the kernel needs no compiler where the program runs.
//
//go:generate nvcc -ptx -arch=compute_75 -o testdata/ramp.ptx testdata/ramp.cu
//go:embed testdata/ramp.ptx
var rampPTX []byte

func ExampleCompile() {
	s, _ := setUp()
	device := s.Device()
	defer device.Close()

	image, err := cuda.Compile(rampSource, cuda.CompileOptions{Device: device, Names: []string{"ramp<float>"}})
	if errors.Is(err, cuda.ErrNoCompiler) {
		image, err = rampPTX, nil
	}
	check(err)
	ramp := must(must(device.LoadModule(image)).Kernel("ramp<float>"))

	out := must(cuda.Alloc[float32](s, 4))
	check(s.Launch(ramp, cuda.Cover(4, 4), out.Arg(), cuda.Scalar(float32(0.5))))
	fmt.Println(out.Read(s).Get(ctx))
	// Output: [0 0.5 1 1.5] <nil>
}

func ExampleModule_Kernel() {
	s, _ := setUp()
	defer s.Device().Close()

	module := must(s.Device().LoadModule(rampPTX))
	fmt.Println(must(module.Kernel("ramp<float>")).Name())
	// Output: _Z4rampIfEvPT_S0_
}
