package isa_test

import (
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/engine"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
)

// LLVM divides by a constant through the high half of a 128-bit product. The compiler
// tracks the known bits of a value in 64, and must not take those above for zeros.
func TestCompiledHighProductKeepsItsBits(t *testing.T) {
	kerneltest.RequireCompiler(t)
	g := kerneltest.NewGPU(t)
	k := g.KernelOn(engine.Compiler, kerneltest.Wrap("", `{ .reg .b64 %x; ld.global.u32 %r2, [%ai]; cvt.u64.u32 %x, %r2;
		mul.hi.u64 %x, %x, 0xaaaaaaaaaaaaaaab; shr.u64 %x, %x, 1; cvt.u32.u64 %r2, %x;
		and.b32 %r2, %r2, 1; st.global.u32 [%bi], %r2; }`))
	in := make([]uint32, 4096)
	for i := range in {
		in[i] = uint32(i)
	}
	out := kerneltest.Upload(g, in)
	if err := g.Run(k, len(in)/128, 128, kerneltest.Upload(g, in), out); err != nil {
		t.Fatal(err)
	}
	for i, got := range kerneltest.Download[uint32](g, out, len(in)) {
		if want := uint32(i / 3 & 1); got != want {
			t.Fatalf("%d / 3 has the low bit %d, want %d", i, got, want)
		}
	}
}
