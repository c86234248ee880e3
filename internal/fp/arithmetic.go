package fp

import (
	"math"
	"math/bits"
)

// Add returns a + b. As for every operation, the operands must be values of the
// format, and the exact result is rounded once.
func (f Format) Add(a, b float64, mode Rounding) uint64 { return f.FMA(a, 1, b, mode) }

// Mul returns a * b.
func (f Format) Mul(a, b float64, mode Rounding) uint64 {
	// A narrower format's product is exact in a float64.
	if f != F64 || mode == NearestEven || !regular(a) || !regular(b) {
		return f.Encode(a*b, mode)
	}
	return product(a, b).round(f, mode)
}

// FMA returns a*b + c.
func (f Format) FMA(a, b, c float64, mode Rounding) uint64 {
	switch {
	case mode == Down && math.FMA(a, b, c) == 0:
		// In this mode alone, terms that cancel give a negative zero.
		return f.FMA(-a, b, -c, Up) ^ f.SignBit()
	case f != F64:
		return f.Encode(SumToOdd(a*b, c), mode)
	case mode == NearestEven || !regular(a) || !regular(b) || !finite(c):
		return math.Float64bits(math.FMA(a, b, c))
	case c == 0:
		return product(a, b).round(f, mode)
	}
	return product(a, b).add(product(c, 1)).round(f, mode)
}

// Div returns a / b.
func (f Format) Div(a, b float64, mode Rounding) uint64 {
	// With over twice a narrower format's precision, the float64 quotient cannot
	// land on one of its values or midpoints unless it is exact.
	if f != F64 || mode == NearestEven || !regular(a) || !regular(b) {
		return f.Encode(a/b, mode)
	}
	ma, ea := normalized(a)
	mb, eb := normalized(b)
	q, remainder := bits.Div64(ma>>1, 0, mb)
	return f.round((a < 0) != (b < 0), q|min(remainder, 1), ea-eb-63, mode)
}

// Sqrt returns the square root of a.
func (f Format) Sqrt(a float64, mode Rounding) uint64 {
	if f != F64 || mode == NearestEven || !regular(a) || a < 0 {
		return f.Encode(math.Sqrt(a), mode)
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
	return f.round(false, m, e-2+scale>>1, mode)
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
