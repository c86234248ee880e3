package device

import (
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/device/image"
	"github.com/cuasync/cuasync/internal/driver"
)

// Module is one use of a loaded image. Its global variables are its own.
type Module struct {
	code   *code // nil for the module of an adopted kernel
	closed atomic.Bool

	mu      sync.Mutex
	kernels map[string]*Kernel
	peers   map[*Device]*Module // the same image on other devices
}

// maxOptLevel is the highest CU_JIT_OPTIMIZATION_LEVEL.
const maxOptLevel = 4

// LoadModule loads PTX, a fatbin or a cubin, and keeps no reference to data. A
// negative optLevel is the driver's default. Loading known content makes no
// driver call.
func (d *Device) LoadModule(data []byte, optLevel int) (*Module, error) {
	return d.loadModule(data, optLevel, false)
}

// LoadKernels is LoadModule for a caller that never asks for [Module.Global]. Variables that
// no kernel can write, such as the formats of printf, then do not make the content new.
func (d *Device) LoadKernels(data []byte, optLevel int) (*Module, error) {
	return d.loadModule(data, optLevel, true)
}

func (d *Device) loadModule(data []byte, optLevel int, private bool) (*Module, error) {
	if err := d.Err(); err != nil {
		return nil, err
	}
	if optLevel > maxOptLevel {
		return nil, driver.ErrInvalidValue.Errorf("the optimization level is %d; the driver's levels are 0 to %d", optLevel, maxOptLevel)
	}
	c, err := d.acquireCode(data, max(optLevel, -1), private)
	if err != nil {
		return nil, err
	}
	return &Module{code: c, kernels: map[string]*Kernel{}}, nil
}

func (m *Module) usable() error {
	if m.closed.Load() {
		return errModuleClosed
	}
	return m.code.dev.Err()
}

// Kernel looks up a kernel by name.
func (m *Module) Kernel(name string) (*Kernel, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed.Load() {
		return nil, errModuleClosed
	}
	if k := m.kernels[name]; k != nil {
		return k, nil
	}
	f, err := m.code.function(name)
	if err != nil {
		return nil, err
	}
	k := &Kernel{function: f, module: m}
	m.kernels[f.name] = k
	return k, nil
}

// KernelNames lists the module's kernels, as far as its image can be read.
func (m *Module) KernelNames() []string { return image.KernelNames([]byte(m.code.image)) }

// Global returns the address and size of a global or constant variable.
func (m *Module) Global(name string) (driver.Ptr, uint64, error) {
	if err := m.usable(); err != nil {
		return 0, 0, err
	}
	d := m.code.dev
	p, bytes, err := d.ctx.Global(m.code.handle, name)
	if err != nil {
		return 0, 0, d.explain(err, "looking up global %q", name)
	}
	return p, bytes, nil
}

// Close returns at once, and launches made so far still run. Closing twice is harmless.
func (m *Module) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed.Swap(true) {
		return nil
	}
	for _, peer := range m.peers {
		_ = peer.Close() // It has no error to give.
	}
	m.code.release()
	return nil
}

func (m *Module) on(d *Device) (peer *Module, err error) {
	if m.code == nil || m.code.dev.rt != d.rt {
		return nil, driver.ErrInvalidContext.Errorf("the kernel belongs to another context than the stream")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed.Load() {
		return nil, errModuleClosed
	}
	if peer = m.peers[d]; peer != nil {
		return peer, nil
	}
	if peer, err = m.Reload(d); err != nil {
		return nil, err
	}
	if m.peers == nil {
		m.peers = map[*Device]*Module{}
	}
	m.peers[d] = peer
	return peer, nil
}

func (c *code) function(name string) (*function, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.functions[name]; f != nil {
		return f, nil
	}
	d := c.dev
	if err := d.Err(); err != nil {
		return nil, err
	}
	handle, err := d.ctx.Function(c.handle, name)
	if driver.CodeOf(err) == driver.ErrNotFound {
		return nil, driver.ErrNotFound.Errorf("the module has no kernel %q%s", name, image.KernelsOf([]byte(c.image)))
	}
	if err != nil {
		return nil, d.explain(err, "loading kernel %s", name)
	}
	f, err := d.newFunction(handle, name)
	if err == nil {
		c.functions[name] = f
	}
	return f, err
}
