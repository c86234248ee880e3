package cuda_test

import (
	"fmt"

	"github.com/cuasync/cuasync/cuda"
)

// boxPTX holds a kernel, clear_box(map CUtensorMap, x, y int32), in which one thread
// stores zeros to a box of 32 bytes.
const boxPTX = `
.version 8.0
.target sm_90
.address_size 64
.visible .entry clear_box(.param .align 64 .b8 map[128], .param .u32 x, .param .u32 y) {
	.shared .align 128 .b8 zeros[32];
	.reg .b64 %map; .reg .b32 %x, %y;
	mov.b64 %map, map;
	cvta.param.u64 %map, %map;
	ld.param.u32 %x, [x];
	ld.param.u32 %y, [y];
	st.shared.v2.u64 [zeros], {0, 0};
	st.shared.v2.u64 [zeros+16], {0, 0};
	fence.proxy.async;
	cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%map, {%x, %y}], [zeros];
	cp.async.bulk.commit_group;
	cp.async.bulk.wait_group 0;
	ret;
}`

func ExampleNewTensorMap() {
	s, _ := setUp()
	defer s.Device().Close()
	clearBox := must(must(s.Device().LoadModule([]byte(boxPTX))).Kernel("clear_box"))

	matrix := must(cuda.Upload(s, []float64{
		1, 2, 3, 4,
		5, 6, 7, 8,
		9, 10, 11, 12,
	}))
	boxes := must(cuda.NewTensorMap(matrix, cuda.Tiling{Dims: []int{4, 3}, Box: []int{2, 2}}))
	check(s.Launch(clearBox, cuda.Cover(1, 1), boxes.Arg(), cuda.Scalar(int32(2)), cuda.Scalar(int32(1))))
	fmt.Println(matrix.Read(s).Get(ctx))
	// Output: [1 2 3 4 5 6 0 0 9 10 0 0] <nil>
}
