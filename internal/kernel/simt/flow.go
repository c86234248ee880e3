package simt

import (
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
)

func init() {
	define(decodeBranch, "bra")
	define(decodeIndexedBranch, "brx.idx")
	define(decodeLeave, "ret", "exit")
	define(decodeTrap, "trap", "brkpt")
	define(decodeSleep, "nanosleep")
}

func decodeBranch(d *decoder) {
	d.Take("uni")
	d.Arity(1)
	d.emit((*warp).branch)
	d.last().op, d.last().flow, d.last().target = branchOp, flowBranch, d.label(d.Operand(0))
}

var (
	branchOp = &ir.Op{Kind: ir.Kind{Code: ir.Branch}}
	exitOp   = &ir.Op{Kind: ir.Kind{Code: ir.Exit}}
)

func (w *warp) branch(m ir.Mask) { w.jump(m, w.fn.code[w.pc].target) }

func (d *decoder) label(op *ptx.Operand) int32 {
	if op.Kind != ptx.LabelOperand {
		d.Refuse("a label is expected")
	}
	return op.Index
}

// jump sends some or all of the active lanes to another instruction.
func (w *warp) jump(lanes ir.Mask, target int32) {
	if target <= w.pc {
		w.spend()
	}
	if lanes == w.active {
		w.pc = target - 1
		return
	}
	stop := min(w.stop, target)
	w.divert(lanes, target, runnable)
	w.stop = stop
}

func decodeIndexedBranch(d *decoder) {
	d.Take("uni")
	d.Arity(2)
	index, list := d.Src(0, ptx.U32), d.Operand(1)
	if list.Kind != ptx.TargetsOperand {
		d.Refuse("a .branchtargets list is expected")
	}
	labels, starts := make([]int32, len(list.Elements)), d.starts
	for i := range labels {
		labels[i] = d.label(&list.Elements[i])
	}
	d.emit(func(w *warp, m ir.Mask) {
		for m != 0 {
			i := w.U32(index)[m.First()]
			if int(i) >= len(labels) {
				w.Fail(m.First(), driver.ErrInvalidPC, "brx.idx has %d targets, and the index is %d", len(labels), i)
			}
			alike := raw.LanesEqual(w.U32(index), m, i)
			w.jump(alike, starts[labels[i]])
			m &^= alike
		}
	})
	d.last().flow, d.branchTables[int32(len(d.fn.code)-1)] = flowTable, labels
}

func decodeLeave(d *decoder) {
	d.Take("uni")
	d.Arity(0)
	if d.In.Opcode == "exit" || d.fn.kernel {
		d.emit((*warp).exit)
		d.last().op = exitOp
	} else {
		d.emit((*warp).leave)
	}
	d.last().flow = flowLeave
}

func decodeTrap(d *decoder) {
	d.Arity(0)
	name := d.In.Opcode
	d.emit(func(w *warp, m ir.Mask) { w.Fail(m.First(), driver.ErrLaunchFailed, "the thread executed %s", name) })
}

// decodeSleep takes the shortest sleep that the specification allows, which is
// none, but lets other threads run.
func decodeSleep(d *decoder) {
	d.Arity(1)
	d.Src(0, d.TakeType(ptx.U32))
	d.emit(func(w *warp, _ ir.Mask) {
		w.poll()
		w.worker.drowsy = true
	})
}
