package simt

import (
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// An aligned barrier for the whole block must be the same instruction for all its
// threads. Those that have exited do not count: hardware lets threads return before
// a barrier, and programs rely on that. A thread that goes around a barrier and on
// to the code after it is a hazard and no fault, since a compiler makes the same of
// an early return whose last instructions match those after the barrier.

// lanesSkippingBarrier returns the lanes that are bound for code that follows the
// running barrier.
func (w *Warp) lanesSkippingBarrier(arriving ir.Mask) (skipping ir.Mask) {
	after := w.fn.following(w.pc)
	if w.fn.worksIn(after, w.pc+1) {
		skipping = w.active &^ arriving
	}
	for _, p := range w.paths {
		if p.fn == w.fn && p.state != atBarrier && w.fn.worksIn(after, p.pc) {
			skipping |= p.lanes
		}
	}
	return skipping
}

// following marks the instructions that pc leads to without a backward branch.
func (fn *Function) following(pc int32) []bool {
	after := make([]bool, len(fn.Steps)+1)
	after[pc+1] = true
	for i := pc + 1; int(i) < len(fn.Steps); i++ {
		in := &fn.Steps[i]
		if !after[i] {
			continue
		}
		if in.Flow == FlowBranch && in.Target > i {
			after[in.Target] = true
		}
		if in.Flow == FlowNext || in.Guard != ir.AlwaysTrue {
			after[i+1] = true
		}
	}
	return after
}

// worksIn reports whether lanes at pc are sure to execute one of the marked
// instructions, other than a branch or an exit.
func (fn *Function) worksIn(marked []bool, pc int32) bool {
	for {
		switch in := &fn.Steps[pc]; {
		case in.Flow == FlowNext && marked[pc]:
			return true
		case in.Flow == FlowNext:
			pc++
		case in.Flow == FlowBranch && in.Guard == ir.AlwaysTrue && in.Target > pc:
			pc = in.Target
		default:
			return false
		}
	}
}

const (
	onToTheCodeAfter = ", and on to the code after it; that is harmless if the compiler made it of an early return"
	wentAround       = "divergent barrier: the warp of thread %s went around the one at PTX line %d" + onToTheCodeAfter
)

// compareWithBlock looks at a warp's arrival at an aligned barrier for the whole block.
func (w *Warp) compareWithBlock(bar *barrier, lane int) {
	b, here := w.block, &w.fn.Steps[w.pc]
	switch {
	case bar.fn == nil:
		bar.fn, bar.pc = w.fn, w.pc
		if gone := b.worked; gone != nil && gone.fn == w.fn && w.fn.following(w.pc)[b.workedAt] && w.IsNews(check.HazardBarrier) {
			w.Warn(lane, wentAround, check.DimText(gone.Thread(0)), here.Line)
		}
	case (bar.fn != w.fn || bar.pc != w.pc) && w.IsNews(check.HazardBarrier):
		w.Warn(lane, "divergent barrier: other warps of the block are at another one, at PTX line %d", bar.fn.Steps[bar.pc].Line)
	}
}

// exitAfterWork looks at a warp whose last lanes are known to have executed the
// instruction before their exit.
func (w *Warp) exitAfterWork(lane int) {
	b := w.block
	b.worked, b.workedAt = w, w.pc-1
	for id := range ir.Mask(b.barriersInUse).Lanes() {
		if bar := &b.barriers[id]; bar.fn == w.fn && w.fn.following(bar.pc)[b.workedAt] && w.IsNews(check.HazardBarrier) {
			w.Warn(lane, wentAround, check.DimText(w.Thread(lane)), w.fn.Steps[bar.pc].Line)
		}
	}
}
