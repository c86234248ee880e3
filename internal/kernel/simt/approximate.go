package simt

import (
	"math"

	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// An approximate instruction computes in double precision, and rounds. That is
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
	"ex2":   func(a, _, _ float64) float64 { return exp2(a) },
	"tanh":  func(a, _, _ float64) float64 { return math.Tanh(a) },
	"div": func(a, b, _ float64) float64 {
		if math.Abs(b) > 0x1p126 { // the reciprocal of b is taken to be zero
			return a * math.Copysign(0, b)
		}
		return a / b
	},
}

// exp2Limit is an exponent beyond the range of every format that ex2 takes.
const exp2Limit = 200

// exp2Terms is the Taylor series of 2**x, from its highest term down. For |x| up to
// 1/2 it is within 2**-36.
var exp2Terms = func() (terms [10]float64) {
	for k, term := 0, 1.0; k < len(terms); k++ {
		terms[len(terms)-1-k] = term
		term *= math.Ln2 / float64(k+1)
	}
	return terms
}()

// exp2 uses only operations that vector code repeats exactly, so that a result does
// not depend on the processor.
func exp2(x float64) float64 {
	x = max(-exp2Limit, min(x, exp2Limit))
	whole, sum := math.RoundToEven(x), exp2Terms[0]
	for _, term := range exp2Terms[1:] {
		sum = math.FMA(sum, x-whole, term)
	}
	return sum * math.Float64frombits(uint64(1023+int(whole))<<52)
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
