package asynccopy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

const clusterSync = "barrier.cluster.arrive.release; barrier.cluster.wait.acquire;\n"

// Each of three blocks writes to the next in five ways, and shows what it got.
func TestDistributedSharedMemory(t *testing.T) {
	body := `@!%leader bra SYNC; // the other threads leave after the first barrier
		st.shared.v4.u32 [smem+128], {%rank, 1, 2, 3}; st.shared.u32 [smem+40], 100;` + expectBytes(16+16+8+4) + `
	SYNC:	` + clusterSync + `@!%leader ret;
		add.u32 %r0, %rank, 1; rem.u32 %r0, %r0, 3;
		mapa.shared::cluster.u32 %r1, %s, %r0; mapa.shared::cluster.u32 %r2, bar, %r0;
		getctarank.shared::cluster.u32 %r3, %r1;
		cvta.shared.u64 %x0, smem; mapa.u64 %x0, %x0, %r0; getctarank.u64 %r4, %x0;
		cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%r1], [smem+128], 16, [%r2];
		setp.eq.u32 %q, %rank, 1; { .reg .b16 %all; mov.b16 %all, 7;
		@%q cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [smem+16], [%p0], 16, [bar], %all; }
		st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.u32 [%r1+32], {%r3, %r4}, [%r2];
		red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%r1+40], %rank, [%r2];
		st.u32 [%x0+44], %rank;` + awaitBar + clusterSync + "mad.wide.u32 %x1, %rank, 48, %p1;" + show("%x1", 48)
	for seed := range uint64(10) {
		g := kerneltest.NewGPU(t)
		out := kerneltest.Upload(g, make([]uint32, 36))
		if err := g.RunTensor(simt.Launch{Block: kerneltest.Along(64), Cluster: kerneltest.Along(3), Seed: seed}, body, kerneltest.Upload(g, []uint32{5, 6, 7, 8}), out); err != nil {
			t.Fatal(err)
		}
		for rank := range uint32(3) {
			previous := (rank + 2) % 3
			kerneltest.ExpectWords(g, out+48*uint64(rank), previous, 1, 2, 3, 5, 6, 7, 8, rank, rank, 100+previous, previous)
		}
	}
}

func TestElect(t *testing.T) {
	g := kerneltest.NewGPU(t)
	out := kerneltest.Upload(g, make([]uint32, 8))
	g.MustRunTensor(8, `setp.lt.u32 %q, %t, 3; selp.b32 %r0, 0x07, 0xf8, %q; elect.sync %r1|%q, %r0;
		@%q add.u32 %r1, %r1, 100; mad.wide.u32 %x0, %t, 4, %p0; st.global.u32 [%x0], %r1;`, out)
	kerneltest.ExpectWords(g, out, 100, 0, 0, 103, 3, 3, 3, 3)
}

func TestMBarrierPhases(t *testing.T) {
	var (
		body string
		want []uint32
	)
	step := func(text string, value uint32) {
		body += fmt.Sprintf("%s st.global.u32 [%%p0+%d], %%r0;\n", text, 4*len(want))
		want = append(want, value)
	}
	const (
		byToken  = "mbarrier.test_wait.shared.b64 %q, [bar], %x0; selp.u32 %r0, 1, 0, %q;"
		byParity = "mbarrier.try_wait.parity.shared.b64 %%q, [bar], %d; selp.u32 %%r0, 1, 0, %%q;"
	)
	step("mbarrier.init.shared.b64 [bar], 4;"+fmt.Sprintf(byParity, 1), 1) // the phase before the first
	step("mbarrier.arrive.noComplete.shared.b64 %x0, [bar], 2; mbarrier.pending_count.b64 %r0, %x0;", 4)
	step(byToken, 0)
	step("mbarrier.expect_tx.shared.b64 [bar], 48; mbarrier.arrive_drop.shared.b64 _, [bar], 2;"+byToken, 0)
	step("mbarrier.complete_tx.shared.b64 [bar], 48;"+byToken, 1)
	step("mbarrier.arrive.shared.b64 %x0, [bar];"+fmt.Sprintf(byParity, 1), 0)
	step("cvta.shared.u64 %x1, bar; mbarrier.arrive.b64 _, [%x1];"+fmt.Sprintf(byParity, 1), 1)
	g := kerneltest.NewGPU(t)
	out := kerneltest.Upload(g, make([]uint32, len(want)))
	g.MustRunTensor(1, body, out)
	kerneltest.ExpectWords(g, out, want...)
}

