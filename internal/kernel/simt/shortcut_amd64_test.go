package simt

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/vector"
)

// withEachSet runs a test with each instruction set.
func withEachSet(t *testing.T, test func(*testing.T)) {
	defer func(best *vector.Set) { vector.InUse = best }(vector.InUse)
	for name, set := range map[string]*vector.Set{"AVX-512": &vector.AVX512, "AVX2": &vector.AVX2} {
		t.Run(name, func(t *testing.T) {
			if !set.Usable {
				t.Skip("the processor lacks it")
			}
			vector.InUse = set
			test(t)
		})
	}
}

// bothWays loads a kernel with shortcuts and without.
func bothWays(g *testGPU, text string) (fast, plain *Kernel) {
	g.t.Helper()
	fast = g.kernel(text, "k")
	defer func(set *vector.Set) { vector.InUse = set }(vector.InUse)
	vector.InUse = new(vector.Set)
	return fast, g.kernel(text, "k")
}

// The other tests use the best set that the processor has.
func TestLesserProcessors(t *testing.T) {
	defer func(best *vector.Set) { vector.InUse = best }(vector.InUse)
	for _, set := range []*vector.Set{&vector.AVX2, {Usable: true}} {
		if vector.InUse = set; set.Usable {
			for _, test := range []func(*testing.T){
				TestEveryThreadHasItsCoordinates, TestRandomControlFlow, TestShuffles, TestMoves, TestAtomicsLoseNothing, TestFaults, TestGlobalMemoryHazards,
			} {
				test(t)
			}
		}
	}
}

func hasHandler(k *Kernel, name string) bool {
	for i := range k.entry.code {
		if vector.InUse.Uses(&k.entry.code[i].shortcut, name) {
			return true
		}
	}
	return false
}

