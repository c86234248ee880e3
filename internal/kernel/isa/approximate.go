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
	"sin":  func(a, _, _ float64) float64 { return math.Sin(a) },
	"cos":  func(a, _, _ float64) float64 { return math.Cos(a) },
	"tanh": func(a, _, _ float64) float64 { return math.Tanh(a) },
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
		approximateUpperWord(d)
	case t == ptx.F64 && op == "rsqrt":
		d.finish(on(ir.Div, t), d.double(1), d.value(on(ir.Sqrt, t), d.sources(t)...))
	case t == ptx.F64:
		d.RefuseType(t)
	case op == "rsqrt" || op == "lg2":
		widen := conversion(ptx.F64, t)
		widen.Flush = k.Flush // No result is subnormal.
		x := d.value(widen, d.sources(t)...)
		if op == "lg2" {
			x = d.log2(x)
		} else {
			x = d.value(on(ir.Div, ptx.F64), d.double(1), d.value(on(ir.Sqrt, ptx.F64), x))
		}
		d.finish(conversion(t, ptx.F64), x)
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

// log2 is within 2**-39 of the logarithm of an f64 that is not subnormal.
func (d *Decoder) log2(x ir.Reg) ir.Reg {
	const f, bits = ptx.F64, ptx.B64
	// x is m * 2**e, with m within a factor of the square root of 2 from 1.
	above := d.value(on(ir.Sub, bits), x, d.double(math.Sqrt2/2))
	e := d.value(on(ir.Shr, ptx.S32), d.value(conversion(ptx.B32, bits), d.value(on(ir.Shr, bits), above, d.word(32))), d.word(20))
	m := d.value(on(ir.Sub, bits), x, d.value(on(ir.And, bits), above, d.constant(0xfff<<52, bits)))
	// The logarithm of m is 2 * (s + s**3/3 + s**5/5 + ...).
	s := d.value(on(ir.Div, f), d.value(on(ir.Sub, f), m, d.double(1)), d.value(on(ir.Add, f), m, d.double(1)))
	square, sum := d.value(on(ir.Mul, f), s, s), d.double(2*math.Log2E/13)
	for power := 11.0; power > 0; power -= 2 {
		sum = d.value(on(ir.MulAdd, f), sum, square, d.double(2*math.Log2E/power))
	}
	result := d.value(on(ir.MulAdd, f), sum, s, d.value(conversion(f, ptx.S32), e))
	unless := func(r ir.Relation, bound float64, instead ir.Reg) {
		result = d.value(on(ir.Select, f), instead, result, d.value(comparison(r, f), x, d.double(bound)))
	}
	unless(ir.Equal, math.Inf(1), x)
	unless(ir.Equal, 0, d.double(math.Inf(-1)))
	unless(ir.Less|ir.Unordered, 0, d.double(math.NaN()))
	return result
}

// approximateUpperWord is the gross rcp or rsqrt that reads and writes only the upper 32
// bits of an f64.
func approximateUpperWord(d *Decoder) {
	const f, bits, upper = ptx.F64, ptx.B64, 0xffffffff00000000
	flushed := func(x ir.Reg) ir.Reg {
		tiny := d.value(comparison(ir.Equal, bits), d.value(on(ir.And, bits), x, d.double(math.Inf(1))), d.constant(0, bits))
		return d.value(on(ir.And, bits), x, d.value(on(ir.Select, bits), d.constant(1<<63, bits), d.constant(upper, bits), tiny))
	}
	x := flushed(d.sources(f)[0])
	if d.In.Opcode == "rsqrt" {
		x = d.value(on(ir.Sqrt, f), x)
	}
	x = d.value(on(ir.Div, f), d.double(1), x)
	d.finish(on(ir.Select, f), flushed(x), d.constant(fp.F64.NaN()&upper, bits), d.value(comparison(ir.Equal, f), x, x))
}
