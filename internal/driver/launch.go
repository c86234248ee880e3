package driver

import (
	"math"
	"math/bits"
	"unsafe"
)

// A cluster of more than PortableCluster blocks needs an opt-in, and no GPU has one
// of more than LargestCluster.
const (
	PortableCluster = 8
	LargestCluster  = 16
)

// Volume is the product of the three sizes, or the largest uint64 if that overflows.
func (d Dim) Volume() uint64 {
	high, low := bits.Mul64(uint64(d.X)*uint64(d.Y), uint64(d.Z))
	if high != 0 {
		return math.MaxUint64
	}
	return low
}

func (d Dim) axes() [3]uint32 { return [3]uint32{d.X, d.Y, d.Z} }

// CheckLaunch compares the shape of a launch with the limits of the device, and of a
// kernel that has opted in to all that it can.
func (i *Info) CheckLaunch(l *Launch, f *FunctionInfo) error {
	if err := checkSizes("grid", l.Grid, i.MaxGrid); err != nil {
		return err
	}
	if err := checkSizes("block", l.Block, i.MaxBlock); err != nil {
		return err
	}
	switch threads := l.Block.Volume(); {
	case threads > uint64(i.MaxThreads):
		return ErrInvalidValue.Errorf("the block has %d threads; the limit is %d", threads, i.MaxThreads)
	case threads > uint64(f.MaxThreads):
		return ErrLaunchOutOfResources.Errorf("the block has %d threads; this kernel's registers or launch bounds allow %d", threads, f.MaxThreads)
	case int(l.SharedBytes) > i.SharedBytesOptedIn-f.StaticSharedBytes:
		return ErrInvalidValue.Errorf("%d bytes of dynamic and %d of static shared memory exceed the limit of %d",
			l.SharedBytes, f.StaticSharedBytes, i.SharedBytesOptedIn)
	case l.Cluster != Dim{}:
		return i.checkCluster(l.Grid, l.Cluster)
	default:
		return nil
	}
}

func checkSizes(what string, d, limit Dim) error {
	limits := limit.axes()
	for axis, size := range d.axes() {
		if size == 0 || size > limits[axis] {
			return ErrInvalidValue.Errorf("the %s's %c size is %d; it must be from 1 to %d", what, "xyz"[axis], size, limits[axis])
		}
	}
	return nil
}

func (i *Info) checkCluster(grid, cluster Dim) error {
	if i.Major < 9 {
		return ErrNotSupported.Errorf("clusters need sm_90; %s is sm_%d%d", i.Name, i.Major, i.Minor)
	}
	grids := grid.axes()
	for axis, size := range cluster.axes() {
		if size == 0 || grids[axis]%size != 0 {
			return ErrInvalidClusterSize.Errorf("the cluster's %c size, %d, does not divide the grid's, %d", "xyz"[axis], size, grids[axis])
		}
	}
	if blocks := cluster.Volume(); blocks > LargestCluster {
		return ErrInvalidClusterSize.Errorf("the cluster has %d blocks; the limit is %d", blocks, LargestCluster)
	}
	return nil
}

// UnpackExtra returns the packed arguments that the last parameter of cuLaunchKernel
// names. That is a C array of keys, each followed by its value, up to a key of zero.
// The result is not a copy, and is nil if list is. A launch that has params can have no list.
func UnpackExtra(params, list unsafe.Pointer) ([]byte, error) {
	switch {
	case list == nil:
		return nil, nil
	case params != nil:
		return nil, ErrInvalidValue.Errorf("a launch takes its arguments from kernelParams or from extra, not from both")
	}
	const keyEnd, keyBuffer, keySize = 0, 1, 2
	type pair struct {
		key   uintptr
		value unsafe.Pointer
	}
	var buffer *byte
	var size *uint64
	for ; *(*uintptr)(list) != keyEnd; list = unsafe.Add(list, unsafe.Sizeof(pair{})) {
		switch p := (*pair)(list); p.key {
		case keyBuffer:
			buffer = (*byte)(p.value)
		case keySize:
			size = (*uint64)(p.value)
		default:
			return nil, ErrInvalidValue.Errorf("extra has the unknown key %d", p.key)
		}
	}
	if buffer == nil || size == nil {
		return nil, nil
	}
	return unsafe.Slice(buffer, min(*size, math.MaxInt32)), nil
}
