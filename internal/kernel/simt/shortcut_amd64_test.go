package simt_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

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

func TestShortcutsMoveMemory(t *testing.T) { kerneltest.WithEachSet(t, compareMoves) }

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
			g, random := kerneltest.NewGPU(t), rand.New(rand.NewPCG(3, 4))
			g.Lenient = true
			fast, plain := kerneltest.BothWays(g, kerneltest.Wrap(".shared .align 16 .b8 s[2048];", strings.NewReplacer("T", form.name, "V", form.operand, "N", fmt.Sprint(form.size)).Replace(`
				ld.global.v2.b64 {%d1, %d2}, [%b]; mad.wide.u32 %d3, %i, 8, %a; ld.global.v2.b32 {%r2, %r3}, [%d3];
				setp.lt.s32 %p1, %r2, 0; setp.lt.or.s32 %p1, %r3, 0, %p1; @%p1 bra done;
				mad.wide.u32 %d1, %r2, N, %d1; mad.wide.u32 %d2, %r3, N, %d2;
				and.b32 %r4, %r3, 127; mov.u32 %r9, s; mad.lo.u32 %r4, %r4, N, %r9;
				ld.global.T V, [%d1]; st.shared.T [%r4], V;
				cvt.u64.u32 %d4, %r4; cvta.shared.u64 %d4, %d4; ld.T V, [%d4]; st.T [%d2], V;
				done:`)))
			if !kerneltest.HasHandler(fast, form.mover) {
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
			for _, k := range []*simt.Kernel{fast, plain} {
				in, out := kerneltest.Upload(g, data), kerneltest.Upload(g, make([]byte, len(want)))
				target, _ := g.Find(out)
				target.TrackInitialization()
				var f access.Footprint
				simt.WatchOnlySamples(t)
				if err := g.Launch(k, simt.Launch{Grid: kerneltest.Along(threads / block), Block: kerneltest.Along(block), Footprint: &f}, kerneltest.Upload(g, pairs), kerneltest.Upload(g, []uint64{in, out})); err != nil {
					t.Fatal(err)
				}
				if !slices.Equal(kerneltest.Download[byte](g, out, len(want)), want) || len(g.Warnings) > 0 {
					t.Errorf("shortcuts %v: wrong result, or warnings %v", k == fast, g.Warnings)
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

func TestLesserProcessors(t *testing.T) {
	kerneltest.OnLesserProcessors(t, TestEveryThreadHasItsCoordinates, TestRandomControlFlow, TestFaults, TestGlobalMemoryHazards)
}
