package isa

import (
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(translateLogic, "and", "or", "xor", "not")
	define(translateLogicalNot, "cnot")
	define(translateLookUpTable, "lop3")
	define(translateShift, "shl", "shr")
}

var (
	booleanNames = []string{"and", "or", "xor"}
	booleanCodes = map[string]ir.Code{"and": ir.And, "or": ir.Or, "xor": ir.Xor}
)

// takeBoolean consumes one of some modifiers that combine a result with a predicate.
func (d *Decoder) takeBoolean(names []string) (k ir.Kind, present bool) {
	i := d.Choice(names...)
	if i < 0 {
		return k, false
	}
	return on(booleanCodes[names[i]], ptx.Pred), true
}

func translateLogic(d *Decoder) {
	t := d.TakeType(ptx.Pred, ptx.B16, ptx.B32, ptx.B64)
	if code, binary := booleanCodes[d.In.Opcode]; binary {
		d.direct(on(code, t), 2)
	} else {
		d.direct(on(ir.Not, t), 1)
	}
}

func translateLogicalNot(d *Decoder) {
	t := d.TakeType(ptx.B16, ptx.B32, ptx.B64)
	zero := d.constant(0, t)
	d.finish(on(ir.Select, t), d.constant(1, t), zero, d.value(comparison(ir.Equal, t), d.sources(t)[0], zero))
}

func translateLookUpTable(d *Decoder) {
	combine, combines := d.takeBoolean(booleanNames[:2])
	t := d.TakeType(ptx.B32)
	d.Arity(5 + int(bitOf(combines)))
	table := d.Operand(4)
	if table.Kind != ptx.IntegerOperand || table.Value > 0xff {
		d.Refuse("the look-up table must be a constant from 0 to 255")
	}
	result := d.lookUp(table.Value, []ir.Reg{d.Src(1, t), d.Src(2, t), d.Src(3, t)})
	if !combines {
		d.finish(on(ir.Move, t), result)
		return
	}
	nonzero, q := d.value(comparison(ir.Less|ir.Greater, t), result, d.word(0)), d.Src(5, ptx.Pred)
	r, p := d.DstPair(t)
	d.write(p, combine, nonzero, q)
	d.write(r, on(ir.Move, t), result)
}

// lookUp computes the function of some words whose truth table is given. The first word
// chooses the table's half: f is low ^ x&(low^high).
func (d *Decoder) lookUp(table uint64, x []ir.Reg) ir.Reg {
	if len(x) == 0 {
		return d.word(-table)
	}
	half := uint(1) << (len(x) - 1)
	low := table & lowBits(half)
	term := x[0]
	switch change := low ^ table>>half; change {
	case 0:
		return d.lookUp(low, x[1:])
	case lowBits(half):
	default:
		term = d.value(on(ir.And, ptx.B32), term, d.lookUp(change, x[1:]))
	}
	if low == 0 {
		return term
	}
	return d.value(on(ir.Xor, ptx.B32), term, d.lookUp(low, x[1:]))
}

func translateShift(d *Decoder) {
	if d.In.Opcode == "shl" {
		d.direct(on(ir.Shl, d.TakeType(ptx.B16, ptx.B32, ptx.B64)), 2)
		return
	}
	t := d.TakeType()
	if !t.IsBits() && !t.IsSigned() && !t.IsUnsigned() || t.Size() == 1 || t.Size() > 8 {
		d.RefuseType(t)
	}
	d.direct(on(ir.Shr, t), 2)
}
