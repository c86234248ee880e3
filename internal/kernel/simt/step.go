package simt

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/interpret"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/vector"
)

// Exec runs a step for the lanes of m, which is never empty.
type Exec func(w *Warp, m ir.Mask)

// Step is a decoded instruction, or one part of it. Its size is vector.StepBytes.
type Step struct {
	Shortcut vector.Shortcut // runs instead of Exec where it can
	Exec     Exec
	Op       *ir.Op         // what the compiler makes of it
	Compute  interpret.Func // of Op, if that only computes
	// The step runs in the lanes where Guard differs from Flip.
	Guard ir.Reg
	Flip  ir.Mask

	Flow        Flow
	FollowsWork bool  // it is unguarded, and ends a basic block that has others
	Target      int32 // of a branch

	Origin int32 // if this is an instruction's first step, one more than its index in the PTX
	Line   int32
	Source ptx.Location
	warned uint32 // the hazards that have been reported here; accessed atomically
}

// Flow is where a step sends the lanes that execute it.
type Flow uint8

// The flows.
const (
	FlowNext Flow = iota
	FlowBranch
	FlowTable // brx.idx
	FlowLeave // ret and exit
)

// FinishShortcut is called once a step's place and target are known.
func (in *Step) FinishShortcut(pc int32) {
	switch {
	case in.Flow == FlowBranch:
		in.Shortcut = vector.InUse.Branch(in.Guard, in.Flip, in.Target-pc)
	case in.Guard != ir.AlwaysTrue:
		in.Shortcut = vector.Shortcut{}
	}
	in.Shortcut.Finish(pc)
}

func (w *Warp) interpret() {
	for w.pc < w.stop {
		if w.fn.Steps[w.pc].Shortcut.Exists() && w.undefined == nil {
			if w.runShortcuts(); w.pc >= w.stop {
				return
			}
		}
		w.step()
	}
}

func (w *Warp) step() {
	in := &w.fn.Steps[w.pc]
	if m := w.active & (*w.Pred(in.Guard) ^ in.Flip); m != 0 {
		if w.undefined != nil {
			w.followUndefined(in, m)
		}
		in.Exec(w, m)
	}
	w.pc++
}

// runShortcuts advances the running path to its stop, or to an instruction that
// needs Go. The last one of a function always does.
func (w *Warp) runShortcuts() {
	code := w.fn.Steps
	vector.InUse.Run((*vector.Warp)(unsafe.Pointer(w)), &code[w.pc].Shortcut, &code[min(int(w.stop), len(code)-1)].Shortcut)
}

// Compute runs a step that has a primitive of package interpret. A primitive writes a whole
// register, so it goes through the worker's scratch if that would overwrite lanes outside m.
func (w *Warp) Compute(m ir.Mask) {
	in := &w.fn.Steps[w.pc]
	if m == w.live {
		in.Compute(in.Op, w.Base, unsafe.Add(w.Base, in.Op.Dst), m)
		return
	}
	result := w.worker.scratch
	in.Compute(in.Op, w.Base, result, m)
	switch r := in.Op.Dst; ir.RowBytes(in.Op.Type) {
	case ir.PredicateBytes:
		w.SetPred(r, m, *(*ir.Mask)(result))
	case ir.NarrowRowBytes:
		raw.CopyLanes(w.U32(r), (*[ir.WarpSize]uint32)(result), m)
	default:
		raw.CopyLanes(w.U64(r), (*[ir.WarpSize]uint64)(result), m)
	}
}
