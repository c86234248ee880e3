package collective

import (
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

func init() { Families.Define(decodeBarrier, "bar", "barrier") }

func decodeBarrier(d *decode.Decoder) {
	d.Take("cta")
	mode := d.Require("sync", "arrive", "red")
	op := &simt.BarrierOp{Aligned: d.Take("aligned") || d.In.Opcode == "bar", Waits: mode != "arrive", Predicate: ir.AlwaysTrue}
	first, end := 0, len(d.In.Operands)
	switch mode {
	case "sync":
		d.Arity(1, 2)
	case "arrive":
		d.Arity(2)
	default:
		d.Arity(3, 4)
		first, end = 1, end-1
		op.Predicate = d.Src(end, ptx.Pred)
	}
	op.ID, op.Threads = d.Src(first, ptx.U32), d.Constant(0, ptx.U32)
	if end > first+1 {
		op.Threads = d.Src(first+1, ptx.U32)
	}
	switch zero := d.Constant(0, ptx.U32); {
	case mode == "red":
		d.EmitStep(op.Run)
		decodeBarrierResult(d)
	case op.Waits && op.ID == zero && op.Threads == zero:
		d.EmitStep(op.RunPlain)
		d.Describe(ir.Barrier, 0, 0, nil)
	default:
		d.EmitStep(op.Run)
	}
}

func decodeBarrierResult(d *decode.Decoder) {
	op, t := d.Require("popc", "and", "or"), ptx.Pred
	if op == "popc" {
		t = ptx.U32
	}
	result := d.Result(d.TakeType(t))
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		yes, threads := w.Votes()
		switch op {
		case "and":
			yes /= threads
		case "or":
			yes = min(yes, 1)
		}
		w.Fill(result, m, uint64(yes))
	})
}

func init() {
	Families.Define(decodeClusterBarrier, "barrier.cluster")
	Families.Define(decodeElect, "elect")
}

func decodeClusterBarrier(d *decode.Decoder) {
	d.Arity(0)
	arrive := simt.Exec((*simt.Warp).ArriveAtCluster)
	if d.Take("aligned") {
		arrive = simt.Aligned(arrive)
	}
	if d.Require("arrive", "wait") == "arrive" {
		d.Choice("release", "relaxed")
		d.EmitStep(arrive)
	} else {
		d.Take("acquire")
		d.EmitStep((*simt.Warp).WaitForCluster)
	}
}
