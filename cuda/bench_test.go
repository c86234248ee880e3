package cuda_test

// These benchmarks run on the back end that CUASYNC_BACKEND names.

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/cuda"
)

// benchStream returns a stream of a new runtime, and a kernel of four parameters that
// does nothing.
func benchStream(b *testing.B) (*cuda.Stream, *cuda.Kernel) {
	runtime := must(cuda.Open(""))
	b.Cleanup(func() { check(runtime.Close()) })
	b.ReportAllocs()
	device := must(runtime.Device(0))
	module := must(device.LoadModule([]byte(".version 7.0\n.target sm_70\n.address_size 64\n" +
		".visible .entry nothing(.param .u64 x, .param .u64 y, .param .u32 n, .param .f32 a) { ret; }")))
	return device.NewStream(), must(module.Kernel("nothing"))
}

func launchNothing(s *cuda.Stream, k *cuda.Kernel) {
	var null cuda.Buffer[float32]
	check(s.Launch(k, cuda.Cover(1, 1), null.Arg(), null.Arg(), cuda.Scalar(int32(1)), cuda.Scalar(float32(1))))
}

func BenchmarkLaunch(b *testing.B) {
	s, k := benchStream(b)
	for b.Loop() {
		launchNothing(s, k)
	}
}

func BenchmarkEvent(b *testing.B) {
	for name, wait := range map[string]func(*cuda.Event){
		"Wait": func(e *cuda.Event) { check(e.Wait(ctx)) },
		"Done": func(e *cuda.Event) { <-e.Done() },
	} {
		b.Run(name, func(b *testing.B) {
			s, k := benchStream(b)
			for b.Loop() {
				launchNothing(s, k)
				wait(s.Record())
			}
		})
	}
}

func BenchmarkRead(b *testing.B) {
	s, _ := benchStream(b)
	data := must(cuda.Upload(s, make([]float32, 256)))
	for b.Loop() {
		must(data.Read(s).Get(ctx))
	}
}

// BenchmarkRequest times a request's way through a shared stream.
func BenchmarkRequest(b *testing.B) {
	for name, outcome := range map[string]error{"Served": nil, "Cancelled": context.Canceled} {
		b.Run(name, func(b *testing.B) {
			s, k := benchStream(b)
			for b.Loop() {
				request := async.NewToken()
				check(s.After(request))
				launchNothing(s, k)
				check(s.Recover())
				request.Complete(outcome)
				check(s.Synchronize(ctx))
			}
		})
	}
}

func BenchmarkPriorityStream(b *testing.B) {
	for _, priority := range []int{0, -1} {
		b.Run(strconv.Itoa(priority), func(b *testing.B) {
			first, k := benchStream(b)
			for b.Loop() {
				s := must(first.Device().NewPriorityStream(priority))
				launchNothing(s, k)
				check(s.Synchronize(ctx))
				check(s.Close())
			}
		})
	}
}

func BenchmarkOccupancy(b *testing.B) {
	_, k := benchStream(b)
	for b.Loop() {
		must(k.Occupancy(256, 0))
	}
}

func BenchmarkBestConfig(b *testing.B) {
	_, k := benchStream(b)
	for b.Loop() {
		must(k.BestConfig(nil))
	}
}

// BenchmarkCopyRows copies the left half of a square matrix, beside a copy for each row.
func BenchmarkCopyRows(b *testing.B) {
	for _, n := range []int{64, 2048} {
		for _, way := range []string{"Together", "OneByOne"} {
			b.Run(fmt.Sprintf("%d/%s", n, way), func(b *testing.B) {
				s, _ := benchStream(b)
				dst, src := must(cuda.Alloc[float32](s, n*n/2)), must(cuda.Upload(s, make([]float32, n*n)))
				b.SetBytes(int64(4 * dst.Len()))
				for b.Loop() {
					if way == "Together" {
						check(dst.CopyRowsFrom(s, src, cuda.Rows{Count: n, Length: n / 2, SrcStride: n}))
					} else {
						for row := range n {
							check(dst.Slice(row*n/2, (row+1)*n/2).CopyFrom(s, src.Slice(row*n, row*n+n/2)))
						}
					}
					check(s.Synchronize(ctx))
				}
			})
		}
	}
}

func BenchmarkCompile(b *testing.B) {
	needCompiler(b)
	for b.Loop() {
		must(cuda.Compile(rampSource, cuda.CompileOptions{Names: []string{"ramp<float>"}}))
	}
}

func BenchmarkKernelByName(b *testing.B) {
	for _, name := range []string{"_Z4rampIfEvPT_S0_", "ramp<float>"} {
		b.Run(name, func(b *testing.B) {
			s, _ := benchStream(b)
			module := must(s.Device().LoadModule(rampPTX))
			for b.Loop() {
				must(module.Kernel(name))
			}
		})
	}
}

func BenchmarkNewTensorMap(b *testing.B) {
	s, _ := benchStream(b)
	matrix := must(cuda.Alloc[cuda.Float16](s, 1024*1024))
	for b.Loop() {
		must(cuda.NewTensorMap(matrix, cuda.Tiling{Dims: []int{1024, 1024}, Box: []int{64, 64}, SwizzleBytes: 128}))
	}
}

// BenchmarkAbort times the way from an endless kernel to its failed event.
func BenchmarkAbort(b *testing.B) {
	runtime := must(cuda.Open(cuda.Emulator))
	defer runtime.Close()
	for b.Loop() {
		device := must(runtime.Device(0))
		s := device.NewStream()
		check(s.Launch(must(must(device.LoadModule([]byte(endlessPTX))).Kernel("endless")), cuda.Cover(1, 1)))
		check(runtime.Abort())
		if !cuda.IsFault(device.Close()) {
			b.Fatal("the device has no fault")
		}
	}
}

func BenchmarkHalf(b *testing.B) {
	const n = 4096
	wide, halves, brains := make([]float32, n), make([]cuda.Float16, n), make([]cuda.BFloat16, n)
	for i := range wide {
		wide[i] = float32(rand.NormFloat64())
	}
	run := func(name string, convert func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				convert()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(n*b.N), "ns/element")
		})
	}
	run("ToFloat16", func() {
		for i, v := range wide {
			halves[i] = cuda.ToFloat16(v)
		}
	})
	run("ToBFloat16", func() {
		for i, v := range wide {
			brains[i] = cuda.ToBFloat16(v)
		}
	})
	run("Float32", func() {
		for i, h := range halves {
			wide[i] = h.Float32()
		}
	})
}
