package module

import (
	"cmp"
	"fmt"
	"math"

	"github.com/cuasync/cuasync/internal/device/health"
	"github.com/cuasync/cuasync/internal/device/module/image"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// Kernel is an entry point of a [Module], and is usable until that is closed. It may be
// launched on any device of its group. The embedded function is that of the module's own device.
type Kernel struct {
	*Function
	module *Module
}

var errModuleClosed = fmt.Errorf("the module is %w", health.ErrClosed)

// Adopt returns a kernel over a driver function, whose module the caller keeps loaded. The
// name is for messages.
func (c *Cache) Adopt(handle driver.Function, name string) (*Kernel, error) {
	if err := c.device.Health.Err(); err != nil {
		return nil, err
	}
	f, err := c.newFunction(handle, name)
	if err != nil {
		return nil, err
	}
	return &Kernel{Function: f, module: new(Module)}, nil
}

// AtHome reports whether On would return the embedded function.
func (k *Kernel) AtHome(c *Cache) bool { return k.cache == c && !k.module.closed.Load() }

// On returns the kernel's function on the device of a cache, and loads it there if need be.
func (k *Kernel) On(c *Cache) (*Function, error) {
	if k.module.closed.Load() {
		return nil, errModuleClosed
	}
	if k.cache == c {
		return k.Function, nil
	}
	m, err := k.module.on(c)
	if err != nil {
		return nil, err
	}
	peer, err := m.Kernel(k.name)
	if err != nil {
		return nil, err
	}
	return peer.Function, nil
}

// Occupancy is how many of the kernel's blocks one multiprocessor holds at a time. It is
// 0 for a block that could not be launched.
func (k *Kernel) Occupancy(threads, sharedBytes int) (int, error) {
	d := &k.cache.device
	f, err := k.On(k.cache)
	if err = cmp.Or(err, d.Health.Err()); err != nil {
		return 0, err
	}
	if threads < 1 || sharedBytes < 0 {
		return 0, driver.ErrInvalidValue.Errorf("a block cannot have %d threads and %d bytes of shared memory", threads, sharedBytes)
	}
	shape := &Shape{Grid: driver.Dim{X: 1, Y: 1, Z: 1}, Block: driver.Dim{X: uint32(threads), Y: 1, Z: 1}, SharedBytes: uint32(sharedBytes)}
	if max(threads, sharedBytes) > math.MaxInt32 || f.check(shape) != nil {
		return 0, nil
	}
	// The driver answers 0 for shared memory that the kernel has not opted in to.
	blocks, err := 0, f.Admit(shape)
	if err == nil {
		blocks, err = d.Driver.Occupancy(f.handle, threads, uint64(sharedBytes))
	}
	if err != nil {
		return 0, d.Health.Explain(err, "finding the occupancy of kernel %s", k.name)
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
		c.paramKinds = ptx.ParamKinds([]byte(c.image), c.cache.device.Info.SM())
	}
	if kinds := c.paramKinds[k.name]; len(kinds) == len(k.Params()) {
		return kinds
	}
	return nil
}

// Source is the kernel's place in the program that it was compiled from, if its PTX says.
func (k *Kernel) Source() string {
	c := k.module.code
	if c == nil {
		return ""
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sources == nil {
		c.sources = image.Sources([]byte(c.image), c.cache.device.Info)
	}
	return c.sources[k.name]
}
