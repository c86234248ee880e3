package fp

import (
	"math"
	"math/bits"
)

// The operands of each operation must be values of the format. Its result is to
// be passed to Encode or EncodeAll with the same mode, which gives the exact
// result rounded once.

// Sum is a + b, ready for encoding.
func (f Format) Sum(a, b float64, mode Rounding) float64 { return f.Fused(a, 1, b, mode) }

// Product is a * b, ready for encoding.
func (f Format) Product(a, b float64, mode Rounding) float64 {
	// A narrower format's product is exact in a float64.
	if !f.isF64() || mode == NearestEven || !regular(a) || !regular(b) {
		return a * b
	}
	return product(a, b).round(mode)
}

// Fused is a*b + c, ready for encoding.
func (f Format) Fused(a, b, c float64, mode Rounding) float64 {
	switch {
	case mode == Down && math.FMA(a, b, c) == 0:
		// In this mode alone, terms that cancel give a negative zero.
		return -f.Fused(-a, b, -c, Up)
	case !f.isF64():
		return SumToOdd(a*b, c)
	case mode == NearestEven || !regular(a) || !regular(b) || !finite(c):
		return math.FMA(a, b, c)
	case c == 0:
		return product(a, b).round(mode)
	}
	return product(a, b).add(product(c, 1)).round(mode)
}

// FMA is a*b + c, encoded.
func (f Format) FMA(a, b, c float64, mode Rounding) uint64 {
	return f.Encode(f.Fused(a, b, c, mode), mode)
}

// Quotient is a / b, ready for encoding.
func (f Format) Quotient(a, b float64, mode Rounding) float64 {
	// With over twice a narrower format's precision, the float64 quotient cannot
	// land on one of its values or midpoints unless it is exact.
	if !f.isF64() || mode == NearestEven || !regular(a) || !regular(b) {
		return a / b
	}
	ma, ea := normalized(a)
	mb, eb := normalized(b)
	q, remainder := bits.Div64(ma>>1, 0, mb)
	return wide{negative: (a < 0) != (b < 0), lo: q | min(remainder, 1), e: ea - eb - 63}.round(mode)
}

// Root is the square root of a, ready for encoding.
func (f Format) Root(a float64, mode Rounding) float64 {
	if !f.isF64() || mode == NearestEven || !regular(a) || a < 0 {
		return math.Sqrt(a)
	}
	// Scale by an even power of two, so that the residual cannot underflow.
	x, scale := math.Frexp(a)
	x *= float64(1 + scale&1)
	root := math.Sqrt(x)
	m, e := unpack(root)
	m <<= 2
	switch residual := math.FMA(-root, root, x); {
	case residual > 0:
		m++
	case residual < 0:
		m--
	}
	return wide{lo: m, e: e - 2 + scale>>1}.round(mode)
}

// SumToOdd returns a + b, truncated and with its last bit set if it is inexact.
// Rounding that to a narrower format equals rounding the exact sum.
func SumToOdd(a, b float64) float64 {
	sum := a + b
	part := sum - a
	lost := (a - (sum - part)) + (b - part)
	if !(math.Abs(lost) > 0) { // exact, or not finite
		return sum
	}
	v := math.Float64bits(sum)
	return math.Float64frombits((v - (v^math.Float64bits(lost))>>63) | 1)
}

func finite(x float64) bool  { return math.Abs(x) <= math.MaxFloat64 }
func regular(x float64) bool { return x != 0 && finite(x) }

// normalized is unpack with the top bit of m set. x must be regular.
func normalized(x float64) (m uint64, e int) {
	m, e = unpack(x)
	zeros := bits.LeadingZeros64(m)
	return m << zeros, e - zeros
}

// MinNumber is the lesser of two values. It prefers a number to a NaN, and -0 to +0.
func MinNumber[F float32 | float64](a, b F) F {
	switch {
	case a != a:
		return b
	case b != b:
		return a
	}
	return min(a, b)
}
