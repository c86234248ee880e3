package asynccopy_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

// awaitBar is PTX that waits for the first phase of bar.
const awaitBar = "{ AGAIN: mbarrier.try_wait.parity.shared.b64 %q, [bar], 0; @!%q bra AGAIN; }\n"

func expectBytes(n int) string {
	return fmt.Sprintf("mbarrier.init.shared.b64 [bar], 1; mbarrier.arrive.expect_tx.shared.b64 _, [bar], %d;\n", n)
}

// show returns PTX that copies the first bytes of smem to a pointer.
func show(pointer string, bytes int) string {
	return fmt.Sprintf("cp.async.bulk.global.shared::cta.bulk_group [%s], [smem], %d; cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;\n", pointer, bytes)
}

func TestCopiesHappenOnlyWhenAwaited(t *testing.T) {
	g := kerneltest.NewGPU(t)
	in, out := kerneltest.Upload(g, []uint32{1, 2, 3, 4}), kerneltest.Upload(g, make([]uint32, 16))
	g.MustRunTensor(1, `st.shared.v4.u32 [smem], {9, 9, 9, 9};
		cp.async.ca.shared.global [smem], [%p0], 4; cp.async.commit_group;
		cp.async.ca.shared.global [smem+4], [%p0+4], 4; cp.async.commit_group;
		cp.async.ca.shared.global [smem+8], [%p0+8], 8;
		cp.async.wait_group 2;`+show("%p1", 16)+"cp.async.wait_group 1;"+show("%p1+16", 16)+
		"cp.async.wait_group 0;"+show("%p1+32", 16)+"cp.async.wait_all;"+show("%p1+48", 16), in, out)
	kerneltest.ExpectWords(g, out, 9, 9, 9, 9, 1, 9, 9, 9, 1, 2, 9, 9, 1, 2, 3, 4)

	g.MustRunTensor(1, "st.shared.v4.u32 [smem], {9, 9, 9, 9};"+expectBytes(16)+
		"cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [smem], [%p0], 16, [bar];"+show("%p1", 16)+awaitBar+
		"cp.async.bulk.global.shared::cta.bulk_group [%p1+16], [smem], 16;", in, out)
	kerneltest.ExpectWords(g, out, 9, 9, 9, 9, 1, 2, 3, 4)
}

func TestSmallCopiesPadWithZeros(t *testing.T) {
	g := kerneltest.NewGPU(t)
	in, out := kerneltest.Upload(g, []uint32{1, 0x04030202}), kerneltest.Upload(g, make([]uint32, 8))
	g.MustRunTensor(1, `st.shared.v4.u32 [smem], {9, 9, 9, 9}; st.shared.v4.u32 [smem+16], {9, 9, 9, 9};
		mbarrier.init.shared.b64 [bar], 1; mov.b64 %x0, 0;
		cp.async.cg.shared.global.L2::128B [smem], [%p0], 16, 5;
		cp.async.ca.shared.global [smem+16], [%p2], 4, %leader;
		cp.async.ca.shared.global.L2::cache_hint [smem+24], [%p2], 8, 0, %x0;
		cp.async.mbarrier.arrive.shared.b64 [bar]; cp.async.mbarrier.arrive.noinc.shared.b64 [bar];`+awaitBar+show("%p1", 32), in, out)
	kerneltest.ExpectWords(g, out, 1, 2, 0, 0, 0, 9, 0, 0)
}

func tensorMap(g *kerneltest.GPU, t driver.TensorTiling) uint64 {
	g.T.Helper()
	var m driver.TensorMap
	if err := tensormap.Encode(&m, &t); err != nil {
		g.T.Fatal(err)
	}
	return kerneltest.Upload(g, m[:])
}

// matrixMap describes a dense matrix of 32-bit elements, with a box of one row of four.
func matrixMap(g *kerneltest.GPU, dataType uint32, base uint64) uint64 {
	return tensorMap(g, driver.TensorTiling{
		DataType: dataType, Rank: 2, Base: driver.Ptr(base),
		Dims: [5]uint64{4, 1}, Strides: [4]uint64{16}, Box: [5]uint32{4, 1}, Steps: [5]uint32{1, 1},
	})
}

