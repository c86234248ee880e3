package asynccopy

import (
	"bytes"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

func init() { Families.Define(decodeCopy, "cp") }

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
	committed [ir.WarpSize]uint64
	uneven    bool // the lanes have not always committed together
	queue     []groupedCopy
}

// groupedCopy is one lane's copy, or else the rows that several lanes copy into one group.
type groupedCopy struct {
	asyncCopy
	rows  *copyRows
	lanes ir.Mask
	group uint64
	line  int32
	// missedBy is the line of a wait that came before the copy was committed, or zero.
	// The source of a bulk copy is then kept in sourceThen.
	missedBy   int32
	sourceThen []byte
}

// copyRows is a cp.async of the same size in each lane. Blocks reuse them.
type copyRows struct {
	to, from [ir.WarpSize]raw.Address
	size     uint64
	next     *copyRows // among the spare ones
}

//go:norace
func (r *copyRows) perform(m ir.Mask) {
	for lane := range m.Lanes() {
		switch to, from := r.to[lane], r.from[lane]; r.size {
		case 16:
			*raw.At[[16]byte](to) = *raw.At[[16]byte](from)
		case 8:
			*raw.At[uint64](to) = *raw.At[uint64](from)
		default:
			*raw.At[uint32](to) = *raw.At[uint32](from)
		}
	}
}

func (g *copyGroups) add(w *simt.Warp, lane int, t asyncCopy) {
	g.push(w, groupedCopy{asyncCopy: t, lanes: 1 << lane})
}

func (g *copyGroups) addRows(w *simt.Warp, m ir.Mask, to, from *[ir.WarpSize]raw.Address, size uint64) {
	for m != 0 {
		r, alike := stateOf(w.Block()).takeRows(), raw.LanesEqual(&g.committed, m, g.committed[m.First()])
		r.to, r.from, r.size = *to, *from, size
		g.push(w, groupedCopy{rows: r, lanes: alike})
		m &^= alike
	}
}

func (g *copyGroups) push(w *simt.Warp, t groupedCopy) {
	if len(g.queue) == maxAsyncCopies {
		g.finishAll(w, ir.AllLanes)
	}
	t.group, t.line = g.committed[t.lanes.First()], w.Running().Line
	g.queue = append(g.queue, t)
}

// followedBy returns those of a copy's lanes that have since committed more than n groups, its own included.
func (g *copyGroups) followedBy(t *groupedCopy, n uint64) (lanes ir.Mask) {
	if g.uneven {
		for lane := range t.lanes.Lanes() {
			if g.committed[lane]-t.group > n {
				lanes |= 1 << lane
			}
		}
	} else if g.committed[0]-t.group > n {
		return t.lanes
	}
	return lanes
}

func (g *copyGroups) commit(m ir.Mask) {
	g.uneven = g.uneven || m != ir.AllLanes
	for lane := range m.Lanes() {
		g.committed[lane]++
	}
}

// wait finishes the committed groups of some lanes, but for the latest few. It does not
// cover copies that are not committed. That is a bug if they never are, or if their
// source then changes.
func (g *copyGroups) wait(w *simt.Warp, m ir.Mask, latest uint64, bulk bool) {
	g.finish(w, func(t *groupedCopy) ir.Mask {
		if t.missedBy == 0 && m&t.lanes&^g.followedBy(t, 0) != 0 {
			if t.missedBy = w.Running().Line; bulk {
				t.sourceThen = bytes.Clone(t.from)
			}
		}
		return m & g.followedBy(t, latest)
	})
}

func (g *copyGroups) finishAll(w *simt.Warp, m ir.Mask) {
	g.finish(w, func(t *groupedCopy) ir.Mask { return m & t.lanes })
}

// exit finishes the copies of a warp that has ended.
func (g *copyGroups) exit(w *simt.Warp) {
	for i := range g.queue {
		if t := &g.queue[i]; t.missedBy != 0 && g.followedBy(t, 0) == 0 {
			t.reportMissed(w, "and never commits it")
		}
	}
	g.finishAll(w, ir.AllLanes)
}

func (t *groupedCopy) reportMissed(w *simt.Warp, consequence string) {
	if w.IsNews(check.HazardUncommitted) {
		w.Warn(t.lanes.First(), "missing commit_group: the thread waits at PTX line %d before it commits the copy of line %d, %s; a wait covers only committed copies",
			t.missedBy, t.line, consequence)
	}
}

