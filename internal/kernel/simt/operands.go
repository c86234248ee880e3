package simt

import (
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// arity requires an exact number of operands, or one between two bounds.
func (d *decoder) arity(bounds ...int) {
	low, high, n := bounds[0], bounds[len(bounds)-1], len(d.in.Operands)
	switch {
	case low <= n && n <= high:
	case low == high:
		d.refuse("it takes %d operands, not %d", low, n)
	default:
		d.refuse("it takes %d to %d operands, not %d", low, high, n)
	}
}

func (d *decoder) operand(i int) *ptx.Operand {
	if i >= len(d.in.Operands) {
		d.refuse("operand %d is missing", i+1)
	}
	return &d.in.Operands[i]
}

// immediate returns an operand that must be an integer constant.
func (d *decoder) immediate(i int) uint64 {
	if d.operand(i).Kind != ptx.IntegerOperand {
		d.refuse("operand %d must be an integer constant", i+1)
	}
	return d.operand(i).Value
}

func (d *decoder) src(i int, t ptx.Type) reg { return d.noted(i, d.source(d.operand(i), t)) }

//nolint:unparam // Decoders read best when every operand has its number.
func (d *decoder) dst(i int, t ptx.Type) reg { return d.noted(i, d.destination(d.operand(i), t)) }

func (d *decoder) noted(i int, r reg) reg {
	if i < len(d.operands) {
		d.operands[i] = r
		d.plainOperands |= 1 << i
	}
	return r
}

// dstPair decodes a first operand "a|p", or "a" alone. A predicate that is left out is written to
// a temporary.
func (d *decoder) dstPair(t ptx.Type) (r, p reg) {
	op := d.operand(0)
	if op.Kind != ptx.PairOperand {
		return d.dst(0, t), d.destination(&ptx.Operand{Kind: ptx.SinkOperand}, ptx.Pred)
	}
	return d.destination(&op.Elements[0], t), d.destination(&op.Elements[1], ptx.Pred)
}

// srcSlot, result and resultPair are src, dst and dstPair for code that handles
// registers of any kind. A result is the first operand.
func (d *decoder) srcSlot(i int, t ptx.Type) slot { return slot{d.src(i, t), rowBytes(t)} }
func (d *decoder) result(t ptx.Type) slot         { return slot{d.dst(0, t), rowBytes(t)} }

func (d *decoder) resultPair(t ptx.Type) [2]slot {
	r, p := d.dstPair(t)
	return [2]slot{{r, rowBytes(t)}, {p, predicateBytes}}
}

func (d *decoder) srcVector(i int, t ptx.Type, n int) []reg { return d.vector(i, t, n, d.source) }
func (d *decoder) dstVector(i int, t ptx.Type, n int) []reg { return d.vector(i, t, n, d.destination) }

// vector decodes an operand of n elements. A single one needs no braces.
func (d *decoder) vector(i int, t ptx.Type, n int, decode func(*ptx.Operand, ptx.Type) reg) []reg {
	op := d.operand(i)
	if n == 1 && op.Kind != ptx.VectorOperand {
		return []reg{decode(op, t)}
	}
	if op.Kind != ptx.VectorOperand || len(op.Elements) != n {
		d.refuse("operand %d must be a vector of %d elements", i+1, n)
	}
	regs := make([]reg, n)
	for j := range regs {
		regs[j] = decode(&op.Elements[j], t)
	}
	return regs
}

// source returns a register that holds an operand as type t. It may emit a step
// that computes it.
func (d *decoder) source(op *ptx.Operand, t ptx.Type) reg {
	switch op.Kind {
	case ptx.RegisterOperand:
		return d.sourceRegister(op, t)
	case ptx.SpecialOperand:
		d.requireOpcode(op, "mov", "cvt")
		r := d.temporary(t)
		d.readSpecial(op, slot{r, rowBytes(t)})
		return r
	case ptx.VariableOperand:
		d.requireOpcode(op, "mov", "cvt", "cvta", "mapa", "getctarank", "isspacep")
		return d.addressValue(op, t)
	case ptx.FunctionOperand:
		d.requireDefinition(d.module.Functions[op.Index])
		return d.constant(functionAddress(int(op.Index)), t)
	}
	bits, ok := op.Constant(t)
	if !ok {
		d.refuse("an operand is no value of type .%v", t)
	}
	return d.constant(bits, t)
}

func (d *decoder) requireOpcode(op *ptx.Operand, opcodes ...string) {
	if !slices.Contains(opcodes, d.in.Opcode) {
		d.refuse("%s is not a declared register", op.Name)
	}
}

func (d *decoder) sourceRegister(op *ptx.Operand, t ptx.Type) reg {
	declared := d.declaredType(op, t)
	r := d.place(op.Index, false)
	switch {
	case op.Not && t == ptx.Pred:
		negated := d.temporary(t)
		d.emit(func(w *warp, m mask) { w.setPred(negated, m, ^*w.pred(r)) })
		return negated
	case op.Not:
		d.refuse("only a predicate can be negated")
	case rowBytes(declared) != rowBytes(t):
		narrow := d.temporary(t)
		d.emit(resize(slot{narrow, rowBytes(t)}, slot{r, wideRowBytes}, ptx.B64))
		d.accelerate("cvt.u32.u64", narrow, r)
		return narrow
	}
	return r
}

// destination returns the register to which a result of type t is to be written.
// If the declared register is wider, a step that extends the result follows.
func (d *decoder) destination(op *ptx.Operand, t ptx.Type) reg {
	var r reg
	switch {
	case op.Kind == ptx.SinkOperand:
		r = d.temporary(t)
	case op.Kind != ptx.RegisterOperand || op.Not:
		d.refuse("the destination must be a register")
	case d.declaredType(op, t).Size() > t.Size():
		r = d.temporary(t)
		wide := slot{d.place(op.Index, true), rowBytes(d.declaredType(op, t))}
		d.widening = append(d.widening, resize(wide, slot{r, rowBytes(t)}, t))
	default:
		r = d.place(op.Index, true)
	}
	d.outputs = appendSlots(d.outputs, r, rowBytes(t))
	return r
}

// declaredType returns the type of a register operand, which must be able to hold
// type t. Only loads, stores and conversions may use a wider register.
func (d *decoder) declaredType(op *ptx.Operand, t ptx.Type) ptx.Type {
	r := d.function.Registers[op.Index]
	if op.Minus || op.Name != "" {
		d.refuse("register %s cannot have a sign or a selector here", r.Name)
	}
	fits := r.Type.Size() == t.Size()
	switch d.in.Opcode {
	case "ld", "ldu", "st", "cvt":
		fits = fits || r.Type.Size() > t.Size() && r.Type != ptx.B128
	}
	if !fits || (r.Type == ptx.Pred) != (t == ptx.Pred) || clashes(r.Type, t) || clashes(t, r.Type) {
		d.refuse("register %s is .%v, where .%v is expected", r.Name, r.Type, t)
	}
	return r.Type
}

// clashes reports whether one type is f32 or f64 and the other an integer type. Only
// the bit types go with both.
func clashes(float, integer ptx.Type) bool {
	return (float == ptx.F32 || float == ptx.F64) && (integer.IsSigned() || integer.IsUnsigned())
}

// resize copies values of type t between registers, extending them by its sign.
func resize(to, from slot, t ptx.Type) execFunc {
	return func(w *warp, m mask) {
		for lane := range m.lanes() {
			to.set(w, lane, extend(from.get(w, lane), t))
		}
	}
}

// extend gives the bits above type t the value that its signedness calls for.
func extend(value uint64, t ptx.Type) uint64 {
	spare := 64 - 8*t.Size()
	if t.IsSigned() {
		return uint64(int64(value<<spare) >> spare)
	}
	return value << spare >> spare
}
