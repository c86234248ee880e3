package check

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRangeSetHoldsExactlyItsRanges(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var set RangeSet
	for range 20 {
		const base = 1 << 30
		model := make([]bool, 6*pageBytes)
		for range random.IntN(2000) {
			start, n := random.IntN(5*pageBytes), random.IntN(1<<random.IntN(9))
			if random.IntN(200) == 0 {
				n = random.IntN(pageBytes)
			}
			set.Add(Range{base + uint64(start), base + uint64(start+n)})
			copy(model[start:], slices.Repeat([]bool{true}, n))
		}
		var want []Range
		for i, in := range model {
			if in && (i == 0 || !model[i-1]) {
				want = append(want, Range{base + uint64(i), base + uint64(i+slices.Index(model[i:], false))})
			}
		}
		if got := Coalesce(set.Drain(nil)); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}
