package isa

import (
	"math"
	"strings"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(func(d *Decoder) { translateCarry(d, d.TakeType(), true, d.Take("cc")) }, "addc", "subc", "madc")
}

// translateCarry emits an extended-precision add, sub or mad that reads the carry flag
// if in is set, and writes it if out is.
//
// A subtraction adds the complement, so the flag is clear after a borrow. The
// specification suggests the opposite, which shows only where additions and
// subtractions share a chain; nvcc's 128-bit division depends on this reading.
func translateCarry(d *Decoder, t ptx.Type, in, out bool) {
	unsigned := ptx.U32
	switch t {
	case ptx.U32, ptx.S32:
	case ptx.U64, ptx.S64:
		unsigned = ptx.U64
	default:
		d.RefuseType(t)
	}
	var a, b ir.Reg
	carry, one := d.Builder.Carry(), d.constant(1, t)
	carryIn := d.constant(0, t)
	switch strings.TrimSuffix(d.In.Opcode, "c") {
	case "add":
		x := d.sources(t, t)
		a, b = x[0], x[1]
	case "sub":
		x := d.sources(t, t)
		a, b, carryIn = x[0], d.value(on(ir.Xor, t), x[1], d.constant(math.MaxUint64, t)), one
	case "mad":
		code := []ir.Code{ir.Mul, ir.MulHigh}[d.OneOf("lo", "hi")]
		x := d.sources(t, t, t)
		a, b = d.value(on(code, t), x[0], x[1]), x[2]
	default:
		d.Refuse("it does not take the modifier .cc")
	}
	if in {
		carryIn = d.value(on(ir.Select, t), one, d.constant(0, t), carry)
	}
	partial := d.value(on(ir.Add, t), a, b)
	sum := d.value(on(ir.Add, t), partial, carryIn)
	if wrapped := comparison(ir.Less, unsigned); out {
		d.write(carry, on(ir.Or, ptx.Pred), d.value(wrapped, partial, a), d.value(wrapped, sum, partial))
	}
	d.finish(on(ir.Move, t), sum)
}
