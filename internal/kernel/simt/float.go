package simt

import (
	"math"

	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(func(d *decoder) { decodeFloatArithmetic(d, d.takeType()) }, "fma", "rcp", "sqrt")
	define(decodeCopySign, "copysign")
}

func decodeFloatArithmetic(d *decoder, t ptx.Type) {
	switch kind := d.takeFloatKind(t); d.in.Opcode {
	case "add", "sub", "mul":
		decodeFloatBinary(d, kind)
	case "fma", "mad":
		decodeFused(d, kind)
	case "div", "rcp", "sqrt":
		decodeQuotient(d, kind)
	case "min", "max":
		decodeFloatExtreme(d, kind)
	case "abs", "neg":
		decodeFloatSign(d, kind)
	default:
		d.refuseType(t)
	}
}

func (d *decoder) takeFloatResult(kind floatKind, mode fp.Rounding) floatResult {
	return floatResult{floatKind: kind, mode: mode, sat: kind.hasFlushAndSaturate() && d.take("sat")}
}

// isNative reports whether the host's own arithmetic gives the result.
func (r floatResult) isNative() bool {
	return r.mode == fp.NearestEven && !r.isHalf() && !r.ftz && !r.sat
}

func emitNative(d *decoder, t ptx.Type) {
	if t == ptx.F64 {
		emitBinary(d, t, t, t, nativeRows[float64](d.in.Opcode))
		return
	}
	operation := nativeRows[float32](d.in.Opcode)
	emitBinary(d, t, t, t, func(r, a, b *[warpSize]float32) {
		operation(r, a, b)
		canonicalizeNaNs(r)
	})
}

func nativeRows[F laneFloat](opcode string) func(r, a, b *[warpSize]F) {
	switch opcode {
	case "add":
		return addRows[F]
	case "sub":
		return subtractRows[F]
	case "mul":
		return multiplyRows[F, F, F]
	case "div":
		return divideRows[F]
	case "min":
		return minNumberRows[F]
	}
	return maxNumberRows[F]
}

func decodeFloatBinary(d *decoder, kind floatKind) {
	modes := roundings
	if kind.isHalf() {
		modes = roundings[:1]
	}
	mode := fp.Rounding(max(d.choice(modes...), 0))
	switch result, f := d.takeFloatResult(kind, mode), kind.format; {
	case result.isNative():
		emitNative(d, kind.t)
	case d.in.Opcode == "add":
		emitFloat(d, result, 2, func(a, b, _ float64) float64 { return f.Sum(a, b, mode) })
	case d.in.Opcode == "sub":
		emitFloat(d, result, 2, func(a, b, _ float64) float64 { return f.Sum(a, -b, mode) })
	default:
		emitFloat(d, result, 2, func(a, b, _ float64) float64 { return f.Product(a, b, mode) })
	}
}

// outOfBoundsNaN is what a tensor copy stores for a 16-bit element that lies
// outside the tensor, if it is asked for NaNs.
const outOfBoundsNaN = 0x7ff7

func decodeFused(d *decoder, kind floatKind) {
	if kind.isHalf() && d.in.Opcode == "mad" {
		d.refuseType(kind.t)
	}
	modes := roundings
	if kind.format == fp.F16 {
		modes = roundings[:1]
	}
	mode := fp.Rounding(d.oneOf(modes...))
	result := d.takeFloatResult(kind, mode)
	result.relu = kind.isHalf() && !result.sat && d.take("relu")
	switch t, f := kind.t, kind.format; {
	case result.isNative() && t == ptx.F32:
		emitTernary(d, t, t, fusedRows32)
	case result.isNative():
		emitTernary(d, t, t, fusedRows64)
	case kind.isHalf() && !kind.ftz && d.take("oob"):
		outside := math.Float64bits(f.Decode(outOfBoundsNaN))
		emitFloat(d, result, 3, func(a, b, c float64) float64 {
			if math.Float64bits(a) == outside || math.Float64bits(b) == outside {
				return 0
			}
			return f.Fused(a, b, c, mode)
		})
	default:
		emitFloat(d, result, 3, func(a, b, c float64) float64 { return f.Fused(a, b, c, mode) })
	}
}

