package fp

import (
	"math"
	"math/bits"
)

// wide is ±(hi * 2**64 + lo) * 2**e, which can hold the product of two float64s.
type wide struct {
	negative bool
	hi, lo   uint64
	e        int
}

// product multiplies regular numbers exactly. It leaves two high bits clear for
// a sum's carry, and twenty low bits clear.
func product(a, b float64) wide {
	ma, ea := normalized(a)
	mb, eb := normalized(b)
	hi, lo := bits.Mul64(ma>>1, mb>>1)
	return wide{(a < 0) != (b < 0), hi, lo, ea + eb + 2}
}

// shifted moves the digits right, and sets the last if any that is set falls off.
func (w wide) shifted(n uint) wide {
	w.e += int(n)
	for n = min(n, 128); n >= 64; n -= 64 {
		w.hi, w.lo = 0, w.hi|min(w.lo, 1)
	}
	w.hi, w.lo = w.hi>>n, w.hi<<(64-n)|w.lo>>n|min(w.lo<<(64-n), 1)
	return w
}

// add sums two products. Digits fall off only when the terms are too far apart
// to cancel, so the sum is exact or has ample digits for rounding.
func (w wide) add(x wide) wide {
	if w.e < x.e {
		w, x = x, w
	}
	x = x.shifted(uint(w.e - x.e))
	var carry uint64
	if w.negative == x.negative {
		w.lo, carry = bits.Add64(w.lo, x.lo, 0)
		w.hi += x.hi + carry
		return w
	}
	if w.hi < x.hi || w.hi == x.hi && w.lo < x.lo {
		w, x = x, w
	}
	w.lo, carry = bits.Sub64(w.lo, x.lo, 0)
	w.hi -= x.hi + carry
	w.negative = w.negative && w.hi|w.lo != 0
	return w
}

func (w wide) round(mode Rounding) float64 {
	w = w.shifted(uint(bits.Len64(w.hi)))
	return math.Float64frombits(F64.round(w.negative, w.lo, w.e, mode))
}
