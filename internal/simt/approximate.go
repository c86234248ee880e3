package simt

import (
	"math"

	"github.com/cuasync/cuasync/internal/fp"
	"github.com/cuasync/cuasync/internal/ptx"
)

// An approximate instruction gives the double-precision result, rounded. That is
// within the specification's bounds, but not the very bits of any GPU.

func init() {
	define(decodeApproximation, "rsqrt", "sin", "cos", "lg2", "ex2", "tanh")
}

var approximations = map[string]floatFunc{
	"rcp":   func(a, _, _ float64) float64 { return 1 / a },
	"sqrt":  func(a, _, _ float64) float64 { return math.Sqrt(a) },
	"rsqrt": func(a, _, _ float64) float64 { return 1 / math.Sqrt(a) },
	"sin":   func(a, _, _ float64) float64 { return math.Sin(a) },
	"cos":   func(a, _, _ float64) float64 { return math.Cos(a) },
	"lg2":   func(a, _, _ float64) float64 { return math.Log(a) * math.Log2E },
	"ex2":   func(a, _, _ float64) float64 { return math.Exp(a * math.Ln2) },
	"tanh":  func(a, _, _ float64) float64 { return math.Tanh(a) },
	"div": func(a, b, _ float64) float64 {
		if math.Abs(b) > 0x1p126 { // the reciprocal of b is taken to be zero
			return a * math.Copysign(0, b)
		}
		return a / b
	},
}

func decodeApproximation(d *decoder) {
	d.require("approx")
	t := d.takeType(ptx.F32, ptx.F64, ptx.F16, ptx.F16x2, ptx.BF16, ptx.BF16x2)
	kind := floatKinds[t]
	switch op := d.in.Opcode; {
	case kind.isHalf() && op != "tanh" && op != "ex2":
		d.refuseType(t)
	case op == "ex2" && kind.format == fp.BF16:
		d.require("ftz")
		kind.ftz = true
	case op != "tanh" && t == ptx.F32, op == "rsqrt":
		kind.ftz = d.take("ftz")
	}
	emitApproximation(d, kind)
}

func emitApproximation(d *decoder, kind floatKind) {
	op := d.in.Opcode
	switch f := approximations[op]; {
	case kind.t == ptx.F64 && kind.ftz:
		emitLanes(d, func(a, _, _, _ uint64) uint64 { return upperWordOf(f, a) }, kind.t, kind.t)
	case kind.t == ptx.F64 && op != "rsqrt":
		d.refuseType(kind.t)
	case op == "div":
		emitFloat(d, floatResult{floatKind: kind}, 2, f)
	default:
		emitFloat(d, floatResult{floatKind: kind}, 1, f)
	}
}

// upperWordOf is the gross approximation that reads and writes only the upper 32
// bits of an f64.
func upperWordOf(f floatFunc, a uint64) uint64 {
	const upper = 0xffffffff00000000
	x := f(math.Float64frombits(fp.F64.Flush(a&upper)), 0, 0)
	if math.IsNaN(x) {
		return fp.F64.NaN() & upper
	}
	return fp.F64.Flush(math.Float64bits(x)) & upper
}
