package cuda_test

import (
	"math"
	"testing"

	"github.com/cuasync/cuasync/cuda"
)

// Each finite value is worked out from its fields, as IEEE 754 defines it. The midpoint
// of two neighbours must go to the even one, and anything beside it to the nearer.
func TestEveryHalfAndEveryTie(t *testing.T) {
	for _, format := range []struct {
		fractionBits, bias int
		narrow             func(float32) uint16
		widen              func(uint16) float32
	}{
		{10, 15, func(v float32) uint16 { return cuda.ToFloat16(v).Bits }, func(b uint16) float32 { return cuda.Float16{Bits: b}.Float32() }},
		{7, 127, func(v float32) uint16 { return cuda.ToBFloat16(v).Bits }, func(b uint16) float32 { return cuda.BFloat16{Bits: b}.Float32() }},
	} {
		one := 1 << format.fractionBits
		value := func(bits int) float64 {
			exponent, fraction := bits/one, bits%one
			return math.Ldexp(float64(min(exponent, 1)*one+fraction), max(exponent, 1)-format.bias-format.fractionBits)
		}
		infinity := (2*format.bias + 1) * one
		for bits := range infinity {
			exact, tie := float32(value(bits)), float32((value(bits)+value(bits+1))/2)
			if got := format.widen(uint16(bits)); got != exact {
				t.Fatalf("%#x widens to %g, want %g", bits, got, exact)
			}
			for v, want := range map[float32]int{
				exact: bits, math.Nextafter32(tie, 0): bits, tie: bits + bits%2, math.Nextafter32(tie, math.MaxFloat32): bits + 1,
			} {
				if plus, minus := format.narrow(v), format.narrow(-v); int(plus) != want || int(minus) != want|0x8000 {
					t.Fatalf("±%g narrows to %#x and %#x, want %#x", v, plus, minus, want)
				}
			}
		}
		if got := format.narrow(math.MaxFloat32); int(got) != infinity {
			t.Errorf("the largest float32 narrows to %#x", got)
		}
		if got := format.widen(format.narrow(math.Float32frombits(0x7f800001))); !math.IsNaN(float64(got)) {
			t.Errorf("a NaN with a small payload comes back as %g", got)
		}
		for _, special := range []float64{math.Inf(1), math.Inf(-1), math.NaN()} {
			if got := float64(format.widen(format.narrow(float32(special)))); got != special && (!math.IsNaN(got) || !math.IsNaN(special)) {
				t.Errorf("%g comes back as %g", special, got)
			}
		}
	}
}
