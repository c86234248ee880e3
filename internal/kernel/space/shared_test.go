package space_test

import (
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// LLVM writes an array or a struct of one byte with a size, and an array of no bytes without one.
func TestSharedArraysOfOneByteAreStatic(t *testing.T) {
	g := kerneltest.NewGPU(t)
	k := g.Kernel(kerneltest.Wrap(".shared .align 4 .b8 first[1]; .shared .align 16 .b8 second[1]; .shared .align 16 .b8 dynamic;",
		`st.shared.u8 [first], 1; st.shared.u8 [second], 2; st.shared.u32 [dynamic], 3; st.shared.u32 [dynamic+60], 4;
		ld.shared.u8 %r2, [first]; ld.shared.u8 %r3, [second]; ld.shared.u32 %r4, [dynamic]; ld.shared.u32 %r5, [dynamic+60];
		st.global.v4.u32 [%a], {%r2, %r3, %r4, %r5};`), "k")
	out := kerneltest.Upload(g, make([]uint32, 4))
	if err := g.Launch(k, simt.Launch{Grid: kerneltest.Along(1), Block: kerneltest.Along(1), SharedBytes: 64}, out, out); err != nil {
		t.Fatal(err)
	}
	kerneltest.ExpectWords(g, out, 1, 2, 3, 4)
}
