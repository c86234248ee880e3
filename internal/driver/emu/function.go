package emu

import (
	"fmt"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// The values of CUfunction_attribute that package driver has no use for.
const (
	maxThreadsAttribute driver.FunctionAttribute = iota
	sharedBytesAttribute
	_
	localBytesAttribute
	registersAttribute
	ptxVersionAttribute
	binaryVersionAttribute

	carveoutAttribute      driver.FunctionAttribute = 9
	clusterWidthAttribute  driver.FunctionAttribute = 11 // height and depth follow
	clusterPolicyAttribute driver.FunctionAttribute = 15 // the last
)

// function is a kernel, with what the program has opted in to for it.
type function struct {
	owned
	kernel           *simt.Kernel
	maxDynamicShared int
	largeClusters    bool
}

// FunctionInfo returns what a launch is checked against.
func (c *Context) FunctionInfo(handle driver.Function) (driver.FunctionInfo, error) {
	c.enter("FunctionInfo")
	defer c.leave()
	f, err := use[*function](c, "function", uintptr(handle))
	if err != nil {
		return driver.FunctionInfo{}, err
	}
	k := f.kernel
	return driver.FunctionInfo{Params: slices.Clone(k.Params), StaticSharedBytes: k.StaticSharedBytes, MaxThreads: k.MaxThreads}, nil
}

// FunctionAttribute is cuFuncGetAttribute.
func (c *Context) FunctionAttribute(handle driver.Function, a driver.FunctionAttribute) (int, error) {
	c.enter("FunctionAttribute")
	defer c.leave()
	f, err := use[*function](c, "function", uintptr(handle))
	if err != nil {
		return 0, err
	}
	if a < 0 || a > clusterPolicyAttribute {
		return 0, driver.ErrInvalidValue.Errorf("%d is no function attribute", a)
	}
	k, architecture := f.kernel, 10*c.Info().Major+c.Info().Minor
	values := [clusterPolicyAttribute + 1]int{
		maxThreadsAttribute:          k.MaxThreads,
		sharedBytesAttribute:         k.StaticSharedBytes,
		localBytesAttribute:          k.LocalBytes,
		registersAttribute:           32, // as many as never limit occupancy
		ptxVersionAttribute:          architecture,
		binaryVersionAttribute:       architecture,
		driver.MaxDynamicSharedBytes: f.maxDynamicShared,
		clusterWidthAttribute:        int(k.RequiredCluster.X),
		clusterWidthAttribute + 1:    int(k.RequiredCluster.Y),
		clusterWidthAttribute + 2:    int(k.RequiredCluster.Z),
	}
	if f.largeClusters {
		values[driver.NonPortableClusterSize] = 1
	}
	return values[a], nil
}

// SetFunctionAttribute opts in to more shared memory or larger clusters.
func (c *Context) SetFunctionAttribute(handle driver.Function, a driver.FunctionAttribute, value int) error {
	c.enter("SetFunctionAttribute")
	defer c.leave()
	f, err := use[*function](c, "function", uintptr(handle))
	if err != nil {
		return err
	}
	switch a {
	case driver.MaxDynamicSharedBytes:
		if static, limit := f.kernel.StaticSharedBytes, c.Info().SharedBytesOptedIn; value < 0 || value > limit-static {
			return f.refuse(driver.ErrInvalidValue, "%d bytes of dynamic and %d of static shared memory exceed the device's %d", value, static, limit)
		}
		f.maxDynamicShared = value
	case driver.NonPortableClusterSize:
		f.largeClusters = value != 0
	case carveoutAttribute, clusterPolicyAttribute: // hints
	default:
		return f.refuse(driver.ErrInvalidValue, "attribute %d cannot be set", a)
	}
	return nil
}

// Occupancy is the number of blocks that one multiprocessor holds at a time.
func (c *Context) Occupancy(handle driver.Function, threads int, sharedBytes uint64) (int, error) {
	c.enter("Occupancy")
	defer c.leave()
	f, err := use[*function](c, "function", uintptr(handle))
	switch {
	case err != nil:
		return 0, err
	case threads <= 0:
		return 0, f.refuse(driver.ErrInvalidValue, "a block cannot have %d threads", threads)
	case threads > f.kernel.MaxThreads || sharedBytes > uint64(f.maxDynamicShared):
		return 0, nil
	}
	return f.kernel.Occupancy(threads, uint32(sharedBytes)), nil
}

func (f *function) refuse(code driver.Code, format string, args ...any) error {
	return code.Errorf("kernel %s: %s", f.kernel.Name, fmt.Sprintf(format, args...))
}
