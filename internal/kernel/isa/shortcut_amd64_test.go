package isa_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/vector"
	"github.com/cuasync/cuasync/internal/test/forms"
)

// handlerOf names the handler of an instruction that is one primitive.
func handlerOf(s *spelling) (ir.Kind, string) {
	m, err := new(kerneltest.GPU).Load(forms.Header + ".entry k() {\n" + forms.Registers + s.statement() + "}")
	if err != nil || len(entryOf(m).Steps) != 3 { // the step, and two exits
		return ir.Kind{}, ""
	}
	kind := entryOf(m).Steps[0].Op.Kind
	return kind, vector.RecipeFor(kind).Handler
}

// operandTypes returns those of an arithmetic spelling, the destination first.
func operandTypes(spelling string) []ptx.Type { return spell(spelling).operands }

// arithmeticKernel loads 5 words for each thread: one for each operand, and one that
// says whether to execute the instruction. It stores the destination.
func arithmeticKernel(spelling string) string {
	var text strings.Builder
	text.WriteString("mad.wide.u32 %d9, %i, 40, %a; mad.wide.u32 %d10, %i, 8, %b;\n")
	var names []string
	for i, t := range operandTypes(spelling) {
		name := fmt.Sprintf("%%%s%d", map[int]string{1: "p", 2: "h", 4: "r", 8: "d"}[t.Size()], i+1)
		if names = append(names, name); t == ptx.Pred {
			fmt.Fprintf(&text, "ld.global.b32 %%r9, [%%d9+%d]; setp.lt.s32 %s, %%r9, 0;\n", 8*i, name)
		} else {
			fmt.Fprintf(&text, "ld.global.%c%d %s, [%%d9+%d];\n", "bs"[i%2], 8*t.Size(), name, 8*i)
		}
	}
	fmt.Fprintf(&text, "ld.global.b32 %%r9, [%%d9+32]; setp.eq.b32 %%p7, %%r9, 0; @%%p7 bra skip;\n%s %s;\nskip:\n", spelling, strings.Join(names, ", "))
	if t := operandTypes(spelling)[0]; t == ptx.Pred {
		text.WriteString("@%p1 st.global.b32 [%d10], 1;")
	} else {
		fmt.Fprintf(&text, "st.global.b%d [%%d10], %s;", 8*t.Size(), names[0])
	}
	return kerneltest.Wrap("", text.String())
}

// awkwardWord leaves out NaNs and zeros in tame warps, where no handler declines.
func awkwardWord(random *rand.Rand, t ptx.Type, tame bool) uint64 {
	x := []float64{random.NormFloat64() * 1000, float64(1 + random.IntN(3)), 1e-40, 0, math.Copysign(0, -1), math.Inf(1), math.NaN(), -3e9, 3e9}
	n := []uint64{random.Uint64(), 1 + random.Uint64N(70), math.MaxUint64, 1 << 31, 1<<31 - 1, 1<<63 | 1, 0}
	if tame {
		x, n = x[:3], n[:6]
		x[0] = math.Abs(x[0])
	}
	switch t {
	case ptx.F32:
		return uint64(math.Float32bits(float32(x[random.IntN(len(x))])))
	case ptx.F64:
		return math.Float64bits(x[random.IntN(len(x))])
	default:
		return n[random.IntN(len(n))]
	}
}

func TestShortcutsAgreeOnArithmetic(t *testing.T) { kerneltest.WithEachSet(t, compareArithmetic) }

func compareArithmetic(t *testing.T) {
	const threads = 32 * 64
	random := rand.New(rand.NewPCG(1, 2))
	tested, handlers := map[ir.Kind]bool{}, map[string]bool{"pack": true, "mov32": true, "mov64": true, "movPred": true} // TestMoves has these.
	for _, s := range allSpellings() {
		spelling := s.name
		kind, handler := handlerOf(s)
		if handlers[handler] = true; tested[kind] || !vector.InUse.Has(handler) || slices.ContainsFunc(s.operands, func(t ptx.Type) bool { return t == ptx.U8 || t == ptx.S8 }) {
			continue
		}
		tested[kind] = true
		t.Run(spelling, func(t *testing.T) {
			g := kerneltest.NewGPU(t)
			fast, plain := kerneltest.BothWays(g, arithmeticKernel(spelling))
			if !kerneltest.HasHandler(fast, handler) {
				t.Fatalf("handler %q is not used", handler)
			}
			in := make([][5]uint64, threads)
			for i := range in {
				warp := i / ir.WarpSize
				for j, operand := range operandTypes(spelling) {
					in[i][j] = awkwardWord(random, operand, warp%2 == 0)
				}
				in[i][4] = random.Uint64N(2 + uint64(warp%4))
				if warp%8 < 2 {
					in[i][4] = 1
				}
			}
			run := func(k *simt.Kernel) []uint64 {
				out := kerneltest.Upload(g, make([]uint64, threads))
				if err := g.Run(k, threads/64, 64, kerneltest.Upload(g, in), out); err != nil {
					t.Fatal(err)
				}
				return kerneltest.Download[uint64](g, out, threads)
			}
			got, want := run(fast), run(plain)
			for i := range got {
				if got[i] != want[i] {
					t.Fatalf("operands %x: the shortcut gives %x, and Go %x", in[i], got[i], want[i])
				}
			}
		})
	}
	for handler := range vector.Arithmetic() {
		if !handlers[handler] {
			t.Errorf("no instruction reaches the handler %s", handler)
		}
	}
}

// TestShortcutsAgreeAtTheEdges feeds the handlers ties, subnormals and extremes, but
// no NaN, which would make them decline.
func TestShortcutsAgreeAtTheEdges(t *testing.T) {
	kerneltest.WithEachSet(t, func(t *testing.T) {
		g, rng := kerneltest.NewGPU(t), rand.New(rand.NewPCG(3, 4))
		for _, s := range allSpellings() {
			_, handler := handlerOf(s)
			if !vector.InUse.Has(handler) || s.opcode == "setp" {
				continue
			}
			trials := make([]trial, 1024)
			for i := range trials {
				for j, t := range s.operands[1:] {
					for x := math.NaN(); math.IsNaN(x); {
						trials[i].operands[j], x = randomOperand(rng, t), 0
						if t.IsFloat() {
							x = s.floatIn(trials[i].operands[j], t, 0)
						}
					}
				}
			}
			fast, plain := kerneltest.BothWays(g, strings.Replace(trialKernel(s.statement(), s.operands[0], 0), "@p6 ", "", 1))
			if !kerneltest.HasHandler(fast, handler) {
				t.Fatalf("%s does not use its handler", s.name)
			}
			got, want := runTrials(g, fast, trials), runTrials(g, plain, trials)
			for i := range got {
				if got[i] != want[i] {
					t.Errorf("%s on %#x: the shortcut gives %#x, and Go %#x", s.name, got[i].operands, got[i].result, want[i].result)
					break
				}
			}
		}
	})
}
