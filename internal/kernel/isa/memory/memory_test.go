package memory_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

func TestMoves(t *testing.T) {
	kerneltest.CheckPrograms(t, []kerneltest.Program{
		{Name: "halves", Body: "mov.b64 %d1, {%t, 7}; mov.b64 {%r2, %r3}, %d1; mad.lo.u32 %r15, %r2, 10, %r3;", Want: func(i int) int { return 10*i + 7 }},
		{Name: "quarters", Body: "mov.b64 {%h0, %h1, _, %h3}, 0x1111222233334444; mov.b32 %r15, {%h3, %h1};", Want: kerneltest.Always(0x33331111)},
		{Name: "b128", Body: "mov.b128 %q1, {1, %t, 3, 4}; mov.b128 %q2, %q1; mov.b128 {%d1, %d2}, %q2; shr.u64 %d1, %d1, 28; or.b64 %d1, %d1, %d2; cvt.u32.u64 %r15, %d1;",
			Want: func(i int) int { return i<<4 | 3 }},
		{Name: "a swap", Body: "mov.u32 %r2, 1; mov.u32 %r15, 2; mov.v2.u32 {%r2, %r15}, {%r15, %r2};", Want: kerneltest.Always(1)},
	})
}

func TestAddressSpaces(t *testing.T) {
	const variables = `.global .u32 g[3] = {5, 6}; .const .s8 c[2] = {-2, 9}; .global .u64 pointer = generic(g)+4;
		.shared .u32 s[32]; .extern .shared .align 16 .b8 dynamic[];`
	inSpaces := func(setUp string, want int) kerneltest.Program {
		body := ".local .u32 l; mov.u32 %r15, 0;" + setUp
		for i, name := range []string{"global", "shared", "shared::cluster", "local", "const"} {
			body += fmt.Sprintf("isspacep.%s %%p1, %%d1; @%%p1 or.b32 %%r15, %%r15, %d;", name, 1<<i)
		}
		return kerneltest.Program{Name: setUp, Declarations: variables, Body: body, Want: kerneltest.Always(want)}
	}
	kerneltest.CheckPrograms(t, []kerneltest.Program{
		{Name: "initial values", Declarations: variables, Want: kerneltest.Always(-2*6 + 0),
			Body: "ld.global.u64 %d1, [pointer]; ld.u32 %r2, [%d1]; ld.const.s8 %r3, [c]; ld.global.u32 %r4, [g+8]; mad.lo.s32 %r15, %r2, %r3, %r4;"},
		{Name: "sign extension to 64 bits", Declarations: variables, Body: "ld.const.s8 %d1, [c]; mov.b64 {_, %r15}, %d1;", Want: kerneltest.Always(-1)},
		{Name: "a different space in each lane", Declarations: variables, Want: func(i int) int { return i + 1 }, Body: `.local .u32 l;
			cvta.local.u64 %d1, l; cvta.shared.u64 %d2, s; add.u64 %d2, %d2, %d0; rem.u32 %r2, %t, 3;
			setp.eq.u32 %p1, %r2, 1; @%p1 mov.u64 %d1, %d2; setp.eq.u32 %p2, %r2, 2; @%p2 mov.u64 %d1, %bi; st.u32 [%d1], %t;
			@%p1 cvta.to.shared.u64 %d3, %d1; @%p1 ld.shared.u32 %r3, [%d3]; @!%p1 ld.u32 %r3, [%d1]; add.u32 %r15, %r3, 1;`},
		{Name: "parameters by address", Want: kerneltest.Always(0), Body: "mov.u64 %d1, pa; ld.param.u64 %d2, [%d1+8]; cvta.param.u64 %d1, %d1; ld.u64 %d3, [%d1+8]; sub.u64 %d2, %d2, %b; xor.b64 %d3, %d3, %b; or.b64 %d2, %d2, %d3; cvt.u32.u64 %r15, %d2;"},
		{Name: "the heap", Declarations: kerneltest.DeclareHeap, Want: func(i int) int { return i }, Body: "call (%d1), malloc, (8); st.u32 [%d1+4], %t; ld.u32 %r15, [%d1+4]; call free, (%d1);"},
		inSpaces("cvta.global.u64 %d1, g;", 0b00001), inSpaces("cvta.shared.u64 %d1, s;", 0b00110),
		inSpaces("cvta.local.u64 %d1, l;", 0b01000), inSpaces("cvta.const.u64 %d1, c;", 0b10000),
	})
}

