package isa

import (
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() { define(translateMove, "mov") }

func translateMove(d *Decoder) {
	n, t := d.TakeVector(), d.TakeType()
	d.Arity(2)
	to, from := d.Operand(0), d.Operand(1)
	switch {
	case n > 1:
		d.moveVector(t, n)
	case to.Kind == ptx.VectorOperand && len(to.Elements) > 1:
		d.unpack(t, len(to.Elements))
	case from.Kind == ptx.VectorOperand && len(from.Elements) > 1:
		d.pack(t, len(from.Elements))
	case t == ptx.B128:
		source, target := d.SrcVector(1, t, 1)[0], d.DstVector(0, t, 1)[0]
		d.write(target, on(ir.Move, ptx.B64), source)
		d.write(target.High(), on(ir.Move, ptx.B64), source.High())
	default:
		source := d.SrcVector(1, t, 1)[0]
		d.Move(ir.Slot{Reg: d.DstVector(0, t, 1)[0], Bytes: ir.RowBytes(t)}, source)
	}
}

// moveVector goes through temporaries, as the two vectors may share registers.
func (d *Decoder) moveVector(t ptx.Type, n int) {
	if t == ptx.B128 {
		d.Refuse("there are no vectors of .b128")
	}
	staged := d.SrcVector(1, t, n)
	for i, source := range staged {
		staged[i] = d.value(on(ir.Move, t), source)
	}
	for i, target := range d.DstVector(0, t, n) {
		d.write(target, on(ir.Move, t), staged[i])
	}
}

// partType is the type of each of n parts of t.
func (d *Decoder) partType(t ptx.Type, n int) ptx.Type {
	if !t.IsBits() || n > 4 || t.Size()%n != 0 {
		d.Refuse("type .%v cannot be split into %d parts", t, n)
	}
	return bitsType(t.Size() / n)
}

func (d *Decoder) pack(t ptx.Type, n int) {
	part := d.partType(t, n)
	parts, whole := d.SrcVector(1, part, n), d.Dst(0, t)
	if t == ptx.B128 {
		d.join(whole, ptx.B64, parts[:n/2])
		d.join(whole.High(), ptx.B64, parts[n/2:])
	} else {
		d.join(whole, t, parts)
	}
}

// join writes the value of type t that is made of some parts, the lowest first.
func (d *Decoder) join(to ir.Reg, t ptx.Type, parts []ir.Reg) {
	if len(parts) == 1 {
		d.write(to, on(ir.Move, t), parts[0])
		return
	}
	half := bitsType(t.Size() / 2)
	if len(parts) == 4 {
		k := ir.Kind{Code: ir.Pack, Type: half, From: bitsType(t.Size() / 4)}
		parts = []ir.Reg{d.value(k, parts[:2]...), d.value(k, parts[2:]...)}
	}
	d.write(to, ir.Kind{Code: ir.Pack, Type: t, From: half}, parts...)
}

// unpack can write each part at once: being narrower, none is the same register as the whole.
func (d *Decoder) unpack(t ptx.Type, n int) {
	part := d.partType(t, n)
	whole, words := d.Src(1, t), bitsType(min(max(t.Size(), 4), 8))
	for i, r := range d.DstVector(0, part, n) {
		from, bit := whole, uint64(i)*uint64(ir.Bits(part))
		if bit >= 64 {
			from, bit = whole.High(), bit-64
		}
		switch {
		case words == ptx.B32:
			d.write(r, on(ir.Shr, words), from, d.word(bit))
		case part == ptx.B64:
			d.write(r, on(ir.Move, part), from)
		case bit == 0:
			d.write(r, conversion(ptx.B32, words), from)
		default:
			d.write(r, conversion(ptx.B32, words), d.value(on(ir.Shr, words), from, d.word(bit)))
		}
	}
}
