package simt

import (
	"math"

	"github.com/cuasync/cuasync/internal/kernel/fp"
)

// These loops are the meanings of the commonest instructions. The result may be
// the same row as an operand. T is the instruction's type and W its row's.

type laneNumber interface{ laneInteger | laneFloat }

func addRows[W element](r, a, b *[warpSize]W) {
	for i := range r {
		r[i] = a[i] + b[i]
	}
}

func subtractRows[W element](r, a, b *[warpSize]W) {
	for i := range r {
		r[i] = a[i] - b[i]
	}
}

func negateRows[W rowWord](r, a *[warpSize]W) {
	for i := range r {
		r[i] = -a[i]
	}
}

func absRows[T laneInteger, W rowWord](r, a *[warpSize]W) {
	for i := range r {
		r[i] = W(max(T(a[i]), -T(a[i])))
	}
}

func multiplyRows[T laneNumber, W, D element](r *[warpSize]D, a, b *[warpSize]W) {
	for i := range r {
		r[i] = D(T(a[i])) * D(T(b[i]))
	}
}

func multiplyAddRows[T laneInteger, W, D rowWord](r *[warpSize]D, a, b *[warpSize]W, c *[warpSize]D) {
	for i := range r {
		r[i] = D(T(a[i]))*D(T(b[i])) + c[i]
	}
}

// quotientRows gives all ones for a division by zero, which PTX leaves open.
func quotientRows[T laneInteger, W rowWord](r, a, b *[warpSize]W) {
	for i := range r {
		if T(b[i]) == 0 {
			r[i] = ^W(0)
		} else {
			r[i] = W(T(a[i]) / T(b[i]))
		}
	}
}

func remainderRows[T laneInteger, W rowWord](r, a, b *[warpSize]W) {
	for i := range r {
		if T(b[i]) == 0 {
			r[i] = ^W(0)
		} else {
			r[i] = W(T(a[i]) % T(b[i]))
		}
	}
}

func minRows[T laneInteger, W rowWord](r, a, b *[warpSize]W) {
	for i := range r {
		r[i] = W(min(T(a[i]), T(b[i])))
	}
}

func maxRows[T laneInteger, W rowWord](r, a, b *[warpSize]W) {
	for i := range r {
		r[i] = W(max(T(a[i]), T(b[i])))
	}
}

func andRows[W rowWord](r, a, b *[warpSize]W) {
	for i := range r {
		r[i] = a[i] & b[i]
	}
}

func orRows[W rowWord](r, a, b *[warpSize]W) {
	for i := range r {
		r[i] = a[i] | b[i]
	}
}

func xorRows[W rowWord](r, a, b *[warpSize]W) {
	for i := range r {
		r[i] = a[i] ^ b[i]
	}
}

func notRows[W rowWord](r, a *[warpSize]W) {
	for i := range r {
		r[i] = ^a[i]
	}
}

// Go, like PTX, treats a shift past the width as a shift by the width.

func shiftLeftRows[W rowWord](r, a *[warpSize]W, n *[warpSize]uint32) {
	for i := range r {
		r[i] = a[i] << n[i]
	}
}

func shiftRightRows[T laneInteger, W rowWord](r, a *[warpSize]W, n *[warpSize]uint32) {
	for i := range r {
		r[i] = W(T(a[i]) >> n[i])
	}
}

func selectRows[W rowWord](r, a, b *[warpSize]W, first mask) {
	for i := range r {
		r[i] = b[i] ^ (a[i]^b[i])&-W(first>>i&1)
	}
}

func convertRows[D, A element](r *[warpSize]D, a *[warpSize]A) {
	for i := range r {
		r[i] = D(a[i])
	}
}

func extendRows[T laneInteger, W, D rowWord](r *[warpSize]D, a *[warpSize]W) {
	for i := range r {
		r[i] = D(T(a[i]))
	}
}

func divideRows[F laneFloat](r, a, b *[warpSize]F) {
	for i := range r {
		r[i] = a[i] / b[i]
	}
}

func minNumberRows[F laneFloat](r, a, b *[warpSize]F) {
	for i := range r {
		r[i] = minNumber(a[i], b[i])
	}
}

func maxNumberRows[F laneFloat](r, a, b *[warpSize]F) {
	for i := range r {
		r[i] = -minNumber(-a[i], -b[i])
	}
}

// minNumber prefers a number to a NaN, and -0 to +0.
func minNumber[F laneFloat](a, b F) F {
	switch {
	case a != a:
		return b
	case b != b:
		return a
	}
	return min(a, b)
}

func fusedRows32(r, a, b, c *[warpSize]float32) {
	for i := range r {
		r[i] = float32(fp.SumToOdd(float64(a[i])*float64(b[i]), float64(c[i])))
	}
	canonicalizeNaNs(r)
}

func fusedRows64(r, a, b, c *[warpSize]float64) {
	for i := range r {
		r[i] = math.FMA(a[i], b[i], c[i])
	}
}

// canonicalizeNaNs gives f32 results the one NaN that a GPU produces.
func canonicalizeNaNs(r *[warpSize]float32) {
	for i, x := range r {
		if x != x {
			r[i] = math.Float32frombits(0x7fffffff)
		}
	}
}
