package asynccopy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

// replaceFields returns PTX in which thread 0 sets fields of the map at smem+1024.
// Each is "name, operands".
func replaceFields(fields ...string) (text string) {
	for _, field := range fields {
		name, operands, _ := strings.Cut(field, ",")
		bits := kerneltest.Pick(name == "global_address" || name == "global_stride", 64, 32)
		text += fmt.Sprintf("@%%leader tensormap.replace.tile.%s.shared::cta.b1024.b%d [smem+1024],%s;\n", name, bits, operands)
	}
	return text
}

// A warp builds a map from zeros, as Triton does. The tensor has 3 rows of 6 words,
// 8 apart, and the box of 2 rows of 4 hangs over its right edge.
func TestAKernelBuildsATensorMap(t *testing.T) {
	g := kerneltest.NewGPU(t)
	words := make([]uint32, 24)
	for i := range words {
		words[i] = uint32(100 + i)
	}
	m, out := kerneltest.Upload(g, make([]uint32, 32)), kerneltest.Upload(g, make([]uint32, 8))
	g.MustRunTensor(32, "mad.lo.u32 %r0, %t, 4, %s; st.shared.u32 [%r0+1024], 0; bar.warp.sync -1;"+
		replaceFields("global_address, %p1", "rank, 1", "box_dim, 0, 4", "box_dim, 1, 2", "global_dim, 0, 6", "global_dim, 1, 3",
			"global_stride, 0, 32", "global_stride, 4, 0", "element_stride, 0, 1", "element_stride, 1, 1",
			"elemtype, 7", "interleave_layout, 0", "swizzle_mode, 0", "fill_mode, 1")+
		`tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%p0], [smem+1024], 128;
		fence.proxy.tensormap::generic.acquire.gpu [%p0], 128; @!%leader ret;`+
		expectBytes(32)+fmt.Sprintf(loadBox, 2, 0, "4, 1")+awaitBar+show("%p2", 32), m, kerneltest.Upload(g, words), out)
	const nan = 0x7ff77ff7
	kerneltest.ExpectWords(g, out, 112, 113, nan, nan, 120, 121, nan, nan)
}

// PTX's type 9 is f64, and cuda.h's is bf16.
func TestAKernelChangesTheHostsTensorMap(t *testing.T) {
	g := kerneltest.NewGPU(t)
	m, out := matrixMap(g, tensormap.Uint32, kerneltest.Upload(g, make([]uint32, 4))), kerneltest.Upload(g, make([]uint32, 8))
	g.MustRunTensor(1, "tensormap.replace.tile.global_address.global.b1024.b64 [%p0], %p1; tensormap.replace.tile.elemtype.b1024.b32 [%p0], 9;"+
		expectBytes(32)+fmt.Sprintf(loadBox, 2, 0, "0, 0")+awaitBar+show("%p2", 32), m, kerneltest.Upload(g, []uint32{1, 2, 3, 4, 5, 6, 7, 8}), out)
	kerneltest.ExpectWords(g, out, 1, 2, 3, 4, 5, 6, 7, 8)
}

func TestABadFieldFailsTheCopyThatUsesIt(t *testing.T) {
	g := kerneltest.NewGPU(t)
	m := matrixMap(g, tensormap.Uint32, kerneltest.Upload(g, make([]uint32, 4)))
	body := "tensormap.replace.tile.box_dim.b1024.b32 [%p0], 1, 0x10001;" + expectBytes(16) + fmt.Sprintf(loadBox, 2, 0, "0, 0")
	if err := g.RunTensor(simt.Launch{Block: kerneltest.Along(1)}, body, m); err == nil || !strings.Contains(err.Error(), "boxDim[1]") {
		t.Error(err)
	}
}
