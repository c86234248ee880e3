package suite

import (
	"math"

	"github.com/cuasync/cuasync/cuda"
)

var tensorBehaviours = []Behaviour{
	{"TensorMaps", tensorMaps},
	{"WrongTensorMaps", wrongTensorMaps},
}

// hopperKernel skips the test on an older GPU.
func (r *rig) hopperKernel(name string) *cuda.Kernel {
	r.Helper()
	if r.device.Info().Major < 9 {
		r.Skip("needs compute capability 9.0")
	}
	return try(try(r.device.LoadModule(hopperPTX)).must(r).Kernel(name)).must(r)
}

// counting returns 0, 1, 2 and so on.
func counting[T ~uint32 | ~float32](n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(i)
	}
	return values
}

func tensorMaps(r *rig) {
	byValue, byPointer := r.hopperKernel("box_by_value"), r.hopperKernel("box_by_pointer")
	matrix, out := upload(r, counting[float32](8*8)...), upload(r, make([]float32, 64)...)
	at := func(k *cuda.Kernel, m cuda.Arg, x, y int32, words int) error {
		return r.s.Launch(k, cuda.Cover(words, words), m, cuda.Scalar(x), cuda.Scalar(y), out.Arg())
	}
	dense := try(cuda.NewTensorMap(matrix, cuda.Tiling{Dims: []int{8, 8}, Box: []int{4, 2}, L2PromotionBytes: 128})).must(r)
	r.ok(at(byValue, dense.Arg(), 4, 1, 8))
	expect(r, r.s, out.Slice(0, 8), 12, 13, 14, 15, 20, 21, 22, 23)
	r.ok(at(byPointer, upload(r, dense.Bytes()).Arg(), 0, 7, 8))
	expect(r, r.s, out.Slice(0, 8), 56, 57, 58, 59, 0, 0, 0, 0)

	// Three columns of every second row, from the matrix's second row on.
	part := cuda.Tiling{Dims: []int{3, 7}, Strides: []int{8}, Box: []int{4, 4}, Steps: []int{1, 2}, FillNaN: true}
	r.ok(at(byValue, try(cuda.NewTensorMap(matrix.Slice(8, 64), part)).must(r).Arg(), 0, 0, 8))
	expect(r, r.s, out.Slice(4, 7), 24, 25, 26)
	if outside := try(out.Read(r.s).Get(r.ctx)).must(r)[3]; !math.IsNaN(float64(outside)) {
		r.Errorf("an element outside the tensor loads as %v", outside)
	}

	// The 32-byte swizzle swaps neighbouring chunks in every second 128 bytes.
	swizzled := try(cuda.NewTensorMap(matrix, cuda.Tiling{Dims: []int{8, 8}, Box: []int{8, 8}, SwizzleBytes: 32})).must(r)
	r.ok(at(byValue, swizzled.Arg(), 0, 0, 64))
	expect(r, r.s, out.Slice(28, 40), 28, 29, 30, 31, 36, 37, 38, 39, 32, 33, 34, 35)

	// A graph keeps the tensor alive, as it does a buffer that is passed directly.
	graph := try(r.s.Capture(func(s *cuda.Stream) error {
		return s.Launch(byValue, cuda.Cover(8, 8), dense.Arg(), cuda.Scalar(int32(0)), one, out.Arg())
	})).must(r)
	r.ok(matrix.Free())
	r.fails(at(byValue, dense.Arg(), 0, 0, 8), cuda.ErrFreed, "argument 0")
	upload(r, make([]float32, 8*8)...)
	r.ok(r.s.LaunchGraph(graph))
	expect(r, r.s, out.Slice(0, 8), 8, 9, 10, 11, 16, 17, 18, 19)
}

func wrongTensorMaps(r *rig) {
	k, b := r.hopperKernel("box_by_value"), upload(r, make([]uint32, 64)...)
	square, box := []int{8, 8}, []int{4, 4}
	for _, c := range []struct {
		tiling  cuda.Tiling
		mention string
	}{
		{cuda.Tiling{}, "1 to 5 dimensions"},
		{cuda.Tiling{Dims: square, Box: []int{4}}, "2 entries"},
		{cuda.Tiling{Dims: square, Box: box, Strides: square}, "Strides has 1"},
		{cuda.Tiling{Dims: []int{8, 9}, Box: box}, "does not fit"},
		{cuda.Tiling{Dims: square, Box: box, Strides: []int{12}}, "does not fit"},
		{cuda.Tiling{Dims: []int{4, 1<<28 + 1}, Box: box, Strides: []int{1 << 34}}, "does not fit"},
		{cuda.Tiling{Dims: []int{8, -1}, Box: box}, "negative size: Dims [8 -1]"},
		{cuda.Tiling{Dims: []int{8, 0}, Box: box}, "globalDim[1]"},
		{cuda.Tiling{Dims: square, Box: box, Strides: []int{1<<62 + 8}}, "globalStrides[0]"},
		{cuda.Tiling{Dims: []int{6, 8}, Box: box}, "multiple of 16"},
		{cuda.Tiling{Dims: square, Box: []int{4, 1<<32 + 4}}, "boxDim[1]"},
		{cuda.Tiling{Dims: square, Box: box, SwizzleBytes: 16}, "SwizzleBytes"},
		{cuda.Tiling{Dims: square, Box: box, FillNaN: true}, "integer"},
	} {
		r.fails(try(cuda.NewTensorMap(b, c.tiling)).err, cuda.ErrInvalidValue, c.mention)
	}
	sound := cuda.Tiling{Dims: square, Box: box}
	r.fails(try(cuda.NewTensorMap(upload(r, make([]complex64, 64)...), sound)).err, cuda.ErrInvalidValue, "complex64")
	r.fails(try(cuda.NewTensorMap(cuda.Buffer[uint32]{}, sound)).err, cuda.ErrInvalidValue, "empty")
	r.fails(r.s.Launch(k, oneThread, (*cuda.TensorMap)(nil).Arg(), one, one, b.Arg()), cuda.ErrInvalidValue, "nil")
	r.ok(b.Free())
	r.fails(try(cuda.NewTensorMap(b, sound)).err, cuda.ErrFreed)
}
