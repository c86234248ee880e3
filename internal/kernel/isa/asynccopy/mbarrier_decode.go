package asynccopy

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

func init() {
	Families.Define(decodeMBarrierInit, "mbarrier.init")
	Families.Define(decodeMBarrierInvalidate, "mbarrier.inval")
	Families.Define(decodeMBarrierBytes, "mbarrier.expect_tx", "mbarrier.complete_tx")
	Families.Define(decodeMBarrierArrive, "mbarrier.arrive", "mbarrier.arrive_drop")
	Families.Define(decodeMBarrierWait, "mbarrier.test_wait", "mbarrier.try_wait")
	Families.Define(decodePendingCount, "mbarrier.pending_count")
}

const mbarrierBytes = 8

type mbarrierOperand struct {
	space   space.Space
	address access.Operand
	remote  bool // it may be in another block
}

// takeMBarrier decodes operand i. The widest space that it may be in is the
// block's shared memory or the cluster's.
func takeMBarrier(d *decode.Decoder, i int, widest space.Space) mbarrierOperand {
	d.TakeType(ptx.B64)
	s := d.TakeSpaceOf(space.Generic, space.Shared, widest)
	return mbarrierOperand{s, d.Address(d.Operand(i), s), widest == space.Cluster && s != space.Shared}
}

func (o mbarrierOperand) locate(w *simt.Warp, lane int) (*simt.Block, uint64) {
	owner, offset := w.LocateShared(lane, o.space, o.address.At(w.Registers, lane))
	if owner != w.Block() && !o.remote {
		w.Fail(lane, driver.ErrIllegalInstruction, "this operation needs an mbarrier of the thread's own block, not one of block %d of the cluster", owner.Rank())
	}
	return owner, offset
}

func (o mbarrierOperand) whyUninitialized(w *simt.Warp, lane int) string {
	_, address := o.locate(w, lane)
	return fmt.Sprintf("uses the mbarrier at shared address %#x, which no mbarrier.init has initialized", address)
}

// each visits the barrier of each lane. Those whose barrier is missing are to wait
// for it, since a thread that has not had its turn may be about to make it.
func (o mbarrierOperand) each(w *simt.Warp, m ir.Mask, visit func(w *simt.Warp, lane int, b *mbarrier)) (missing ir.Mask) {
	var (
		b    *mbarrier
		last uint64
	)
	for lane := range m.Lanes() {
		if address := o.address.At(w.Registers, lane); b == nil || address != last {
			owner, offset := o.locate(w, lane)
			if b, last = mbarriersOf(owner)[offset], address; b != nil && owner == w.Block() {
				b.informed |= 1 << w.Index()
			}
		}
		if b == nil {
			missing |= 1 << lane
		} else {
			visit(w, lane, b)
		}
	}
	return missing
}

func emitOnMBarrier(d *decode.Decoder, o mbarrierOperand, exec func(w *simt.Warp, lane int, b *mbarrier)) {
	why := o.whyUninitialized
	d.EmitStep(func(w *simt.Warp, m ir.Mask) { w.Stall(o.each(w, m, exec), why) })
}

// takeOrdering consumes a semantics and a scope. One goroutine runs a cluster, so
// they make no difference.
func takeOrdering(d *decode.Decoder, semantics ...string) {
	d.Choice(semantics...)
	d.Choice("cta", "cluster")
}

func decodeMBarrierInit(d *decode.Decoder) {
	d.Arity(2)
	o, count := takeMBarrier(d, 0, space.Shared), d.Src(1, ptx.U32)
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		var made [ir.WarpSize]*mbarrier
		for lane := range m.Lanes() {
			_, address := o.locate(w, lane)
			w.Bytes(lane, space.Shared, address, mbarrierBytes, mbarrierBytes, access.Write)
			made[lane] = initMBarrier(w, lane, address, w.U32(count)[lane])
		}
		for lane := range m.Lanes() {
			made[lane].informed |= 1 << w.Index()
		}
	})
}

func decodeMBarrierInvalidate(d *decode.Decoder) {
	d.Arity(1)
	o := takeMBarrier(d, 0, space.Shared)
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		for lane := range m.Lanes() {
			_, address := o.locate(w, lane)
			delete(mbarriersOf(w.Block()), address)
		}
	})
}

