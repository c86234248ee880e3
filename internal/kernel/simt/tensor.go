package simt

import (
	"maps"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// The state of the tensor family. Each is nil until an instruction needs it.
type (
	warpTensor struct {
		copies, bulkCopies copyGroups
		// arrived and released are the lanes that have reached the cluster barrier,
		// before and after it completes, and have not yet waited for it.
		arrived, released ir.Mask
		// How many times the warp has reached a wgmma.wait_group, and left one.
		groupWaitsReached, groupWaitsLeft uint64
		// expired is the lanes that give up at their next stallForAWhile.
		expired ir.Mask
		retries int
	}
	blockTensor struct {
		mbarriers map[uint64]*mbarrier // by shared address
	}
	clusterTensor struct {
		waiting  bool // some lane has stalled for a while since the last time-out
		timeOuts int  // since an mbarrier last completed a phase
	}
)

func ensure[T any](state **T) *T {
	if *state == nil {
		*state = new(T)
	}
	return *state
}

// exit is called when the warp's last thread has exited. Copies that nothing has
// waited for still happen. The block's last warp is the last chance to notice
// bytes that no phase of an mbarrier expected.
func (t *warpTensor) exit(w *warp) {
	t.copies.exit(w)
	t.bulkCopies.exit(w)
	if b := w.block; b.liveWarps == 1 && b.tensor != nil {
		for _, address := range slices.Sorted(maps.Keys(b.tensor.mbarriers)) {
			if m := b.tensor.mbarriers[address]; m.arrived > m.expected {
				w.Fail(0, driver.ErrLaunchFailed, "the block exits with copies that nothing could wait for: %s", m.excess())
			}
		}
	}
}

// mbarriers returns the block's table. Once it has one, each of its warps has
// tensor state, and so reports its exit.
func (b *block) mbarriers() map[uint64]*mbarrier {
	if b.tensor == nil {
		b.tensor = &blockTensor{mbarriers: map[uint64]*mbarrier{}}
		for _, w := range b.warps {
			ensure(&w.tensor)
		}
	}
	return b.tensor.mbarriers
}

// stallForAWhile stalls lanes, except for those that it returns, which give up.
func (w *warp) stallForAWhile(lanes ir.Mask, why func(*warp, int) string) (expired ir.Mask) {
	if lanes == 0 {
		return 0
	}
	t := ensure(&w.tensor)
	if t.retries++; t.retries%patientRetries == 0 {
		t.expired = ir.AllLanes
	}
	expired = lanes & t.expired
	t.expired &^= lanes
	ensure(&w.block.cluster.tensor).waiting = true
	w.stall(lanes&^expired, why)
	return expired
}

// stuck is called when every thread of the cluster is blocked. A wait on an
// mbarrier need not be in a loop, so those are told to give up.
func (t *clusterTensor) stuck(c *cluster) (progressed bool) {
	if !t.waiting || t.timeOuts == maxTimeOuts {
		return false
	}
	t.waiting = false
	t.timeOuts++
	for _, w := range c.warps {
		ensure(&w.tensor).expired = ir.AllLanes
	}
	return true
}

const (
	// maxTimeOuts is how often the waits of a stuck cluster give up, with no
	// phase completing, before it counts as deadlocked.
	maxTimeOuts = 1 << 13
	// patientRetries is how many turns a warp stalls for a while if others
	// run. It exceeds the warps of a cluster, so that they cannot take turns at
	// giving up and hide a deadlock.
	patientRetries = 1 << 10
	// maxAsyncCopies bounds a queue of asynchronous copies: past it they happen early.
	maxAsyncCopies = 1 << 12
)