func decodeQuotient(d *decoder, kind floatKind) {
	if kind.isHalf() {
		d.refuseType(kind.t)
	}
	op, mode := d.in.Opcode, fp.NearestEven
	kind.ftz = kind.ftz || op == "rcp" && d.take("ftz")
	if d.take("approx") {
		emitApproximation(d, kind)
		return
	}
	if op != "div" || kind.t != ptx.F32 || !d.take("full") {
		mode = fp.Rounding(d.oneOf(roundings...))
	}
	switch result, f := (floatResult{floatKind: kind, mode: mode}), kind.format; {
	case op == "sqrt":
		emitFloat(d, result, 1, func(a, _, _ float64) float64 { return f.Root(a, mode) })
	case op == "rcp":
		emitFloat(d, result, 1, func(a, _, _ float64) float64 { return f.Quotient(1, a, mode) })
	case result.isNative():
		emitNative(d, kind.t)
	default:
		emitFloat(d, result, 2, func(a, b, _ float64) float64 { return f.Quotient(a, b, mode) })
	}
}

func decodeFloatExtreme(d *decoder, kind floatKind) {
	keepNaN := kind.t != ptx.F64 && d.take("NaN")
	xorSign := kind.t != ptx.F64 && d.take("xorsign")
	if xorSign {
		d.require("abs")
	}
	result := floatResult{floatKind: kind}
	if !keepNaN && !xorSign && result.isNative() {
		emitNative(d, kind.t)
		return
	}
	direction := 1.0
	if d.in.Opcode == "max" {
		direction = -1
	}
	extreme := func(a, b float64) float64 { return direction * minNumber(direction*a, direction*b) }
	emitFloat(d, result, 2, func(a, b, _ float64) float64 {
		switch {
		case keepNaN && (math.IsNaN(a) || math.IsNaN(b)):
			return math.NaN()
		case xorSign:
			return math.Copysign(extreme(math.Abs(a), math.Abs(b)), math.Copysign(1, a)*math.Copysign(1, b))
		}
		return extreme(a, b)
	})
}

func decodeFloatSign(d *decoder, kind floatKind) {
	negate, result := d.in.Opcode == "neg", floatResult{floatKind: kind}
	switch t := kind.t; {
	case kind.ftz && negate:
		emitFloat(d, result, 1, func(a, _, _ float64) float64 { return -a })
	case kind.ftz:
		emitFloat(d, result, 1, func(a, _, _ float64) float64 { return math.Abs(a) })
	case t == ptx.F64 && !negate: // a NaN keeps its sign
		emitUnary(d, t, t, func(r, a *floatRow) {
			for i, x := range a {
				if r[i] = x; !math.IsNaN(x) {
					r[i] = math.Abs(x)
				}
			}
		})
	case t == ptx.F64:
		emitSignChange[uint64](d, kind, negate)
	default:
		emitSignChange[uint32](d, kind, negate)
	}
}

func emitSignChange[W rowWord](d *decoder, kind floatKind, negate bool) {
	signs := W(kind.format.SignBit())
	signs |= signs << (16 * (kind.count - 1))
	kept, flipped := ^signs, W(0)
	if negate {
		kept, flipped = ^W(0), signs
	}
	emitUnary(d, kind.t, kind.t, func(r, a *[warpSize]W) {
		for i := range r {
			r[i] = a[i]&kept ^ flipped
		}
	})
}

func decodeCopySign(d *decoder) {
	t := d.takeType(ptx.F32, ptx.F64)
	sign := floatKinds[t].format.SignBit()
	emitLanes(d, func(a, b, _, _ uint64) uint64 { return a&sign | b&^sign }, t, t, t)
}