// finish performs each copy in the lanes where it is due.
func (g *copyGroups) finish(w *simt.Warp, due func(*groupedCopy) ir.Mask) {
	kept := g.queue[:0]
	for i := range g.queue {
		t := &g.queue[i]
		switch lanes := due(t); {
		case lanes == 0:
		case t.rows != nil:
			t.rows.perform(lanes)
			if t.lanes &^= lanes; t.lanes == 0 {
				stateOf(w.Block()).spare(t.rows)
			}
		default:
			if t.sourceThen != nil && !bytes.Equal(t.sourceThen, t.from) {
				t.reportMissed(w, "whose source then changes")
			}
			t.perform()
			t.lanes = 0
		}
		if t.lanes != 0 {
			kept = append(kept, *t)
		}
	}
	g.queue = kept
}

func decodeCopy(d *decode.Decoder) {
	d.Require("async")
	groups, bulk := smallCopies, d.Take("bulk")
	if bulk {
		groups = bulkCopies
	}
	switch {
	case d.Take("commit_group"):
		d.Arity(0)
		d.EmitStep(func(w *simt.Warp, m ir.Mask) { groups(w).commit(m) })
	case d.Take("wait_group"):
		d.Arity(1)
		_ = bulk && d.Take("read")
		latest := d.Immediate(0)
		d.EmitStep(func(w *simt.Warp, m ir.Mask) { groups(w).wait(w, m, latest, bulk) })
	case bulk:
		decodeBulkCopy(d)
	case d.Take("wait_all"):
		d.Arity(0)
		d.EmitStep(func(w *simt.Warp, m ir.Mask) { smallCopies(w).finishAll(w, m) })
	case d.Take("mbarrier"):
		decodeCopyArrive(d)
	default:
		decodeSmallCopy(d)
	}
}

func decodeSmallCopy(d *decode.Decoder) {
	sizes := []uint64{4, 8, 16}
	if d.Require("ca", "cg") == "cg" {
		sizes = sizes[2:]
	}
	d.Choice("L2::64B", "L2::128B", "L2::256B")
	to, from := d.Address(d.Operand(0), d.TakeSpaceOf(space.Shared)), d.Address(d.Operand(1), d.TakeSpaceOf(space.Global))
	size := d.Immediate(2)
	if !slices.Contains(sizes, size) {
		d.Refuse("cp-size is %d, and must be one of %v", size, sizes)
	}
	sourceSize, ignored := d.Constant(size, ptx.U32), d.Constant(0, ptx.Pred)
	operands := len(d.In.Operands)
	if d.Take("L2::cache_hint") {
		operands-- // the cache policy
	}
	switch {
	case operands > 4:
		d.Refuse("it has too many operands")
	case operands < 4:
	case d.Operand(3).Kind == ptx.RegisterOperand && d.Function.Registers[d.Operand(3).Index].Type == ptx.Pred:
		ignored = d.Src(3, ptx.Pred)
	default:
		sourceSize = d.Src(3, ptx.U32)
	}
	target := &access.Spec{Operand: to, Space: space.Shared, Size: size, Align: size, Use: access.Write, Writes: true, Site: d.NewSite()}
	source := &access.Spec{Operand: from, Space: space.Global, Size: size, Align: size, Use: access.Read, Site: d.NewSite()}
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		hosts, watched := w.Locate(target, m)
		targets, groups, sizes := *hosts, smallCopies(w), w.U32(sourceSize)
		for lane := range watched.Lanes() {
			w.Block().MarkWritten(uint64(targets[lane]-raw.AddressOf(w.Block().Shared)), size)
		}
		whole := raw.LanesEqual(sizes, m, uint32(size)) &^ *w.Pred(ignored)
		sources, _ := w.Locate(source, whole)
		groups.addRows(w, whole, &targets, sources, size)
		for lane := range (m &^ whole).Lanes() {
			t := asyncCopy{to: targets[lane].Bytes(size), move: copyAndPad}
			switch n := uint64(sizes[lane]); {
			case n > size:
				w.Fail(lane, driver.ErrIllegalInstruction, "cp.async has a src-size of %d bytes, more than its cp-size of %d", n, size)
			case n > 0 && !w.Pred(ignored).Has(lane):
				t.from = w.Bytes(lane, space.Global, from.At(w.Registers, lane), n, size, access.Read)
			}
			groups.add(w, lane, t)
		}
	})
}

// decodeCopyArrive decodes cp.async.mbarrier.arrive. The copies happen at once, so
// without .noinc the rise and the fall of the pending count cancel out.
func decodeCopyArrive(d *decode.Decoder) {
	d.Arity(1)
	d.Require("arrive")
	arrives := d.Take("noinc")
	emitOnMBarrier(d, takeMBarrier(d, 0, space.Shared), func(w *simt.Warp, lane int, b *mbarrier) {
		smallCopies(w).finishAll(w, 1<<lane)
		if arrives {
			b.arrive(w, lane, 1)
		}
	})
}
