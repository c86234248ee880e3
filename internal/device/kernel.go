package device

import (
	"fmt"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// Kernel is a function of a [Module], and is usable until that is closed. It may
// be launched on any device of the runtime.
type Kernel struct {
	*function
	module *Module
}

// function is a driver function and what is known of it. Modules with the same
// content share it.
type function struct {
	driver.FunctionInfo
	dev      *Device
	handle   driver.Function
	name     string
	argBytes int

	// What a launch may use with no further opt-in.
	sharedLimit   atomic.Uint32
	largeClusters atomic.Bool
}

func (d *Device) newFunction(handle driver.Function, name string) (*function, error) {
	info, err := d.ctx.FunctionInfo(handle)
	if err != nil {
		return nil, d.explain(err, "reading the attributes of kernel %s", name)
	}
	f := &function{FunctionInfo: info, dev: d, handle: handle, name: name}
	for _, p := range info.Params {
		f.argBytes = max(f.argBytes, int(p.Offset+p.Size))
	}
	f.sharedLimit.Store(uint32(max(d.info.SharedBytes-info.StaticSharedBytes, 0)))
	return f, nil
}

// Name is the kernel's name in its module.
func (k *Kernel) Name() string { return k.name }

// Params says where each parameter lies in the packed arguments. The result must
// not be modified.
func (k *Kernel) Params() []driver.Param { return k.FunctionInfo.Params }

// ArgBytes is the size of the packed arguments.
func (k *Kernel) ArgBytes() int { return k.argBytes }

var errModuleClosed = fmt.Errorf("the module is %w", ErrClosed)

// on returns the kernel's function on a device, and loads it there if need be.
func (k *Kernel) on(d *Device) (*function, error) {
	if k.module.closed.Load() {
		return nil, errModuleClosed
	}
	if k.dev == d {
		return k.function, nil
	}
	m, err := k.module.on(d)
	if err != nil {
		return nil, err
	}
	peer, err := m.Kernel(k.name)
	if err != nil {
		return nil, err
	}
	return peer.function, nil
}

// optedIn reports whether a launch needs no further attribute of its kernel. Whether its
// shape is valid is left to the driver, and explained by admit if it is not.
func (f *function) optedIn(c *Config) bool {
	return c.SharedBytes <= f.sharedLimit.Load() && c.Cluster.X|c.Cluster.Y|c.Cluster.Z == 0
}

// admit checks a launch against the limits of the device and the kernel, and opts in to
// what it needs.
func (f *function) admit(c *Config) error {
	d := f.dev
	shape := driver.Launch{Grid: c.Grid, Block: c.Block, Cluster: c.Cluster, SharedBytes: c.SharedBytes}
	if err := d.info.CheckLaunch(&shape, &f.FunctionInfo); err != nil {
		return err
	}
	if c.SharedBytes > f.sharedLimit.Load() {
		most := d.info.SharedBytesOptedIn - f.StaticSharedBytes // All there is, so that it happens once.
		if err := d.ctx.SetFunctionAttribute(f.handle, driver.MaxDynamicSharedBytes, most); err != nil {
			return err
		}
		f.sharedLimit.Store(uint32(most))
	}
	if c.Cluster.Volume() > driver.PortableCluster && !f.largeClusters.Load() {
		if err := d.ctx.SetFunctionAttribute(f.handle, driver.NonPortableClusterSize, 1); err != nil {
			return err
		}
		f.largeClusters.Store(true)
	}
	return nil
}

// Occupancy is how many of the kernel's blocks one multiprocessor holds at a time. It is
// 0 for a block that could not be launched.
func (k *Kernel) Occupancy(threads, sharedBytes int) (int, error) {
	d := k.dev
	f, err := k.on(d)
	switch {
	case err != nil:
		return 0, err
	case d.Err() != nil:
		return 0, d.Err()
	case threads < 1 || sharedBytes < 0:
		return 0, driver.ErrInvalidValue.Errorf("a block cannot have %d threads and %d bytes of shared memory", threads, sharedBytes)
	case threads > f.MaxThreads || sharedBytes > d.info.SharedBytesOptedIn-f.StaticSharedBytes:
		return 0, nil
	}
	// The driver answers 0 for shared memory that the kernel has not opted in to.
	single := driver.Dim{X: 1, Y: 1, Z: 1}
	blocks, err := 0, f.admit(&Config{Grid: single, Block: single, SharedBytes: uint32(sharedBytes)})
	if err == nil {
		blocks, err = d.ctx.Occupancy(f.handle, threads, uint64(sharedBytes))
	}
	if err != nil {
		return 0, d.explain(err, "finding the occupancy of kernel %s", k.name)
	}
	return blocks, nil
}

// ParamKinds says which of the kernel's parameters are integers and which are floats.
// It is nil for a kernel without PTX. The result must not be modified.
func (k *Kernel) ParamKinds() []ptx.NumberKind {
	c := k.module.code
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.paramKinds == nil {
		c.paramKinds = ptx.ParamKinds([]byte(c.image), 10*c.dev.info.Major+c.dev.info.Minor)
	}
	if kinds := c.paramKinds[k.name]; len(kinds) == len(k.Params()) {
		return kinds
	}
	return nil
}
