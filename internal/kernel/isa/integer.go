package isa

import (
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(translateArithmetic, "add", "sub", "mul", "mad", "div", "rem", "abs", "neg", "min", "max", "sad")
	define(translateMultiply24, "mul24", "mad24")
	define(translateDotProduct, "dp2a", "dp4a")
}

var signed32 = integerField{32, true}

// arithmeticCodes holds the opcodes that are primitives, for integers and floats alike.
var arithmeticCodes = map[string]ir.Code{
	"add": ir.Add, "sub": ir.Sub, "mul": ir.Mul, "mad": ir.MulAdd, "fma": ir.MulAdd, "div": ir.Div, "rem": ir.Rem,
	"abs": ir.Abs, "neg": ir.Neg, "min": ir.Min, "max": ir.Max, "rcp": ir.Reciprocal, "sqrt": ir.Sqrt,
}

// translateArithmetic sorts the opcodes that integers share with other types.
func translateArithmetic(d *Decoder) {
	switch t := d.TakeType(); {
	case t.IsFloat():
		translateFloat(d, t)
	case d.Take("cc"):
		translateCarry(d, t, false, true)
	case t == ptx.U16x2 || t == ptx.S16x2:
		translatePackedInteger(d, t)
	case t == ptx.S32:
		translateSigned32(d)
	case (t.IsSigned() || t.IsUnsigned()) && t.Size() > 1:
		translateInteger(d, t)
	default:
		d.RefuseType(t)
	}
}

func translateInteger(d *Decoder, t ptx.Type) {
	switch op := d.In.Opcode; op {
	case "mul", "mad":
		translateMultiply(d, t)
	case "sad":
		x := d.sources(t, t, t)
		distance := d.value(on(ir.Sub, t), d.value(on(ir.Max, t), x[0], x[1]), d.value(on(ir.Min, t), x[0], x[1]))
		d.finish(on(ir.Add, t), distance, x[2])
	case "abs", "neg":
		if !t.IsSigned() {
			d.RefuseType(t)
		}
		d.direct(on(arithmeticCodes[op], t), 1)
	default:
		d.direct(on(arithmeticCodes[op], t), 2)
	}
}

// translateSigned32 handles the modifiers that only this type has.
func translateSigned32(d *Decoder) {
	const t = ptx.S32
	saturated := func(x uint64) uint64 { return uint64(signed32.saturate(int64(x))) }
	switch op := d.In.Opcode; {
	case op == "add" && d.Take("sat"):
		d.byLane(func(a, b, _, _ uint64) uint64 { return saturated(a + b) }, t, t, t)
	case op == "sub" && d.Take("sat"):
		d.byLane(func(a, b, _, _ uint64) uint64 { return saturated(a - b) }, t, t, t)
	case op == "mad" && d.Take("sat"):
		d.Require("hi")
		d.byLane(func(a, b, c, _ uint64) uint64 { return saturated(uint64(int64(a*b)>>32) + c) }, t, t, t, t)
	case (op == "min" || op == "max") && d.Take("relu"):
		emitFields(d, t, signed32, true)
	default:
		translateInteger(d, t)
	}
}

func translatePackedInteger(d *Decoder, t ptx.Type) {
	op := d.In.Opcode
	if op != "add" && op != "min" && op != "max" {
		d.RefuseType(t)
	}
	emitFields(d, t, integerField{16, t == ptx.S16x2}, op != "add" && t == ptx.S16x2 && d.Take("relu"))
}

// fieldOperations are on integers that are too narrow to overflow an int64.
var fieldOperations = map[string]func(a, b int64) int64{
	"add":     func(a, b int64) int64 { return a + b },
	"sub":     func(a, b int64) int64 { return a - b },
	"min":     func(a, b int64) int64 { return min(a, b) },
	"max":     func(a, b int64) int64 { return max(a, b) },
	"absdiff": func(a, b int64) int64 { return max(a-b, b-a) },
	"avrg":    func(a, b int64) int64 { return (a + b) - (a+b)/2 }, // halves round away from zero
}

// emitFields applies the opcode to each field of a 32-bit register.
func emitFields(d *Decoder, t ptx.Type, field integerField, relu bool) {
	operation := fieldOperations[d.In.Opcode]
	d.byLane(func(a, b, _, _ uint64) (r uint64) {
		for i := range 32 / field.bits {
			if x := operation(field.at(a, i), field.at(b, i)); x > 0 || !relu {
				r = field.put(r, i, x)
			}
		}
		return r
	}, t, t, t)
}

var doubledTypes = map[ptx.Type]ptx.Type{ptx.S16: ptx.S32, ptx.U16: ptx.U32, ptx.S32: ptx.S64, ptx.U32: ptx.U64}

func translateMultiply(d *Decoder, t ptx.Type) {
	k, n := on(ir.Mul, t), 2
	if d.In.Opcode == "mad" {
		k.Code, n = ir.MulAdd, 3
	}
	switch mode := d.Require("lo", "hi", "wide"); {
	case mode == "hi" && n == 3:
		x := d.sources(t, t, t)
		d.finish(on(ir.Add, t), d.value(on(ir.MulHigh, t), x[0], x[1]), x[2])
		return
	case mode == "hi":
		k.Code = ir.MulHigh
	case mode == "wide":
		if k.Type = doubledTypes[t]; k.Type == 0 {
			d.RefuseType(t)
		}
	}
	d.direct(k, n)
}

func translateMultiply24(d *Decoder) {
	shift := 16 * d.OneOf("lo", "hi")
	t := d.TakeType(ptx.U32, ptx.S32)
	sources := []ptx.Type{t, t}
	if d.In.Opcode == "mad24" {
		sources = append(sources, t)
	}
	sat := len(sources) == 3 && shift > 0 && t == ptx.S32 && d.Take("sat")
	field := integerField{24, t.IsSigned()}
	d.byLane(func(a, b, c, _ uint64) uint64 {
		x := field.at(a, 0)*field.at(b, 0)>>shift + int64(c)
		if sat {
			x = signed32.saturate(x)
		}
		return uint64(x)
	}, t, sources...)
}

func translateDotProduct(d *Decoder) {
	leftBits, first := uint64(8), uint64(0)
	if d.In.Opcode == "dp2a" {
		leftBits, first = 16, 2*uint64(d.OneOf("lo", "hi"))
	}
	left, right, t := d.TakeType(ptx.U32, ptx.S32), d.TakeType(ptx.U32, ptx.S32), ptx.U32
	x := d.sources(t, t, t)
	sum := x[2]
	for i := range 32 / leftBits {
		sum = d.value(on(ir.MulAdd, t), d.field(x[0], left, i*leftBits, leftBits), d.field(x[1], right, (first+i)*8, 8), sum)
	}
	d.finish(on(ir.Move, t), sum)
}
