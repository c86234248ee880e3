package ir

import (
	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// FormatOf returns the floating-point format of a type, and how many values of it a
// register holds. That is none for an integer type.
func FormatOf(t ptx.Type) (f fp.Format, count uint) {
	switch t {
	case ptx.F16:
		return fp.F16, 1
	case ptx.F16x2:
		return fp.F16, 2
	case ptx.BF16:
		return fp.BF16, 1
	case ptx.BF16x2:
		return fp.BF16, 2
	case ptx.TF32:
		return fp.TF32, 1
	case ptx.F32:
		return fp.F32, 1
	case ptx.F64:
		return fp.F64, 1
	case ptx.E4M3x2:
		return fp.E4M3, 2
	case ptx.E5M2x2:
		return fp.E5M2, 2
	default:
		return f, 0
	}
}

// IsFloat reports whether a type holds floating-point values of any format.
func IsFloat(t ptx.Type) bool {
	_, count := FormatOf(t)
	return count > 0
}

// Bits is the width of a type.
func Bits(t ptx.Type) uint { return 8 * uint(t.Size()) }

// Extend gives the bits above type t the value that its signedness calls for.
func Extend(value uint64, t ptx.Type) uint64 {
	spare := 64 - Bits(t)
	if t.IsSigned() {
		return uint64(int64(value<<spare) >> spare)
	}
	return value << spare >> spare
}

// Limits returns the range of an integer type.
func Limits(t ptx.Type) (least int64, most uint64) {
	if t.IsSigned() {
		return -1 << (Bits(t) - 1), 1<<(Bits(t)-1) - 1
	}
	return 0, 1<<Bits(t) - 1
}

// OfNaN is the integer that a Convert makes of a NaN.
func (k Kind) OfNaN() uint64 {
	if k.From == ptx.F64 || k.Type.Size() == 8 {
		return 1 << (Bits(k.Type) - 1)
	}
	return 0
}

// Flushes reports whether the operation flushes the subnormals of one of its types.
func (k Kind) Flushes(t ptx.Type) bool {
	return k.Flush != NoFlush && (k.Code != Convert || t == ptx.F32)
}
