package interpret

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func onIntegers(k ir.Kind) Func {
	switch k.From {
	case ptx.S8:
		return onInteger[int8, uint32](k)
	case ptx.U8, ptx.B8:
		return onInteger[uint8, uint32](k)
	case ptx.S16:
		return onInteger[int16, uint32](k)
	case ptx.U16, ptx.B16:
		return onInteger[uint16, uint32](k)
	case ptx.S32:
		return onInteger[int32, uint32](k)
	case ptx.S64:
		return onInteger[int64, uint64](k)
	case ptx.U64, ptx.B64:
		return onInteger[uint64, uint64](k)
	default:
		return onInteger[uint32, uint32](k)
	}
}

func onInteger[T integer, W word](k ir.Kind) Func {
	switch k.Code {
	case ir.Add:
		return binary(addRows[W])
	case ir.Sub:
		return binary(subtractRows[W])
	case ir.MulHigh:
		if k.From.Size() == 8 {
			return binary(multiplyHighRows64[T])
		}
		return binary(multiplyHighRows[T, W](ir.Bits(k.From)))
	case ir.Div:
		return binary(quotientRows[T, W])
	case ir.Rem:
		return binary(remainderRows[T, W])
	case ir.Neg:
		return unary(negateRows[W])
	case ir.Abs:
		return unary(absRows[T, W])
	case ir.Min:
		return binary(minRows[T, W])
	case ir.Max:
		return binary(maxRows[T, W])
	case ir.And:
		return binary(andRows[W])
	case ir.Or:
		return binary(orRows[W])
	case ir.Xor:
		return binary(xorRows[W])
	case ir.Not:
		return unary(notRows[W])
	case ir.Shl:
		return binary(shiftLeftRows[W])
	case ir.Shr:
		return binary(shiftRightRows[T, W])
	case ir.FunnelLeft:
		return ternary(funnelLeftRows)
	case ir.FunnelRight:
		return ternary(funnelRightRows)
	case ir.Extract:
		return ternary(extractRows)
	case ir.Permute:
		return ternary(permuteRows)
	case ir.CountOnes:
		return unary(countOnesRows[W])
	case ir.LeadingZeros:
		return unary(leadingZerosRows[W])
	case ir.Reverse:
		return unary(reverseRows[W])
	case ir.Compare:
		return comparing[T, W]
	default:
		if k.Type.Size() == 8 {
			return resizing[T, W, uint64](k)
		}
		return resizing[T, W, uint32](k)
	}
}

// resizing handles the primitives whose result, in words of D, may have another width
// than their arguments.
func resizing[T integer, W, D word](k ir.Kind) Func {
	switch k.Code {
	case ir.Mul:
		return binary(multiplyRows[T, W, D])
	case ir.MulAdd:
		return ternary(multiplyAddRows[T, W, D])
	case ir.Pack:
		return binary(packRows[D](ir.Bits(k.From)))
	case ir.Convert:
		return unary(extendRows[T, W, D])
	default:
		panic("interpret: no integer operation " + k.String())
	}
}

func comparing[T number, W element](op *ir.Op, registers, result unsafe.Pointer, _ ir.Mask) {
	*(*ir.Mask)(result) = compareRows[T](op.Relation, arg[W](op, registers, 0), arg[W](op, registers, 1))
}

// compareRows returns the lanes in which a relation holds.
func compareRows[T number, W element](r ir.Relation, a, b *[warpSize]W) (m ir.Mask) {
	if r&ir.Unordered != 0 {
		return ^compareRows[T](r^(ir.Less|ir.Equal|ir.Greater|ir.Unordered), a, b)
	}
	if r&(ir.Less|ir.Greater) == ir.Greater {
		a, b, r = b, a, r^(ir.Less|ir.Greater)
	}
	switch r {
	case ir.Equal:
		for i := warpSize - 1; i >= 0; i-- {
			m += m + bitOf(T(a[i]) == T(b[i]))
		}
	case ir.Less | ir.Greater:
		for i := warpSize - 1; i >= 0; i-- {
			m += m + (bitOf(T(a[i]) < T(b[i])) | bitOf(T(a[i]) > T(b[i])))
		}
	case ir.Less:
		for i := warpSize - 1; i >= 0; i-- {
			m += m + bitOf(T(a[i]) < T(b[i]))
		}
	case ir.Less | ir.Equal:
		for i := warpSize - 1; i >= 0; i-- {
			m += m + bitOf(T(a[i]) <= T(b[i]))
		}
	case ir.Less | ir.Equal | ir.Greater:
		for i := warpSize - 1; i >= 0; i-- {
			m += m + (bitOf(T(a[i]) <= T(b[i])) | bitOf(T(a[i]) > T(b[i])))
		}
	default:
	}
	return m
}

// bitOf is written so that it compiles to no branch.
func bitOf(b bool) (bit ir.Mask) {
	if b {
		bit = 1
	}
	return bit
}
