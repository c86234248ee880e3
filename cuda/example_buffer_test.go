package cuda_test

import (
	"errors"
	"fmt"
	"math"

	"github.com/cuasync/cuasync/cuda"
)

func ExampleAlloc() {
	s, _ := setUp()
	defer s.Device().Close()

	type point struct{ X, Y float64 }
	points := must(cuda.Alloc[point](s, 3))
	defer points.Free()
	check(points.Fill(s, point{1, 2}))
	check(points.Slice(2, points.Len()).Write(s, []point{{3, 4}}))
	fmt.Println(points.Read(s).Get(ctx))
	// Output: [{1 2} {1 2} {3 4}] <nil>
}

func ExampleAllocPinned() {
	s, _ := setUp()
	defer s.Device().Close()

	onDevice := must(cuda.Upload(s, []int32{1, 2, 3}))
	onHost := must(cuda.AllocPinned[int32](s, 3))
	defer onHost.Free()
	check(onHost.CopyFrom(s, onDevice))
	check(s.Synchronize(ctx))
	fmt.Println(onHost.Host())
	// Output: [1 2 3] <nil>
}

func ExampleAllocManaged() {
	s, scale := setUp()
	defer s.Device().Close()

	shared := must(cuda.AllocManaged[float32](s, 2))
	defer shared.Free()
	values := must(shared.Host())
	values[0], values[1] = 1, 2
	check(s.Launch(scale, cuda.Cover(2, 2), shared.Arg(), cuda.Scalar(float32(4))))
	check(s.Synchronize(ctx))
	fmt.Println(values)
	// Output: [4 8]
}

func ExampleBuffer_CopyRowsFrom() {
	s, _ := setUp()
	defer s.Device().Close()

	matrix := must(cuda.Upload(s, []int32{
		1, 2, 3,
		4, 5, 6,
		7, 8, 9,
	}))
	corner := must(cuda.Alloc[int32](s, 4))
	check(corner.CopyRowsFrom(s, matrix.Slice(4, 9), cuda.Rows{Count: 2, Length: 2, SrcStride: 3}))
	fmt.Println(corner.Read(s).Get(ctx))
	// Output: [5 6 8 9] <nil>
}

func ExampleFloat16() {
	s, _ := setUp()
	defer s.Device().Close()

	weights := must(cuda.Upload(s, []cuda.Float16{cuda.ToFloat16(0.1), cuda.ToFloat16(2049), cuda.ToFloat16(1e5)}))
	defer weights.Free()
	fmt.Println(weights.Read(s).Get(ctx))
	// Output: [0.099975586 2048 +Inf] <nil>
}

func ExampleBFloat16() {
	pi := cuda.ToBFloat16(math.Pi)
	fmt.Printf("%v %#x\n", pi.Float32(), pi.Bits)
	// Output: 3.140625 0x4049
}

func ExampleBuffer_Free() {
	s, _ := setUp()
	defer s.Device().Close()

	data := must(cuda.Upload(s, []int32{1, 2, 3}))
	result := data.Read(s)
	check(data.Free()) // no need to wait for the read
	fmt.Println(result.Get(ctx))
	fmt.Println(errors.Is(data.Fill(s, 0), cuda.ErrFreed), data.Err())
	// Output:
	// [1 2 3] <nil>
	// true the buffer was freed
}

func ExampleDevice_Stats() {
	s, _ := setUp()
	device := s.Device()
	defer device.Close()

	data := must(cuda.Alloc[float64](s, 100))
	fmt.Println(device.Stats().Bytes)
	check(data.Free())
	device.Trim()
	fmt.Println(device.Stats().Bytes, device.Stats().CachedBytes)
	// Output:
	// 800
	// 0 0
}
