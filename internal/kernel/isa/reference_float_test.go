package isa_test

import (
	"math"
	"math/big"

	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// The floating-point reference rounds through package fp, which has its own tests
// against math/big.

// floatIn returns element e of v, flushed if the spelling says so.
func (s *spelling) floatIn(v uint64, t ptx.Type, e int) float64 {
	f, _, _ := formatNamed(t)
	x := f.Decode(v >> (uint(e) * f.Bits()))
	if s.has("ftz") && (s.opcode != "cvt" || t == ptx.F32 && s.types[0] != ptx.F16) && math.Abs(x) < f.SmallestNormal() {
		return x * 0
	}
	return x
}

// eachFloat packs the elements of a result, after ftz, sat and relu.
func (s *spelling) eachFloat(t ptx.Type, result func(e int) uint64) (packed uint64) {
	f, count, _ := formatNamed(t)
	for e := range count {
		v := result(e)
		if s.opcode == "testp" {
			return v
		}
		x := s.floatIn(v, t, 0)
		switch {
		case s.has("sat") && !(x > 0), s.has("relu") && x <= 0:
			x = 0
		case s.has("sat"):
			x = min(x, 1)
		}
		packed |= f.Encode(x, fp.NearestEven) << (uint(e) * f.Bits())
	}
	return packed
}

func (s *spelling) mode() fp.Rounding {
	for name, mode := range map[string]fp.Rounding{"rz": fp.TowardZero, "rm": fp.Down, "rp": fp.Up, "rna": fp.NearestAway} {
		if s.has(name, name+"i") {
			return mode
		}
	}
	return fp.NearestEven
}

func (s *spelling) expectedFloat(a, b, c float64) uint64 {
	f, _, _ := formatNamed(s.types[0])
	outside := func(x float64) bool { return math.Float64bits(x) == math.Float64bits(f.Decode(0x7ff7)) }
	// GPUs flush these before they round. A float64 is exact enough to tell.
	if exact, early := map[string]float64{"mul": a * b, "div": a / b, "rcp": 1 / a}[s.opcode]; early && s.has("ftz") && s.has("f32") &&
		(s.opcode != "mul" || s.mode() == fp.NearestEven) && math.Abs(exact) < f.SmallestNormal() {
		return f.Encode(exact*0, fp.NearestEven)
	}
	switch mode := s.mode(); s.opcode {
	case "add":
		return f.FMA(a, 1, b, mode)
	case "sub":
		return f.FMA(b, -1, a, mode)
	case "mul":
		return f.Encode(f.Product(a, b, mode), mode)
	case "fma", "mad":
		return f.FMA(a, b, c, mode) * oneIf(!s.has("oob") || !outside(a) && !outside(b))
	case "div":
		if s.has("approx") && math.Abs(b) > 0x1p126 {
			b *= math.Inf(1)
		}
		return f.Encode(f.Quotient(a, b, mode), mode)
	case "rcp":
		return f.Encode(f.Quotient(1, a, mode), mode)
	case "sqrt":
		return f.Encode(f.Root(a, mode), mode)
	case "testp":
		nan, infinite, subnormal := math.IsNaN(a), math.IsInf(a, 0), a != 0 && math.Abs(a) < f.SmallestNormal()
		return oneIf(nan && s.has("notanumber") || !nan && s.has("number") || infinite && s.has("infinite") || subnormal && s.has("subnormal") ||
			!nan && !infinite && (s.has("finite") || !subnormal && s.has("normal")))
	case "min", "max":
		return f.Encode(s.expectedExtreme(a, b), mode)
	}
	return f.Encode(map[string]float64{
		"abs": math.Abs(a), "neg": -a, "copysign": math.Copysign(b, a), "rsqrt": 1 / math.Sqrt(a),
		"sin": math.Sin(a), "cos": math.Cos(a), "lg2": math.Log2(a), "ex2": math.Exp2(a), "tanh": math.Tanh(a),
	}[s.opcode], fp.NearestEven)
}

func (s *spelling) expectedExtreme(a, b float64) float64 {
	negative := math.Signbit(a) != math.Signbit(b)
	if s.has("abs") {
		a, b = math.Abs(a), math.Abs(b)
	}
	if math.IsNaN(a) && !s.has("NaN") {
		a = b
	} else if math.IsNaN(b) && !s.has("NaN") {
		b = a
	}
	x := map[string]float64{"min": min(a, b), "max": max(a, b)}[s.opcode]
	if s.has("xorsign") && negative {
		return -x
	}
	return x
}

func (s *spelling) expectedComparison(x [4]uint64, carry bool) (uint64, bool) {
	t := s.types[len(s.types)-1]
	_, count, isFloat := formatNamed(t)
	var results [2]bool
	for e := range results {
		order := float64(numberOf(x[0], t).Cmp(numberOf(x[1], t)))
		if isFloat {
			a, b := s.floatIn(x[0], t, e%count), s.floatIn(x[1], t, e%count)
			if order = a - b; a == b {
				order = 0
			}
		}
		holds, c := s.holds(order) != (e >= count), x[2]&1 != 0
		results[e] = holds && !s.has("and", "or", "xor") || s.has("and") && holds && c || s.has("or") && (holds || c) || s.has("xor") && holds != c
	}
	if s.opcode == "setp" {
		return oneIf(results[0]), results[1] && !s.has("f16", "bf16") || carry && s.has("f16", "bf16")
	}
	yes := uint64(math.MaxUint64)
	if f, _, ok := formatNamed(s.types[0]); ok {
		yes = f.Encode(1, fp.NearestEven)
	}
	if count == 2 {
		return yes*oneIf(results[0])&0xffff | yes*oneIf(results[1])<<16, carry
	}
	return yes * oneIf(results[0]), carry
}

func (s *spelling) expectedConversion(x [4]uint64) uint64 {
	if s.has("pack") {
		width, signed := map[string]int{"2": 2, "4": 4, "8": 8, "16": 16}[s.modifiers[2][1:]], s.modifiers[2][0] == 's'
		narrow := func(v uint64) uint64 { return wrapped(clamped(numberOf(v, ptx.S32), width, signed), width) }
		return x[2]<<(2*width) | narrow(x[0])<<width | narrow(x[1])
	}
	dt, at := s.types[0], s.types[1]
	f, _, toFloat := formatNamed(dt)
	_, _, fromFloat := formatNamed(at)
	n := numberOf(x[0], at)
	switch {
	case toFloat && !fromFloat:
		return s.eachFloat(dt, func(int) uint64 { return f.FromInteger(n.Sign() < 0, new(big.Int).Abs(n).Uint64(), s.mode()) })
	case toFloat:
		return s.eachFloat(dt, func(e int) uint64 {
			a := s.floatIn(x[0], at, e)
			if len(s.operands) == 3 {
				a = s.floatIn(x[1-e], at, 0)
			}
			if s.has("rni", "rzi", "rmi", "rpi") {
				a = s.mode().Integral(a)
			}
			if s.has("satfinite") && math.Abs(a) > f.Max() {
				a = math.Copysign(f.Max(), a)
			}
			return f.Encode(a, s.mode())
		})
	case fromFloat:
		a := s.mode().Integral(s.floatIn(x[0], at, 0))
		if math.IsNaN(a) {
			return oneIf(at == ptx.F64 || dt.Size() == 8) << (8*dt.Size() - 1)
		}
		big.NewFloat(max(-0x1p70, min(a, 0x1p70))).Int(n)
	}
	if fromFloat || s.has("sat") {
		n = clamped(n, 8*dt.Size(), dt.IsSigned())
	}
	return wrapped(n, 64)
}
