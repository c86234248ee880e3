package simt

import (
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(decodeBranch, "bra")
	define(decodeIndexedBranch, "brx.idx")
	define(decodeLeave, "ret", "exit")
	define(decodeTrap, "trap", "brkpt")
	define(decodeSleep, "nanosleep")
}

func decodeBranch(d *decoder) {
	d.take("uni")
	d.arity(1)
	d.emit((*warp).branch)
	d.last().op, d.last().flow, d.last().target = branchOp, flowBranch, d.label(d.operand(0))
}

var (
	branchOp = &ir.Op{Kind: ir.Kind{Code: ir.Branch}}
	exitOp   = &ir.Op{Kind: ir.Kind{Code: ir.Exit}}
)

func (w *warp) branch(m mask) { w.jump(m, w.fn.code[w.pc].target) }

func (d *decoder) label(op *ptx.Operand) int32 {
	if op.Kind != ptx.LabelOperand {
		d.refuse("a label is expected")
	}
	return op.Index
}

// jump sends some or all of the active lanes to another instruction.
func (w *warp) jump(lanes mask, target int32) {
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
	d.take("uni")
	d.arity(2)
	index, list := d.src(0, ptx.U32), d.operand(1)
	if list.Kind != ptx.TargetsOperand {
		d.refuse("a .branchtargets list is expected")
	}
	labels, starts := make([]int32, len(list.Elements)), d.starts
	for i := range labels {
		labels[i] = d.label(&list.Elements[i])
	}
	d.emit(func(w *warp, m mask) {
		for m != 0 {
			i := w.u32(index)[m.first()]
			if int(i) >= len(labels) {
				w.fail(m.first(), driver.ErrInvalidPC, "brx.idx has %d targets, and the index is %d", len(labels), i)
			}
			alike := lanesEqual(w.u32(index), m, i)
			w.jump(alike, starts[labels[i]])
			m &^= alike
		}
	})
	d.last().flow, d.branchTables[int32(len(d.fn.code)-1)] = flowTable, labels
}

// lanesEqual returns the lanes of m that hold a value.
func lanesEqual[T element](values *[warpSize]T, m mask, value T) mask {
	for lane := range m.lanes() {
		if values[lane] != value {
			m &^= 1 << lane
		}
	}
	return m
}

func decodeLeave(d *decoder) {
	d.take("uni")
	d.arity(0)
	if d.in.Opcode == "exit" || d.fn.kernel {
		d.emit((*warp).exit)
		d.last().op = exitOp
	} else {
		d.emit((*warp).leave)
	}
	d.last().flow = flowLeave
}

func decodeTrap(d *decoder) {
	d.arity(0)
	name := d.in.Opcode
	d.emit(func(w *warp, m mask) { w.fail(m.first(), driver.ErrLaunchFailed, "the thread executed %s", name) })
}

// decodeSleep takes the shortest sleep that the specification allows, which is
// none, but lets other threads run.
func decodeSleep(d *decoder) {
	d.arity(1)
	d.src(0, d.takeType(ptx.U32))
	d.emit(func(w *warp, _ mask) {
		w.poll()
		w.worker.drowsy = true
	})
}
