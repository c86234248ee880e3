package isa

import (
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// Arity requires an exact number of operands, or one between two bounds.
func (d *Decoder) Arity(bounds ...int) {
	low, high, n := bounds[0], bounds[len(bounds)-1], len(d.In.Operands)
	switch {
	case low <= n && n <= high:
	case low == high:
		d.Refuse("it takes %d operands, not %d", low, n)
	default:
		d.Refuse("it takes %d to %d operands, not %d", low, high, n)
	}
}

// Operand returns operand i, counting from 0.
func (d *Decoder) Operand(i int) *ptx.Operand {
	if i >= len(d.In.Operands) {
		d.Refuse("operand %d is missing", i+1)
	}
	return &d.In.Operands[i]
}

// Immediate returns an operand that must be an integer constant.
func (d *Decoder) Immediate(i int) uint64 {
	if d.Operand(i).Kind != ptx.IntegerOperand {
		d.Refuse("operand %d must be an integer constant", i+1)
	}
	return d.Operand(i).Value
}

// Src returns the register that holds operand i.
func (d *Decoder) Src(i int, t ptx.Type) ir.Reg { return d.Builder.Source(d.Operand(i), t) }

// Dst returns the register for the result in operand i.
func (d *Decoder) Dst(i int, t ptx.Type) ir.Reg { return d.Builder.Destination(d.Operand(i), t) }

// DstPair decodes a first operand "a|p", or "a" alone. A predicate that is left out is
// written to a temporary.
func (d *Decoder) DstPair(t ptx.Type) (r, p ir.Reg) {
	op := d.Operand(0)
	if op.Kind != ptx.PairOperand {
		return d.Dst(0, t), d.Builder.Destination(&ptx.Operand{Kind: ptx.SinkOperand}, ptx.Pred)
	}
	return d.Builder.Destination(&op.Elements[0], t), d.Builder.Destination(&op.Elements[1], ptx.Pred)
}

// SrcVector is Src for an operand of n elements. A single one needs no braces.
func (d *Decoder) SrcVector(i int, t ptx.Type, n int) []ir.Reg {
	return d.vector(i, t, n, d.Builder.Source)
}

// DstVector is Dst for such an operand.
func (d *Decoder) DstVector(i int, t ptx.Type, n int) []ir.Reg {
	return d.vector(i, t, n, d.Builder.Destination)
}

func (d *Decoder) vector(i int, t ptx.Type, n int, decode func(*ptx.Operand, ptx.Type) ir.Reg) []ir.Reg {
	op := d.Operand(i)
	if n == 1 && op.Kind != ptx.VectorOperand {
		return []ir.Reg{decode(op, t)}
	}
	if op.Kind != ptx.VectorOperand || len(op.Elements) != n {
		d.Refuse("operand %d must be a vector of %d elements", i+1, n)
	}
	regs := make([]ir.Reg, n)
	for j := range regs {
		regs[j] = decode(&op.Elements[j], t)
	}
	return regs
}
