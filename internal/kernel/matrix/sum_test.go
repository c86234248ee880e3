package matrix

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/fp"
)

// The instructions' results are tested in package tensorcore, on whichever path the CPU takes.
func TestWideSumMatchesPortableSum(t *testing.T) {
	if !hasVectors {
		t.Skip("this CPU has no vector path")
	}
	r := rand.New(rand.NewPCG(1, 2))
	random := func(n int) (values []float64) {
		for range n {
			values = append(values, r.NormFloat64())
		}
		return values
	}
	for n := 8; n <= 256; n += 8 {
		m, k := 1+r.IntN(16), 1+r.IntN(32)
		wide := sum{d: random(m*n + 1), a: random(m * k), b: random(2 * k * n), rowsStep: k, m: m, n: n, k: k}
		for range m * k {
			wide.rows = append(wide.rows, r.Int32N(int32(2*k)))
		}
		portable := wide
		portable.d = slices.Clone(wide.d)
		wide.accumulate(fp.NearestEven)
		portable.accumulatePortably(fp.NearestEven)
		if !slices.Equal(wide.d, portable.d) {
			t.Errorf("the sums differ for m=%d n=%d k=%d", m, n, k)
		}
	}
}
