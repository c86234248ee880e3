package emu

import (
	"cmp"
	"sort"

	"github.com/cuasync/cuasync/internal/driver"
)

// Every query here derives from function.occupancy, which follows the arithmetic
// of NVIDIA's cuda_occupancy.h for a kernel whose registers set no limit.

// The range of stream priorities, an H100's. A lower number is more urgent. The
// emulator's scheduling ignores them, as a priority is only a hint.
const (
	LeastPriority    = 0
	GreatestPriority = -5
)

// occupancy is the number of blocks that one multiprocessor holds at a time.
func (f *function) occupancy(threads int, sharedBytes uint64) int {
	if threads > f.kernel.MaxThreads || sharedBytes > uint64(f.maxDynamicShared) {
		return 0
	}
	return f.kernel.Occupancy(threads, uint32(sharedBytes))
}

// forBlock returns a copy of a function, which can be read without the lock, once
// it has checked the size of block that a query names.
func (c *Context) forBlock(handle driver.Function, threads int) (*function, error) {
	c.enter("Occupancy")
	defer c.leave()
	f, err := use[*function](c, "function", uintptr(handle))
	if err != nil {
		return nil, err
	}
	if threads <= 0 {
		return nil, f.refuse(driver.ErrInvalidValue, "a block cannot have %d threads", threads)
	}
	return new(*f), nil
}

// Occupancy is the number of blocks that one multiprocessor holds at a time.
func (c *Context) Occupancy(handle driver.Function, threads int, sharedBytes uint64) (int, error) {
	f, err := c.forBlock(handle, threads)
	if err != nil {
		return 0, err
	}
	return f.occupancy(threads, sharedBytes), nil
}

// SpareSharedBytes is the most dynamic shared memory that each block may take if a
// multiprocessor is to hold a number of them.
func (c *Context) SpareSharedBytes(handle driver.Function, blocks, threads int) (uint64, error) {
	f, err := c.forBlock(handle, threads)
	if err != nil {
		return 0, err
	}
	if blocks <= 0 || f.occupancy(threads, 0) < blocks {
		return 0, f.refuse(driver.ErrInvalidValue, "a multiprocessor cannot hold %d blocks of %d threads", blocks, threads)
	}
	tooMuch := sort.Search(f.maxDynamicShared+1, func(bytes int) bool { return f.occupancy(threads, uint64(bytes)) < blocks })
	return uint64(tooMuch - 1), nil
}

// ActiveClusters is the number of a launch's clusters that the device holds at a
// time. The emulator's multiprocessors form one group, so none is left over; a GPU
// may hold fewer.
func (c *Context) ActiveClusters(l *driver.Launch) (int, error) {
	f, resident, err := c.residentBlocks(l)
	if err != nil {
		return 0, err
	}
	cluster, err := f.clusterFor(l.Cluster)
	if err != nil {
		return 0, err
	}
	blocks := volume(cluster)
	if blocks == 0 || blocks > f.maxClusterBlocks() {
		return 0, f.refuse(driver.ErrInvalidClusterSize, "cluster %s does not have from 1 to %d blocks", dimText(cluster), f.maxClusterBlocks())
	}
	return resident / blocks, nil
}

// LargestCluster is the most blocks that a launch's clusters could have.
func (c *Context) LargestCluster(l *driver.Launch) (int, error) {
	f, resident, err := c.residentBlocks(l)
	if err != nil {
		return 0, err
	}
	return min(cmp.Or(volume(f.cluster), f.maxClusterBlocks()), resident), nil
}

func (c *Context) residentBlocks(l *driver.Launch) (*function, int, error) {
	f, err := c.forBlock(l.Function, volume(l.Block))
	if err != nil {
		return nil, 0, err
	}
	return f, f.occupancy(volume(l.Block), uint64(l.SharedBytes)) * c.Info().Multiprocessors, nil
}

func (f *function) maxClusterBlocks() int {
	limit := driver.PortableCluster
	if f.largeClusters {
		limit = driver.LargestCluster
	}
	return min(limit, cmp.Or(int(f.tuning.MaxClusterRank), limit))
}

// volume does not overflow, since it cuts each side at more than any limit.
func volume(d driver.Dim) int {
	const side = 1 << 16
	return int(min(d.X, side)) * int(min(d.Y, side)) * int(min(d.Z, side))
}
