package simt

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(decodeClusterBarrier, "barrier.cluster")
	define(decodeMapAddress, "mapa")
	define(decodeGetRank, "getctarank")
	define(decodeElect, "elect")
}

// sharedAddress turns an address that must be in shared memory into a cluster address.
func (w *warp) sharedAddress(lane int, s space, address uint64) uint64 {
	s, inCluster := w.resolve(s, address)
	if s != spaceShared && s != spaceCluster {
		w.fail(lane, driver.ErrInvalidAddressSpace, "the generic address %#x is not in shared memory", address)
	}
	return inCluster
}

// locateShared finds the block that holds an address, and where in that block it is.
func (w *warp) locateShared(lane int, s space, address uint64) (*block, uint64) {
	return w.sharedOwner(lane, w.sharedAddress(lane, s, address))
}

// clusterAddress is how this warp addresses shared memory in the block of a rank.
// A rank outside the cluster gives an address that faults when it is used.
func (w *warp) clusterAddress(rank uint32, offset uint64) uint64 {
	if rank == uint32(w.block.rank) {
		return offset
	}
	return uint64(min(rank, 0xfe)+1)<<rankShift | offset
}

func decodeMapAddress(d *decoder) {
	d.Arity(3)
	s, t := d.takeSpaceOf(spaceGeneric, spaceCluster), d.TakeType(ptx.U32, ptx.U64)
	from, rank := slot{d.Src(1, t), ir.RowBytes(t)}, d.Src(2, ptx.U32)
	to := slot{d.Dst(0, t), ir.RowBytes(t)}
	d.emit(func(w *warp, m mask) {
		for lane := range m.Lanes() {
			address := from.get(w, lane)
			inCluster := w.sharedAddress(lane, s, address)
			to.set(w, lane, address-inCluster+w.clusterAddress(w.u32(rank)[lane], inCluster%(1<<rankShift)))
		}
	})
}

func decodeGetRank(d *decoder) {
	d.Arity(2)
	s, t := d.takeSpaceOf(spaceGeneric, spaceCluster), d.TakeType(ptx.U32, ptx.U64)
	address, rank := slot{d.Src(1, t), ir.RowBytes(t)}, d.Dst(0, ptx.U32)
	d.emit(func(w *warp, m mask) {
		for lane := range m.Lanes() {
			owner, _ := w.locateShared(lane, s, address.get(w, lane))
			w.u32(rank)[lane] = uint32(owner.rank)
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

func (w *warp) arriveAtCluster(m mask) {
	t := ensure(&w.tensor)
	if again := m & t.arrived; again != 0 && !w.block.cluster.release() {
		w.fail(again.First(), driver.ErrIllegalInstruction, "the thread arrives at barrier.cluster twice before the barrier completes")
	}
	t.arrived |= m
	t.released &^= m
	w.synchronize()
}

func (w *warp) waitForCluster(m mask) {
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
	d.emitSync(members, func(w *warp, m mask) {
		fillLanes(w.u32(leader), m, uint32(m.First()))
		w.setPred(elected, m, 1<<m.First())
	})
}
