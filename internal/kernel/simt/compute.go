package simt

import (
	"slices"
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/interpret"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/vector"
)

// primitive is how the interpreter runs one kind of computing operation.
type primitive struct {
	run    interpret.Func
	recipe vector.Recipe
}

// Emit appends a step that computes an operation.
func (d *decoder) Emit(op *ir.Op) {
	p, ok := d.loaded.primitives[op.Kind]
	if !ok {
		p = primitive{interpret.Lookup(op.Kind), vector.RecipeFor(op.Kind)}
		d.loaded.primitives[op.Kind] = p
	}
	d.emit((*warp).compute)
	d.last().op, d.last().compute = op, p.run
	d.accelerate(p.recipe, op)
}

// compute runs such a step. A primitive writes a whole register, so it goes through the
// worker's scratch if that would overwrite lanes outside m.
func (w *warp) compute(m ir.Mask) {
	in := &w.fn.code[w.pc]
	if m == w.live {
		in.compute(in.op, w.Base, unsafe.Add(w.Base, in.op.Dst), m)
		return
	}
	result := w.worker.scratch
	in.compute(in.op, w.Base, result, m)
	switch r := in.op.Dst; ir.RowBytes(in.op.Type) {
	case ir.PredicateBytes:
		w.SetPred(r, m, *(*ir.Mask)(result))
	case ir.NarrowRowBytes:
		raw.CopyLanes(w.U32(r), (*[ir.WarpSize]uint32)(result), m)
	default:
		raw.CopyLanes(w.U64(r), (*[ir.WarpSize]uint64)(result), m)
	}
}

// describe says which primitive the last step is, for the compiler.
func (d *decoder) describe(code ir.Code, t ptx.Type, dst ir.Reg, extra *ir.Extra, args ...ir.Reg) {
	op := &ir.Op{Kind: ir.Kind{Code: code, Type: t, From: t}, Dst: dst, N: uint8(len(args)), Extra: extra}
	copy(op.Args[:], args)
	d.last().op = op
}

// describeRest marks the instruction's other steps as opaque to the compiler.
func (d *decoder) describeRest(steps []instruction) {
	var opaque *ir.Op
	for i := range steps {
		if steps[i].op != nil {
			continue
		}
		if opaque == nil {
			opaque = &ir.Op{Kind: ir.Kind{Code: ir.Opaque}, Extra: &ir.Extra{
				Touches: slices.Clone(d.touched), Changes: slices.Clone(d.changed), Contained: slices.Contains(containedOpcodes, d.In.Opcode),
			}}
		}
		steps[i].op = opaque
	}
}

// containedOpcodes never wait, and never look at the lanes that do not execute them.
var containedOpcodes = []string{"ld", "ldu", "atom", "red", "mov", "cvt", "isspacep", "fence", "membar", "nanosleep"}
