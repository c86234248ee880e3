// Package module loads a device's code and knows its kernels.
//
// Each load gives a [Module] of its own. Modules with the same image share one driver module,
// unless that could be noticed through a variable, and the [Cache] keeps it for a while after
// its last use. A [Kernel] belongs to a module, and has a [Function] on each device that it is
// launched on.
//
// Every exported type is safe for concurrent use.
package module

import (
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/device/module/image"
	"github.com/cuasync/cuasync/internal/driver"
)

// Module is one use of a loaded image. Its global variables are its own.
type Module struct {
	code   *code // nil for the module of an adopted kernel
	closed atomic.Bool

	mu      sync.Mutex
	kernels map[string]*Kernel
	peers   map[*Cache]*Module // the same image on other devices
}

// maxOptLevel is the highest CU_JIT_OPTIMIZATION_LEVEL.
const maxOptLevel = 4

// Load loads PTX, a fatbin or a cubin, and keeps no reference to data. A negative optLevel
// is the driver's default. Loading an image that can be shared again makes no driver call.
func (c *Cache) Load(data []byte, optLevel int) (*Module, error) {
	return c.load(data, optLevel, false)
}

// LoadKernels is Load for a caller that never asks for [Module.Global]. An image can then be
// shared even if it has variables, such as the formats of printf, provided that no kernel can write them.
func (c *Cache) LoadKernels(data []byte, optLevel int) (*Module, error) {
	return c.load(data, optLevel, true)
}

// Reload loads the image of a module again, which may be another device's. Its variables start afresh.
func (c *Cache) Reload(m *Module) (*Module, error) {
	return c.load([]byte(m.code.image), m.code.optLevel, m.code.private)
}

func (c *Cache) load(data []byte, optLevel int, private bool) (*Module, error) {
	if err := c.device.Health.Err(); err != nil {
		return nil, err
	}
	if optLevel > maxOptLevel {
		return nil, driver.ErrInvalidValue.Errorf("the optimization level is %d; the driver's levels are 0 to %d", optLevel, maxOptLevel)
	}
	loaded, err := c.acquire(data, max(optLevel, -1), private)
	if err != nil {
		return nil, err
	}
	return &Module{code: loaded, kernels: map[string]*Kernel{}}, nil
}

func (m *Module) usable() error {
	if m.closed.Load() {
		return errModuleClosed
	}
	return m.code.cache.device.Health.Err()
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
	k := &Kernel{Function: f, module: m}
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
	d := &m.code.cache.device
	p, bytes, err := d.Driver.Global(m.code.handle, name)
	if err != nil {
		return 0, 0, d.Health.Explain(err, "looking up global %q", name)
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

func (m *Module) on(c *Cache) (peer *Module, err error) {
	if m.code == nil || m.code.cache.device.Group != c.device.Group {
		return nil, driver.ErrInvalidContext.Errorf("the kernel belongs to another context than the stream")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed.Load() {
		return nil, errModuleClosed
	}
	if peer = m.peers[c]; peer != nil {
		return peer, nil
	}
	if peer, err = c.Reload(m); err != nil {
		return nil, err
	}
	if m.peers == nil {
		m.peers = map[*Cache]*Module{}
	}
	m.peers[c] = peer
	return peer, nil
}

func (m *code) function(name string) (*Function, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if f := m.functions[name]; f != nil {
		return f, nil
	}
	d := &m.cache.device
	if err := d.Health.Err(); err != nil {
		return nil, err
	}
	handle, err := d.Driver.Function(m.handle, name)
	if driver.CodeOf(err) == driver.ErrNotFound {
		return nil, driver.ErrNotFound.Errorf("the module has no kernel %q%s", name, image.KernelsOf([]byte(m.image)))
	}
	if err != nil {
		return nil, d.Health.Explain(err, "loading kernel %s", name)
	}
	f, err := m.cache.newFunction(handle, name)
	if err == nil {
		m.functions[name] = f
	}
	return f, err
}
