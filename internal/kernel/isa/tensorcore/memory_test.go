package tensorcore_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// laidOut packs a matrix into size bytes, at the element indices that index gives.
func laidOut(t numberType, m [][]int, size int, index func(row, col int) int) []byte {
	packed := make([]byte, size)
	for row := range m {
		for col, value := range m[row] {
			t.put(packed, index(row, col), value)
		}
	}
	return packed
}

func registerList(name string, t numberType, count int) testFragment {
	if t == "f64" {
		return testFragment{"w" + name, make([]byte, count*8), 1, 64}
	}
	return testFragment{name, make([]byte, count*4), 1, 32}
}

func TestWMMA(t *testing.T) {
	const stride = 256
	for f, registers := range map[testForm][3]int{
		{16, 16, 16, "f16", "f16", "f16"}: {8, 8, 4}, {8, 32, 16, "f16", "f16", "f32"}: {8, 8, 8}, {32, 8, 16, "f16", "f16", "f16"}: {8, 8, 4},
		{8, 32, 16, "bf16", "bf16", "f32"}: {2, 8, 8}, {16, 16, 8, "tf32", "tf32", "f32"}: {4, 4, 8}, {8, 8, 4, "f64", "f64", "f64"}: {1, 1, 2},
		{16, 16, 16, "u8", "u8", "s32"}: {2, 2, 8}, {32, 8, 16, "s8", "s8", "s32"}: {4, 1, 8},
		{8, 8, 32, "s4", "s4", "s32"}: {1, 1, 2}, {8, 8, 128, "b1", "b1", "s32"}: {1, 1, 2},
	} {
		for _, layouts := range [][4]string{{"row", "col", "col", "row"}, {"col", "row", "row", "col"}} {
			if f.a.bits() < 8 && layouts[0] == "col" {
				continue
			}
			t.Run(fmt.Sprint(f, layouts), func(t *testing.T) {
				store := func(t numberType, m [][]int, layout string) []byte {
					return laidOut(t, m, 32*stride*8, func(row, col int) int {
						return map[string]int{"row": row*stride + col, "col": col*stride + row}[layout]
					})
				}
				_, a, b, c := f.random()
				want := store(f.c, reference(a, b, c, times), layouts[3])
				fa, fb, fc := registerList("a", f.a, registers[0]), registerList("b", f.b, registers[1]), registerList("c", f.c, registers[2])
				operation, types := "", fmt.Sprintf("%s.%s.%s.%[1]s", f.c, f.a, f.b)
				switch f.a {
				case "f16":
					types = fmt.Sprintf("%s.%[1]s", f.c)
				case "b1":
					operation = ".and.popc"
				}
				const load = "wmma.load.%s.sync.aligned.%s.%s.global.%s %v, [%%p%d], %d;\n"
				body := fmt.Sprintf(load, "a", layouts[0], f.shape(), f.a, fa, 0, stride) +
					fmt.Sprintf(load, "b", layouts[1], f.shape(), f.b, fb, 1, stride) +
					fmt.Sprintf(load, "c", layouts[2], f.shape(), f.c, fc, 2, stride) +
					fmt.Sprintf("wmma.mma%s.sync.aligned.%s.%s.%s.%s %v, %v, %v, %[6]v;\n", operation, layouts[0], layouts[1], f.shape(), types, fc, fa, fb) +
					fmt.Sprintf("wmma.store.d.sync.aligned.%s.%s.%s [%%p3], %v, %d;", layouts[3], f.shape(), f.c, fc, stride)
				g := kerneltest.NewGPU(t)
				out := kerneltest.Upload(g, make([]byte, len(want)))
				g.MustRunTensor(32, body, kerneltest.Upload(g, store(f.a, a, layouts[0])), kerneltest.Upload(g, store(f.b, b, layouts[1])), kerneltest.Upload(g, store(f.c, c, layouts[2])), out)
				if !slices.Equal(kerneltest.Download[byte](g, out, len(want)), want) {
					t.Error("the stored matrix is not A*B + C")
				}
			})
		}
	}
}

// fillShared returns PTX that copies an image to an offset in smem.
func fillShared(g *kerneltest.GPU, offset int, image []byte) string {
	return fmt.Sprintf(`{
	mul.lo.u32 %%r0, %%t, 16; mov.u32 %%r2, %%ntid.x;
NEXT:	mad.wide.u32 %%x1, %%r0, 1, %d; add.u32 %%r1, %%s, %%r0;
	cp.async.cg.shared.global [%%r1+%d], [%%x1], 16;
	mad.lo.u32 %%r0, %%r2, 16, %%r0; setp.lt.u32 %%q, %%r0, %d; @%%q bra NEXT;
	cp.async.wait_all; fence.proxy.async; bar.sync 0;
}
`, kerneltest.Upload(g, image), offset, len(image))
}

