package cuda

import (
	"fmt"
	"math"
)

// Float16 is an IEEE half-precision number, which CUDA C++ calls __half. It may be
// the element of a [Buffer], or passed to [Scalar]. The zero value is 0, and ==
// compares bits.
//
// It is a struct so that the conversion Float16(1), which would mean the bits 0x0001,
// does not compile.
type Float16 struct{ Bits uint16 }

// BFloat16 is like [Float16] for CUDA's __nv_bfloat16, which has the range of a
// float32 and 8 bits of precision.
type BFloat16 struct{ Bits uint16 }

// A program converts whole arrays on the host, so these functions work on the bits.
// The emulator's general rounding, which has every mode, takes ten times as long.
const (
	signBit32  = 1 << 31
	infinity32 = 0x7f800000
	infinity16 = 0x7c00
	quietNaN   = 0x7fff // in both formats, as CUDA's conversions give it

	droppedBits = 23 - 10          // of a float32's fraction, in a Float16
	rebias      = (127 - 15) << 23 // the difference between their exponents
)

// ToFloat16 rounds to the nearest Float16, with ties to even. A value out of range
// becomes an infinity.
func ToFloat16(v float32) Float16 {
	const smallestNormal = rebias + 1<<23
	bits := math.Float32bits(v)
	magnitude := bits &^ signBit32
	switch {
	case magnitude > infinity32:
		return Float16{quietNaN}
	case magnitude < smallestNormal:
		// Next to 0.5 a float32 has the spacing of the subnormals, so the sum rounds.
		magnitude = math.Float32bits(math.Float32frombits(magnitude)+0.5) - math.Float32bits(0.5)
	default:
		magnitude = min(shiftToEven(magnitude-rebias, droppedBits), infinity16)
	}
	return Float16{uint16(bits&signBit32>>16 | magnitude)}
}

// ToBFloat16 rounds as [ToFloat16] does.
func ToBFloat16(v float32) BFloat16 {
	bits := math.Float32bits(v)
	if bits&^signBit32 > infinity32 {
		return BFloat16{quietNaN}
	}
	return BFloat16{uint16(shiftToEven(bits, 16))}
}

// shiftToEven shifts right, and rounds to the nearest with ties to even.
func shiftToEven(bits uint32, n int) uint32 { return (bits + 1<<(n-1) - 1 + bits>>n&1) >> n }

// Float32 converts h exactly.
func (h Float16) Float32() float32 {
	const smallestNormal = 1 << 10
	magnitude := uint32(h.Bits) &^ (signBit32 >> 16)
	switch {
	case magnitude >= infinity16:
		magnitude = magnitude<<droppedBits | infinity32
	case magnitude < smallestNormal:
		magnitude = math.Float32bits(float32(magnitude) * 0x1p-24)
	default:
		magnitude = magnitude<<droppedBits + rebias
	}
	return math.Float32frombits(uint32(h.Bits)<<16&signBit32 | magnitude)
}

// Float32 converts h exactly.
func (h BFloat16) Float32() float32 { return math.Float32frombits(uint32(h.Bits) << 16) }

// Format prints h as package fmt prints a float32.
func (h Float16) Format(f fmt.State, verb rune) {
	fmt.Fprintf(f, fmt.FormatString(f, verb), h.Float32())
}

// Format prints h as package fmt prints a float32.
func (h BFloat16) Format(f fmt.State, verb rune) {
	fmt.Fprintf(f, fmt.FormatString(f, verb), h.Float32())
}
