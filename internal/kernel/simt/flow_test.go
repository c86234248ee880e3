package simt

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/ir"
)

func TestControlFlow(t *testing.T) {
	checkPrograms(t, []program{
		{name: "loops of different lengths", block: 70, want: func(i int) int { return i * (i + 1) / 2 }, body: `
			mov.u32 %r15, 0; mov.u32 %r2, %t;
			loop: setp.eq.u32 %p1, %r2, 0; @%p1 bra done; add.u32 %r15, %r15, %r2; sub.u32 %r2, %r2, 1; bra loop; done:`},
		{name: "a table", want: func(i int) int { return []int{10, 21, 1}[i%3] }, body: `
			table: .branchtargets zero, one, two;
			mov.u32 %r15, 0; rem.u32 %r2, %t, 3; brx.idx %r2, table;
			one: mov.u32 %r15, 20; two: add.u32 %r15, %r15, 1; bra done; zero: mov.u32 %r15, 10; done:`},
		{name: "a loop with two entries", want: func(i int) int { return pick(i%2 == 0, 110, 100) }, body: `
			mov.u32 %r15, 0; and.b32 %r2, %t, 1; setp.eq.u32 %p1, %r2, 1; @%p1 bra second;
			first: add.u32 %r15, %r15, 10; second: add.u32 %r15, %r15, 45; setp.lt.u32 %p1, %r15, 100; @%p1 bra first;`},
		{name: "values that all blocks share", grid: 3, want: func(i int) int { return 3 * (i%32*32 + i/32) }, body: `mov.u32 %r15, 0; mov.u32 %r4, 0;
			loop: mul.lo.u32 %r2, %t, %r1; add.u32 %r3, %r2, %r0; add.u32 %r15, %r15, %r3; add.u32 %r4, %r4, 1; setp.lt.u32 %p1, %r4, 3; @%p1 bra loop;`},
		{name: "guards", want: func(i int) int { return pick(i < 5, 1, 2) }, body: "setp.lt.u32 %p1, %t, 5; @%p1 mov.u32 %r15, 1; @!%p1 mov.u32 %r15, 2;"},
	})
}

// Whatever the layout, the natural schedule brings a warp back together.
func TestLanesReconverge(t *testing.T) {
	for _, body := range []string{
		"setp.lt.u32 %p1, %t, 7; bra start; join: activemask.b32 %r15; bra done; start: @%p1 bra join; add.u32 %r2, %t, 1; bra join; done:",
		`mov.u32 %r2, 0; bra head; out: activemask.b32 %r15; bra done; latch: add.u32 %r2, %r2, 1;
		 head: and.b32 %r3, %r2, 1; setp.eq.u32 %p1, %r3, 0; @%p1 bra latch; setp.gt.u32 %p2, %r2, %t; @!%p2 bra latch; bra out; done:`,
		"setp.lt.u32 %p1, %t, 7; @%p1 call f; activemask.b32 %r15;",
	} {
		got, _, err := program{declarations: ".func f() { ret; }", body: body, want: always(0)}.launch(newTestGPU(t), 0)
		if err != nil || ir.Mask(got[0]) != ir.AllLanes {
			t.Errorf("%s\nthe active mask is %#x; %v", body, got[0], err)
		}
	}
}

// Each block of a random graph changes a thread's state, and picks a successor by it.
// Values cross blocks in registers whose rows may be shared.
func TestRandomControlFlow(t *testing.T) {
	const blocks, steps = 12, 60
	var programs []program
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		var body strings.Builder
		var successors [blocks][2]int
		body.WriteString(".reg .b32 %x<24>; .reg .pred %c<12>; mov.u32 %r15, %i; mov.u32 %r2, 0; bra b0;\n")
		for _, b := range random.Perm(blocks) {
			successors[b] = [2]int{random.IntN(blocks), random.IntN(blocks)}
			fmt.Fprintf(&body, `b%[1]d: mad.lo.u32 %%x%[1]d, %%r15, 1664525, %[1]d; shr.u32 %%x%[2]d, %%x%[1]d, 13;
				add.u32 %%r2, %%r2, 1; setp.gt.u32 %%p1, %%r2, %[3]d; @%%p1 bra done;
				xor.b32 %%r15, %%x%[1]d, %%x%[2]d; setp.lt.s32 %%c%[1]d, %%r15, 0; @%%c%[1]d bra b%[4]d; bra b%[5]d;
				`, b, b+blocks, steps, successors[b][1], successors[b][0])
		}
		programs = append(programs, program{name: fmt.Sprint(seed), block: 50, body: body.String() + "done:", want: func(i int) int {
			state, b := uint32(i), 0
			for range steps {
				state = state*1664525 + uint32(b)
				state ^= state >> 13
				b = successors[b][state>>31]
			}
			return int(state)
		}})
	}
	checkPrograms(t, programs)
}

