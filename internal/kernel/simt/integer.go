package simt

import (
	"math/bits"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(decodeArithmetic, "add", "sub", "mul", "mad", "div", "rem", "abs", "neg", "min", "max", "sad")
	define(decodeMultiply24, "mul24", "mad24")
	define(decodeDotProduct, "dp2a", "dp4a")
}

var signed32 = integerField{32, true}

// decodeArithmetic sorts the opcodes that integers share with other types.
func decodeArithmetic(d *decoder) {
	switch t := d.takeType(); {
	case t.IsFloat():
		decodeFloatArithmetic(d, t)
	case d.take("cc"):
		emitCarry(d, t, false, true)
	case t == ptx.U16x2 || t == ptx.S16x2:
		decodePackedInteger(d, t)
	case t == ptx.S16:
		decodeInteger[int16, uint32](d, t)
	case t == ptx.U16:
		decodeInteger[uint16, uint32](d, t)
	case t == ptx.S32:
		decodeSigned32(d)
	case t == ptx.U32:
		decodeInteger[uint32, uint32](d, t)
	case t == ptx.S64:
		decodeInteger[int64, uint64](d, t)
	case t == ptx.U64:
		decodeInteger[uint64, uint64](d, t)
	default:
		d.refuseType(t)
	}
}

func (d *decoder) refuseType(t ptx.Type) { d.refuse("it does not take the type .%v", t) }

func decodeInteger[T laneInteger, W rowWord](d *decoder, t ptx.Type) {
	switch op := d.in.Opcode; {
	case op == "add":
		emitBinary(d, t, t, t, addRows[W])
	case op == "sub":
		emitBinary(d, t, t, t, subtractRows[W])
	case op == "mul" || op == "mad":
		decodeMultiply[T, W](d, t)
	case op == "div":
		emitBinary(d, t, t, t, quotientRows[T, W])
	case op == "rem":
		emitBinary(d, t, t, t, remainderRows[T, W])
	case op == "min":
		emitBinary(d, t, t, t, minRows[T, W])
	case op == "max":
		emitBinary(d, t, t, t, maxRows[T, W])
	case op == "sad":
		emitLanes(d, func(a, b, c, _ uint64) uint64 { return c + uint64(max(T(a), T(b))-min(T(a), T(b))) }, t, t, t, t)
	case !t.IsSigned():
		d.refuseType(t)
	case op == "abs":
		emitUnary(d, t, t, absRows[T, W])
	case op == "neg":
		emitUnary(d, t, t, negateRows[W])
	}
}

// decodeSigned32 handles the modifiers that only this type has.
func decodeSigned32(d *decoder) {
	const t = ptx.S32
	saturated := func(x uint64) uint64 { return uint64(signed32.saturate(int64(x))) }
	switch op := d.in.Opcode; {
	case op == "add" && d.take("sat"):
		emitLanes(d, func(a, b, _, _ uint64) uint64 { return saturated(a + b) }, t, t, t)
	case op == "sub" && d.take("sat"):
		emitLanes(d, func(a, b, _, _ uint64) uint64 { return saturated(a - b) }, t, t, t)
	case op == "mad" && d.take("sat"):
		d.require("hi")
		emitLanes(d, func(a, b, c, _ uint64) uint64 { return saturated(uint64(highProduct(int64(a), int64(b), 32)) + c) }, t, t, t, t)
	case (op == "min" || op == "max") && d.take("relu"):
		emitFields(d, t, signed32, true)
	default:
		decodeInteger[int32, uint32](d, t)
	}
}

func decodePackedInteger(d *decoder, t ptx.Type) {
	op := d.in.Opcode
	if op != "add" && op != "min" && op != "max" {
		d.refuseType(t)
	}
	emitFields(d, t, integerField{16, t == ptx.S16x2}, op != "add" && t == ptx.S16x2 && d.take("relu"))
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
func emitFields(d *decoder, t ptx.Type, field integerField, relu bool) {
	operation := fieldOperations[d.in.Opcode]
	emitLanes(d, func(a, b, _, _ uint64) (r uint64) {
		for i := range 32 / field.bits {
			if x := operation(field.at(a, i), field.at(b, i)); x > 0 || !relu {
				r = field.put(r, i, x)
			}
		}
		return r
	}, t, t, t)
}

var doubledTypes = map[ptx.Type]ptx.Type{ptx.S16: ptx.S32, ptx.U16: ptx.U32, ptx.S32: ptx.S64, ptx.U32: ptx.U64}

func decodeMultiply[T laneInteger, W rowWord](d *decoder, t ptx.Type) {
	const low, high = 0, 1
	switch mode, width := d.oneOf("lo", "hi", "wide"), bitsIn(t); {
	case mode == low:
		emitProduct[W, W, W](d, t, t)
	case mode == high && d.in.Opcode == "mad":
		emitLanes(d, func(a, b, c, _ uint64) uint64 { return uint64(highProduct(T(a), T(b), width)) + c }, t, t, t, t)
	case mode == high:
		emitBinary(d, t, t, t, func(r, a, b *[warpSize]W) {
			for i := range r {
				r[i] = W(highProduct(T(a[i]), T(b[i]), width))
			}
		})
	case width == 16:
		emitProduct[T, W, uint32](d, doubledTypes[t], t)
	case width == 32:
		emitProduct[T, W, uint64](d, doubledTypes[t], t)
	default:
		d.refuseType(t)
	}
}

// emitProduct multiplies in the width of D, which for ".wide" is twice that of T.
func emitProduct[T laneInteger, W, D rowWord](d *decoder, dt, t ptx.Type) {
	if d.in.Opcode == "mul" {
		emitBinary(d, dt, t, t, multiplyRows[T, W, D])
	} else {
		emitTernary(d, dt, t, multiplyAddRows[T, W, D])
	}
}

// highProduct returns the upper half of the product of two integers of a width.
func highProduct[T laneInteger](a, b T, width uint) T {
	if width < 64 {
		return T(int64(a) * int64(b) >> width)
	}
	high, _ := bits.Mul64(uint64(a), uint64(b))
	if a < 0 {
		high -= uint64(b)
	}
	if b < 0 {
		high -= uint64(a)
	}
	return T(high)
}

func decodeMultiply24(d *decoder) {
	shift := 16 * d.oneOf("lo", "hi")
	t := d.takeType(ptx.U32, ptx.S32)
	sources := []ptx.Type{t, t}
	if d.in.Opcode == "mad24" {
		sources = append(sources, t)
	}
	sat := len(sources) == 3 && shift > 0 && t == ptx.S32 && d.take("sat")
	field := integerField{24, t.IsSigned()}
	emitLanes(d, func(a, b, c, _ uint64) uint64 {
		x := field.at(a, 0)*field.at(b, 0)>>shift + int64(c)
		if sat {
			x = signed32.saturate(x)
		}
		return uint64(x)
	}, t, sources...)
}

func decodeDotProduct(d *decoder) {
	left, right, first := integerField{bits: 8}, integerField{bits: 8}, uint(0)
	if d.in.Opcode == "dp2a" {
		left.bits, first = 16, 2*uint(d.oneOf("lo", "hi"))
	}
	left.signed = d.takeType(ptx.U32, ptx.S32).IsSigned()
	right.signed = d.takeType(ptx.U32, ptx.S32).IsSigned()
	emitLanes(d, func(a, b, sum, _ uint64) uint64 {
		for i := range 32 / left.bits {
			sum += uint64(left.at(a, i) * right.at(b, first+i))
		}
		return sum
	}, ptx.U32, ptx.U32, ptx.U32, ptx.U32)
}
