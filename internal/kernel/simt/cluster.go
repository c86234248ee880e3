package simt

import (
	"fmt"
	"math"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// SharedAddress turns an address that must be in shared memory into a cluster address.
func (w *Warp) SharedAddress(lane int, s space.Space, address uint64) uint64 {
	s, inCluster := space.Resolve(s, address)
	if s != space.Shared && s != space.Cluster {
		w.Fail(lane, driver.ErrInvalidAddressSpace, "the generic address %#x is not in shared memory", address)
	}
	return inCluster
}

// LocateShared finds the block that holds an address, and where in that block it is.
func (w *Warp) LocateShared(lane int, s space.Space, address uint64) (*Block, uint64) {
	return w.SharedOwner(lane, w.SharedAddress(lane, s, address))
}

// ClusterAddress is how this warp addresses shared memory in the block of a rank.
// A rank outside the cluster gives an address that faults when it is used.
func (w *Warp) ClusterAddress(rank uint32, offset uint64) uint64 {
	if rank == uint32(w.block.rank) {
		return offset
	}
	return uint64(min(rank, 0xfe)+1)<<space.RankShift | offset
}

// ArriveAtCluster is barrier.cluster.arrive.
func (w *Warp) ArriveAtCluster(m ir.Mask) {
	t := ensure(&w.waits)
	if again := m & t.arrived; again != 0 && !w.block.cluster.release() {
		w.Fail(again.First(), driver.ErrIllegalInstruction, "the thread arrives at barrier.cluster twice before the barrier completes")
	}
	t.arrived |= m
	t.released &^= m
	w.Synchronize()
}

// WaitForCluster is barrier.cluster.wait.
func (w *Warp) WaitForCluster(m ir.Mask) {
	t := ensure(&w.waits)
	if m&t.arrived != 0 {
		w.block.cluster.release()
	}
	if m&t.released != 0 {
		w.Synchronize()
	}
	w.Stall(m&^t.released, whyAtClusterBarrier)
	t.released &^= m
}

// absent counts the live threads that have not arrived at the cluster barrier.
func (c *cluster) absent() (threads int) {
	for _, w := range c.warps {
		threads += (w.live &^ ensure(&w.waits).arrived).Count()
	}
	return threads
}

// release completes the cluster barrier if it is due.
func (c *cluster) release() bool {
	if c.absent() > 0 {
		return false
	}
	for _, w := range c.warps {
		w.waits.released, w.waits.arrived = w.waits.arrived, 0
	}
	for _, b := range c.blocks {
		if b.attached {
			b.inFlight.Release(math.MaxUint32, math.MaxUint32)
		}
	}
	return true
}

func whyAtClusterBarrier(w *Warp, _ int) string {
	c := w.block.cluster
	return fmt.Sprintf("waits at barrier.cluster, where %d of the cluster's %d threads have not arrived", c.absent(), c.liveThreads())
}

// SharedOwner returns the block that a shared::cluster address points into, and the
// address in that block.
func (w *Warp) SharedOwner(lane int, address uint64) (*Block, uint64) {
	blocks, tag := w.block.cluster.blocks, address>>space.RankShift
	switch {
	case tag == 0:
		return w.block, address
	case tag > uint64(len(blocks)):
		w.Fail(lane, driver.ErrIllegalAddress, "out-of-bounds shared address %#x: it is in none of the cluster's %d blocks", address, len(blocks))
	case blocks[tag-1].liveWarps == 0:
		w.Fail(lane, driver.ErrIllegalAddress, "shared address %#x is in block %s, which has exited", address, check.DimText(blocks[tag-1].id))
	}
	return blocks[tag-1], address & (1<<space.RankShift - 1)
}

// Peer is [Warp.SharedOwner] for the checks of package access.
func (w *Warp) Peer(lane int, address uint64) (*access.Block, uint64) {
	owner, offset := w.SharedOwner(lane, address)
	return &owner.Block, offset
}
