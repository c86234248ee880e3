package collective_test

import (
	"fmt"
	"math/bits"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
)

func TestCollectives(t *testing.T) {
	const odd = "and.b32 %r2, %t, 1; setp.eq.u32 %p1, %r2, 1;"
	kerneltest.CheckPrograms(t, []kerneltest.Program{
		{Name: "ballot", Block: 40, Body: odd + "vote.sync.ballot.b32 %r15, !%p1, -1;", Want: func(i int) int { return kerneltest.Pick(i < 32, 0x55555555, 0x55) }},
		{Name: "votes of two groups", Want: func(i int) int { return kerneltest.Pick(i%2 == 1, 0b111, 0b010) }, Body: odd + `selp.b32 %r3, 0xaaaaaaaa, 0x55555555, %p1;
			setp.eq.or.u32 %p2, %t, 4, %p1; vote.sync.all.pred %p3, %p2, %r3; vote.sync.any.pred %p4, %p2, %r3; vote.sync.uni.pred %p5, %p2, %r3;
			selp.b32 %r15, 1, 0, %p3; @%p4 or.b32 %r15, %r15, 2; @%p5 or.b32 %r15, %r15, 4;`},
		{Name: "match.any", Body: "cvt.u64.u32 %d1, %t; shl.b64 %d1, %d1, 62; match.any.sync.b64 %r15, %d1, -1;", Want: func(i int) int { return 0x11111111 << (i % 4) }},
		{Name: "match.all", Block: 64, Body: "min.u32 %r2, %t, 32; match.all.sync.b32 %r15|%p1, %r2, -1; @%p1 sub.u32 %r15, %r15, 1;", Want: func(i int) int { return kerneltest.Pick(i < 32, 0, -2) }},
		{Name: "redux", Body: "sub.s32 %r2, %t, 5; redux.sync.min.s32 %r3, %r2, -1; redux.sync.add.u32 %r4, %t, -1; mul.lo.s32 %r15, %r3, %r4;", Want: kerneltest.Always(-5 * 496)},
		{Name: "lane masks", Body: "mov.u32 %r2, %lanemask_lt; mov.u32 %r3, %lanemask_gt; popc.b32 %r2, %r2; xor.b32 %r15, %r2, %r3;", Want: func(i int) int { return i ^ -2<<i }},
		{Name: "members at different instructions", Want: func(i int) int { return kerneltest.Pick(i%2 == 1, i-1, 101+i) }, Body: odd + `@%p1 bra other;
			shfl.sync.bfly.b32 %r15, %t, 1, 31, -1; bar.warp.sync -1; bra done;
			other: add.u32 %r3, %t, 100; shfl.sync.bfly.b32 %r4, %r3, 1, 31, -1; bar.warp.sync -1; mov.u32 %r15, %r4; done:`},
		{Name: "members that have exited", Body: odd + "@%p1 ret; vote.sync.ballot.b32 %r15, 1, -1;", Want: func(i int) int { return kerneltest.Pick(i%2 == 1, 0, 0x55555555) }},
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
					return kerneltest.Pick(ok, 1000+i/32*32+from, i)
				}
				shuffle := fmt.Sprintf("shfl.sync.%s.b32 %%r15|%%p2, %%t, %d, %d, -1; @%%p2 add.u32 %%r15, %%r15, 1000;", mode, b, (32-width)<<8|kerneltest.Pick(mode == "up", 0, 31))
				kerneltest.CheckPrograms(t, []kerneltest.Program{{Name: fmt.Sprint(mode, width, b), Block: 64, Want: want,
					Body: "setp.gt.u32 %p1, %t, 40; @%p1 bra other;" + shuffle + "bra done; other:" + shuffle + "done:"}})
			}
		}
	}
}

func TestBarriers(t *testing.T) {
	const own = "mov.u32 %r2, s; and.b32 %r3, %t, 31; mad.lo.u32 %r2, %r3, 4, %r2;"
	kerneltest.CheckPrograms(t, []kerneltest.Program{
		{Name: "reductions", Block: 100, Want: kerneltest.Always(30<<2 | 0b10), Body: `setp.lt.u32 %p1, %t, 70; bar.red.popc.u32 %r2, 0, !%p1; shl.b32 %r15, %r2, 2;
			bar.red.and.pred %p2, 1, %p1; barrier.red.or.pred %p3, 2, 128, %p1; @%p2 or.b32 %r15, %r15, 1; @%p3 or.b32 %r15, %r15, 2;`},
		{Name: "producer and consumer", Declarations: ".shared .u32 s[32];", Block: 96, Want: func(i int) int { return kerneltest.Pick(i < 32, 45, 0) }, Body: own + `
			mov.u32 %r15, 0; mov.u32 %r4, 0; setp.ge.u32 %p1, %t, 64; @%p1 bra done; setp.lt.u32 %p1, %t, 32;
			loop: @%p1 bra consume; st.shared.u32 [%r2], %r4; bar.arrive 1, 64; bar.sync 2, 64; bra next;
			consume: bar.sync 1, 64; ld.shared.u32 %r5, [%r2]; bar.arrive 2, 64; add.u32 %r15, %r15, %r5;
			next: add.u32 %r4, %r4, 1; setp.lt.u32 %p2, %r4, 10; @%p2 bra loop; done:`},
		{Name: "threads that have returned", Block: 128, Want: func(i int) int { return kerneltest.Pick(bits.OnesCount(uint(i)) < 2, 8, 0) },
			Body: "popc.b32 %r2, %t; setp.ge.u32 %p1, %r2, 2; @%p1 ret; bar.red.popc.u32 %r15, 0, 1;"},
		{Name: "threads that return later", Block: 64, Want: func(i int) int { return kerneltest.Pick(i < 10, 10, 1) },
			Body: "setp.lt.u32 %p1, %t, 10; @!%p1 bra leave; bar.red.popc.u32 %r15, 0, 1; bra done; leave: st.global.u32 [%ai], 1; ret; done:"},
		{Name: "an unaligned barrier in two places", Block: 64, Want: kerneltest.Always(64),
			Body: "setp.lt.u32 %p1, %t, 10; @%p1 bra other; barrier.red.popc.u32 %r15, 0, 1; bra done; other: barrier.red.popc.u32 %r15, 0, 1; done:"},
	})
}

func TestLesserProcessors(t *testing.T) {
	kerneltest.OnLesserProcessors(t, TestShuffles)
}