func TestAtomicOperations(t *testing.T) {
	for _, c := range []struct {
		op, register, operands string
		before, after          uint64
	}{
		{"add.u32", "%r2", "3", 0x1_fffffffe, 0x1_00000001},
		{"add.u64", "%d2", "3", 0xfffffffe, 0x1_00000001},
		{"min.s32", "%r2", "-1", 5, 0xffffffff}, {"min.u32", "%r2", "-1", 5, 5},
		{"max.s64", "%d2", "-1", 5, 5}, {"max.u64", "%d2", "-1", 5, 1<<64 - 1},
		{"and.b32", "%r2", "6", 12, 4}, {"or.b64", "%d2", "6", 12, 14}, {"xor.b32", "%r2", "6", 12, 10},
		{"inc.u32", "%r2", "5", 4, 5}, {"inc.u32", "%r2", "5", 5, 0},
		{"dec.u32", "%r2", "5", 0, 5}, {"dec.u32", "%r2", "5", 9, 5}, {"dec.u32", "%r2", "5", 5, 4},
		{"exch.b64", "%d2", "7", 1 << 40, 7},
		{"cas.b32", "%r2", "4, 9", 4, 9}, {"cas.b32", "%r2", "4, 9", 5, 5}, {"cas.b16", "%h2", "-1, 9", 0x7ffff, 0x70009},
		{"add.f32", "%r2", "1.5", 0x3f800000, 0x40200000},
		{"add.f64", "%d2", "1.5", 0x3ff0 << 48, 0x4004 << 48},
		{"add.noftz.f16", "%h2", "%h1", 0x1234_3c00, 0x1234_4000},
		{"add.noftz.f16x2", "%r2", "%r1", 0x4000_3c00, 0x4200_4000},
		{"add.noftz.bf16x2", "%r2", "%r1", 0x3c00_0000, 0x3c80_3c00},
	} {
		for space, address := range map[string]string{"global": "%b", "shared": "s"} {
			g := kerneltest.NewGPU(t)
			size := map[byte]int{'h': 16, 'r': 32, 'd': 64}[c.register[1]]
			k := g.Kernel(kerneltest.Wrap(".shared .u64 s;", fmt.Sprintf(`mov.b16 %%h1, 0x3c00; mov.b32 %%r1, 0x3c003c00; st.%[1]s.u64 [%[2]s], %[3]d;
				atom.%[1]s.%[4]s %[5]s, [%[2]s], %[6]s; st.b%[7]d [%%a], %[5]s; ld.%[1]s.u64 %%d3, [%[2]s]; st.u64 [%%a+8], %%d3;`,
				space, address, c.before, c.op, c.register, c.operands, size)), "k")
			out := kerneltest.Upload(g, make([]uint64, 2))
			err := g.Run(k, 1, 1, out, kerneltest.Upload(g, []uint64{0}))
			if got, want := kerneltest.Download[uint64](g, out, 2), []uint64{c.before << (64 - size) >> (64 - size), c.after}; err != nil || !slices.Equal(got, want) {
				t.Errorf("%s %s %s on %#x: got %#x, want %#x; %v", space, c.op, c.operands, c.before, got, want, err)
			}
		}
	}
	kerneltest.CheckPrograms(t, []kerneltest.Program{
		{Name: "subnormals flush only in global memory", Declarations: ".shared .u32 s;", Block: 1, Want: kerneltest.Always(1), Body: `st.shared.u32 [s], 0;
			red.shared.add.f32 [s], 0f00000001; red.global.add.f32 [%b], 0f00000002; ld.shared.u32 %r2, [s]; ld.u32 %r3, [%b]; or.b32 %r15, %r2, %r3;`},
		{Name: "vectors", Body: "red.global.add.v2.f32 [%b], {1.0, 2.0}; bar.warp.sync -1; ld.u32 %r15, [%b+4];", Want: kerneltest.Always(0x42800000)},
		{Name: "b128", Block: 1, Want: kerneltest.Always(9), Body: `mov.b128 %q0, {0, 0}; mov.b128 %q1, {5, 9}; atom.cas.b128 %q2, [%b], %q0, %q1;
			atom.cas.b128 %q2, [%b], %q0, %q0; atom.exch.b128 %q2, [%b], %q0; mov.b128 {_, _, %r15, _}, %q2;`},
	})
}

// The grids are large enough for several workers, and for private counts.
func TestAtomicsLoseNothing(t *testing.T) {
	const grid, block = 600, 128
	const bin = "and.b32 %r2, %i, 7; mad.wide.u32 %d1, %r2, 4, %b;"
	for name, body := range map[string]string{
		"counted":          bin + "red.global.add.u32 [%d1], 1;",
		"returning":        bin + "atom.global.add.u32 %r3, [%d1], 1; st.u32 [%ai], %r3;",
		"counted at first": bin + "red.global.add.u32 [%d1], 1; setp.gt.u32 %p1, %i, 50000; @%p1 membar.gl;",
		"by cas":           bin + "mov.u32 %r3, 0; again: add.u32 %r4, %r3, 1; atom.cas.b32 %r5, [%d1], %r3, %r4; setp.ne.u32 %p1, %r5, %r3; mov.u32 %r3, %r5; @%p1 bra again;",
	} {
		_, bins, err := kerneltest.Program{Grid: grid, Block: block, Body: body}.Launch(kerneltest.NewGPU(t), 0)
		if want := slices.Repeat([]uint32{grid * block / 8}, 8); err != nil || !slices.Equal(bins[:8], want) {
			t.Errorf("%s: got %v, want %v; %v", name, bins[:8], want, err)
		}
	}
	const add = "mov.u32 %r2, 0; loop: red.global.add.u32 [%bi], 2; add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 500; @%p1 bra loop;"
	kerneltest.CheckPrograms(t, []kerneltest.Program{
		{Name: "a thread reads its own counts", Body: add + "ld.global.u32 %r15, [%bi];", Want: kerneltest.Always(1000)},
		{Name: "and has read before", Body: "mov.u32 %r3, 0; outer: ld.global.u32 %r15, [%bi];" + add + "add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, 2; @%p1 bra outer;", Want: kerneltest.Always(1000)},
	})
}

