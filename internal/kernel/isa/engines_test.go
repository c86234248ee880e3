package isa_test

import (
	"fmt"
	"math"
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

// primitiveKernel runs many statements on a thread's four 64-bit operands, and stores 8
// bytes for each. If the operands are those of the block, compiled code keeps them as scalars.
func primitiveKernel(spellings []*spelling, index string) string {
	var text strings.Builder
	text.WriteString(forms.Header + ".entry k(.param .u64 in, .param .u64 out) {\n" + forms.Registers + ".reg .b64 from, to;\n")
	fmt.Fprintf(&text, `ld.param.u64 from, [in]; ld.param.u64 to, [out]; mov.u32 r7, %%tid.x; mov.u32 r8, %%ctaid.x; mad.lo.u32 r7, r8, 32, r7;
		mad.wide.u32 to, r7, 8, to; mad.wide.u32 from, %s, 8, from; add.cc.u32 r6, r8, -7;`, index)
	for i, s := range spellings {
		for j, t := range s.operands[1:] {
			switch place := fmt.Sprintf("[from+%d]", 8*primitiveThreads*(4*i+j)); t {
			case ptx.Pred:
				fmt.Fprintf(&text, "ld.global.nc.u32 r6, %s; setp.lt.s32 p%d, r6, 0;", place, j+1)
			default:
				fmt.Fprintf(&text, "ld.global.nc.b%d %s, %s;", ir.Bits(t), registerFor(t, j+1), place)
			}
		}
		t := s.operands[0]
		if text.WriteString(s.statement()); t == ptx.Pred {
			text.WriteString("selp.u16 h0, 1, 0, p0;")
			t = ptx.U16
		}
		fmt.Fprintf(&text, "st.global.b%d [to+%d], %s;\n", ir.Bits(t), 8*primitiveThreads*i, registerFor(t, 0))
	}
	return text.String() + "}"
}

const primitiveThreads = 64 * ir.WarpSize

// compiledSpellings returns instructions that between them have every kind of primitive.
// Unless all is set, it leaves out most of the many conversions and comparisons.
func compiledSpellings(all bool) (chosen []*spelling) {
	seen := map[ir.Kind]bool{}
	for i, s := range allSpellings() {
		if s.opcode[0] == 'v' || !all && (s.opcode == "cvt" || s.opcode == "setp" || s.opcode == "set") && i%13 != 0 {
			continue
		}
		m, err := new(kerneltest.GPU).Load(forms.Header + ".entry k() {\n" + forms.Registers + s.statement() + "}")
		if err != nil {
			continue
		}
		before := len(seen)
		for _, in := range entryOf(m).Steps {
			seen[in.Op.Kind] = true
		}
		if len(seen) > before {
			chosen = append(chosen, s)
		}
	}
	return chosen
}

func TestEnginesAgreeOnPrimitives(t *testing.T) {
	kerneltest.RequireCompiler(t)
	for spellings := range slices.Chunk(compiledSpellings(*kerneltest.Thorough > 0), 128) {
		t.Run(spellings[0].name, func(t *testing.T) {
			t.Parallel()
			g, random := kerneltest.NewGPU(t), rand.New(rand.NewPCG(5, 6))
			operands := make([]uint64, 4*len(spellings)*primitiveThreads)
			for i := range operands {
				if s, j := spellings[i/primitiveThreads/4], i/primitiveThreads%4+1; j < len(s.operands) {
					operands[i] = randomOperand(random, s.operands[j])
				}
			}
			in := kerneltest.Upload(g, operands)
			for _, index := range []string{"r7", "r8"} {
				var results [2][]uint64
				for i, choice := range []engine.Choice{engine.Interpreter, engine.Compiler} {
					out := kerneltest.Upload(g, make([]uint64, len(spellings)*primitiveThreads))
					if err := g.Run(g.KernelOn(choice, primitiveKernel(spellings, index)), primitiveThreads/ir.WarpSize, ir.WarpSize, in, out); err != nil {
						t.Fatal(err)
					}
					results[i] = kerneltest.Download[uint64](g, out, len(spellings)*primitiveThreads)
				}
				for i := 0; i < len(results[0]); i++ {
					s, thread, want, got := spellings[i/primitiveThreads], i%primitiveThreads, results[0][i], results[1][i]
					if index == "r8" {
						thread /= ir.WarpSize
					}
					x, nans := [4]uint64{}, 0
					for j := range x {
						x[j] = operands[(i/primitiveThreads*4+j)*primitiveThreads+thread]
						nans += int(oneIf(math.IsNaN(math.Float64frombits(x[j]))))
					}
					// Which of several f64 NaNs comes through is the processor's choice.
					if bothNaN := math.IsNaN(math.Float64frombits(got)) && math.IsNaN(math.Float64frombits(want)); got != want && (!bothNaN || nans == 0 || len(s.operands) < 3) {
						t.Errorf("%s on %#x by %s: compiled code gives %#x, and the interpreter %#x", s.name, x, index, got, want)
						i += primitiveThreads - 1 - i%primitiveThreads
					}
				}
			}
		})
	}
}
