package simt

import "github.com/cuasync/cuasync/internal/kernel/ir"

// Some waits may end in failure, as mbarrier.try_wait does on a GPU when its time is up. Here such a
// wait stalls like any other. It gives up only after many turns, or when its whole cluster is stuck.

// warpWaits is a warp's state for the rarer ways of waiting. It is nil until an instruction needs it.
type warpWaits struct {
	// arrived and released are the lanes that have reached the cluster barrier,
	// before and after it completes, and have not yet waited for it.
	arrived, released ir.Mask
	// How many times the warp has reached a wgmma.wait_group, and left one.
	groupWaitsReached, groupWaitsLeft uint64
	// expired is the lanes that give up at their next [Warp.StallForAWhile].
	expired ir.Mask
	retries int
}

// clusterWaits is likewise a cluster's.
type clusterWaits struct {
	waiting  bool // some lane has stalled for a while since the last time-out
	timeOuts int  // since the last [Warp.NoteProgress]
}

func ensure[T any](state **T) *T {
	if *state == nil {
		*state = new(T)
	}
	return *state
}

// StallForAWhile stalls lanes, except for those that it returns, which give up.
func (w *Warp) StallForAWhile(lanes ir.Mask, why func(*Warp, int) string) (expired ir.Mask) {
	if lanes == 0 {
		return 0
	}
	t := ensure(&w.waits)
	if t.retries++; t.retries%patientRetries == 0 {
		t.expired = ir.AllLanes
	}
	expired = lanes & t.expired
	t.expired &^= lanes
	ensure(&w.block.cluster.waits).waiting = true
	w.Stall(lanes&^expired, why)
	return expired
}

// NoteProgress says that something has happened which such a wait may be for.
func (w *Warp) NoteProgress() { ensure(&w.block.cluster.waits).timeOuts = 0 }

// NoteRetry says that a wait has given up in a loop that ends without its success. That is no
// deadlock, and the loop may be waiting for a block that has not started.
func (w *Warp) NoteRetry() {
	w.NoteProgress()
	w.worker.polling = true
}

// stuck is called when every thread of the cluster is blocked. A wait on an
// mbarrier need not be in a loop, so those are told to give up.
func (t *clusterWaits) stuck(c *cluster) (progressed bool) {
	if !t.waiting || t.timeOuts == maxTimeOuts {
		return false
	}
	t.waiting = false
	t.timeOuts++
	for _, w := range c.warps {
		ensure(&w.waits).expired = ir.AllLanes
	}
	return true
}

// WarpgroupWarps is the number of warps that share a wgmma.
const WarpgroupWarps = 4

// WaitForWarpgroup keeps a warpgroup in step, as its shared products do on a GPU.
// Its warps leave a wgmma.wait_group once all have reached it, in order, and each
// gives way at its next loop. Otherwise one could run to its end, and reuse shared
// memory, before another had read its operands.
func (w *Warp) WaitForWarpgroup(m ir.Mask) {
	t, first := ensure(&w.waits), w.index&^(WarpgroupWarps-1)
	t.groupWaitsReached = t.groupWaitsLeft + 1
	for _, peer := range w.block.warps[first:min(first+WarpgroupWarps, len(w.block.warps))] {
		progress := ensure(&peer.waits).groupWaitsReached
		if peer.index < w.index {
			progress = peer.waits.groupWaitsLeft
		}
		if peer.live != 0 && progress < t.groupWaitsReached {
			if w.StallForAWhile(m, whyAtGroupWait) == 0 {
				return
			}
			break
		}
	}
	t.groupWaitsLeft++
	w.fuel = min(w.fuel, 1)
}

func whyAtGroupWait(*Warp, int) string {
	return "waits at wgmma.wait_group for the rest of its warpgroup"
}