const (
	loadBox  = "cp.async.bulk.tensor.%dd.shared::cluster.global.tile.mbarrier::complete_tx::bytes [smem+%d], [%%p0, {%s}], [bar];\n"
	storeBox = "cp.async.bulk.tensor.%dd.global.shared::cta.bulk_group [%%p1, {%s}], [smem+%d];\n"
)

// randomTiling returns a small tensor with padded strides, and its size in bytes.
func randomTiling(r *rand.Rand) (t driver.TensorTiling, bytes int) {
	t = driver.TensorTiling{DataType: r.Uint32N(tensormap.Float32FTZ), Rank: 1 + r.Uint32N(5), Swizzle: r.Uint32N(4)}
	if t.DataType >= tensormap.Float16 {
		t.OutOfBoundsFill = r.Uint32N(2)
	}
	size, inner := uint32(tensormap.ElementSize(t.DataType)), 16<<t.Swizzle
	if t.Swizzle == tensormap.SwizzleNone {
		inner *= 1 + r.IntN(4)
	}
	t.Box[0], t.Steps[0], t.Dims[0] = uint32(inner)/size, 1, 1+r.Uint64N(160/uint64(size))
	bytes = (int(t.Dims[0])*int(size)+15)&^15 + 16*r.IntN(2)
	for d := 1; d < int(t.Rank); d++ {
		t.Box[d], t.Steps[d], t.Dims[d], t.Strides[d-1] = 1+r.Uint32N(4), 1+r.Uint32N(2), 2+r.Uint64N(4), uint64(bytes)
		bytes *= int(t.Dims[d])
	}
	return t, bytes
}

// boxOffsets lists the offset in the tensor of each byte of a box, or -1 outside it.
func boxOffsets(t *driver.TensorTiling, corner []int, dim, base int) (offsets []int) {
	size := tensormap.ElementSize(t.DataType)
	for i := 0; i < int(t.Box[dim]); i += int(t.Steps[dim]) {
		stride, coordinate := size, corner[dim]+i
		if dim > 0 {
			stride = int(t.Strides[dim-1])
		}
		start := base + coordinate*stride
		if base < 0 || coordinate < 0 || coordinate >= int(t.Dims[dim]) {
			start = -1
		}
		if dim > 0 {
			offsets = append(offsets, boxOffsets(t, corner, dim-1, start)...)
			continue
		}
		for b := range size {
			offsets = append(offsets, start+b*min(1, start+1))
		}
	}
	return offsets
}

func TestTensorCopies(t *testing.T) {
	for seed := range uint64(200) {
		r, g := rand.New(rand.NewPCG(seed, 5)), kerneltest.NewGPU(t)
		tiling, bytes := randomTiling(r)
		rank, shift := int(tiling.Rank), 128*r.IntN(8)
		corner := func(lowest int) (c []int, text string) {
			for range rank {
				c = append(c, lowest+r.IntN(3))
			}
			c[0] *= 16 / tensormap.ElementSize(tiling.DataType)
			return c, strings.ReplaceAll(strings.Trim(fmt.Sprint(c), "[]"), " ", ", ")
		}
		from, fromText := corner(-1)
		to, toText := corner(0)
		source, target := make([]byte, bytes), slices.Repeat([]byte{0xaa}, bytes)
		for i := range source {
			source[i] = byte(r.Uint32())
		}
		var maps [2]uint64
		for i, data := range [][]byte{source, target} {
			tiling.Base = driver.Ptr(kerneltest.Upload(g, data))
			maps[i] = tensorMap(g, tiling)
		}

		reads, writes := boxOffsets(&tiling, from, rank-1, 0), boxOffsets(&tiling, to, rank-1, 0)
		shared := make([]byte, shift+len(reads))
		for i, offset := range reads {
			value := [][]byte{{0, 0}, {0xf7, 0x7f}}[tiling.OutOfBoundsFill][i%2]
			if offset >= 0 {
				value = source[offset]
			}
			if writes[i] >= 0 {
				target[writes[i]] = value
			}
			line := (shift + i) / 128
			shared[(shift+i)^line%(1<<tiling.Swizzle)*16] = value
		}

		out := kerneltest.Upload(g, make([]byte, len(shared)))
		g.MustRunTensor(1, expectBytes(len(reads))+fmt.Sprintf(loadBox, rank, shift, fromText)+awaitBar+
			fmt.Sprintf(storeBox, rank, toText, shift)+show("%p2", len(shared)), maps[0], maps[1], out)
		if !slices.Equal(kerneltest.Download[byte](g, out, len(shared)), shared) || !slices.Equal(kerneltest.Download[byte](g, uint64(tiling.Base), bytes), target) {
			t.Fatalf("seed %d: copying %+v from %d to %d went wrong", seed, tiling, from, to)
		}
	}
}

