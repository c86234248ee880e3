package simt

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// barrier is one of a block's named barriers. It counts whole warps: a warp arrives
// when all its live lanes have.
type barrier struct {
	arrived  uint32 // warps
	expected uint32 // warps, or 0 for all that are live
	waiting  uint32 // a bit for each warp
	passing  uint32 // likewise, for those that arrive without waiting
	tally    tally
	fn       *Function // with pc, where an aligned barrier of the whole block is
	pc       int32
}

// tally counts the threads at a barrier and their true predicates, for bar.red.
type tally struct{ threads, yes uint32 }

// arrival is the lanes of a warp that are at a barrier.
type arrival struct {
	lanes    ir.Mask
	skipping ir.Mask // lanes that were seen to go around an aligned barrier
	id       uint32
	expected uint32
	waits    bool // unlike bar.arrive
	fn       *Function
	pc       int32
	yes      ir.Mask // lanes with a true predicate
}

// BarrierOp is a decoded bar or barrier.
type BarrierOp struct {
	ID        ir.Reg
	Threads   ir.Reg // 0 for the whole block
	Predicate ir.Reg // of bar.red
	Aligned   bool
	Waits     bool // unlike bar.arrive
}

// Votes counts the true predicates and the threads at the barrier that released the warp last.
func (w *Warp) Votes() (yes, threads uint32) { return w.votes.yes, w.votes.threads }

// Run makes the lanes of m arrive at the barrier.
func (op *BarrierOp) Run(w *Warp, m ir.Mask) {
	lane, a := m.First(), &w.arrival
	id, threads := w.U32(op.ID)[lane], w.U32(op.Threads)[lane]
	if id >= namedBarriers || threads%ir.WarpSize != 0 || threads > MaxBlockThreads {
		w.Fail(lane, driver.ErrIllegalInstruction, "there is no barrier %d for %d threads: a block has %d barriers, each for a multiple of %d up to %d",
			id, threads, namedBarriers, ir.WarpSize, MaxBlockThreads)
	}
	if a.lanes == 0 {
		a.id, a.expected, a.waits, a.skipping, a.yes = id, threads/ir.WarpSize, op.Waits, 0, 0
	}
	if op.Aligned && threads == 0 && a.lanes == 0 {
		w.compareWithBlock(&w.block.barriers[id], lane)
	}
	a.yes |= *w.Pred(op.Predicate) & m
	if m == w.live {
		a.lanes, w.held, w.stop = m, true, 0
	} else {
		op.arriveInPart(w, m, id)
	}
	if a.lanes == w.live {
		w.arrive()
	}
}

// RunPlain is __syncthreads. It does less for a converged warp that is neither the first
// nor the last.
func (op *BarrierOp) RunPlain(w *Warp, m ir.Mask) {
	b := w.block
	bar := &b.barriers[0]
	if m != w.live || b.Races != nil || bar.arrived == 0 || bar.fn != w.fn || bar.pc != w.pc || int(bar.arrived)+1 >= b.liveWarps {
		op.Run(w, m)
		return
	}
	w.arrival.lanes, w.arrival.id, w.held, w.stop = m, 0, true, 0
	bar.arrived++
	bar.waiting |= 1 << (w.index % ir.WarpSize)
}

func (op *BarrierOp) arriveInPart(w *Warp, m ir.Mask, id uint32) {
	a := &w.arrival
	if a.lanes == 0 {
		a.fn, a.pc = w.fn, w.pc
	} else if a.id != id || op.Aligned && (a.fn != w.fn || a.pc != w.pc) {
		w.Fail(m.First(), driver.ErrLaunchFailed, "divergent barrier: thread %s of the same warp is at another one, at PTX line %d",
			check.DimText(w.Thread(a.lanes.First())), a.fn.Steps[a.pc].Line)
	}
	if a.lanes |= m; a.lanes != w.live && op.Aligned {
		a.skipping |= w.lanesSkippingBarrier(m)
	}
	w.divert(m, w.pc+1, atBarrier)
}

// exitDuringBarrier handles lanes that exit while others of their warp wait.
func (w *Warp) exitDuringBarrier(lanes ir.Mask) {
	a := &w.arrival
	if skipped := lanes & a.skipping; skipped != 0 {
		fn, pc := w.fn, w.pc
		w.enter(a.fn)
		if w.pc = a.pc; w.IsNews(check.HazardBarrier) {
			w.Warn(a.lanes.First(), "divergent barrier: thread %s of the same warp went around it"+onToTheCodeAfter, check.DimText(w.Thread(skipped.First())))
		}
		w.enter(fn)
		w.pc = pc
	}
	if a.lanes == w.live {
		w.arrive()
	}
}

// arrive counts a warp whose live lanes are all at a barrier.
func (w *Warp) arrive() {
	a, b := &w.arrival, w.block
	bar := &b.barriers[a.id]
	if bar.arrived > 0 && b.warpsAwaited(bar.expected) != b.warpsAwaited(a.expected) {
		w.Fail(w.live.First(), driver.ErrLaunchFailed, "divergent barrier: this thread expects %d warps at barrier %d, and those there already expect %d",
			b.warpsAwaited(a.expected), a.id, b.warpsAwaited(bar.expected))
	}
	bar.arrived++
	b.barriersInUse |= 1 << a.id
	bar.expected = a.expected
	bar.tally.threads += uint32(a.lanes.Count())
	bar.tally.yes += uint32(a.yes.Count())
	if b.Races != nil {
		b.Races.Arrive(w.index, a.id)
	}
	if a.waits {
		bar.waiting |= 1 << w.index
	} else {
		bar.passing |= 1 << w.index
		w.resume()
	}
	b.releaseIfComplete(a.id)
}

func (b *Block) warpsAwaited(expected uint32) uint32 {
	if expected == 0 {
		return uint32(b.liveWarps)
	}
	return expected
}

func (b *Block) releaseIfComplete(id uint32) {
	bar := &b.barriers[id]
	if bar.arrived < b.warpsAwaited(bar.expected) {
		return
	}
	everyone := ir.Mask(bar.waiting).Count() == b.liveWarps
	for index := range ir.Mask(bar.waiting).Lanes() {
		w := b.warps[index]
		w.votes = bar.tally
		w.resume()
		if b.Races != nil && !everyone {
			b.Races.Pass(index, id)
		}
	}
	if b.Races != nil && everyone {
		if b.Races.SyncBlock(); b.warps[0].worker.watchBudget < b.watchedUntil {
			b.Races = nil
		}
	}
	if b.attached {
		b.inFlight.Release(bar.waiting|bar.passing, bar.waiting)
	}
	*bar = barrier{}
	b.barriersInUse &^= 1 << id
}

// releaseWithoutExited follows a warp's exit, which may complete a barrier.
func (b *Block) releaseWithoutExited() {
	for id := range ir.Mask(b.barriersInUse).Lanes() {
		b.releaseIfComplete(uint32(id))
	}
}

func (w *Warp) resume() {
	w.arrival.lanes, w.held = 0, false
	for i := range w.paths {
		w.paths[i].state = runnable
	}
}

func whyAtBarrier(w *Warp, _ int) string {
	a := &w.arrival
	if missing := w.live &^ a.lanes; missing != 0 {
		return fmt.Sprintf("waits at barrier %d for thread %s of its warp", a.id, check.DimText(w.Thread(missing.First())))
	}
	bar := &w.block.barriers[a.id]
	return fmt.Sprintf("waits at barrier %d, which has %d of its %d threads", a.id, bar.arrived*ir.WarpSize, w.block.warpsAwaited(bar.expected)*ir.WarpSize)
}
