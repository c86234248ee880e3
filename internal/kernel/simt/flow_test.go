package simt_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
)

func TestControlFlow(t *testing.T) {
	kerneltest.CheckPrograms(t, []kerneltest.Program{
		{Name: "loops of different lengths", Block: 70, Want: func(i int) int { return i * (i + 1) / 2 }, Body: `
			mov.u32 %r15, 0; mov.u32 %r2, %t;
			loop: setp.eq.u32 %p1, %r2, 0; @%p1 bra done; add.u32 %r15, %r15, %r2; sub.u32 %r2, %r2, 1; bra loop; done:`},
		{Name: "a table", Want: func(i int) int { return []int{10, 21, 1}[i%3] }, Body: `
			table: .branchtargets zero, one, two;
			mov.u32 %r15, 0; rem.u32 %r2, %t, 3; brx.idx %r2, table;
			one: mov.u32 %r15, 20; two: add.u32 %r15, %r15, 1; bra done; zero: mov.u32 %r15, 10; done:`},
		{Name: "a loop with two entries", Want: func(i int) int { return kerneltest.Pick(i%2 == 0, 110, 100) }, Body: `
			mov.u32 %r15, 0; and.b32 %r2, %t, 1; setp.eq.u32 %p1, %r2, 1; @%p1 bra second;
			first: add.u32 %r15, %r15, 10; second: add.u32 %r15, %r15, 45; setp.lt.u32 %p1, %r15, 100; @%p1 bra first;`},
		{Name: "values that all blocks share", Grid: 3, Want: func(i int) int { return 3 * (i%32*32 + i/32) }, Body: `mov.u32 %r15, 0; mov.u32 %r4, 0;
			loop: mul.lo.u32 %r2, %t, %r1; add.u32 %r3, %r2, %r0; add.u32 %r15, %r15, %r3; add.u32 %r4, %r4, 1; setp.lt.u32 %p1, %r4, 3; @%p1 bra loop;`},
		{Name: "guards", Want: func(i int) int { return kerneltest.Pick(i < 5, 1, 2) }, Body: "setp.lt.u32 %p1, %t, 5; @%p1 mov.u32 %r15, 1; @!%p1 mov.u32 %r15, 2;"},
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
		got, _, err := kerneltest.Program{Declarations: ".func f() { ret; }", Body: body, Want: kerneltest.Always(0)}.Launch(kerneltest.NewGPU(t), 0)
		if err != nil || ir.Mask(got[0]) != ir.AllLanes {
			t.Errorf("%s\nthe active mask is %#x; %v", body, got[0], err)
		}
	}
}

// Each block of a random graph changes a thread's state, and picks a successor by it.
// Values cross blocks in registers whose rows may be shared.
func TestRandomControlFlow(t *testing.T) {
	const blocks, steps = 12, 60
	var programs []kerneltest.Program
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
		programs = append(programs, kerneltest.Program{Name: fmt.Sprint(seed), Block: 50, Body: body.String() + "done:", Want: func(i int) int {
			state, b := uint32(i), 0
			for range steps {
				state = state*1664525 + uint32(b)
				state ^= state >> 13
				b = successors[b][state>>31]
			}
			return int(state)
		}})
	}
	kerneltest.CheckPrograms(t, programs)
}
