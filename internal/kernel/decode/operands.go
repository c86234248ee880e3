package decode

import (
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// SrcSlot is Src for code that handles registers of any size.
func (d *Decoder) SrcSlot(i int, t ptx.Type) ir.Slot { return ir.SlotOf(d.Src(i, t), t) }

// Result is likewise Dst for the first operand.
func (d *Decoder) Result(t ptx.Type) ir.Slot { return ir.SlotOf(d.Dst(0, t), t) }

// ResultPair is likewise DstPair.
func (d *Decoder) ResultPair(t ptx.Type) [2]ir.Slot {
	r, p := d.DstPair(t)
	return [2]ir.Slot{ir.SlotOf(r, t), ir.SlotOf(p, ptx.Pred)}
}

// Source returns a register that holds an operand as type t. It may emit a step
// that computes it.
func (d *Decoder) Source(op *ptx.Operand, t ptx.Type) ir.Reg {
	switch op.Kind {
	case ptx.RegisterOperand:
		return d.sourceRegister(op, t)
	case ptx.SpecialOperand:
		d.requireOpcode(op, "mov", "cvt")
		r := d.Temporary(t)
		d.changed = ir.AppendSlots(d.changed, r, ir.RowBytes(t))
		d.readSpecial(op, ir.SlotOf(r, t))
		return r
	case ptx.VariableOperand:
		d.requireOpcode(op, "mov", "cvt", "cvta", "mapa", "getctarank", "isspacep")
		return d.addressValue(op, t)
	case ptx.FunctionOperand:
		d.RequireDefinition(d.PTX.Functions[op.Index])
		return d.Constant(space.FunctionAddress(int(op.Index)), t)
	}
	bits, ok := op.Constant(t)
	if !ok {
		d.Refuse("an operand is no value of type .%v", t)
	}
	return d.Constant(bits, t)
}

func (d *Decoder) requireOpcode(op *ptx.Operand, opcodes ...string) {
	if !slices.Contains(opcodes, d.In.Opcode) {
		d.Refuse("%s is not a declared register", op.Name)
	}
}

func (d *Decoder) sourceRegister(op *ptx.Operand, t ptx.Type) ir.Reg {
	declared := d.declaredType(op, t)
	r := d.place(op.Index, false)
	switch {
	case op.Not && t == ptx.Pred:
		return d.Negate(r)
	case op.Not:
		d.Refuse("only a predicate can be negated")
	case ir.RowBytes(declared) != ir.RowBytes(t):
		narrow := d.Temporary(t)
		d.Resize(narrow, t, r, ptx.B64)
		return narrow
	}
	return r
}

// widening is a result that has yet to be extended into its register.
type widening struct {
	to, from         ir.Reg
	toType, fromType ptx.Type
}

// Destination returns the register to which a result of type t is to be written.
// If the declared register is wider, a step that extends the result follows.
func (d *Decoder) Destination(op *ptx.Operand, t ptx.Type) ir.Reg {
	var r ir.Reg
	switch {
	case op.Kind == ptx.SinkOperand:
		r = d.Temporary(t)
	case op.Kind != ptx.RegisterOperand || op.Not:
		d.Refuse("the destination must be a register")
	case d.declaredType(op, t).Size() > t.Size():
		r = d.Temporary(t)
		d.widening = append(d.widening, widening{d.place(op.Index, true), r, d.declaredType(op, t), t})
	default:
		r = d.place(op.Index, true)
	}
	d.changed = ir.AppendSlots(d.changed, r, ir.RowBytes(t))
	return r
}

// declaredType returns the type of a register operand, which must be able to hold
// type t. Only loads, stores and conversions may use a wider register.
func (d *Decoder) declaredType(op *ptx.Operand, t ptx.Type) ptx.Type {
	r := d.Function.Registers[op.Index]
	if op.Minus || op.Name != "" {
		d.Refuse("register %s cannot have a sign or a selector here", r.Name)
	}
	fits := r.Type.Size() == t.Size()
	switch d.In.Opcode {
	case "ld", "ldu", "st", "cvt":
		fits = fits || r.Type.Size() > t.Size() && r.Type != ptx.B128
	}
	if !fits || (r.Type == ptx.Pred) != (t == ptx.Pred) || clashes(r.Type, t) || clashes(t, r.Type) {
		d.Refuse("register %s is .%v, where .%v is expected", r.Name, r.Type, t)
	}
	return r.Type
}

// clashes reports whether one type is f32 or f64 and the other an integer type. Only
// the bit types go with both.
func clashes(float, integer ptx.Type) bool {
	return (float == ptx.F32 || float == ptx.F64) && (integer.IsSigned() || integer.IsUnsigned())
}