// handlerOf names the handler of an instruction that is one primitive.
func handlerOf(s *spelling) (ir.Kind, string) {
	m, err := new(testGPU).load(spellingHeader + ".entry k() {\n" + spellingRegisters + s.statement() + "}")
	if err != nil || len(m.functions[0].code) != 3 { // the step, and two exits
		return ir.Kind{}, ""
	}
	kind := m.functions[0].code[0].op.Kind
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
	return wrap("", text.String())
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

func TestShortcutsAgreeOnArithmetic(t *testing.T) { withEachSet(t, compareArithmetic) }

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
			g := newTestGPU(t)
			fast, plain := bothWays(g, arithmeticKernel(spelling))
			if !hasHandler(fast, handler) {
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
			run := func(k *Kernel) []uint64 {
				out := upload(g, make([]uint64, threads))
				if err := g.run(k, threads/64, 64, upload(g, in), out); err != nil {
					t.Fatal(err)
				}
				return download[uint64](g, out, threads)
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

// accessPattern returns an element index for each thread, or -1 for one that sits out.
// No two threads share an element unless repeats is set.
func accessPattern(random *rand.Rand, threads int, repeats bool) []int32 {
	indices := make([]int32, threads)
	for start := 0; start < threads; start += ir.WarpSize {
		order, kind, dropped := random.Perm(64), random.IntN(6), random.IntN(3) == 0
		for lane := range ir.WarpSize {
			offset := []int{lane, lane + 3, lane + lane/16*16, 2 * lane, order[lane], lane}[kind]
			if kind == 5 && repeats {
				offset = lane / 16
			}
			if indices[start+lane] = int32(2*start + offset); dropped && random.IntN(3) == 0 {
				indices[start+lane] = -1
			}
		}
	}
	return indices
}

func TestShortcutsMoveMemory(t *testing.T) { withEachSet(t, compareMoves) }

// Data goes from global memory through shared memory and back, and both the result
// and the footprint are compared with what the indices imply.
func compareMoves(t *testing.T) {
	const threads, block = 32 * 256, 64
	forms := []struct {
		name, operand, mover string
		size                 int
	}{
		{"u8", "%r5", "load8", 1}, {"s8", "%h1", "loadSigned8", 1}, {"u16", "%r5", "store16", 2}, {"s16", "%r5", "loadSigned16", 2},
		{"b32", "%r5", "load32", 4}, {"b64", "%d5", "load64", 8},
		{"v2.b32", "{%r5,%r6}", "loadVector", 8}, {"v4.b32", "{%r5,%r6,%r7,%r8}", "storeVector", 16},
	}
	for _, form := range forms {
		t.Run(form.name, func(t *testing.T) {
			g, random := newTestGPU(t), rand.New(rand.NewPCG(3, 4))
			g.lenient = true
			fast, plain := bothWays(g, wrap(".shared .align 16 .b8 s[2048];", strings.NewReplacer("T", form.name, "V", form.operand, "N", fmt.Sprint(form.size)).Replace(`
				ld.global.v2.b64 {%d1, %d2}, [%b]; mad.wide.u32 %d3, %i, 8, %a; ld.global.v2.b32 {%r2, %r3}, [%d3];
				setp.lt.s32 %p1, %r2, 0; setp.lt.or.s32 %p1, %r3, 0, %p1; @%p1 bra done;
				mad.wide.u32 %d1, %r2, N, %d1; mad.wide.u32 %d2, %r3, N, %d2;
				and.b32 %r4, %r3, 127; mov.u32 %r9, s; mad.lo.u32 %r4, %r4, N, %r9;
				ld.global.T V, [%d1]; st.shared.T [%r4], V;
				cvt.u64.u32 %d4, %r4; cvta.shared.u64 %d4, %d4; ld.T V, [%d4]; st.T [%d2], V;
				done:`)))
			if !hasHandler(fast, form.mover) {
				t.Fatalf("mover %q is not used", form.mover)
			}
			from, to := accessPattern(random, threads, true), accessPattern(random, threads, false)
			data, want := make([]byte, 2*threads*form.size), make([]byte, 2*threads*form.size)
			for i := range data {
				data[i] = byte(1 + random.IntN(255))
			}
			var pairs [][2]int32
			var reads, writes []check.Range
			for i := range threads {
				if pairs = append(pairs, [2]int32{from[i], to[i]}); from[i] >= 0 && to[i] >= 0 {
					r, w, n := uint64(int(from[i])*form.size), uint64(int(to[i])*form.size), uint64(form.size)
					copy(want[w:w+n], data[r:])
					reads, writes = append(reads, check.Range{Start: r, End: r + n}), append(writes, check.Range{Start: w, End: w + n})
				}
			}
			for _, k := range []*Kernel{fast, plain} {
				in, out := upload(g, data), upload(g, make([]byte, len(want)))
				target, _ := g.Find(out)
				target.TrackInitialization()
				var f access.Footprint
				defer func(budget int) { watchedAccesses = budget }(watchedAccesses)
				watchedAccesses = 0
				if err := g.launch(k, Launch{Grid: along(threads / block), Block: along(block), Footprint: &f}, upload(g, pairs), upload(g, []uint64{in, out})); err != nil {
					t.Fatal(err)
				}
				if !slices.Equal(download[byte](g, out, len(want)), want) || len(g.warnings) > 0 {
					t.Errorf("shortcuts %v: wrong result, or warnings %v", k == fast, g.warnings)
				}
				if !slices.Equal(within(f.Reads, in, len(data)), check.Coalesce(slices.Clone(reads))) || !slices.Equal(within(f.Writes, out, len(want)), check.Coalesce(slices.Clone(writes))) {
					t.Errorf("shortcuts %v: wrong footprint", k == fast)
				}
				for word := 0; word < len(want); word += 4 {
					if marked := target.WrittenMap()[word/4] != 0; marked != (slices.Max(want[word:word+4]) != 0) {
						t.Fatalf("shortcuts %v: the word at %d has the mark %v", k == fast, word, marked)
					}
				}
			}
		})
	}
}

// within returns the ranges in a buffer, relative to its start.
func within(ranges []check.Range, base uint64, size int) (found []check.Range) {
	for _, r := range ranges {
		if r.Start-base < uint64(size) {
			found = append(found, check.Range{Start: r.Start - base, End: r.End - base})
		}
	}
	return found
}