func TestMatrixMoves(t *testing.T) {
	// Row n of the tiles is at 32*(31-n) bytes. The tiles stand side by side in m.
	const rowAddress = "mad.lo.s32 %r3, %t, -32, 992; add.u32 %r3, %r3, %s;\n"
	for _, count := range []int{1, 2, 4} {
		m := numberType("u16").random(rand.New(rand.NewPCG(3, 4)), 8, 8*count)
		image := laidOut("u16", m, 1024, func(row, col int) int { return (31-col&^7-row)*16 + col%8 })
		plain := distribute("a", "u16", m, 32, func(g, t, i int) (int, int) { return g, i/2*8 + t*2 + i&1 })
		transposed := distribute("a", "u16", m, 32, func(g, t, i int) (int, int) { return t*2 + i&1, i/2*8 + g })
		for modifier, f := range map[string]testFragment{"": plain, ".trans": transposed} {
			g, form := kerneltest.NewGPU(t), fmt.Sprintf("matrix.sync.aligned.m8n8.x%d%s.shared.b16", count, modifier)
			expect(g, f, fillShared(g, 0, image)+rowAddress+fmt.Sprintf("ld%s %v, [%%r3];", form, f))
			expect(g, testFragment{"d", image, 32, 32}, fillShared(g, 0, make([]byte, 1024))+rowAddress+fmt.Sprintf("st%s [%%r3], %v;", form, f)+
				"bar.sync 0; mad.lo.u32 %r3, %t, 32, %s; ld.shared.v4.b32 {%d0, %d1, %d2, %d3}, [%r3]; ld.shared.v4.b32 {%d4, %d5, %d6, %d7}, [%r3+16];", f)
		}
		if count == 1 {
			expect(kerneltest.NewGPU(t), transposed, "movmatrix.sync.aligned.m8n8.trans.b16 %a0, %a0;", plain)
		}
	}
}

// sharedLayoutCase is one of the specification's canonical layouts.
type sharedLayoutCase struct {
	span       int // of the swizzle, in bytes; 16 for none
	transposed bool
}

// image lays out a matrix whose rows run along M or N, and returns its descriptor
// but for the start address. The pattern starts a number of 128-byte lines in.
func (l sharedLayoutCase) image(t numberType, m [][]int, lines int) (image []byte, descriptor uint64) {
	T, wide := 128/t.bits(), l.span/16
	lbo, sbo := 128, 1024
	if l.transposed && wide > 1 {
		lbo = 4096
	}
	LBO, SBO := lbo/16*T, sbo/16*T
	image = laidOut(t, m, 32<<10, func(mn, k int) int {
		var index int
		switch {
		case !l.transposed && wide == 1:
			index = mn%8*T + mn/8*SBO + k%T + k/T*LBO
		case !l.transposed:
			index = mn%8*wide*T + mn/8*SBO + k
		case wide == 1:
			index = mn%T + mn/T*SBO + k%8*T + k/8*LBO
		default:
			index = mn%(wide*T) + mn/(wide*T)*LBO + k%8*wide*T + k/8*SBO
		}
		return index ^ index/(8*T)%wide*T + lines*8*T
	})
	mode := map[int]uint64{16: 0, 128: 1, 64: 2, 32: 3}[l.span]
	return image, mode<<62 | uint64(lines)<<49 | uint64(sbo/16)<<32 | uint64(lbo/16)<<16 | uint64(lines*8)
}

func transposeMatrix(m [][]int) [][]int {
	t := make([][]int, len(m[0]))
	for _, row := range m {
		for col, value := range row {
			t[col] = append(t[col], value)
		}
	}
	return t
}

type wgmmaCase struct {
	testForm
	a, b             sharedLayoutCase // A is in registers if its span is zero
	lines            int
	sparse           bool
	negate, discards bool
}

func TestWGMMA(t *testing.T) {
	type layout = sharedLayoutCase
	cases := []wgmmaCase{
		{testForm: testForm{64, 256, 16, "f16", "f16", "f32"}, b: layout{128, true}, negate: true},
		{testForm: testForm{64, 24, 16, "f16", "f16", "f16"}, a: layout{128, false}, b: layout{128, false}, lines: 3, discards: true},
		{testForm: testForm{64, 40, 8, "tf32", "tf32", "f32"}, b: layout{32, false}},
		{testForm: testForm{64, 8, 32, "e4m3", "e5m2", "f32"}, a: layout{64, false}, b: layout{16, false}},
		{testForm: testForm{64, 48, 32, "s8", "u8", "s32"}, b: layout{128, false}},
		{testForm: testForm{64, 16, 256, "b1", "b1", "s32"}, a: layout{32, false}, b: layout{64, false}},
		{testForm: testForm{64, 64, 32, "f16", "f16", "f32"}, a: layout{64, true}, b: layout{128, true}, sparse: true},
		{testForm: testForm{64, 16, 16, "tf32", "tf32", "f32"}, b: layout{16, false}, sparse: true},
		{testForm: testForm{64, 16, 64, "s8", "s8", "s32"}, a: layout{32, false}, b: layout{64, false}, sparse: true},
	}
	for span := 16; span <= 128; span *= 2 {
		for _, transposed := range []bool{false, true} {
			cases = append(cases, wgmmaCase{testForm: testForm{64, 104, 16, "bf16", "bf16", "f32"}, a: layout{span, transposed}, b: layout{span, !transposed}})
		}
	}
	for _, c := range cases {
		t.Run(fmt.Sprint(c), c.run)
	}
}