func TestTensorLoadRoundsToTF32(t *testing.T) {
	g := kerneltest.NewGPU(t)
	in := kerneltest.Upload(g, []uint32{0x3f800fff, 0x3f801001, 0xbf801fff, 0x3f802000})
	g.MustRunTensor(1, expectBytes(16)+fmt.Sprintf(loadBox, 2, 0, "0, 0")+awaitBar+show("%p1", 16), matrixMap(g, tensormap.TFloat32, in), in)
	kerneltest.ExpectWords(g, in, 0x3f800000, 0x3f802000, 0xbf802000, 0x3f802000)
}

func TestBulkReductions(t *testing.T) {
	const (
		plain  = "cp.reduce.async.bulk.global.shared::cta.bulk_group.%s [%%p0], [smem], 16;"
		tensor = "cp.reduce.async.bulk.tensor.2d.global.shared::cta.%s.tile.bulk_group [%%p1, {0, 0}], [smem];"
	)
	halves := func(low, high byte) uint32 { return binary.LittleEndian.Uint32([]byte{0, low, 0, high}) }
	for _, c := range []struct {
		format, operation  string
		dataType           uint32
		old, operand, want uint32
	}{
		{plain, "min.s32", 0, 3, math.MaxUint32, math.MaxUint32},
		{plain, "inc.u32", 0, 3, 3, 0},
		{plain, "add.noftz.f16", 0, halves(0x3c, 0x40), halves(0x3c, 0x3c), halves(0x40, 0x42)},
		{plain, "max.bf16", 0, halves(0x3c, 0x40), halves(0x3d, 0x3d), halves(0x3d, 0x40)},
		{tensor, "add", tensormap.Float32, math.Float32bits(1.5), math.Float32bits(2), math.Float32bits(3.5)},
		{tensor, "min", tensormap.Uint32, 3, math.MaxUint32, 3},
		{tensor, "xor", tensormap.Int32, 6, 3, 5},
	} {
		g := kerneltest.NewGPU(t)
		out := kerneltest.Upload(g, slices.Repeat([]uint32{c.old}, 4))
		body := fmt.Sprintf("mov.b32 %%r0, %d; st.shared.v4.b32 [smem], {%%r0, %%r0, %%r0, %%r0};", c.operand) + fmt.Sprintf(c.format, c.operation)
		g.MustRunTensor(1, body, out, matrixMap(g, max(c.dataType, tensormap.Uint32), out))
		kerneltest.ExpectWords(g, out, c.want, c.want, c.want, c.want)
	}
}

// Only the even lanes commit, so the first wait brings only their words.
func TestLanesCommitTheirCopiesApart(t *testing.T) {
	g := kerneltest.NewGPU(t)
	in, out := kerneltest.Upload(g, []uint32{1, 2, 3, 4}), kerneltest.Upload(g, make([]uint32, 8))
	g.MustRunTensor(4, `mad.lo.u32 %r0, %t, 4, %s; mad.wide.u32 %x0, %t, 4, %p0; mad.wide.u32 %x1, %t, 4, %p1;
		st.shared.u32 [%r0], 9; and.b32 %r1, %t, 1; setp.eq.u32 %q, %r1, 0;
		cp.async.ca.shared.global [%r0], [%x0], 4; @%q cp.async.commit_group;
		cp.async.wait_group 0; ld.shared.u32 %r2, [%r0]; st.global.u32 [%x1], %r2;
		cp.async.wait_all; ld.shared.u32 %r2, [%r0]; st.global.u32 [%x1+16], %r2;`, in, out)
	kerneltest.ExpectWords(g, out, 1, 9, 3, 9, 1, 2, 3, 4)
}
