package interpret

import (
	"math"
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func onFloats(k ir.Kind) Func {
	if k.Mode == fp.NearestEven && k.Flush == ir.NoFlush && k.Clamp == 0 {
		if f := onHostFloats(k); f != nil {
			return f
		}
	}
	switch {
	case k.Code == ir.Compare:
		return compareFloats
	case !ir.IsFloat(k.From):
		return integerToFloat
	case !ir.IsFloat(k.Type):
		return floatToInteger
	}
	return inDoubles(k, floatFunc(k))
}

// onHostFloats returns nil unless the host's own arithmetic gives the result.
func onHostFloats(k ir.Kind) Func {
	switch {
	case k.Code == ir.Convert:
		return hostConversions[[2]ptx.Type{k.Type, k.From}]
	case k.Code == ir.Abs && k.Type == ptx.F64:
		return unary(func(r, a *doubles) {
			for i, x := range a {
				if r[i] = x; !math.IsNaN(x) {
					r[i] = math.Abs(x)
				}
			}
		})
	case k.Code == ir.Neg && k.Type == ptx.F64:
		return changingSign[uint64](k)
	case k.Code == ir.Neg || k.Code == ir.Abs:
		return changingSign[uint32](k)
	case k.From == ptx.F64 && k.Code == ir.MulAdd:
		return ternary(fusedRows64)
	case k.From == ptx.F64:
		return hostArithmetic[float64](k.Code)
	case k.From != ptx.F32:
		return nil
	case k.Code == ir.MulAdd:
		return ternary(fusedRows32)
	}
	f := hostArithmetic[float32](k.Code)
	if f == nil || k.Code == ir.Compare {
		return f
	}
	return func(op *ir.Op, registers, result unsafe.Pointer, m ir.Mask) {
		f(op, registers, result, m)
		canonicalizeNaNs(row[float32](result))
	}
}

var hostConversions = map[[2]ptx.Type]Func{
	{ptx.F32, ptx.S32}: unary(convertRows[float32, int32]),
	{ptx.F32, ptx.U32}: unary(convertRows[float32, uint32]),
	{ptx.F32, ptx.S64}: unary(convertRows[float32, int64]),
	{ptx.F64, ptx.S32}: unary(convertRows[float64, int32]),
	{ptx.F64, ptx.U32}: unary(convertRows[float64, uint32]),
	{ptx.F64, ptx.S64}: unary(convertRows[float64, int64]),
	{ptx.F64, ptx.F32}: unary(convertRows[float64, float32]),
	{ptx.F32, ptx.F64}: unary(func(r *[warpSize]float32, a *doubles) {
		convertRows(r, a)
		canonicalizeNaNs(r)
	}),
}

func hostArithmetic[F float](code ir.Code) Func {
	switch code {
	case ir.Add:
		return binary(addRows[F])
	case ir.Sub:
		return binary(subtractRows[F])
	case ir.Mul:
		return binary(multiplyRows[F, F, F])
	case ir.Div:
		return binary(divideRows[F])
	case ir.Min:
		return binary(minNumberRows[F])
	case ir.Max:
		return binary(maxNumberRows[F])
	case ir.Sqrt:
		return unary(rootRows[F])
	case ir.Compare:
		return comparing[F, F]
	default:
		return nil
	}
}

func changingSign[W word](k ir.Kind) Func {
	format, count := ir.FormatOf(k.Type)
	signs := W(format.SignBit())
	signs |= signs << (16 * (count - 1))
	kept, flipped := ^signs, W(0)
	if k.Code == ir.Neg {
		kept, flipped = ^W(0), signs
	}
	return unary(func(r, a *[warpSize]W) {
		for i := range r {
			r[i] = a[i]&kept ^ flipped
		}
	})
}

// floatFunc gives one result, ready for encoding. It is nil if that is the argument
// itself, or if each operation has its own.
func floatFunc(k ir.Kind) func(a, b, c float64) float64 {
	f, _ := ir.FormatOf(k.Type)
	switch mode := k.Mode; k.Code {
	case ir.Add:
		return func(a, b, _ float64) float64 { return f.Sum(a, b, mode) }
	case ir.Sub:
		return func(a, b, _ float64) float64 { return f.Sum(a, -b, mode) }
	case ir.Mul:
		return func(a, b, _ float64) float64 { return f.Product(a, b, mode) }
	case ir.MulAdd:
		return func(a, b, c float64) float64 { return f.Fused(a, b, c, mode) }
	case ir.Div:
		return func(a, b, _ float64) float64 { return f.Quotient(a, b, mode) }
	case ir.Reciprocal:
		return func(a, _, _ float64) float64 { return f.Quotient(1, a, mode) }
	case ir.Sqrt:
		return func(a, _, _ float64) float64 { return f.Root(a, mode) }
	case ir.Min:
		return func(a, b, _ float64) float64 { return fp.MinNumber(a, b) }
	case ir.Max:
		return func(a, b, _ float64) float64 { return -fp.MinNumber(-a, -b) }
	case ir.Neg:
		return func(a, _, _ float64) float64 { return -a }
	case ir.Abs:
		return func(a, _, _ float64) float64 { return math.Abs(a) }
	case ir.Round:
		return func(a, _, _ float64) float64 { return mode.Integral(a) }
	case ir.Exp2:
		return exp2
	default:
		return nil
	}
}

func exp2(x, _, _ float64) float64 {
	x = max(-ir.Exp2Limit, min(x, ir.Exp2Limit))
	whole, sum := math.RoundToEven(x), ir.Exp2Terms[0]
	for _, term := range ir.Exp2Terms[1:] {
		sum = math.FMA(sum, x-whole, term)
	}
	return sum * math.Float64frombits(uint64(1023+int(whole))<<52)
}
