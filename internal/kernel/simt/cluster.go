package simt

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

func init() {
	define(decodeClusterBarrier, "barrier.cluster")
	define(decodeMapAddress, "mapa")
	define(decodeGetRank, "getctarank")
	define(decodeElect, "elect")
}

// sharedAddress turns an address that must be in shared memory into a cluster address.
func (w *warp) sharedAddress(lane int, s space.Space, address uint64) uint64 {
	s, inCluster := space.Resolve(s, address)
	if s != space.Shared && s != space.Cluster {
		w.Fail(lane, driver.ErrInvalidAddressSpace, "the generic address %#x is not in shared memory", address)
	}
	return inCluster
}

// locateShared finds the block that holds an address, and where in that block it is.
func (w *warp) locateShared(lane int, s space.Space, address uint64) (*block, uint64) {
	return w.sharedOwner(lane, w.sharedAddress(lane, s, address))
}

// clusterAddress is how this warp addresses shared memory in the block of a rank.
// A rank outside the cluster gives an address that faults when it is used.
func (w *warp) clusterAddress(rank uint32, offset uint64) uint64 {
	if rank == uint32(w.block.rank) {
		return offset
	}
	return uint64(min(rank, 0xfe)+1)<<space.RankShift | offset
}

func decodeMapAddress(d *decoder) {
	d.Arity(3)
	s, t := d.takeSpaceOf(space.Generic, space.Cluster), d.TakeType(ptx.U32, ptx.U64)
	from, rank := d.srcSlot(1, t), d.Src(2, ptx.U32)
	to := d.result(t)
	d.emit(func(w *warp, m ir.Mask) {
		for lane := range m.Lanes() {
			address := w.Get(from, lane)
			inCluster := w.sharedAddress(lane, s, address)
			w.Set(to, lane, address-inCluster+w.clusterAddress(w.U32(rank)[lane], inCluster%(1<<space.RankShift)))
		}
	})
}

func decodeGetRank(d *decoder) {
	d.Arity(2)
	s, t := d.takeSpaceOf(space.Generic, space.Cluster), d.TakeType(ptx.U32, ptx.U64)
	address, rank := d.srcSlot(1, t), d.Dst(0, ptx.U32)
	d.emit(func(w *warp, m ir.Mask) {
		for lane := range m.Lanes() {
			owner, _ := w.locateShared(lane, s, w.Get(address, lane))
			w.U32(rank)[lane] = uint32(owner.rank)
		}
	})
}

func decodeClusterBarrier(d *decoder) {
	d.Arity(0)
	emit := d.emit
	if d.Take("aligned") {
		emit = d.emitAligned
	}
	if d.Require("arrive", "wait") == "arrive" {
		d.Choice("release", "relaxed")
		emit((*warp).arriveAtCluster)
	} else {
		d.Take("acquire")
		d.emit((*warp).waitForCluster)
	}
}

func (w *warp) arriveAtCluster(m ir.Mask) {
	t := ensure(&w.tensor)
	if again := m & t.arrived; again != 0 && !w.block.cluster.release() {
		w.Fail(again.First(), driver.ErrIllegalInstruction, "the thread arrives at barrier.cluster twice before the barrier completes")
	}
	t.arrived |= m
	t.released &^= m
	w.synchronize()
}

func (w *warp) waitForCluster(m ir.Mask) {
	t := ensure(&w.tensor)
	if m&t.arrived != 0 {
		w.block.cluster.release()
	}
	if m&t.released != 0 {
		w.synchronize()
	}
	w.stall(m&^t.released, whyAtClusterBarrier)
	t.released &^= m
}

// absent counts the live threads that have not arrived at the cluster barrier.
func (c *cluster) absent() (threads int) {
	for _, w := range c.warps {
		threads += (w.live &^ ensure(&w.tensor).arrived).Count()
	}
	return threads
}

// release completes the cluster barrier if it is due.
func (c *cluster) release() bool {
	if c.absent() > 0 {
		return false
	}
	for _, w := range c.warps {
		w.tensor.released, w.tensor.arrived = w.tensor.arrived, 0
	}
	return true
}

func whyAtClusterBarrier(w *warp, _ int) string {
	c := w.block.cluster
	return fmt.Sprintf("waits at barrier.cluster, where %d of the cluster's %d threads have not arrived", c.absent(), c.liveThreads())
}

func decodeElect(d *decoder) {
	d.Arity(2)
	d.Require("sync")
	members := d.Src(1, ptx.B32)
	leader, elected := d.DstPair(ptx.B32)
	d.emitSync(members, func(w *warp, m ir.Mask) {
		w.Fill(ir.SlotOf(leader, ptx.B32), m, uint64(m.First()))
		w.SetPred(elected, m, 1<<m.First())
	})
}

// sharedOwner returns the block that a shared::cluster address points into, and the
// address in that block.
func (w *warp) sharedOwner(lane int, address uint64) (*block, uint64) {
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

// Peer is sharedOwner for the checks of package access.
func (w *warp) Peer(lane int, address uint64) (*access.Block, uint64) {
	owner, offset := w.sharedOwner(lane, address)
	return &owner.Block, offset
}