func (c wgmmaCase) run(t *testing.T) {
	g, f := kerneltest.NewGPU(t), c.testForm
	flag := map[bool]int{true: 1}
	r, a, b, start := f.random()
	stored, inputs := a, []testFragment{distribute("c", f.c, start, 128, placeC)}
	var setUp, opcode, suffix, operands string
	describe := func(register string, offset int, l sharedLayoutCase, t numberType, m [][]int) {
		image, descriptor := l.image(t, m, c.lines)
		setUp += fillShared(g, offset, image) + fmt.Sprintf("shr.u32 %%r0, %%s, 4; mad.wide.u32 %s, %%r0, 1, %#x;\n", register, descriptor+uint64(offset/16))
	}
	if c.sparse {
		var metadata testFragment
		selector := flag[f.a.bits() > 8]
		stored, metadata = prune(r, f.a, a, selector)
		opcode, operands, inputs = ".sp", fmt.Sprintf(", %%e0, %d", selector), append(inputs, metadata)
	}
	operandA := "%x2"
	if c.a.span == 0 {
		fa := distribute("a", f.a, stored, 128, placeA[f.a.bits()])
		operandA, inputs = fa.String(), append(inputs, fa)
	} else {
		describe("%x2", 0, c.a, f.a, stored)
	}
	describe("%x3", 32<<10, c.b, f.b, transposeMatrix(b))

	operands += fmt.Sprint(", ", flag[!c.discards])
	sign := 1 - 2*flag[c.negate]
	if f.c != "s32" {
		operands += fmt.Sprint(", -1, ", -sign)
	}
	if f.a.bits() == 16 && c.a.span != 0 {
		operands += fmt.Sprint(", ", flag[c.a.transposed])
	}
	if f.a.bits() == 16 {
		operands += fmt.Sprint(", ", flag[c.b.transposed])
	}
	if f.a == "b1" {
		suffix = ".and.popc"
	}
	for i := range flag[c.discards] * len(start) {
		clear(start[i])
	}
	want := distribute("c", f.c, reference(a, b, start, func(x, y int) int { return sign * x * y }), 128, placeC)
	expect(g, want, setUp+fmt.Sprintf(`wgmma.fence.sync.aligned;
		wgmma.mma_async%s.sync.aligned.%s.%s.%s.%s%s %v, %s, %%x3%s;
		wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
	`, opcode, f.shape(), f.c, f.a, f.b, suffix, want, operandA, operands), inputs...)
}

// Each warp clobbers B as soon as its own wait is over, which is safe only if the
// warpgroup keeps in step.
func TestWarpgroupKeepsInStep(t *testing.T) {
	for seed := range uint64(8) {
		g := kerneltest.NewGPU(t)
		g.Lenient = true
		const ones = 0x3c003c00
		out := kerneltest.Upload(g, make([]uint32, 128))
		body := fmt.Sprintf(`st.shared.v4.u32 [smem], {%[1]d, %[1]d, %[1]d, %[1]d}; mov.b32 %%a0, %[1]d; bar.sync 0;
			shr.u32 %%r0, %%s, 4; cvt.u64.u32 %%x0, %%r0; wgmma.fence.sync.aligned;
			wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%%c0, %%c1}, {%%a0, %%a0, %%a0, %%a0}, %%x0, 0, 1, 1, 0;
			wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
			st.shared.v4.u32 [smem], {0, 0, 0, 0};
			mad.wide.u32 %%x0, %%t, 4, %%p0; st.global.u32 [%%x0], %%c0;`, ones)
		if err := g.RunTensor(simt.Launch{Block: kerneltest.Along(128), Seed: seed}, body, out); err != nil {
			t.Fatal(err)
		}
		const sixteen = 0x4c00 // in column 0, the only one of B that is not zero
		kerneltest.ExpectWords(g, out, slices.Repeat([]uint32{sixteen, 0, 0, 0}, 32)...)
	}
}
