// Package fp implements the floating-point formats of PTX, and arithmetic that
// is correctly rounded to them in every rounding mode.
//
// A float64 holds any value of any format exactly, so values travel as float64s
// between Decode and Encode.
package fp

import (
	"math"
	"math/bits"
)

// Format is a binary floating-point format with subnormals.
type Format struct {
	exponentBits, fractionBits uint8
	padding                    uint8 // unused low bits
	noInfinity                 bool  // the top exponent holds numbers, and a single NaN
}

// The formats. TF32 lies in the high 19 bits of 32.
var (
	E4M3 = Format{exponentBits: 4, fractionBits: 3, noInfinity: true}
	E5M2 = Format{exponentBits: 5, fractionBits: 2}
	F16  = Format{exponentBits: 5, fractionBits: 10}
	BF16 = Format{exponentBits: 8, fractionBits: 7}
	TF32 = Format{exponentBits: 8, fractionBits: 10, padding: 13}
	F32  = Format{exponentBits: 8, fractionBits: 23}
	F64  = Format{exponentBits: 11, fractionBits: 52}
)

// Bits is the size of a value.
func (f Format) Bits() uint { return uint(1 + f.exponentBits + f.fractionBits + f.padding) }

// SignBit masks a value's sign.
func (f Format) SignBit() uint64 { return 1 << (f.Bits() - 1) }

// NaN is what PTX calls the canonical NaN: every bit set but the sign.
func (f Format) NaN() uint64 { return f.SignBit() - 1<<f.padding }

// Max is the largest finite value.
func (f Format) Max() float64 { return f.Decode(f.overflow() - 1<<f.padding) }

// SmallestNormal is the least positive value that is not subnormal.
func (f Format) SmallestNormal() float64 { return math.Float64frombits(uint64(1024-f.bias()) << 52) }

// Flush turns a subnormal into a zero of the same sign.
func (f Format) Flush(v uint64) uint64 {
	if v&(f.SignBit()-1)>>(f.fractionBits+f.padding) == 0 {
		return v & f.SignBit()
	}
	return v
}

// overflow is the first magnitude that is not finite.
func (f Format) overflow() uint64 {
	if f.noInfinity {
		return f.NaN()
	}
	return (1<<f.exponentBits - 1) << (f.fractionBits + f.padding)
}

func (f Format) isF64() bool { return f.fractionBits == 52 }
func (f Format) bias() int   { return 1<<(f.exponentBits-1) - 1 }

// Decode returns the value in the low bits of v. Padding is ignored, and a NaN
// keeps its sign and payload.
func (f Format) Decode(v uint64) float64 {
	if f.isF64() {
		return math.Float64frombits(v)
	}
	sign := v << (64 - f.Bits()) & (1 << 63)
	magnitude := v & f.NaN()
	widened := magnitude << (52 - f.fractionBits - f.padding)
	switch {
	case magnitude >= f.overflow():
		return math.Float64frombits(sign | widened | 0x7ff<<52)
	case widened < 1<<52: // subnormal: give it the leading one, and subtract that
		one := f.SmallestNormal()
		x := math.Float64frombits(widened|math.Float64bits(one)) - one
		return math.Float64frombits(sign | math.Float64bits(x))
	}
	return math.Float64frombits(sign | (widened + uint64(1023-f.bias())<<52))
}

// Encode rounds x to the format. A NaN becomes the canonical one, except in F64,
// where it keeps its bits. E4M3 has NaN in place of infinity.
func (f Format) Encode(x float64, mode Rounding) uint64 {
	switch {
	case f.isF64():
		return math.Float64bits(x)
	case math.IsNaN(x):
		return f.NaN()
	case math.IsInf(x, 0):
		return f.signed(x < 0, f.overflow())
	}
	m, e := unpack(x)
	return f.round(math.Signbit(x), m, e, mode)
}

// FromInteger rounds an integer, given as its sign and magnitude, to the format.
func (f Format) FromInteger(negative bool, magnitude uint64, mode Rounding) uint64 {
	return f.round(negative, magnitude, 0, mode)
}

func (f Format) signed(negative bool, magnitude uint64) uint64 {
	if negative {
		return magnitude | f.SignBit()
	}
	return magnitude
}

// unpack returns m and e such that a finite |x| is m * 2**e.
func unpack(x float64) (m uint64, e int) {
	v := math.Float64bits(x)
	m, e = v&(1<<52-1), int(v>>52&0x7ff)
	if e == 0 {
		return m, -1074
	}
	return m | 1<<52, e - 1075
}

// round encodes ±m * 2**e. If m was truncated, it must have at least two more
// bits than the format keeps, and its lowest bit must be set.
func (f Format) round(negative bool, m uint64, e int, mode Rounding) uint64 {
	if m == 0 {
		return f.signed(negative, 0)
	}
	zeros := bits.LeadingZeros64(m)
	m <<= zeros
	exponent := e + 63 - zeros + f.bias()
	drop := uint(63 - f.fractionBits)
	if exponent < 1 {
		drop += uint(1 - exponent)
		exponent = 1
	}
	kept, rest := uint64(0), uint64(1) // far below the smallest subnormal
	if drop <= 64 {
		kept, rest = m>>drop, m<<(64-drop)
	}
	if mode.increments(negative, kept, rest) {
		kept++
	}
	// The leading one of kept, and any carry out of it, adds to the exponent.
	exponent = min(exponent, 1<<f.exponentBits)
	magnitude := (uint64(exponent-1)<<f.fractionBits + kept) << f.padding
	if magnitude >= f.overflow() {
		magnitude = f.overflow()
		if !mode.increments(negative, 1, math.MaxUint64) {
			magnitude -= 1 << f.padding
		}
	}
	return f.signed(negative, magnitude)
}

// HalfToFloat32 widens an f16.
func HalfToFloat32(v uint16) float32 { return float32(F16.Decode(uint64(v))) }

// BFloatToFloat32 widens a bf16.
func BFloatToFloat32(v uint16) float32 { return math.Float32frombits(uint32(v) << 16) }
