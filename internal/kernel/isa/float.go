package isa

import (
	"math"

	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(func(d *Decoder) { translateFloat(d, d.TakeType()) }, "fma", "rcp", "sqrt")
	define(translateCopySign, "copysign")
}

// roundings are in the order of [fp.Rounding].
var roundings = []string{"rn", "rz", "rm", "rp"}

func isHalf(t ptx.Type) bool {
	format, _ := ir.FormatOf(t)
	return format == fp.F16 || format == fp.BF16
}

func hasFlushAndSaturate(t ptx.Type) bool { return t == ptx.F16 || t == ptx.F16x2 || t == ptx.F32 }

// takeFlush takes the modifier ftz, where arithmetic on t has it.
func (d *Decoder) takeFlush(t ptx.Type) ir.Flush {
	if hasFlushAndSaturate(t) && d.Take("ftz") {
		return ir.FlushRounded
	}
	return ir.NoFlush
}

// takeClamp takes a modifier that limits the result, if it is allowed.
func (d *Decoder) takeClamp(allowed bool, name string, limit ir.Clamp) ir.Clamp {
	if allowed && d.Take(name) {
		return limit
	}
	return 0
}

func translateFloat(d *Decoder, t ptx.Type) {
	code, known := arithmeticCodes[d.In.Opcode]
	if !known || code == ir.Rem || !t.IsFloat() || t == ptx.TF32 {
		d.RefuseType(t)
	}
	k := on(code, t)
	k.Flush = d.takeFlush(t)
	switch code {
	case ir.Add, ir.Sub, ir.Mul:
		translateFloatBinary(d, k)
	case ir.MulAdd:
		translateFused(d, k)
	case ir.Min, ir.Max:
		translateFloatExtreme(d, k)
	case ir.Abs, ir.Neg:
		d.direct(k, 1)
	default:
		translateQuotient(d, k)
	}
}

func translateFloatBinary(d *Decoder, k ir.Kind) {
	modes := roundings
	if isHalf(k.Type) {
		modes = roundings[:1]
	}
	k.Mode = fp.Rounding(max(d.Choice(modes...), 0))
	k.Clamp = d.takeClamp(hasFlushAndSaturate(k.Type), "sat", ir.Saturate)
	// GPUs are reported to flush this product before they round it, and others after.
	if k.Code == ir.Mul && k.Type == ptx.F32 && k.Mode == fp.NearestEven && k.Flush != ir.NoFlush {
		k.Flush = ir.FlushExact
	}
	d.direct(k, 2)
}

// OutOfBoundsNaN is what a tensor copy stores for a 16-bit element that lies
// outside the tensor, if it is asked for NaNs.
const OutOfBoundsNaN = 0x7ff7

func translateFused(d *Decoder, k ir.Kind) {
	format, _ := ir.FormatOf(k.Type)
	half, modes := isHalf(k.Type), roundings
	if half && d.In.Opcode == "mad" {
		d.RefuseType(k.Type)
	}
	if format == fp.F16 {
		modes = roundings[:1]
	}
	k.Mode = fp.Rounding(d.OneOf(modes...))
	k.Clamp = d.takeClamp(hasFlushAndSaturate(k.Type), "sat", ir.Saturate)
	k.Clamp |= d.takeClamp(half && k.Clamp == 0, "relu", ir.NonNegative)
	if !half || k.Flush != ir.NoFlush || !d.Take("oob") {
		d.direct(k, 3)
		return
	}
	outside := math.Float64bits(format.Decode(OutOfBoundsNaN))
	d.byFloatLane(k, 3, func(a, b, c float64) float64 {
		if math.Float64bits(a) == outside || math.Float64bits(b) == outside {
			return 0
		}
		return format.Fused(a, b, c, k.Mode)
	})
}

// translateQuotient handles div, rcp and sqrt.
func translateQuotient(d *Decoder, k ir.Kind) {
	if isHalf(k.Type) {
		d.RefuseType(k.Type)
	}
	if k.Code == ir.Reciprocal && d.Take("ftz") {
		k.Flush = ir.FlushRounded
	}
	if k.Flush != ir.NoFlush && k.Code != ir.Sqrt && k.Type == ptx.F32 {
		k.Flush = ir.FlushExact // as GPUs do
	}
	if d.Take("approx") {
		approximate(d, k)
		return
	}
	if k.Code != ir.Div || k.Type != ptx.F32 || !d.Take("full") {
		k.Mode = fp.Rounding(d.OneOf(roundings...))
	}
	d.direct(k, 1+int(bitOf(k.Code == ir.Div)))
}

func translateFloatExtreme(d *Decoder, k ir.Kind) {
	keepNaN := k.Type != ptx.F64 && d.Take("NaN")
	xorSign := k.Type != ptx.F64 && d.Take("xorsign")
	if xorSign {
		d.Require("abs")
	}
	switch {
	case !keepNaN && !xorSign:
		d.direct(k, 2)
		return
	case !xorSign && k.Type == ptx.F32:
		x := d.sources(k.Type, k.Type)
		d.finish(on(ir.Select, k.Type), d.word(fp.F32.NaN()), d.value(k, x...), d.value(comparison(ir.Unordered, k.Type), x...))
		return
	}
	direction := 1.0
	if k.Code == ir.Max {
		direction = -1
	}
	extreme := func(a, b float64) float64 { return direction * fp.MinNumber(direction*a, direction*b) }
	d.byFloatLane(k, 2, func(a, b, _ float64) float64 {
		switch {
		case keepNaN && (math.IsNaN(a) || math.IsNaN(b)):
			return math.NaN()
		case xorSign:
			return math.Copysign(extreme(math.Abs(a), math.Abs(b)), math.Copysign(1, a)*math.Copysign(1, b))
		}
		return extreme(a, b)
	})
}

func translateCopySign(d *Decoder) {
	t := d.TakeType(ptx.F32, ptx.F64)
	x, bits, sign := d.sources(t, t), bitsType(t.Size()), uint64(1)<<(ir.Bits(t)-1)
	d.write(d.Dst(0, t), on(ir.Or, bits), d.value(on(ir.And, bits), x[0], d.constant(sign, bits)), d.value(on(ir.And, bits), x[1], d.constant(^sign, bits)))
}
