package main

// #cgo CFLAGS: -O2
// #include "baseline.h"
import "C"

import (
	"math"
	"math/rand/v2"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
)

// workload is a kernel and its C counterpart. Both take an input, an output that
// starts as zeros, and a size.
type workload struct {
	name        string
	baseline    C.baseline
	n           uint32
	grid, block driver.Dim
	input       []uint32
	outputWords uint32
}

// workloads returns them at a scale: the side of the stencil's square, which must be
// a multiple of 64.
func workloads(side uint32) []workload {
	random := rand.New(rand.NewPCG(1, 1))
	// The floats are small whole numbers, so the order of additions does not matter.
	floats := func(n uint32) []uint32 {
		return words(n, func() uint32 { return math.Float32bits(float32(random.IntN(4))) })
	}
	integers := func(n uint32) []uint32 { return words(n, func() uint32 { return random.Uint32N(1 << 20) }) }
	line := func(name string, f C.baseline, input []uint32, outputWords uint32) workload {
		n := uint32(len(input))
		return workload{name, f, n, driver.Dim{X: n / 256, Y: 1, Z: 1}, driver.Dim{X: 256, Y: 1, Z: 1}, input, outputWords}
	}
	square := func(name string, f C.baseline, n uint32, input []uint32) workload {
		return workload{name, f, n, driver.Dim{X: n / 16, Y: n / 16, Z: 1}, driver.Dim{X: 16, Y: 16, Z: 1}, input, n * n}
	}
	n := side * side
	return []workload{
		line("saxpy", C.baseline(C.saxpy), floats(n), n),
		square("matmul", C.baseline(C.matmul), side/4, floats(2*n/16)),
		line("reduction", C.baseline(C.reduction), floats(n), 1),
		square("stencil", C.baseline(C.stencil), side, floats(n)),
		line("histogram", C.baseline(C.histogram), integers(n), 256),
		line("divergent", C.baseline(C.divergent), integers(n/16), n/16),
	}
}

func words(n uint32, next func() uint32) []uint32 {
	all := make([]uint32, n)
	for i := range all {
		all[i] = next()
	}
	return all
}

func (w *workload) runInC(output []uint32) {
	C.run(w.baseline, unsafe.Pointer(&w.input[0]), unsafe.Pointer(&output[0]), C.int(w.n))
}
