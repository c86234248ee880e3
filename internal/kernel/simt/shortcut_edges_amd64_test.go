package simt

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/vector"
)

// TestShortcutsAgreeAtTheEdges feeds the handlers ties, subnormals and extremes, but
// no NaN, which would make them decline.
func TestShortcutsAgreeAtTheEdges(t *testing.T) {
	withEachSet(t, func(t *testing.T) {
		g, rng := newTestGPU(t), rand.New(rand.NewPCG(3, 4))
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
			fast, plain := bothWays(g, strings.Replace(trialKernel(s.statement(), s.operands[0], 0), "@p6 ", "", 1))
			if !hasHandler(fast, handler) {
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