// freshRegions describes the same memory anew at each call, as the driver does for
// registered ranges that touch.
type freshRegions struct{ *kerneltest.GPU }

func (g freshRegions) Find(address uint64) (*check.Region, error) {
	r, err := g.GPU.Find(address)
	if err != nil {
		return nil, err
	}
	return &check.Region{Base: r.Base, Size: r.Size}, nil
}

func TestAThreadSeesItsOwnAdditions(t *testing.T) {
	const add, loop = "mov.u32 %r2, 0; l: red.add.u32 [%a], 1;", "add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 1000; @%p1 bra l;"
	for _, body := range []string{add + loop + "ld.u32 %r3, [%a];", add + "ld.u32 %r3, [%a];" + loop} {
		g := kerneltest.NewGPU(t)
		a := kerneltest.Upload(g, make([]uint32, 2))
		l := simt.Launch{Grid: kerneltest.Along(1), Block: kerneltest.Along(1), Memory: freshRegions{g}, Args: append(binary.LittleEndian.AppendUint64(nil, a), make([]byte, 8)...)}
		if err := g.Kernel(kerneltest.Wrap("", body+"st.u32 [%a+4], %r3;"), "k").Run(&l); err != nil {
			t.Fatal(err)
		}
		kerneltest.ExpectWords(g, a, 1000, 1000)
	}
}

// One block stores equal elements, and another counts the loads whose elements differ.
func TestStrongVectorsDoNotTear(t *testing.T) {
	for _, c := range []struct{ form, store, load string }{
		{"volatile.v2.b32", "{%r1, %r1}", "{%r2, %r3}"},
		{"relaxed.gpu.v4.b32", "{%r1, %r1, %r1, %r1}", "{%r2, %r4, %r5, %r3}"},
	} {
		g := kerneltest.NewGPU(t)
		k := g.Kernel(kerneltest.Wrap("", fmt.Sprintf(`mov.u32 %%r1, 0; mov.u32 %%r6, 0; mov.u32 %%r7, %%ctaid.x; setp.eq.u32 %%p1, %%r7, 0; @%%p1 bra write;
			read: ld.%[1]s %[3]s, [%%a]; setp.ne.u32 %%p1, %%r2, %%r3; @%%p1 add.u32 %%r6, %%r6, 1; setp.lt.u32 %%p1, %%r2, 100000; @%%p1 bra read;
			st.u32 [%%b], %%r6; ret;
			write: add.u32 %%r1, %%r1, 1; st.%[1]s [%%a], %[2]s; setp.lt.u32 %%p1, %%r1, 100000; @%%p1 bra write;`, c.form, c.store, c.load)), "k")
		torn := kerneltest.Upload(g, []uint32{1})
		if err := g.Run(k, 2, 1, kerneltest.Upload(g, make([]uint32, 4)), torn); err != nil {
			t.Fatal(err)
		}
		if n := kerneltest.Download[uint32](g, torn, 1)[0]; n != 0 {
			t.Errorf("%s: %d loads were torn", c.form, n)
		}
	}
}

func TestGenericAccessByName(t *testing.T) {
	g := kerneltest.NewGPU(t)
	k := g.Kernel(kerneltest.Wrap(".shared .align 4 .u32 s[2];", `.local .align 4 .u32 l[2];
		st.u32 [s+4], 40; atom.add.u32 %r1, [s+4], 2; ld.shared.u32 %r1, [s+4]; st.u32 [l+4], %r1; ld.local.u32 %r2, [l+4];
		ld.u32 %r3, [l+4]; ld.u32 %r4, [s+4]; st.v4.u32 [%a], {%r1, %r2, %r3, %r4};`), "k")
	out := kerneltest.Upload(g, make([]uint32, 4))
	if err := g.Run(k, 1, 1, out, out); err != nil {
		t.Fatal(err)
	}
	if got := kerneltest.Download[uint32](g, out, 4); !slices.Equal(got, []uint32{42, 42, 42, 42}) {
		t.Errorf("got %v, want 42 four times", got)
	}
}

func TestLesserProcessors(t *testing.T) {
	kerneltest.OnLesserProcessors(t, TestMoves, TestAtomicsLoseNothing)
}
