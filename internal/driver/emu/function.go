package emu

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// The values of CUfunction_attribute that package driver has no use for.
const (
	maxThreadsAttribute driver.FunctionAttribute = iota
	sharedBytesAttribute
	constBytesAttribute
	localBytesAttribute
	registersAttribute
	ptxVersionAttribute
	binaryVersionAttribute

	carveoutAttribute      driver.FunctionAttribute = 9
	needsClusterAttribute  driver.FunctionAttribute = 10
	clusterWidthAttribute  driver.FunctionAttribute = 11
	clusterHeightAttribute driver.FunctionAttribute = 12
	clusterDepthAttribute  driver.FunctionAttribute = 13
	clusterPolicyAttribute driver.FunctionAttribute = 15 // the last
)

// function is a kernel, with what the program has opted in to for it.
type function struct {
	owned
	module *module
	kernel *simt.Kernel
	tuning ptx.Tuning

	maxDynamicShared        int
	largeClusters           bool
	cluster                 driver.Dim // required by the kernel's PTX or by an attribute; zero if any will do
	carveout, clusterPolicy int        // hints, kept only to be asked for
}

func (m *module) newFunction(kernel *simt.Kernel) *function {
	const noPreference = -1
	return &function{
		owned: m.owned, module: m, kernel: kernel, tuning: m.tunings[kernel.Name],
		maxDynamicShared: max(m.context.Info().SharedBytes-kernel.StaticSharedBytes, 0),
		cluster:          kernel.RequiredCluster,
		carveout:         noPreference,
	}
}

// FunctionOrigin returns a function's module, and its name there.
func (c *Context) FunctionOrigin(handle driver.Function) (driver.Module, string, error) {
	c.enter("FunctionOrigin")
	defer c.leave()
	f, err := use[*function](c, "function", uintptr(handle))
	if err != nil {
		return 0, "", err
	}
	return f.module.handle, f.kernel.Name, nil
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
	k := f.kernel
	values := [clusterPolicyAttribute + 1]int{
		maxThreadsAttribute:          k.MaxThreads,
		sharedBytesAttribute:         k.StaticSharedBytes,
		constBytesAttribute:          f.module.constBytes,
		localBytesAttribute:          k.LocalBytes,
		registersAttribute:           32, // as many as never limit occupancy
		ptxVersionAttribute:          f.module.architecture,
		binaryVersionAttribute:       c.Architecture(),
		driver.MaxDynamicSharedBytes: f.maxDynamicShared,
		carveoutAttribute:            f.carveout,
		clusterWidthAttribute:        int(f.cluster.X),
		clusterHeightAttribute:       int(f.cluster.Y),
		clusterDepthAttribute:        int(f.cluster.Z),
		clusterPolicyAttribute:       f.clusterPolicy,
	}
	if f.tuning.ExplicitCluster {
		values[needsClusterAttribute] = 1
	}
	if f.largeClusters {
		values[driver.NonPortableClusterSize] = 1
	}
	return values[a], nil
}

// SetFunctionAttribute is cuFuncSetAttribute.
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
	case clusterWidthAttribute, clusterHeightAttribute, clusterDepthAttribute:
		if f.kernel.RequiredCluster != (driver.Dim{}) {
			return f.refuse(driver.ErrNotPermitted, "its .reqnctapercluster fixes the size of its clusters")
		}
		if value < 0 {
			return f.refuse(driver.ErrInvalidValue, "a cluster's side cannot be %d", value)
		}
		*[]*uint32{&f.cluster.X, &f.cluster.Y, &f.cluster.Z}[a-clusterWidthAttribute] = uint32(value)
	case carveoutAttribute:
		if value < -1 || value > 100 {
			return f.refuse(driver.ErrInvalidValue, "a carve-out of %d is neither a percentage nor -1", value)
		}
		f.carveout = value
	case clusterPolicyAttribute:
		f.clusterPolicy = value
	default:
		return f.refuse(driver.ErrInvalidValue, "attribute %d cannot be set", a)
	}
	return nil
}

// clusterFor returns the cluster that a launch runs in, given the one it asks for.
func (f *function) clusterFor(asked driver.Dim) (driver.Dim, error) {
	if none := (driver.Dim{}); asked != none && f.cluster != none && asked != f.cluster {
		return none, f.refuse(driver.ErrInvalidClusterSize, "cluster %s is not the %s of its .reqnctapercluster or its attributes", dimText(asked), dimText(f.cluster))
	}
	return cmp.Or(asked, f.cluster), nil
}

func (f *function) refuse(code driver.Code, format string, args ...any) error {
	return code.Errorf("kernel %s: %s", f.kernel.Name, fmt.Sprintf(format, args...))
}
