package decode

import (
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// EmitBranch appends a step that goes to a label.
func (d *Decoder) EmitBranch(label *ptx.Operand) {
	d.EmitStep((*simt.Warp).Branch)
	d.last().Op, d.last().Flow, d.last().Target = branchOp, simt.FlowBranch, d.label(label)
}

var (
	branchOp = &ir.Op{Kind: ir.Kind{Code: ir.Branch}}
	exitOp   = &ir.Op{Kind: ir.Kind{Code: ir.Exit}}
)

func (d *Decoder) label(op *ptx.Operand) int32 {
	if op.Kind != ptx.LabelOperand {
		d.Refuse("a label is expected")
	}
	return op.Index
}

// EmitIndexedBranch appends a step that sends each lane to the label that its index picks.
func (d *Decoder) EmitIndexedBranch(index ir.Reg, list []ptx.Operand) {
	labels, starts := make([]int32, len(list)), d.starts
	for i := range labels {
		labels[i] = d.label(&list[i])
	}
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		for m != 0 {
			i := w.U32(index)[m.First()]
			if int(i) >= len(labels) {
				w.Fail(m.First(), driver.ErrInvalidPC, "brx.idx has %d targets, and the index is %d", len(labels), i)
			}
			alike := raw.LanesEqual(w.U32(index), m, i)
			w.Jump(alike, starts[labels[i]])
			m &^= alike
		}
	})
	d.last().Flow, d.branchTables[int32(len(d.Out.Steps)-1)] = simt.FlowTable, labels
}

// EmitLeave appends a step that ends its threads, or else returns from the function.
func (d *Decoder) EmitLeave(exits bool) {
	if exits {
		d.EmitStep((*simt.Warp).Exit)
		d.last().Op = exitOp
	} else {
		d.EmitStep((*simt.Warp).Leave)
	}
	d.last().Flow = simt.FlowLeave
}
