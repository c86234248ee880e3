package isa_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/engine"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/test/forms"
)

// The compiler folds constants, tracks which bits may be set and keeps patterns apart, so an
// instruction's code depends on where its operands come from. These kernels therefore feed
// results to further instructions, among constants, thread indices and values from memory.

func chainKernel(random *rand.Rand, spellings []*spelling, length int) string {
	var text strings.Builder
	text.WriteString(forms.Header + ".entry k(.param .u64 in, .param .u64 out) {\n" + forms.Registers + `.reg .b64 own, common, to; .reg .b32 t, block;
		ld.param.u64 own, [in]; ld.param.u64 to, [out]; mov.u32 t, %tid.x; mov.u32 block, %ctaid.x; mad.lo.u32 r0, block, 32, t;
		mad.wide.u32 common, block, 8, own; mad.wide.u32 own, r0, 8, own; mad.wide.u32 to, r0, 8, to; add.cc.u32 r0, t, -7;` + "\n")
	for i := range length {
		if i%4 == 0 {
			for r := range 3 {
				fmt.Fprintf(&text, []string{
					"ld.global.nc.u64 d%d, [own+%d];", "ld.global.nc.u64 d%d, [common+%d];", "mad.wide.u32 d%d, t, 3, %d;", "mov.u64 d%d, %d;",
					"ld.global.nc.u64 d%d, [common+%d]; mad.wide.s32 d%[1]d, t, -1, d%[1]d;", "mad.wide.u32 d%d, block, 0x40000000, %d; mad.wide.u32 d%[1]d, t, 1, d%[1]d;",
				}[random.IntN(6)], r, 8*random.IntN(8))
				fmt.Fprintf(&text, "cvt.u32.u64 r%d, d%[1]d; cvt.u16.u32 h%[1]d, r%[1]d; cvt.u8.u32 b%[1]d, r%[1]d; setp.lt.s16 p%[1]d, h%[1]d, 9;\n", r)
			}
		}
		s := spellings[random.IntN(len(spellings))]
		var operands []string
		for j, t := range s.operands {
			operand := registerFor(t, random.IntN(3))
			if bits := randomOperand(random, t) & lowBits(ir.Bits(t)); j > 0 && random.IntN(3) == 0 && t == ptx.F32 {
				operand = fmt.Sprintf("0f%08x", bits)
			} else if j > 0 && random.IntN(3) == 0 && t != ptx.Pred && !ir.IsFloat(t) {
				operand = fmt.Sprintf("%#x", bits)
			}
			operands = append(operands, operand)
		}
		result, t := operands[0], s.operands[0]
		if s.opcode == "lop3" {
			operands = append(operands, fmt.Sprint(random.IntN(256)))
		}
		fmt.Fprintf(&text, "%s %s;", s.name, strings.Join(operands, ", "))
		switch bits := ir.Bits(t); {
		case t == ptx.Pred:
			fmt.Fprintf(&text, "selp.u32 r3, 1, 0, %s; st.global.u32 [to+%d], r3;\n", result, 8*primitiveThreads*i)
		case bits > 8 && random.IntN(2) == 0:
			fmt.Fprintf(&text, "and.b%d %s, %[2]s, %#x;", bits, result, random.Uint64()&lowBits(bits))
			fallthrough
		default:
			fmt.Fprintf(&text, "st.global.b%d [to+%d], %s;\n", bits, 8*primitiveThreads*i, result)
		}
	}
	return text.String() + "}"
}

func TestEnginesAgreeOnChains(t *testing.T) {
	kerneltest.RequireCompiler(t)
	const length = 160
	// The NaNs of f64 may differ.
	spellings := slices.DeleteFunc(compiledSpellings(false), func(s *spelling) bool { return s.operands[0] == ptx.F64 })
	integers := slices.DeleteFunc(slices.Clone(spellings), func(s *spelling) bool { return slices.ContainsFunc(s.operands, ir.IsFloat) })
	for seed := range uint64(max(*kerneltest.Thorough/4, 2)) {
		g, random := kerneltest.NewGPU(t), rand.New(rand.NewPCG(seed, 8))
		text := chainKernel(random, [][]*spelling{integers, spellings}[seed%2], length)
		operands := make([]uint64, primitiveThreads+8)
		for i := range operands {
			operands[i] = randomOperand(random, []ptx.Type{ptx.U64, ptx.U32, ptx.F32}[random.IntN(3)])
		}
		var results [2][]uint64
		for i, choice := range []engine.Choice{engine.Interpreter, engine.Compiler} {
			out := kerneltest.Upload(g, make([]uint64, length*primitiveThreads))
			if err := g.Run(g.KernelOn(choice, text), primitiveThreads/ir.WarpSize, ir.WarpSize, kerneltest.Upload(g, operands), out); err != nil {
				t.Fatal(err)
			}
			results[i] = kerneltest.Download[uint64](g, out, length*primitiveThreads)
		}
		for i, want := range results[0] {
			if got := results[1][i]; got != want {
				step, lines := i/primitiveThreads, strings.Split(text, "\n")
				end := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, fmt.Sprintf("[to+%d]", 8*primitiveThreads*step)) })
				t.Errorf("seed %d, thread %d: compiled code gives %#x, and the interpreter %#x, at the end of\n%s",
					seed, i%primitiveThreads, got, want, strings.Join(lines[end-step%4-3:end+1], "\n"))
				break
			}
		}
	}
}

// LLVM 22 miscompiles the plain form of this.
func TestDistanceFromALargeConstant(t *testing.T) {
	kerneltest.RequireCompiler(t)
	const large = 0xe72d62144958dc1d
	g := kerneltest.NewGPU(t)
	k := g.KernelOn(engine.Compiler, kerneltest.Wrap("", fmt.Sprintf(`cvt.u64.u32 %%d1, %%i; sad.u64 %%d2, %#x, %%d1, 0;
		setp.gt.u64 %%p1, %%d1, %#[1]x; sub.u64 %%d3, %%d1, %#[1]x; sub.u64 %%d4, %#[1]x, %%d1; selp.u64 %%d3, %%d3, %%d4, %%p1;
		mad.wide.u32 %%d5, %%i, 16, %%a; st.global.v2.u64 [%%d5], {%%d2, %%d3};`, uint64(large))))
	out := kerneltest.Upload(g, make([]uint64, 256))
	if err := g.Run(k, 1, 128, out, out); err != nil {
		t.Fatal(err)
	}
	for i, got := range kerneltest.Download[uint64](g, out, 256) {
		if want := large - uint64(i/2); got != want {
			t.Fatalf("element %d is %#x, want %#x", i, got, want)
		}
	}
}
