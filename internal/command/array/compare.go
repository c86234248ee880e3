package array

import (
	"bytes"
	"fmt"
	"math/cmplx"
	"slices"
)

// DefaultTolerance returns a tolerance that allows for rounding in a short computation.
func (e Element) DefaultTolerance() float64 {
	switch e {
	case "bf16", "f16":
		return 1e-2
	case "f64", "complex<f64>":
		return 1e-9
	}
	return 1e-4
}

// Compare returns an error that describes how two arrays differ, if they do. Integers
// must be equal. A float may be off by tolerance * (1 + |want|), and NaN matches NaN.
func Compare(got, want Array, tolerance float64) error {
	if !got.Accepts(want.Type) {
		return fmt.Errorf("it is %s, but %s is expected", got.Type, want.Type)
	}
	first, count := 0, 0
	for i := range got.Len() {
		if !got.Element.matches(got.at(i), want.at(i), tolerance) {
			if count++; count == 1 {
				first = i
			}
		}
	}
	if count == 0 {
		return nil
	}
	values := fmt.Sprintf("is %s, but %s is expected", got.Element.format(got.at(first)), want.Element.format(want.at(first)))
	if len(got.Shape) == 0 {
		return fmt.Errorf("it %s", values)
	}
	return fmt.Errorf("%d of %d elements differ; the one at %v %s", count, got.Len(), got.position(first), values)
}

func (e Element) matches(got, want []byte, tolerance float64) bool {
	switch {
	case bytes.Equal(got, want):
		return true
	case e.kind() != floating && e.kind() != pair:
		return false
	}
	x, y := e.number(got), e.number(want)
	if cmplx.IsNaN(y) {
		return cmplx.IsNaN(x)
	}
	return x == y || !cmplx.IsInf(y) && cmplx.Abs(x-y) <= tolerance*(1+cmplx.Abs(y))
}

// position returns an element's index in each dimension.
func (a Array) position(i int) []int {
	indices := make([]int, len(a.Shape))
	for d, size := range slices.Backward(a.Shape) {
		indices[d], i = i%size, i/size
	}
	return indices
}
