package isa

import (
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// An instruction of several operations computes in temporaries and writes its
// destination last, since that may be one of its sources.

// on is the kind of a primitive whose arguments and result have one type.
func on(code ir.Code, t ptx.Type) ir.Kind { return ir.Kind{Code: code, Type: t, From: t} }

func conversion(to, from ptx.Type) ir.Kind { return ir.Kind{Code: ir.Convert, Type: to, From: from} }

func comparison(r ir.Relation, t ptx.Type) ir.Kind {
	return ir.Kind{Code: ir.Compare, Type: ptx.Pred, From: t, Relation: r}
}

// bitsType is the untyped type of a size in bytes.
func bitsType(size int) ptx.Type {
	return [...]ptx.Type{1: ptx.B8, 2: ptx.B16, 4: ptx.B32, 8: ptx.B64}[size]
}

func newOp(dst ir.Reg, k ir.Kind, args []ir.Reg) *ir.Op {
	op := &ir.Op{Kind: k, Dst: dst, N: uint8(len(args))}
	copy(op.Args[:], args)
	return op
}

// write emits an operation.
func (d *Decoder) write(dst ir.Reg, k ir.Kind, args ...ir.Reg) { d.Builder.Emit(newOp(dst, k, args)) }

// value emits an operation that writes a temporary, and returns that.
func (d *Decoder) value(k ir.Kind, args ...ir.Reg) ir.Reg {
	r := d.Builder.Temporary(k.Type)
	d.write(r, k, args...)
	return r
}

// finish emits the operation that writes the instruction's first operand.
func (d *Decoder) finish(k ir.Kind, args ...ir.Reg) { d.write(d.Dst(0, k.Type), k, args...) }

// direct emits an instruction that is one primitive on its n sources.
func (d *Decoder) direct(k ir.Kind, n int) {
	d.Arity(1 + n)
	op := &ir.Op{Kind: k, N: uint8(n)}
	for i := range n {
		op.Args[i] = d.Src(1+i, op.ArgType(i))
	}
	op.Dst = d.Dst(0, k.Type)
	d.Builder.Emit(op)
}

// sources requires a result and then operands of some types, and returns those.
func (d *Decoder) sources(types ...ptx.Type) []ir.Reg {
	d.Arity(1 + len(types))
	regs := make([]ir.Reg, len(types))
	for i, t := range types {
		regs[i] = d.Src(1+i, t)
	}
	return regs
}

func (d *Decoder) constant(bits uint64, t ptx.Type) ir.Reg { return d.Builder.Constant(bits, t) }

// word is a 32-bit constant.
func (d *Decoder) word(bits uint64) ir.Reg { return d.constant(bits, ptx.U32) }

// laneFunc computes one lane's result. Operands that are not there are zero.
type laneFunc = func(a, b, c, e uint64) uint64

// byLane applies f to the operands after the first, whose types are sources.
func (d *Decoder) byLane(f laneFunc, result ptx.Type, sources ...ptx.Type) {
	args := d.sources(sources...)
	d.writeByLane(d.Dst(0, result), result, f, args, sources)
}

func (d *Decoder) writeByLane(dst ir.Reg, result ptx.Type, f laneFunc, args []ir.Reg, types []ptx.Type) {
	op := newOp(dst, on(ir.Lanes, result), args)
	op.Extra = &ir.Extra{Func: f}
	copy(op.Types[:], types)
	d.Builder.Emit(op)
}

// byFloatLane applies f to each value in n sources, and rounds as k says.
func (d *Decoder) byFloatLane(k ir.Kind, n int, f func(a, b, c float64) float64) {
	k.Code = ir.FloatLanes
	args := d.sources([]ptx.Type{k.From, k.From, k.From}[:n]...)
	op := newOp(d.Dst(0, k.Type), k, args)
	op.Extra = &ir.Extra{FloatFunc: f}
	d.Builder.Emit(op)
}

// Move copies a register of a size in bytes.
func (d *Decoder) Move(to ir.Slot, from ir.Reg) {
	t := ptx.Pred
	if to.Bytes != ir.PredicateBytes {
		t = bitsType(int(to.Bytes / ir.WarpSize))
	}
	d.write(to.Reg, on(ir.Move, t), from)
}

// Resize copies integers between registers, extending them by the sign of their type.
func (d *Decoder) Resize(to ir.Reg, toType ptx.Type, from ir.Reg, fromType ptx.Type) {
	if !fromType.IsSigned() {
		fromType = bitsType(fromType.Size())
	}
	d.write(to, conversion(bitsType(max(toType.Size(), 4)), fromType), from)
}

// Negate returns the opposite of a predicate.
func (d *Decoder) Negate(p ir.Reg) ir.Reg { return d.value(on(ir.Not, ptx.Pred), p) }

// Offset adds a constant to an integer of type t.
func (d *Decoder) Offset(to, from ir.Reg, t ptx.Type, offset uint64) {
	if offset == 0 {
		d.Move(ir.Slot{Reg: to, Bytes: ir.RowBytes(t)}, from)
	} else {
		d.write(to, on(ir.Add, t), from, d.constant(offset, t))
	}
}