func decodeMBarrierBytes(d *decode.Decoder) {
	d.Arity(2)
	takeOrdering(d, "relaxed")
	expects, bytes := d.In.Modifiers[0] == "expect_tx", d.Src(1, ptx.U32)
	emitOnMBarrier(d, takeMBarrier(d, 0, space.Cluster), func(w *simt.Warp, lane int, b *mbarrier) {
		if expects {
			b.addBytes(w, lane, &b.expected, w.U32(bytes)[lane])
		} else {
			b.addBytes(w, lane, &b.arrived, w.U32(bytes)[lane])
		}
	})
}

func decodeMBarrierArrive(d *decode.Decoder) {
	d.Arity(2, 3)
	takeOrdering(d, "release", "relaxed")
	drops, expects := d.In.Modifiers[0] == "arrive_drop", d.Take("expect_tx")
	mustNotComplete := !expects && d.Take("noComplete")
	count, bytes := d.Constant(1, ptx.U32), d.Constant(0, ptx.U32)
	if expects {
		bytes = d.Src(2, ptx.U32)
	} else if mustNotComplete || len(d.In.Operands) == 3 {
		count = d.Src(2, ptx.U32)
	}
	o, state := takeMBarrier(d, 1, space.Cluster), d.Dst(0, ptx.B64)
	emitOnMBarrier(d, o, func(w *simt.Warp, lane int, b *mbarrier) {
		n := w.U32(count)[lane]
		b.addBytes(w, lane, &b.expected, w.U32(bytes)[lane])
		if mustNotComplete && n == b.pending && b.arrived >= b.expected {
			w.Fail(lane, driver.ErrIllegalInstruction, "a .noComplete arrival with a count of %d completes the phase: %v", n, b)
		}
		if drops {
			b.count -= n
		}
		w.U64(state)[lane] = b.arrive(w, lane, n)
	})
}

// decodeMBarrierWait makes even test_wait block, until it succeeds or is told to
// give up. A loop around it then costs nothing, and cannot hide a deadlock.
func decodeMBarrierWait(d *decode.Decoder) {
	if d.In.Modifiers[0] == "try_wait" && len(d.In.Operands) == 4 {
		d.Src(3, ptx.U32) // how long to wait, as a hint
	} else {
		d.Arity(3)
	}
	takeOrdering(d, "acquire", "relaxed")
	parity, givesUp := awaitedParity(d), d.GivesUp()
	o, result := takeMBarrier(d, 1, space.Shared), d.Dst(0, ptx.Pred)
	why := func(w *simt.Warp, lane int) string {
		owner, address := o.locate(w, lane)
		if b := mbarriersOf(owner)[address]; b != nil {
			return fmt.Sprintf("waits while %v", b)
		}
		return o.whyUninitialized(w, lane)
	}
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		var done ir.Mask
		o.each(w, m, func(w *simt.Warp, lane int, b *mbarrier) {
			if b.hasCompleted(w, lane, parity(w, lane)) {
				done |= 1 << lane
			}
		})
		if done != 0 {
			w.Synchronize()
		}
		failed := w.StallForAWhile(m&^done, why)
		if failed != 0 && givesUp {
			w.NoteRetry()
		}
		w.SetPred(result, done|failed, done)
	})
}

func awaitedParity(d *decode.Decoder) func(w *simt.Warp, lane int) uint32 {
	if d.Take("parity") {
		parity := d.Src(2, ptx.U32)
		return func(w *simt.Warp, lane int) uint32 { return w.U32(parity)[lane] }
	}
	state := d.Src(2, ptx.B64)
	return func(w *simt.Warp, lane int) uint32 { return uint32(w.U64(state)[lane] >> 32) }
}

func decodePendingCount(d *decode.Decoder) {
	d.Arity(2)
	d.TakeType(ptx.B64)
	state, count := d.Src(1, ptx.B64), d.Dst(0, ptx.U32)
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		for lane := range m.Lanes() {
			w.U32(count)[lane] = uint32(w.U64(state)[lane])
		}
	})
}
