package suite

import (
	"errors"
	"strings"

	"github.com/cuasync/cuasync/cuda"
)

var sourceBehaviours = []Behaviour{
	{"MangledNames", mangledNames},
	{"SourceIsNotAModule", sourceIsNotAModule},
	{"CompiledSource", compiledSource},
}

// The symbols are from the Itanium C++ ABI's rules.
func mangledNames(r *rig) {
	symbols := map[string]string{
		"plain":                 "_Z5plainPf",
		"math::scale<float>":    "_ZN4math5scaleIfEEvPT_",
		"tile<float,16>":        "_Z4tileIfLi16EEvPT_",
		"tile<int, 16>(int *)":  "_Z4tileIiLi16EEvPT_",
		"overloaded(float*)":    "_Z10overloadedPf",
		"overloaded(double *)":  "_Z10overloadedPd",
		"twin":                  "twin",
		"twin(float*)":          "_Z4twinPf",
		"_Z9byItsSymbolUnbound": "_Z9byItsSymbolUnbound",
	}
	var text strings.Builder
	for _, symbol := range symbols {
		text.WriteString(".visible .entry " + symbol + "(.param .u64 p) { ret; }\n")
	}
	m := try(r.device.LoadModule([]byte(preamble + text.String()))).must(r)
	for name, symbol := range symbols {
		if got := try(m.Kernel(name)).must(r).Name(); got != symbol {
			r.Errorf("%s is %s, want %s", name, got, symbol)
		}
	}
	r.fails(try(m.Kernel("overloaded")).err, cuda.ErrNotFound, "2 kernels", "overloaded(double*)")
	r.fails(try(m.Kernel("scale<float>")).err, cuda.ErrNotFound, "scale<float>")
}

func sourceIsNotAModule(r *rig) {
	const source = "extern \"C\" __global__ void k(float *x) { *x = 1; }\n"
	r.fails(try(r.device.LoadModule([]byte(source))).err, cuda.ErrInvalidImage, "CUDA C++", "cuda.Compile")
	r.fails(try(r.device.LoadModule([]byte("// from __global__ void k()\n"+preamble+"nonsense"))).err, cuda.ErrInvalidPTX)
}

func compiledSource(r *rig) {
	const source = `
		#include <cuda_fp16.h>
		using real = float;
		namespace stats { __device__ int launches; }
		template <typename T, int N> __global__ void spread(T *out, __half x) {
			out[threadIdx.x] = T(__half2float(x) * N * threadIdx.x);
			if (threadIdx.x == 0) atomicAdd(&stats::launches, 1);
		}`
	names := []string{"spread<real, 1 + 1>", "spread<int, 4>", "&stats::launches"}
	image, err := cuda.Compile(source, cuda.CompileOptions{Device: r.device, Names: names})
	if errors.Is(err, cuda.ErrNoCompiler) {
		r.Skip(err)
	}
	r.ok(err)
	m, err := r.device.LoadModule(image)
	if errors.Is(err, cuda.ErrUnsupportedPTXVersion) {
		r.Skip("NVRTC is newer than the driver")
	}
	r.ok(err)
	floats, ints, x := upload[float32](r, 0, 0, 0), upload[int32](r, 0, 0, 0), cuda.Scalar(cuda.ToFloat16(0.75))
	r.ok(r.s.Launch(try(m.Kernel(names[0])).must(r), cuda.Cover(3, 3), floats.Arg(), x))
	r.ok(r.s.Launch(try(m.Kernel(names[1])).must(r), cuda.Cover(3, 3), ints.Arg(), x))
	expect(r, r.s, floats, 0, 1.5, 3)
	expect(r, r.s, ints, 0, 3, 6)
	expect(r, r.s, try(cuda.Global[int32](m, names[2])).must(r), 2)
}