// These finish on a GPU, so they must under every schedule.
func TestMBarrierMakesProgress(t *testing.T) {
	const arrive = "mbarrier.arrive.shared.b64 _, [bar];"
	for name, body := range map[string]string{
		"every thread initializes, with no barrier": "mbarrier.init.shared.b64 [bar], 128;" + arrive + awaitBar,
		"one thread initializes, with no barrier":   "@%leader mbarrier.init.shared.b64 [bar], 128;" + arrive + awaitBar,
		"a look fails while others wait": `@%leader mbarrier.init.shared.b64 [bar], 1; bar.sync 0; setp.ne.u32 %q, %t, 127; @%q bra WAIT;
			mbarrier.test_wait.parity.shared.b64 %q, [bar], 0; @%q trap;` + arrive + "WAIT:" + awaitBar,
		"a look fails while others spin": `@%leader mbarrier.init.shared.b64 [bar], 1; @%leader st.shared.u32 [smem], 0; bar.sync 0;
			and.b32 %r0, %t, 94; setp.ne.u32 %q, %r0, 0; @%q ret; @!%leader bra SPIN; // Two lanes of two warps are enough.
			mbarrier.test_wait.parity.shared.b64 %q, [bar], 0; st.volatile.shared.u32 [smem], 1;
			SPIN: ld.volatile.shared.u32 %r0, [smem]; setp.eq.u32 %q, %r0, 0; @%q bra SPIN;`,
	} {
		for seed := range uint64(3) {
			if err := kerneltest.NewGPU(t).RunTensor(simt.Launch{Block: kerneltest.Along(128), Seed: seed}, body); err != nil {
				t.Errorf("%s, seed %d: %v", name, seed, err)
			}
		}
	}
}

const (
	// neverDue makes an mbarrier that gets no arrival, and clears a counter.
	neverDue = "{ .reg .pred %u, %v; @%leader mbarrier.init.shared.b64 [bar], 1; bar.sync 0; mov.u32 %r0, 0; mov.u64 %x0, %clock64;\n"
	look     = "mbarrier.try_wait.parity.shared.b64 %q, [bar], 0;"
)

// Each loop fails more tests than a deadlock takes, or does so unless the machine is slow.
func TestALoopThatGivesUpIsNoDeadlock(t *testing.T) {
	for name, loop := range map[string]string{
		"counts after the test":  "L: " + look + "@%q bra OUT; add.u32 %r0, %r0, 1; setp.lt.u32 %u, %r0, 10000; @%u bra L; OUT:",
		"counts before the test": "L: add.u32 %r0, %r0, 1; setp.ge.u32 %u, %r0, 10000; @%u bra OUT;" + look + "@!%q bra L; OUT:",
		"ignores the result":     "L: " + look + "add.u32 %r0, %r0, 1; setp.ne.u32 %u, %r0, 10000; @%u bra L;",
		"as a compiler writes it": "L: " + look + `selp.b32 %r1, 1, 0, %q; setp.eq.s32 %v, %r1, 0; selp.u32 %r1, 1, 0, %v; add.s32 %r2, %r0, %r1;
			setp.lt.u32 %u, %r0, 9999; and.pred %u, %v, %u; mov.u32 %r0, %r2; @%u bra L; setp.eq.u32 %u, %r0, 10000; @!%u trap;`,
		"then arrives for the others": "@!%leader bra ALL; L: " + look + `@%q trap; add.u32 %r0, %r0, 1; setp.lt.u32 %u, %r0, 10000; @%u bra L;
			mbarrier.arrive.shared.b64 _, [bar]; ALL:` + awaitBar,
		"watches the clock": "mov.u64 %x0, %globaltimer; L: " + look + `@%q bra OUT; mov.u64 %x1, %globaltimer; sub.u64 %x1, %x1, %x0;
			setp.lt.u64 %u, %x1, 200000000; @%u bra L; OUT:`,
		"polls global memory": "@!%leader ret; L: " + look + `@%q bra OUT; atom.global.add.u32 %r0, [%p0], 1; setp.lt.u32 %u, %r0, 9999; @%u bra L; OUT:`,
	} {
		g := kerneltest.NewGPU(t)
		out := kerneltest.Upload(g, []uint32{0, 0})
		if err := g.RunTensor(simt.Launch{Block: kerneltest.Along(64)}, neverDue+loop+"@%leader st.global.u32 [%p0+4], 1; }", out); err != nil {
			t.Errorf("%s: %v", name, err)
		} else {
			kerneltest.ExpectWords(g, out+4, 1)
		}
	}
}

