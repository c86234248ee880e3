package device

import (
	"math"

	"github.com/cuasync/cuasync/internal/driver"
)

// Clusters of more than portableCluster blocks need an opt-in, and no GPU has any
// of more than largestCluster.
const (
	portableCluster = 8
	largestCluster  = 16
)

// ordinary reports whether a launch is valid with no cluster and no further opt-in.
func (f *function) ordinary(c *Config) bool {
	return within(c.Grid, f.maxGrid) && within(c.Block, f.maxBlock) && c.Block.X*c.Block.Y*c.Block.Z <= f.maxThreads &&
		c.SharedBytes <= f.sharedLimit.Load() && c.Cluster.X|c.Cluster.Y|c.Cluster.Z == 0
}

// admit checks a launch against the limits of the device and the kernel, and
// opts in to what it needs.
func (f *function) admit(c *Config) error {
	info := f.dev.info
	switch threads := volume(c.Block); {
	case !within(c.Grid, info.MaxGrid):
		return outside("grid", c.Grid, info.MaxGrid)
	case !within(c.Block, info.MaxBlock):
		return outside("block", c.Block, info.MaxBlock)
	case threads > uint64(info.MaxThreads):
		return driver.ErrInvalidValue.Errorf("the block has %d threads; the limit is %d", threads, info.MaxThreads)
	case threads > uint64(f.MaxThreads):
		return driver.ErrLaunchOutOfResources.Errorf(
			"the block has %d threads; this kernel's registers or launch bounds allow %d", threads, f.MaxThreads)
	}
	if c.SharedBytes > f.sharedLimit.Load() {
		if err := f.admitShared(c.SharedBytes); err != nil {
			return err
		}
	}
	if c.Cluster != (driver.Dim{}) {
		return f.admitCluster(c)
	}
	return nil
}

// within relies on zero wrapping round to the largest value.
func within(d, limit driver.Dim) bool { return d.X-1 < limit.X && d.Y-1 < limit.Y && d.Z-1 < limit.Z }

func volume(d driver.Dim) uint64 { return uint64(d.X) * uint64(d.Y) * uint64(d.Z) }

func axes(d driver.Dim) [3]uint32 { return [3]uint32{d.X, d.Y, d.Z} }

// outside names the first axis that is not within its limit.
func outside(what string, d, limit driver.Dim) error {
	sizes, limits, i := axes(d), axes(limit), 0
	for sizes[i]-1 < limits[i] {
		i++
	}
	return driver.ErrInvalidValue.Errorf("the %s's %c size is %d; it must be from 1 to %d", what, "xyz"[i], sizes[i], limits[i])
}

// admitShared opts in to all that the device has, so that it happens once.
func (f *function) admitShared(bytes uint32) error {
	limit := f.dev.info.SharedBytesOptedIn
	most := limit - f.StaticSharedBytes
	if int(bytes) > most {
		return driver.ErrInvalidValue.Errorf("%d bytes of dynamic and %d of static shared memory exceed the limit of %d",
			bytes, f.StaticSharedBytes, limit)
	}
	if err := f.dev.ctx.SetFunctionAttribute(f.handle, driver.MaxDynamicSharedBytes, most); err != nil {
		return err
	}
	f.sharedLimit.Store(uint32(most))
	return nil
}

func (f *function) admitCluster(c *Config) error {
	if info := f.dev.info; info.Major < 9 {
		return driver.ErrNotSupported.Errorf("clusters need sm_90; %s is sm_%d%d", info.Name, info.Major, info.Minor)
	}
	grid, blocks := axes(c.Grid), uint64(1)
	for i, size := range axes(c.Cluster) {
		if size == 0 || grid[i]%size != 0 {
			return driver.ErrInvalidClusterSize.Errorf("the cluster's %c size, %d, does not divide the grid's, %d", "xyz"[i], size, grid[i])
		}
		blocks = min(blocks*uint64(size), math.MaxUint32)
	}
	if blocks > largestCluster {
		return driver.ErrInvalidClusterSize.Errorf("the cluster has %d blocks; the limit is %d", blocks, largestCluster)
	}
	if blocks > portableCluster && !f.largeClusters.Load() {
		if err := f.dev.ctx.SetFunctionAttribute(f.handle, driver.NonPortableClusterSize, 1); err != nil {
			return err
		}
		f.largeClusters.Store(true)
	}
	return nil
}
