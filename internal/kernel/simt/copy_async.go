package simt

import (
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// An asynchronous copy is checked when it is issued, and happens as late as PTX
// allows: when something waits for it. So a missing wait shows as stale data.

func init() { define(decodeCopy, "cp") }

// asyncCopy is a copy that has been issued and has not happened.
type asyncCopy struct {
	to, from []byte
	move     mover
}

// mover is what a copy does with its bytes.
type mover func(to, from []byte)

func (t *asyncCopy) perform() { t.move(t.to, t.from) }

func copyAndPad(to, from []byte) { clear(to[copy(to, from):]) }

// copyGroups holds a warp's copies in the groups that each lane commits.
type copyGroups struct {
	committed [warpSize]uint64
	queue     []groupedCopy
}

type groupedCopy struct {
	asyncCopy
	lane  int
	group uint64
}

func (g *copyGroups) add(lane int, t asyncCopy) {
	if len(g.queue) == maxAsyncCopies {
		g.finishAll(allLanes)
	}
	g.queue = append(g.queue, groupedCopy{t, lane, g.committed[lane]})
}

func (g *copyGroups) commit(m mask) {
	for lane := range m.lanes() {
		g.committed[lane]++
	}
}

// wait finishes the committed groups of some lanes, but for the latest few.
func (g *copyGroups) wait(m mask, latest uint64) {
	g.finish(func(t *groupedCopy) bool { return m.has(t.lane) && g.committed[t.lane]-t.group > latest })
}

func (g *copyGroups) finishAll(m mask) {
	g.finish(func(t *groupedCopy) bool { return m.has(t.lane) })
}

func (g *copyGroups) finish(due func(*groupedCopy) bool) {
	kept := g.queue[:0]
	for i := range g.queue {
		if t := &g.queue[i]; due(t) {
			t.perform()
		} else {
			kept = append(kept, *t)
		}
	}
	g.queue = kept
}

func (w *warp) copies() *copyGroups     { return &ensure(&w.tensor).copies }
func (w *warp) bulkCopies() *copyGroups { return &ensure(&w.tensor).bulkCopies }

func decodeCopy(d *decoder) {
	d.require("async")
	groups, bulk := (*warp).copies, d.take("bulk")
	if bulk {
		groups = (*warp).bulkCopies
	}
	switch {
	case d.take("commit_group"):
		d.arity(0)
		d.emit(func(w *warp, m mask) { groups(w).commit(m) })
	case d.take("wait_group"):
		d.arity(1)
		_ = bulk && d.take("read")
		latest := d.immediate(0)
		d.emit(func(w *warp, m mask) { groups(w).wait(m, latest) })
	case bulk:
		decodeBulkCopy(d)
	case d.take("wait_all"):
		d.arity(0)
		d.emit(func(w *warp, m mask) { w.copies().finishAll(m) })
	case d.take("mbarrier"):
		decodeCopyArrive(d)
	default:
		decodeSmallCopy(d)
	}
}

func decodeSmallCopy(d *decoder) {
	sizes := []uint64{4, 8, 16}
	if d.require("ca", "cg") == "cg" {
		sizes = sizes[2:]
	}
	d.choice("L2::64B", "L2::128B", "L2::256B")
	to, from := d.address(d.operand(0), d.takeSpaceOf(spaceShared)), d.address(d.operand(1), d.takeSpaceOf(spaceGlobal))
	size := d.immediate(2)
	if !slices.Contains(sizes, size) {
		d.refuse("cp-size is %d, and must be one of %v", size, sizes)
	}
	sourceSize, ignored := d.constant(size, ptx.U32), d.constant(0, ptx.Pred)
	operands := len(d.in.Operands)
	if d.take("L2::cache_hint") {
		operands-- // the cache policy
	}
	switch {
	case operands > 4:
		d.refuse("it has too many operands")
	case operands < 4:
	case d.operand(3).Kind == ptx.RegisterOperand && d.function.Registers[d.operand(3).Index].Type == ptx.Pred:
		ignored = d.src(3, ptx.Pred)
	default:
		sourceSize = d.src(3, ptx.U32)
	}
	d.emit(func(w *warp, m mask) {
		groups := w.copies()
		for lane := range m.lanes() {
			t := asyncCopy{to: w.bytes(lane, spaceShared, to.at(w, lane), size, size, useWrite), move: copyAndPad}
			switch n := uint64(w.u32(sourceSize)[lane]); {
			case n > size:
				w.fail(lane, driver.ErrIllegalInstruction, "cp.async has a src-size of %d bytes, more than its cp-size of %d", n, size)
			case n > 0 && !w.pred(ignored).has(lane):
				t.from = w.bytes(lane, spaceGlobal, from.at(w, lane), n, size, useRead)
			}
			groups.add(lane, t)
		}
	})
}

// decodeCopyArrive decodes cp.async.mbarrier.arrive. The copies happen at once, so
// without .noinc the rise and the fall of the pending count cancel out.
func decodeCopyArrive(d *decoder) {
	d.arity(1)
	d.require("arrive")
	arrives := d.take("noinc")
	d.emitOnMBarrier(d.takeMBarrier(0, spaceShared), func(w *warp, lane int, b *mbarrier) {
		w.copies().finishAll(1 << lane)
		if arrives {
			b.arrive(w, lane, 1)
		}
	})
}
