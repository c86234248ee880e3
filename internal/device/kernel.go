package device

import (
	"fmt"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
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
