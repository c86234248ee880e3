package simt

import (
	"bytes"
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
	line  int32
	// missedBy is the line of a wait that came before the copy was committed, or zero.
	// The source of a bulk copy is then kept in sourceThen.
	missedBy   int32
	sourceThen []byte
}

func (g *copyGroups) add(w *warp, lane int, t asyncCopy) {
	if len(g.queue) == maxAsyncCopies {
		g.finishAll(w, allLanes)
	}
	g.queue = append(g.queue, groupedCopy{asyncCopy: t, lane: lane, group: g.committed[lane], line: w.fn.code[w.pc].line})
}

func (g *copyGroups) commit(m mask) {
	for lane := range m.lanes() {
		g.committed[lane]++
	}
}

// wait finishes the committed groups of some lanes, but for the latest few. It does not
// cover copies that are not committed. That is a bug if they never are, or if their
// source then changes.
func (g *copyGroups) wait(w *warp, m mask, latest uint64, bulk bool) {
	g.finish(w, func(t *groupedCopy) bool {
		age := g.committed[t.lane] - t.group
		if m.has(t.lane) && age == 0 && t.missedBy == 0 {
			if t.missedBy = w.fn.code[w.pc].line; bulk {
				t.sourceThen = bytes.Clone(t.from)
			}
		}
		return m.has(t.lane) && age > latest
	})
}

func (g *copyGroups) finishAll(w *warp, m mask) {
	g.finish(w, func(t *groupedCopy) bool { return m.has(t.lane) })
}

// exit finishes the copies of a warp that has ended.
func (g *copyGroups) exit(w *warp) {
	for i := range g.queue {
		if t := &g.queue[i]; t.missedBy != 0 && t.group == g.committed[t.lane] {
			t.reportMissed(w, "and never commits it")
		}
	}
	g.finishAll(w, allLanes)
}

func (t *groupedCopy) reportMissed(w *warp, consequence string) {
	if w.isNews(hazardUncommitted) {
		w.warn(t.lane, "missing commit_group: the thread waits at PTX line %d before it commits the copy of line %d, %s; a wait covers only committed copies",
			t.missedBy, t.line, consequence)
	}
}

func (g *copyGroups) finish(w *warp, due func(*groupedCopy) bool) {
	kept := g.queue[:0]
	for i := range g.queue {
		t := &g.queue[i]
		if !due(t) {
			kept = append(kept, *t)
			continue
		}
		if t.sourceThen != nil && !bytes.Equal(t.sourceThen, t.from) {
			t.reportMissed(w, "whose source then changes")
		}
		t.perform()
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
		d.emit(func(w *warp, m mask) { groups(w).wait(w, m, latest, bulk) })
	case bulk:
		decodeBulkCopy(d)
	case d.take("wait_all"):
		d.arity(0)
		d.emit(func(w *warp, m mask) { w.copies().finishAll(w, m) })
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
			groups.add(w, lane, t)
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
		w.copies().finishAll(w, 1<<lane)
		if arrives {
			b.arrive(w, lane, 1)
		}
	})
}
