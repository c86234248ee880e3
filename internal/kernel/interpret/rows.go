package interpret

import (
	"math"
	"math/bits"

	"github.com/cuasync/cuasync/internal/kernel/fp"
)

// These loops have no call in them. The result may be the same row as an argument.
// T is the operation's type and W its row's.

type number interface{ integer | float }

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

func negateRows[W word](r, a *[warpSize]W) {
	for i := range r {
		r[i] = -a[i]
	}
}

func absRows[T integer, W word](r, a *[warpSize]W) {
	for i := range r {
		r[i] = W(max(T(a[i]), -T(a[i])))
	}
}

func multiplyRows[T number, W, D element](r *[warpSize]D, a, b *[warpSize]W) {
	for i := range r {
		r[i] = D(T(a[i])) * D(T(b[i]))
	}
}

func multiplyAddRows[T integer, W, D word](r *[warpSize]D, a, b *[warpSize]W, c *[warpSize]D) {
	for i := range r {
		r[i] = D(T(a[i]))*D(T(b[i])) + c[i]
	}
}

// quotientRows gives all ones for a division by zero, which PTX leaves open.
func quotientRows[T integer, W word](r, a, b *[warpSize]W) {
	for i := range r {
		if T(b[i]) == 0 {
			r[i] = ^W(0)
		} else {
			r[i] = W(T(a[i]) / T(b[i]))
		}
	}
}

func remainderRows[T integer, W word](r, a, b *[warpSize]W) {
	for i := range r {
		if T(b[i]) == 0 {
			r[i] = ^W(0)
		} else {
			r[i] = W(T(a[i]) % T(b[i]))
		}
	}
}

func minRows[T integer, W word](r, a, b *[warpSize]W) {
	for i := range r {
		r[i] = W(min(T(a[i]), T(b[i])))
	}
}

func maxRows[T integer, W word](r, a, b *[warpSize]W) {
	for i := range r {
		r[i] = W(max(T(a[i]), T(b[i])))
	}
}

func andRows[W word](r, a, b *[warpSize]W) {
	for i := range r {
		r[i] = a[i] & b[i]
	}
}

func orRows[W word](r, a, b *[warpSize]W) {
	for i := range r {
		r[i] = a[i] | b[i]
	}
}

func xorRows[W word](r, a, b *[warpSize]W) {
	for i := range r {
		r[i] = a[i] ^ b[i]
	}
}

func notRows[W word](r, a *[warpSize]W) {
	for i := range r {
		r[i] = ^a[i]
	}
}

// Go, like PTX, treats a shift past the width as a shift by the width.

func shiftLeftRows[W word](r, a *[warpSize]W, n *[warpSize]uint32) {
	for i := range r {
		r[i] = a[i] << n[i]
	}
}

func shiftRightRows[T integer, W word](r, a *[warpSize]W, n *[warpSize]uint32) {
	for i := range r {
		r[i] = W(T(a[i]) >> n[i])
	}
}

func convertRows[D, A element](r *[warpSize]D, a *[warpSize]A) {
	for i := range r {
		r[i] = D(a[i])
	}
}

func extendRows[T integer, W, D word](r *[warpSize]D, a *[warpSize]W) {
	for i := range r {
		r[i] = D(T(a[i]))
	}
}

func divideRows[F float](r, a, b *[warpSize]F) {
	for i := range r {
		r[i] = a[i] / b[i]
	}
}

func minNumberRows[F float](r, a, b *[warpSize]F) {
	for i := range r {
		r[i] = fp.MinNumber(a[i], b[i])
	}
}

func maxNumberRows[F float](r, a, b *[warpSize]F) {
	for i := range r {
		r[i] = -fp.MinNumber(-a[i], -b[i])
	}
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

func multiplyHighRows[T integer, W word](width uint) func(r, a, b *[warpSize]W) {
	return func(r, a, b *[warpSize]W) {
		for i := range r {
			r[i] = W(int64(T(a[i])) * int64(T(b[i])) >> (width & 63))
		}
	}
}

func multiplyHighRows64[T integer](r, a, b *[warpSize]uint64) {
	for i := range r {
		high, _ := bits.Mul64(a[i], b[i])
		if T(a[i]) < 0 {
			high -= b[i]
		}
		if T(b[i]) < 0 {
			high -= a[i]
		}
		r[i] = high
	}
}

func funnelLeftRows(r, low, high, count *[warpSize]uint32) {
	for i := range r {
		r[i] = uint32((uint64(high[i])<<32 | uint64(low[i])) << (count[i] % 32) >> 32)
	}
}

func funnelRightRows(r, low, high, count *[warpSize]uint32) {
	for i := range r {
		r[i] = uint32((uint64(high[i])<<32 | uint64(low[i])) >> (count[i] % 32))
	}
}

func extractRows(r, a, position, length *[warpSize]uint32) {
	for i := range r {
		r[i] = a[i] >> uint8(position[i]) &^ (math.MaxUint32 << uint8(length[i]))
	}
}

func permuteRows(r, low, high, selectors *[warpSize]uint32) {
	for i, selector := range selectors {
		bytes, result := uint64(high[i])<<32|uint64(low[i]), uint32(0)
		for range 4 {
			b := int8(bytes >> (selector & 7 * 8))
			if selector&8 != 0 {
				b >>= 7
			}
			result, selector = result>>8|uint32(b)<<24, selector>>4
		}
		r[i] = result
	}
}

func packRows[D word](width uint) func(r *[warpSize]D, low, high *[warpSize]uint32) {
	return func(r *[warpSize]D, low, high *[warpSize]uint32) {
		for i := range r {
			r[i] = D(high[i])<<(width&63) | D(low[i])&(1<<(width&63)-1)
		}
	}
}

func countOnesRows[W word](r *[warpSize]uint32, a *[warpSize]W) {
	for i := range r {
		r[i] = uint32(bits.OnesCount64(uint64(a[i])))
	}
}

func leadingZerosRows[W word](r *[warpSize]uint32, a *[warpSize]W) {
	for i := range r {
		r[i] = uint32(bits.Len64(uint64(^W(0))) - bits.Len64(uint64(a[i])))
	}
}

func reverseRows[W word](r, a *[warpSize]W) {
	for i := range r {
		r[i] = W(bits.Reverse64(uint64(a[i])) >> bits.LeadingZeros64(uint64(^W(0))))
	}
}

func rootRows[F float](r, a *[warpSize]F) {
	for i := range r {
		r[i] = F(math.Sqrt(float64(a[i])))
	}
}
