package kerneltest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// Wrap makes a kernel k(a, b) of a body, which starts on line 10. In it %a and %b
// are the two pointers, %t is the thread's index in its block, %i its index in the
// grid, and %ai and %bi point at the 32-bit elements of that index.
func Wrap(declarations, body string) string {
	return `.version 8.3
.target sm_90
.address_size 64
` + declarations + `
.visible .entry k(.param .u64 pa, .param .u64 pb) {
.reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<16>, %t, %i; .reg .b64 %d<16>, %a, %b, %ai, %bi; .reg .b128 %q<4>;
ld.param.u64 %a, [pa]; ld.param.u64 %b, [pb];
mov.u32 %t, %tid.x; mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mad.lo.s32 %i, %r0, %r1, %t;
mul.wide.u32 %d0, %i, 4; add.s64 %ai, %a, %d0; add.s64 %bi, %b, %d0;
` + body + "\n}\n"
}

// Program is a kernel body for [Wrap]. Unless it says otherwise, it runs as one warp.
// Both of its buffers start as zeros, with a word for each thread and at least 64.
type Program struct {
	Name, Declarations, Body string
	Grid, Block              int
	// Want gives each thread's word of a, which the thread leaves in %r15.
	Want func(thread int) int
}

// Launch runs the program under a seed, and returns both buffers.
func (p Program) Launch(g *GPU, seed uint64) (a, b []uint32, err error) {
	g.T.Helper()
	grid, block := max(p.Grid, 1), p.Block
	if block == 0 {
		block = ir.WarpSize
	}
	body := p.Body
	if p.Want != nil {
		body += "\nst.global.u32 [%ai], %r15;"
	}
	n := max(grid*block, 64)
	pa, pb := Upload(g, make([]uint32, n)), Upload(g, make([]uint32, n))
	err = g.Launch(g.Kernel(Wrap(p.Declarations, body), "k"), simt.Launch{Grid: Along(grid), Block: Along(block), Seed: seed}, pa, pb)
	return Download[uint32](g, pa, n)[:grid*block], Download[uint32](g, pb, n), err
}

// CheckPrograms runs each in its natural order and under several seeds.
func CheckPrograms(t *testing.T, programs []Program) {
	t.Helper()
	for _, p := range programs {
		t.Run(p.Name, func(t *testing.T) {
			for seed := range uint64(4) {
				got, _, err := p.Launch(NewGPU(t), seed)
				if err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				for i := range got {
					if want := uint32(p.Want(i)); got[i] != want {
						t.Fatalf("seed %d: thread %d has %#x, want %#x", seed, i, got[i], want)
					}
				}
			}
		})
	}
}

// Always returns a [Program.Want] that is n for every thread.
func Always(n int) func(int) int { return func(int) int { return n } }

// Pick is a conditional expression.
func Pick(condition bool, yes, no int) int {
	if condition {
		return yes
	}
	return no
}

// HeaderFor returns the start of a module for a target and a version, such as "90a/8.3".
func HeaderFor(target string) string {
	sm, version, _ := strings.Cut(target, "/")
	return fmt.Sprintf(".version %s\n.target sm_%s\n.address_size 64\n", version, sm)
}

// DeclarePrintf declares the system call vprintf.
const DeclarePrintf = ".extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 args);"

// DeclareHeap declares the system calls malloc and free.
const DeclareHeap = ".extern .func (.param .b64 p) malloc(.param .b64 n); .extern .func free(.param .b64 p);"
