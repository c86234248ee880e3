package simt

import (
	"math"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
)

// In most blocks every warp goes to the same barrier, or to its end, and then the next warp
// has its turn. Compiled code does that by itself, with no return to Go. The order is the same
// as that of [cluster.round], so when a warp does anything else, Go can catch up and go on.

// commonSegment returns the segment that all of a cluster's warps are ready to run, if there
// is one and nothing but the barriers needs watching.
func (c *cluster) commonSegment(wk *worker) (segment int32, ok bool) {
	b := c.blocks[0]
	if wk.random != nil || len(c.blocks) > 1 || b.Races != nil || b.barriersInUse != 0 || b.attached || c.waits != nil {
		return 0, false
	}
	for i, w := range b.warps {
		own := &w.compiled
		if own.mode == interpreted || w.live == 0 || w.active != own.state.Live || w.waits != nil || w.undefined != nil {
			return 0, false
		}
		if s := own.code.Segments[own.segment]; own.mode == spilled && w.pc == s.End && w.fn.Steps[s.Start].Op.Code == ir.Barrier {
			w.suspend(own.segment + 1)
		}
		if own.mode == spilled || i > 0 && own.segment != segment {
			return 0, false
		}
		segment, w.polled = own.segment, false
	}
	return segment, true
}

// runTogether goes on with a round from the start of a pass. It returns the pass that it
// has got to, and the first warp that has yet to have its turn in that.
func (c *cluster) runTogether(wk *worker, pass int, at int32) (lastPass, next int) {
	e, b := wk.compiled, c.blocks[0]
	x, w := e.context, b.warps[0]
	fromStart := at <= e.code.Start && pass == 0 && !slices.ContainsFunc(b.warps, func(w *Warp) bool { return w.longTurns > 0 || w.compiled.prepared == 0 })
	x.Together, x.First, x.Resume, x.Passes, w.fuel = true, w.compiled.state, at, int32(passesPerRound-pass), turnFuel
	c.progressed = true
	for {
		var why native.Reason
		if w, at, why = e.run(b, w, at); why == native.Finished {
			if !fromStart || !wk.restart(c) {
				c.finishTogether(x)
				return pass, len(b.warps)
			}
			w, at = b.warps[0], e.code.Start
			x.Resume, x.Passes, w.fuel = at, passesPerRound, turnFuel
			continue
		}
		if why == native.Paused {
			x.Together = false
			for _, w := range b.warps {
				w.suspend(at)
			}
			return passesPerRound, len(b.warps)
		}
		wk.running = w
		if w.stopAt(at); why == native.OutOfFuel || !e.code.Segments[at].Contained {
			w.stop = math.MaxInt32
			break
		}
		w.spill(e)
		if w.finishSegment(e); w.compiled.mode == interpreted || w.polled {
			break
		}
		at++
	}
	x.Together = false
	pass, meeting, resume := passesPerRound-int(x.Passes), x.Meeting, x.Resume
	for _, later := range b.warps[w.index+1:] {
		later.suspend(resume)
	}
	for _, earlier := range b.warps[:w.index] {
		earlier.suspend(meeting)
		wk.running = earlier
		earlier.turn()
	}
	wk.running = w
	w.finishTurn()
	return pass, w.index + 1
}

// finishTogether ends a block whose warps have all reached the same exit.
func (c *cluster) finishTogether(x *native.Context) {
	x.Together = false
	for _, w := range c.warps {
		w.active, w.live = 0, 0
	}
	c.blocks[0].liveWarps, c.liveBlocks = 0, 0
}

// restart makes such a block the worker's next, if that needs no more than a new index.
func (wk *worker) restart(c *cluster) bool {
	l, b := wk.launch, c.blocks[0]
	if wk.solo || len(wk.resident) > 1 || wk.next == wk.end || len(b.Shared) > 0 && wk.watchesNext() || l.stopped() {
		return false
	}
	if c.id.X++; c.id.X == l.clusters.X {
		c.id = l.clusterID(wk.next)
	}
	wk.next++
	b.id, wk.waited = c.id, 0
	b.clearShared()
	if code := wk.compiled.code; code.LanesExit || len(code.Segments[code.Start].Waiting) > 0 {
		for _, w := range b.warps {
			w.compiled.state.Live, w.compiled.state.Active = w.threads, w.threads
		}
	}
	return true
}