func fibonacci(n int) int {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

func TestCalls(t *testing.T) {
	const twoFunctions = `.func (.param .b32 r) double(.param .b32 x) { .reg .b32 v; ld.param.b32 v, [x]; add.u32 v, v, v; st.param.b32 [r], v; ret; }
		.func (.param .b32 r) square(.param .b32 x) { .reg .b32 v; ld.param.b32 v, [x]; mul.lo.u32 v, v, v; st.param.b32 [r], v; ret; }
		.const .u64 table[2] = {double, square};`
	checkPrograms(t, []program{
		{name: "recursion", block: 40, want: func(i int) int { return fibonacci(i % 11) }, body: "rem.u32 %r2, %t, 11; call (%r15), fib, (%r2);",
			declarations: `.func (.reg .u32 r) fib(.reg .u32 n) { .reg .pred p; .reg .u32 a, b;
				mov.u32 r, n; setp.lt.u32 p, n, 2; @p ret; sub.u32 a, n, 1; call (a), fib, (a); sub.u32 b, n, 2; call (b), fib, (b); add.u32 r, a, b; }`},
		{name: "mutual recursion with locals", want: func(i int) int { return i * (i + 1) / 2 }, body: "call (%r15), f, (%t);",
			declarations: `.func (.reg .u32 r) f(.reg .u32 n);
				.func (.reg .u32 r) g(.reg .u64 p) { .reg .u32 n; ld.u32 n, [p]; sub.u32 n, n, 1; call (r), f, (n); }
				.func (.reg .u32 r) f(.reg .u32 n) { .local .u32 kept[9]; .reg .pred p; .reg .u64 q; .reg .u32 m;
				mov.u32 r, 0; setp.eq.u32 p, n, 0; @p ret; st.local.u32 [kept+32], n; cvta.local.u64 q, kept+32; call (r), g, (q); ld.local.u32 m, [kept+32]; add.u32 r, r, m; }`},
		{name: "structs", want: func(i int) int { return 100*i - 3 }, body: `{ .param .align 8 .b8 in[16]; .param .align 4 .b8 out[8];
				st.param.b8 [in], -3; cvt.u64.u32 %d1, %t; st.param.b64 [in+8], %d1; call (out), f, (in); ld.param.v2.b32 {%r2, %r3}, [out]; } mad.lo.s32 %r15, %r2, 100, %r3;`,
			declarations: `.func (.param .align 8 .b8 r[8]) f(.param .align 8 .b8 s[16]) { .reg .b32 a, b; .reg .b64 p;
				mov.u64 p, s; ld.local.b32 a, [p+8]; ld.param.s8 b, [s]; st.param.v2.b32 [r], {a, b}; }`},
		{name: "variable arguments", want: func(i int) int { return i + 5 }, body: `{ .param .align 8 .b8 rest[8]; st.param.v2.b32 [rest], {%t, 5}; call (%r15), sum, (2, rest); }
				call (%r2), sum, (0); add.u32 %r15, %r15, %r2;`,
			declarations: `.func (.reg .u32 r) sum(.reg .u32 n, .param .align 8 .b8 list[]) { .local .u32 l; .reg .pred p; .reg .u32 v; .reg .u64 q; mov.u64 q, list; mov.u32 r, 0; st.local.u32 [l], 99;
				loop: setp.eq.u32 p, n, 0; @p ret; ld.local.u32 v, [q]; add.u32 r, r, v; add.u64 q, q, 4; sub.u32 n, n, 1; bra loop; }`},
		{name: "pointers to functions", declarations: twoFunctions, want: func(i int) int { return pick(i%2 == 0, 2*i, i*i) }, body: `
			and.b32 %r2, %t, 1; mov.u64 %d1, table; mad.wide.u32 %d1, %r2, 8, %d1; ld.const.u64 %d2, [%d1];
			{ .param .b32 x, y; proto: .callprototype (.param .b32 _) _ (.param .b32 _); st.param.b32 [x], %t; call (y), %d2, (x), proto; ld.param.b32 %r15, [y]; }`},
		{name: "a barrier in a function", block: 64, want: func(i int) int { return 63 - i }, body: "call (%r15), mirror, (%t);",
			declarations: `.shared .u32 s[64]; .func (.reg .u32 r) mirror(.reg .u32 t) { .reg .u32 p, q;
				mov.u32 p, s; mad.lo.u32 q, t, 4, p; st.shared.u32 [q], t; bar.sync 0; mad.lo.s32 q, t, -4, p; ld.shared.u32 r, [q+252]; }`},
		{name: "exit from a function", grid: 3, want: func(i int) int { return pick(i%2 == 0, 7, 0) }, body: "call f, (%t); mov.u32 %r15, 7;",
			declarations: ".func f(.reg .u32 t) { .reg .pred p; and.b32 t, t, 1; setp.eq.u32 p, t, 1; @p exit; }"},
		{name: "alloca", want: func(i int) int { return i }, body: `mov.u32 %r2, 0;
			loop: stacksave.u64 %d1; mad.wide.u32 %d2, %t, 100, 4000; alloca.u64 %d3, %d2, 16; st.local.u32 [%d3+3996], %t; ld.local.u32 %r15, [%d3+3996];
			stackrestore.u64 %d1; add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 200; @%p1 bra loop;`},
	})
}

func TestCollectives(t *testing.T) {
	const odd = "and.b32 %r2, %t, 1; setp.eq.u32 %p1, %r2, 1;"
	checkPrograms(t, []program{
		{name: "ballot", block: 40, body: odd + "vote.sync.ballot.b32 %r15, !%p1, -1;", want: func(i int) int { return pick(i < 32, 0x55555555, 0x55) }},
		{name: "votes of two groups", want: func(i int) int { return pick(i%2 == 1, 0b111, 0b010) }, body: odd + `selp.b32 %r3, 0xaaaaaaaa, 0x55555555, %p1;
			setp.eq.or.u32 %p2, %t, 4, %p1; vote.sync.all.pred %p3, %p2, %r3; vote.sync.any.pred %p4, %p2, %r3; vote.sync.uni.pred %p5, %p2, %r3;
			selp.b32 %r15, 1, 0, %p3; @%p4 or.b32 %r15, %r15, 2; @%p5 or.b32 %r15, %r15, 4;`},
		{name: "match.any", body: "cvt.u64.u32 %d1, %t; shl.b64 %d1, %d1, 62; match.any.sync.b64 %r15, %d1, -1;", want: func(i int) int { return 0x11111111 << (i % 4) }},
		{name: "match.all", block: 64, body: "min.u32 %r2, %t, 32; match.all.sync.b32 %r15|%p1, %r2, -1; @%p1 sub.u32 %r15, %r15, 1;", want: func(i int) int { return pick(i < 32, 0, -2) }},
		{name: "redux", body: "sub.s32 %r2, %t, 5; redux.sync.min.s32 %r3, %r2, -1; redux.sync.add.u32 %r4, %t, -1; mul.lo.s32 %r15, %r3, %r4;", want: always(-5 * 496)},
		{name: "lane masks", body: "mov.u32 %r2, %lanemask_lt; mov.u32 %r3, %lanemask_gt; popc.b32 %r2, %r2; xor.b32 %r15, %r2, %r3;", want: func(i int) int { return i ^ -2<<i }},
		{name: "members at different instructions", want: func(i int) int { return pick(i%2 == 1, i-1, 101+i) }, body: odd + `@%p1 bra other;
			shfl.sync.bfly.b32 %r15, %t, 1, 31, -1; bar.warp.sync -1; bra done;
			other: add.u32 %r3, %t, 100; shfl.sync.bfly.b32 %r4, %r3, 1, 31, -1; bar.warp.sync -1; mov.u32 %r15, %r4; done:`},
		{name: "members that have exited", body: odd + "@%p1 ret; vote.sync.ballot.b32 %r15, 1, -1;", want: func(i int) int { return pick(i%2 == 1, 0, 0x55555555) }},
	})
}

// The expected lanes are those of CUDA's __shfl functions, which pack their width into
// c. Half of the warps are diverged, and no block is watched, so both paths run.
func TestShuffles(t *testing.T) {
	for _, width := range []int{32, 8} {
		for _, b := range []int{0, 3, 9} {
			for mode, source := range map[string]func(lane int) (int, bool){
				"up":   func(lane int) (int, bool) { return lane - b, lane%width >= b },
				"down": func(lane int) (int, bool) { return lane + b, lane%width+b < width },
				"bfly": func(lane int) (int, bool) { return lane ^ b, (lane^b)/width <= lane/width },
				"idx":  func(lane int) (int, bool) { return lane/width*width + b%width, true },
			} {
				want := func(i int) int {
					from, ok := source(i % 32)
					return pick(ok, 1000+i/32*32+from, i)
				}
				shuffle := fmt.Sprintf("shfl.sync.%s.b32 %%r15|%%p2, %%t, %d, %d, -1; @%%p2 add.u32 %%r15, %%r15, 1000;", mode, b, (32-width)<<8|pick(mode == "up", 0, 31))
				checkPrograms(t, []program{{name: fmt.Sprint(mode, width, b), block: 64, want: want,
					body: "setp.gt.u32 %p1, %t, 40; @%p1 bra other;" + shuffle + "bra done; other:" + shuffle + "done:"}})
			}
		}
	}
}

func TestBarriers(t *testing.T) {
	const own = "mov.u32 %r2, s; and.b32 %r3, %t, 31; mad.lo.u32 %r2, %r3, 4, %r2;"
	checkPrograms(t, []program{
		{name: "reductions", block: 100, want: always(30<<2 | 0b10), body: `setp.lt.u32 %p1, %t, 70; bar.red.popc.u32 %r2, 0, !%p1; shl.b32 %r15, %r2, 2;
			bar.red.and.pred %p2, 1, %p1; barrier.red.or.pred %p3, 2, 128, %p1; @%p2 or.b32 %r15, %r15, 1; @%p3 or.b32 %r15, %r15, 2;`},
		{name: "producer and consumer", declarations: ".shared .u32 s[32];", block: 96, want: func(i int) int { return pick(i < 32, 45, 0) }, body: own + `
			mov.u32 %r15, 0; mov.u32 %r4, 0; setp.ge.u32 %p1, %t, 64; @%p1 bra done; setp.lt.u32 %p1, %t, 32;
			loop: @%p1 bra consume; st.shared.u32 [%r2], %r4; bar.arrive 1, 64; bar.sync 2, 64; bra next;
			consume: bar.sync 1, 64; ld.shared.u32 %r5, [%r2]; bar.arrive 2, 64; add.u32 %r15, %r15, %r5;
			next: add.u32 %r4, %r4, 1; setp.lt.u32 %p2, %r4, 10; @%p2 bra loop; done:`},
		{name: "threads that have returned", block: 128, want: func(i int) int { return pick(bits.OnesCount(uint(i)) < 2, 8, 0) },
			body: "popc.b32 %r2, %t; setp.ge.u32 %p1, %r2, 2; @%p1 ret; bar.red.popc.u32 %r15, 0, 1;"},
		{name: "threads that return later", block: 64, want: func(i int) int { return pick(i < 10, 10, 1) },
			body: "setp.lt.u32 %p1, %t, 10; @!%p1 bra leave; bar.red.popc.u32 %r15, 0, 1; bra done; leave: st.global.u32 [%ai], 1; ret; done:"},
		{name: "an unaligned barrier in two places", block: 64, want: always(64),
			body: "setp.lt.u32 %p1, %t, 10; @%p1 bra other; barrier.red.popc.u32 %r15, 0, 1; bra done; other: barrier.red.popc.u32 %r15, 0, 1; done:"},
	})
}