func TestAnEndlessLoopIsADeadlockWhateverElseItDoes(t *testing.T) {
	const count = "add.u32 %r0, %r0, 1; setp.lt.u32 %u, %r0, 2000000000;"
	for name, loop := range map[string]string{
		"counts its tries":         "L: " + look + count + "@!%q bra L;",
		"is inside a bounded loop": "TILE: " + awaitBar + count + "@%u bra TILE;",
		"is around a bounded loop": "ROUND: mov.u32 %r0, 0; L: " + look + "@%q bra OUT; add.u32 %r0, %r0, 1; setp.lt.u32 %u, %r0, 4; @%u bra L; bra ROUND; OUT:",
		"follows a bounded loop":   "L: " + look + "add.u32 %r0, %r0, 1; setp.lt.u32 %u, %r0, 9000; @%u bra L;" + awaitBar,
		"could only trap":          "L: " + look + "@%q bra OUT;" + count + "@%u bra L; trap; OUT:",
		"has an exit that is off":  "TILE: setp.ne.u64 %v, %p1, 0; L: " + look + "@%q bra OUT; @!%v bra L; OUT:" + count + "@%u bra TILE;",
		"hides its result":         "TILE: L: " + look + "vote.sync.all.pred %v, %q, -1; @!%v bra L;" + count + "@%u bra TILE;",
		"polls shared memory":      "L: " + look + "@%q bra OUT; ld.volatile.shared.u32 %r1, [smem]; setp.ne.u32 %u, %r1, 7; @%u bra L; OUT:",
		"backs off, with no time limit": "L: " + look + `@%q bra OUT; add.u32 %r0, %r0, 1; setp.lt.u32 %u, %r0, 16; @%u bra L;
			mov.u64 %x1, %clock64; sub.u64 %x1, %x1, %x0; setp.gt.u64 %u, %x1, %p1; setp.ne.u64 %v, %p1, 0; and.pred %u, %u, %v; @!%u bra L; OUT:`,
	} {
		err := kerneltest.NewGPU(t).RunTensor(simt.Launch{Block: kerneltest.Along(32)}, neverDue+loop+"}")
		if err == nil || !strings.Contains(err.Error(), "deadlock") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTensorFaultsNameTheField(t *testing.T) {
	const (
		bulk  = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes%s [smem], [%%p2], %d, [bar]%s;"
		wgmma = "mov.b64 %x0, 0; wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%c0, %c1}, %x0, %x0, 0, 1, 1, 0, 0;"
	)
	box := func(rank, offset int, corner string) string {
		return expectBytes(16) + fmt.Sprintf(loadBox, rank, offset, corner)
	}
	for _, c := range []struct {
		threads    int
		body, want string
	}{
		{1, expectBytes(32) + fmt.Sprintf(bulk, "", 16, "") + awaitBar, "16 of its 32 bytes (the txCount of expect_tx)"},
		{1, expectBytes(32) + "SPIN: mbarrier.test_wait.parity.shared.b64 %q, [bar], 0; @!%q bra SPIN;", "0 of its 32 bytes"},
		{1, expectBytes(16) + fmt.Sprintf(bulk, "", 32, "") + awaitBar, "expect 16 bytes (the txCount of expect_tx), but copies bring 32"},
		{1, expectBytes(0) + fmt.Sprintf(bulk, "", 32, "") + awaitBar, "expect 0 bytes (the txCount of expect_tx), but copies bring 32"},
		{1, expectBytes(1 << 20), "the txCount is 1048576"},
		{128, "mbarrier.init.shared.b64 [bar], 129; mbarrier.arrive.shared.b64 _, [bar];" + awaitBar, "128 of its 129 arrivals"},
		{1, "mov.u32 %r0, 0; mbarrier.init.shared.b64 [bar], %r0;", "the count of mbarrier.init is 0"},
		{1, "mbarrier.init.shared.b64 [bar], 1; mbarrier.arrive.shared.b64 _, [bar], 2;", "a count of 2"},
		{1, "mbarrier.init.shared.b64 [bar], 1; mbarrier.arrive.noComplete.shared.b64 _, [bar], 1;", ".noComplete"},
		{1, "mbarrier.init.shared.b64 [bar], 1; mbarrier.inval.shared.b64 [bar];" + awaitBar, "no mbarrier.init"},
		{64, fmt.Sprintf(bulk, "", 16, ""), "no mbarrier.init"},
		{2, "mbarrier.init.shared.b64 [bar], 1; mov.u32 %r0, bar; mad.lo.u32 %r0, %t, 8, %r0; SPIN: mbarrier.try_wait.parity.shared.b64 %q, [%r0], 0; @!%q bra SPIN;", "deadlock"},
		{1, "mbarrier.init.b64 [%p2], 1;", "not in shared memory"},
		{1, "mov.u32 %r0, 24; cp.async.bulk.global.shared::cta.bulk_group [%p2], [smem], %r0;", "the size of a bulk copy is 24"},
		{1, expectBytes(16) + fmt.Sprintf(bulk, ".multicast::cluster", 16, ", 3"), "ctaMask is 0x3"},
		{1, "mov.u32 %r0, 9; cp.async.ca.shared.global [smem], [%p2], 8, %r0;", "src-size of 9"},
		{1, box(1, 0, "0"), "tensorRank of its tensor map is 2"},
		{1, box(2, 16, "0, 0"), "128"},
		{1, box(2, 0, "1, 0"), "coordinate 0 of a tensor copy is 1"},
		{1, "mov.b64 %p0, %p2;" + box(2, 0, "0, 0"), "not written by cuTensorMapEncodeTiled"},
		{1, fmt.Sprintf(storeBox, 2, "0, -1", 0), "coordinate 1 of a tensor store is -1"},
		{64, "@%leader barrier.cluster.arrive; barrier.cluster.wait;", "63 of the cluster's 64 threads have not arrived"},
		{64, "barrier.cluster.arrive; barrier.cluster.arrive;", "twice"},
		{16, "movmatrix.sync.aligned.m8n8.trans.b16 %r0, %t;", "all 32 lanes"},
		{32, "mad.wide.u32 %x0, %t, 32, %p2; wmma.load.a.sync.aligned.row.m8n8k32.s4 {%a0}, [%x0];", "one address and stride"},
		{32, "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%d0, %d1}, {%t, %t}, {%t, %t}, {%t, %t}, %t, 0;", "sparsity metadata of row 0, chunk 0"},
		{64, "@%leader st.shared.u32 [smem], 1; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [smem];", "no barrier orders this 16-byte read"},
		{64, "stmatrix.sync.aligned.m8n8.x1.shared.b16 [smem], {%t};", "no barrier orders this 16-byte write"},
		{1, bulkStore + "cp.async.bulk.wait_group.read 0;", "never commits it"},
		{1, bulkStore + "cp.async.bulk.wait_group.read 0; cp.async.bulk.commit_group; st.shared.u32 [smem], 1;", "whose source then changes"},
		{1, "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%p0, {0, 0}], [smem]; cp.async.bulk.wait_group 0;", "missing commit_group"},
		{1, "cp.async.ca.shared.global [smem], [%p2], 4; cp.async.wait_group 0;", "missing commit_group"},
		{64, wgmma, "whole warpgroup"},
		{128, wgmma, "matrix descriptor of A"},
	} {
		g := kerneltest.NewGPU(t)
		data := kerneltest.Upload(g, make([]uint32, 64))
		m := matrixMap(g, tensormap.Uint32, data)
		err := g.RunTensor(simt.Launch{Block: kerneltest.Along(c.threads)}, c.body, m, m, data)
		if err == nil || !strings.Contains(err.Error(), c.want) || !driver.CodeOf(err).Sticky() {
			t.Errorf("%s\ngot %v, want a fault with %q", c.body, err, c.want)
		}
	}
}

func TestExpectingTooFewBytesWarnsUnlessStrict(t *testing.T) {
	g := kerneltest.NewGPU(t)
	g.Lenient = true
	words := []uint32{1, 2, 3, 4, 5, 6, 7, 8}
	out := kerneltest.Upload(g, make([]uint32, 8))
	g.MustRunTensor(1, expectBytes(16)+"cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [smem], [%p0], 32, [bar];"+
		awaitBar+show("%p1", 32), kerneltest.Upload(g, words), out)
	kerneltest.ExpectWords(g, out, words...)
	if !slices.ContainsFunc(g.Warnings, func(f *check.Fault) bool { return strings.Contains(f.Message, "txCount") }) {
		t.Errorf("the warnings are %v", g.Warnings)
	}
}

func TestTensorRefusals(t *testing.T) {
	for body, want := range map[string]string{
		"mma.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32 {%d0}, {%a0}, {%b0}, {%c0};":                                     "no shape .m16n8k32 for .f16",
		"mma.sync.aligned.m16n8k16.row.col.f16.bf16.bf16.f16 {%d0}, {%a0}, {%b0}, {%c0};":                                   "no form with A .bf16",
		"mma.sync.aligned.m16n8k16.col.col.f32.f16.f16.f32 {%d0}, {%a0}, {%b0}, {%c0};":                                     "row-major A",
		"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%d0}, {%a0}, {%b0}, {%c0};":                                     "vector of 4",
		"mma.sp.sync.aligned.m16n8k32.row.col.f16.f16.f16.f16 {%d0}, {%a0}, {%b0}, {%c0}, %e0, 2;":                          "selector is 2",
		"wmma.load.a.sync.aligned.row.m16n16k8.f16 {%a0}, [%p0];":                                                           "no such fragment",
		"wgmma.mma_async.sync.aligned.m64n40k32.s32.s8.s8 {%c0}, %x0, %x0, 1;":                                              "no shape .m64n40k32",
		"wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%c0, %c1}, %x0, %x0, 1, 2, 1, 0, 0;":                            "imm-scale-a is 2",
		"cp.async.cg.shared.global [smem], [%p0], 8;":                                                                       "cp-size is 8",
		"cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%p0, {0, 0}], [smem];":                                      "3 coordinates",
		"cp.async.bulk.tensor.3d.global.shared::cta.im2col_no_offs.bulk_group [%p0, {0, 0, 0}], [smem];":                    ".im2col_no_offs",
		"cp.reduce.async.bulk.global.shared::cta.bulk_group.inc.f32 [%p0], [smem], 16;":                                     "no .inc of .f32",
		"cp.reduce.async.bulk.tensor.1d.shared::cluster.global.add.mbarrier::complete_tx::bytes [smem], [%p0, {0}], [bar];": ".reduce",
		"cp.async.bulk.prefetch.tensor.3d.L2.global.im2col [%p0, {0, 0, 0}], {0};":                                          "mode .im2col",
		"tensormap.replace.tile.box_dim.b1024.b32 [%p0], 5, 1;":                                                             "dimension is 5",
		"tensormap.replace.tile.elemtype.b1024.b32 [%p0], 13;":                                                              ".elemtype is 13",
		"setmaxnreg.inc.sync.aligned.u32 100;":                                                                              "register count is 100",
	} {
		if _, err := kerneltest.NewGPU(t).Load(kerneltest.TensorPTX(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want a refusal with %q", body, err, want)
		}
	}
}

func TestTensorHintsChangeNothing(t *testing.T) {
	g := kerneltest.NewGPU(t)
	data := kerneltest.Upload(g, []uint32{1, 2, 3, 4})
	g.MustRunTensor(128, `setmaxnreg.dec.sync.aligned.u32 40; prefetch.tensormap [%p0]; fence.proxy.tensormap::generic.acquire.sys [%p0], 128;
		cp.async.bulk.prefetch.L2.global [%p1], 16; cp.async.bulk.prefetch.tensor.2d.L2.global.tile [%p0, {0, 0}];
		fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;`, matrixMap(g, tensormap.Uint32, data), data)
	kerneltest.ExpectWords(g, data, 1, 2, 3, 4)
}

// All of A and B is one pair of halves, and C is zero. The results are those that
// the specification gives for an infinity and a NaN.
func TestFloatSatfinite(t *testing.T) {
	kernel := func(target, types string, registers int, a, b uint32) string {
		list := func(name string, n int) string { return "{" + strings.Repeat(name+",", n-1) + name + "}" }
		return kerneltest.HeaderFor(target) + fmt.Sprintf(`.entry k(.param .u64 out) { .reg .b32 a, b, c, d, e; .reg .b64 p; mov.b32 a, %d; mov.b32 b, %d; mov.b32 c, 0;
			wmma.mma.sync.aligned.row.col.m16n16k16.%s.satfinite {d, %s, %s, %s, %s; ld.param.u64 p, [out]; st.u32 [p], d; }`,
			a*0x10001, b*0x10001, types, list("e", registers-1)[1:], list("a", 8), list("b", 8), list("c", registers))
	}
	const one, large, infinity, minus = 0x3c00, 0x7800, 0x7c00, 0x8000
	for _, c := range []struct {
		types      string
		registers  int
		a, b, want uint32
	}{
		{"f32.f32", 8, one, one, 0x41800000},
		{"f32.f32", 8, infinity, one, 0x7f7fffff},
		{"f32.f32", 8, infinity, minus | one, 0xff7fffff},
		{"f32.f32", 8, infinity, 0, 0},
		{"f16.f16", 4, large, minus | large, 0xfbfffbff},
	} {
		g := kerneltest.NewGPU(t)
		out := kerneltest.Upload(g, []uint32{1})
		if err := g.Run(g.Kernel(kernel("70/6.4", c.types, c.registers, c.a, c.b), "k"), 1, 32, out); err != nil {
			t.Fatal(err)
		}
		kerneltest.ExpectWords(g, out, c.want)
	}
	if _, err := kerneltest.NewGPU(t).Load(kernel("70/6.5", "f32.f32", 8, one, one)); err == nil || !strings.Contains(err.Error(), "PTX 6.5 removed") {
		t.Error(err)
	}
}

const bulkStore = "cp.async.bulk.global.shared::cta.bulk_group [%p2], [smem], 16;"

func TestTensorCodeThatOnlyLooksWrong(t *testing.T) {
	for _, body := range []string{
		"and.b32 %r0, %t, 31; mad.lo.u32 %r1, %r0, 16, %s; stmatrix.sync.aligned.m8n8.x4.shared.b16 [%r1], {%r0, %r0, %r0, %r0};",
		"mov.b32 %r0, 7; wmma.store.d.sync.aligned.row.m16n16k16.shared.f16 [smem], {%r0, %r0, %r0, %r0};",
		// The wait is for earlier groups.
		"@!%leader ret;" + bulkStore + "cp.async.bulk.wait_group.read 0; cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0; st.shared.u32 [smem], 1;",
	} {
		g := kerneltest.NewGPU(t)
		g.MustRunTensor(64, body, 0, 0, kerneltest.Upload(g, make([]uint32, 4)))
	}
}

// One thread after another sets the barrier up, at the same instruction. Phase 0 must be incomplete
// each time, whatever has ordered that thread after the last one.
func TestMBarrierIsInitializedAgainByAnotherThread(t *testing.T) {
	const look = "mbarrier.test_wait.parity.shared.b64 %q, [bar], 0;"
	for name, c := range map[string]struct {
		second  int // the first thread is 0
		between string
	}{
		"a barrier of the warp":    {1, "bar.warp.sync -1;"},
		"a barrier of the block":   {32, "bar.sync 0;"},
		"a named barrier":          {32, "setp.lt.u32 %q, %t, 32; @%q bar.arrive 1, 64; @!%q bar.sync 1, 64;"},
		"a barrier of the cluster": {32, "barrier.cluster.arrive; barrier.cluster.wait;"},
		"the mbarrier itself":      {32, "setp.ne.u32 %q, %t, 32; @%q bra NEXT;" + awaitBar + "NEXT:"},
	} {
		t.Run(name, func(t *testing.T) {
			g := kerneltest.NewGPU(t)
			out := kerneltest.Upload(g, []uint32{7, 7})
			g.MustRunTensor(64, `mov.u32 %r1, 0; mov.u64 %x1, %p0;
				ROUND: setp.ne.u32 %q, %t, %r1; @%q bra DONE;
				mbarrier.init.shared.b64 [bar], 1;`+look+`selp.u32 %r0, 1, 0, %q; st.global.u32 [%x1], %r0;
				mbarrier.arrive.shared.b64 _, [bar];
				DONE: setp.ne.u32 %q, %r1, 0; @%q ret;`+c.between+
				fmt.Sprintf("mov.u32 %%r1, %d; add.u64 %%x1, %%x1, 4; bra ROUND;", c.second), out)
			kerneltest.ExpectWords(g, out, 0, 0)
		})
	}
}
