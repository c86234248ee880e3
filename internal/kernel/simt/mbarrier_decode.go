package simt

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

func init() {
	define(decodeMBarrierInit, "mbarrier.init")
	define(decodeMBarrierInvalidate, "mbarrier.inval")
	define(decodeMBarrierBytes, "mbarrier.expect_tx", "mbarrier.complete_tx")
	define(decodeMBarrierArrive, "mbarrier.arrive", "mbarrier.arrive_drop")
	define(decodeMBarrierWait, "mbarrier.test_wait", "mbarrier.try_wait")
	define(decodePendingCount, "mbarrier.pending_count")
}

const mbarrierBytes = 8

type mbarrierOperand struct {
	space   space.Space
	address access.Operand
	remote  bool // it may be in another block
}

// takeMBarrier decodes operand i. The widest space that it may be in is the
// block's shared memory or the cluster's.
func (d *decoder) takeMBarrier(i int, widest space.Space) mbarrierOperand {
	d.TakeType(ptx.B64)
	s := d.takeSpaceOf(space.Generic, space.Shared, widest)
	return mbarrierOperand{s, d.address(d.Operand(i), s), widest == space.Cluster && s != space.Shared}
}

func (o mbarrierOperand) locate(w *warp, lane int) (*block, uint64) {
	owner, offset := w.locateShared(lane, o.space, o.address.At(w.Registers, lane))
	if owner != w.block && !o.remote {
		w.Fail(lane, driver.ErrIllegalInstruction, "this operation needs an mbarrier of the thread's own block, not one of block %d of the cluster", owner.rank)
	}
	return owner, offset
}

func (o mbarrierOperand) whyUninitialized(w *warp, lane int) string {
	_, address := o.locate(w, lane)
	return fmt.Sprintf("uses the mbarrier at shared address %#x, which no mbarrier.init has initialized", address)
}

// each visits the barrier of each lane. Those whose barrier is missing are to wait
// for it, since a thread that has not had its turn may be about to make it.
func (o mbarrierOperand) each(w *warp, m ir.Mask, visit func(w *warp, lane int, b *mbarrier)) (missing ir.Mask) {
	var (
		b    *mbarrier
		last uint64
	)
	for lane := range m.Lanes() {
		if address := o.address.At(w.Registers, lane); b == nil || address != last {
			owner, offset := o.locate(w, lane)
			b, last = owner.mbarriers()[offset], address
		}
		if b == nil {
			missing |= 1 << lane
		} else {
			visit(w, lane, b)
		}
	}
	return missing
}

func (d *decoder) emitOnMBarrier(o mbarrierOperand, exec func(w *warp, lane int, b *mbarrier)) {
	why := o.whyUninitialized
	d.emit(func(w *warp, m ir.Mask) { w.stall(o.each(w, m, exec), why) })
}

// takeOrdering consumes a semantics and a scope. One goroutine runs a cluster, so
// they make no difference.
func (d *decoder) takeOrdering(semantics ...string) {
	d.Choice(semantics...)
	d.Choice("cta", "cluster")
}

func decodeMBarrierInit(d *decoder) {
	d.Arity(2)
	o, count := d.takeMBarrier(0, space.Shared), d.Src(1, ptx.U32)
	d.emit(func(w *warp, m ir.Mask) {
		for lane := range m.Lanes() {
			_, address := o.locate(w, lane)
			w.Bytes(lane, space.Shared, address, mbarrierBytes, mbarrierBytes, access.Write)
			w.initMBarrier(lane, address, w.U32(count)[lane])
		}
	})
}

func decodeMBarrierInvalidate(d *decoder) {
	d.Arity(1)
	o := d.takeMBarrier(0, space.Shared)
	d.emit(func(w *warp, m ir.Mask) {
		for lane := range m.Lanes() {
			_, address := o.locate(w, lane)
			delete(w.block.mbarriers(), address)
		}
	})
}

func decodeMBarrierBytes(d *decoder) {
	d.Arity(2)
	d.takeOrdering("relaxed")
	expects, bytes := d.In.Modifiers[0] == "expect_tx", d.Src(1, ptx.U32)
	d.emitOnMBarrier(d.takeMBarrier(0, space.Cluster), func(w *warp, lane int, b *mbarrier) {
		if expects {
			b.addBytes(w, lane, &b.expected, w.U32(bytes)[lane])
		} else {
			b.addBytes(w, lane, &b.arrived, w.U32(bytes)[lane])
		}
	})
}

func decodeMBarrierArrive(d *decoder) {
	d.Arity(2, 3)
	d.takeOrdering("release", "relaxed")
	drops, expects := d.In.Modifiers[0] == "arrive_drop", d.Take("expect_tx")
	mustNotComplete := !expects && d.Take("noComplete")
	count, bytes := d.Constant(1, ptx.U32), d.Constant(0, ptx.U32)
	if expects {
		bytes = d.Src(2, ptx.U32)
	} else if mustNotComplete || len(d.In.Operands) == 3 {
		count = d.Src(2, ptx.U32)
	}
	o, state := d.takeMBarrier(1, space.Cluster), d.Dst(0, ptx.B64)
	d.emitOnMBarrier(o, func(w *warp, lane int, b *mbarrier) {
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
func decodeMBarrierWait(d *decoder) {
	if d.In.Modifiers[0] == "try_wait" && len(d.In.Operands) == 4 {
		d.Src(3, ptx.U32) // how long to wait, as a hint
	} else {
		d.Arity(3)
	}
	d.takeOrdering("acquire", "relaxed")
	parity := d.awaitedParity()
	o, result := d.takeMBarrier(1, space.Shared), d.Dst(0, ptx.Pred)
	why := func(w *warp, lane int) string {
		owner, address := o.locate(w, lane)
		if b := owner.mbarriers()[address]; b != nil {
			return fmt.Sprintf("waits while %v", b)
		}
		return o.whyUninitialized(w, lane)
	}
	d.emit(func(w *warp, m ir.Mask) {
		var done ir.Mask
		o.each(w, m, func(w *warp, lane int, b *mbarrier) {
			if b.hasCompleted(w, lane, parity(w, lane)) {
				done |= 1 << lane
			}
		})
		if done != 0 {
			w.synchronize()
		}
		w.SetPred(result, done|w.stallForAWhile(m&^done, why), done)
	})
}

func (d *decoder) awaitedParity() func(w *warp, lane int) uint32 {
	if d.Take("parity") {
		parity := d.Src(2, ptx.U32)
		return func(w *warp, lane int) uint32 { return w.U32(parity)[lane] }
	}
	state := d.Src(2, ptx.B64)
	return func(w *warp, lane int) uint32 { return uint32(w.U64(state)[lane] >> 32) }
}

func decodePendingCount(d *decoder) {
	d.Arity(2)
	d.TakeType(ptx.B64)
	state, count := d.Src(1, ptx.B64), d.Dst(0, ptx.U32)
	d.emit(func(w *warp, m ir.Mask) {
		for lane := range m.Lanes() {
			w.U32(count)[lane] = uint32(w.U64(state)[lane])
		}
	})
}
