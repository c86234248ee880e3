package cuda

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/kernel/fp"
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

// ToFloat16 rounds to the nearest Float16, with ties to even. A value out of range
// becomes an infinity.
func ToFloat16(v float32) Float16 { return Float16{uint16(fp.F16.Encode(float64(v), fp.NearestEven))} }

// ToBFloat16 rounds as [ToFloat16] does.
func ToBFloat16(v float32) BFloat16 {
	return BFloat16{uint16(fp.BF16.Encode(float64(v), fp.NearestEven))}
}

// Float32 converts h exactly.
func (h Float16) Float32() float32 { return fp.HalfToFloat32(h.Bits) }

// Float32 converts h exactly.
func (h BFloat16) Float32() float32 { return fp.BFloatToFloat32(h.Bits) }

// Format prints h as package fmt prints a float32.
func (h Float16) Format(f fmt.State, verb rune) {
	fmt.Fprintf(f, fmt.FormatString(f, verb), h.Float32())
}

// Format prints h as package fmt prints a float32.
func (h BFloat16) Format(f fmt.State, verb rune) {
	fmt.Fprintf(f, fmt.FormatString(f, verb), h.Float32())
}
