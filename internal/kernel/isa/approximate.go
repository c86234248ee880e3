package isa

import (
	"math"

	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// An approximate instruction computes in double precision, and rounds. That is
// within the specification's bounds, but not the very bits of any GPU.

func init() {
	define(translateApproximation, "rsqrt", "sin", "cos", "lg2", "ex2", "tanh")
}

var approximations = map[string]func(a, _, _ float64) float64{
	"rcp":   func(a, _, _ float64) float64 { return 1 / a },
	"rsqrt": func(a, _, _ float64) float64 { return 1 / math.Sqrt(a) },
	"sin":   func(a, _, _ float64) float64 { return math.Sin(a) },
	"cos":   func(a, _, _ float64) float64 { return math.Cos(a) },
	"lg2":   func(a, _, _ float64) float64 { return math.Log(a) * math.Log2E },
	"tanh":  func(a, _, _ float64) float64 { return math.Tanh(a) },
}

func translateApproximation(d *Decoder) {
	d.Require("approx")
	t := d.TakeType(ptx.F32, ptx.F64, ptx.F16, ptx.F16x2, ptx.BF16, ptx.BF16x2)
	k, op := on(ir.FloatLanes, t), d.In.Opcode
	switch {
	case isHalf(t) && op != "tanh" && op != "ex2":
		d.RefuseType(t)
	case op == "ex2" && (t == ptx.BF16 || t == ptx.BF16x2):
		d.Require("ftz")
		k.Flush = ir.FlushRounded
	case (op != "tanh" && t == ptx.F32 || op == "rsqrt") && d.Take("ftz"):
		k.Flush = ir.FlushRounded
	}
	if op == "ex2" {
		k.Code = ir.Exp2
	}
	approximate(d, k)
}

// approximate finishes an instruction whose primitive, if it has one, is that of k.
func approximate(d *Decoder, k ir.Kind) {
	op, t := d.In.Opcode, k.Type
	switch f := approximations[op]; {
	case t == ptx.F64 && k.Flush != ir.NoFlush:
		d.byLane(func(a, _, _, _ uint64) uint64 { return upperWordOf(f, a) }, t, t)
	case t == ptx.F64 && op == "rsqrt":
		d.finish(on(ir.Div, t), d.double(1), d.value(on(ir.Sqrt, t), d.sources(t)...))
	case t == ptx.F64:
		d.RefuseType(t)
	case op == "rsqrt":
		widen := conversion(ptx.F64, t)
		widen.Flush = k.Flush // No result is subnormal.
		root := d.value(on(ir.Sqrt, ptx.F64), d.value(widen, d.sources(t)...))
		d.finish(conversion(t, ptx.F64), d.value(on(ir.Div, ptx.F64), d.double(1), root))
	case op == "div":
		// Above 2**126 the reciprocal of the divisor is taken to be zero.
		x := d.sources(t, t)
		huge := d.value(comparison(ir.Greater, t), d.value(on(ir.Abs, t), x[1]), d.single(0x1p126))
		infinite := d.value(on(ir.Or, ptx.B32), d.value(on(ir.And, ptx.B32), x[1], d.word(1<<31)), d.single(math.Inf(1)))
		d.finish(k, x[0], d.value(on(ir.Select, t), infinite, x[1], huge))
	case k.Code == ir.FloatLanes:
		d.byFloatLane(k, 1, f)
	default:
		d.direct(k, 1)
	}
}

func (d *Decoder) double(x float64) ir.Reg { return d.constant(math.Float64bits(x), ptx.F64) }
func (d *Decoder) single(x float64) ir.Reg { return d.word(uint64(math.Float32bits(float32(x)))) }

// upperWordOf is the gross approximation that reads and writes only the upper 32
// bits of an f64.
func upperWordOf(f func(a, _, _ float64) float64, a uint64) uint64 {
	const upper = 0xffffffff00000000
	x := f(math.Float64frombits(fp.F64.Flush(a&upper)), 0, 0)
	if math.IsNaN(x) {
		return fp.F64.NaN() & upper
	}
	return fp.F64.Flush(math.Float64bits(x)) & upper
}
