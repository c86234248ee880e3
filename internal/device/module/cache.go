package module

import (
	"context"
	"slices"
	"sync"

	"github.com/cuasync/cuasync/internal/device/health"
	"github.com/cuasync/cuasync/internal/device/memory"
	"github.com/cuasync/cuasync/internal/device/module/image"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/sched"
)

const (
	// A module with at most this many kernels has them loaded at once.
	preloadedKernels = 64
	// A cache keeps this many unused modules, of this size in all.
	idleModules     = 64
	idleModuleBytes = 256 << 20
)

// Group is shared by the devices that may launch each other's kernels.
type Group struct {
	// Lazy says that the driver loads a kernel at its first lookup, and may then wait for the device.
	Lazy bool
}

// Device is what a [Cache] needs of its device.
type Device struct {
	Driver driver.Kernels
	Info   *driver.Info
	Health *health.State
	// Memory puts off unloading until that is safe, and makes room when loading runs out of it.
	Memory *memory.Pool
	Group  *Group
}

// code is a driver module.
type code struct {
	content
	cache  *Cache
	handle driver.Module
	// shareable parses the image, so it is asked only when the answer matters.
	shareable func() bool

	users int // guarded by the cache's lock

	mu         sync.Mutex
	functions  map[string]*Function
	paramKinds map[string][]ptx.NumberKind // nil until asked for
	sources    map[string]string           // likewise
}

type content struct {
	image    string
	optLevel int
	// private says that the host cannot look its variables up.
	private bool
}

// Cache has a device's driver modules by content, and keeps them for a while after their
// last use, since MLIR 19 loads and unloads one around every launch. It needs Init.
type Cache struct {
	device Device

	mu        sync.Mutex
	byContent map[content]*code
	loaded    map[*code]struct{}
	idle      []*code // oldest first
	idleBytes int
}

// Init ties the cache to its device.
func (c *Cache) Init(d Device) {
	c.device = d
	c.byContent, c.loaded = map[content]*code{}, map[*code]struct{}{}
}

func (c *Cache) acquire(data []byte, optLevel int, private bool) (*code, error) {
	d := &c.device
	known := c.use(data, optLevel, private)
	if known != nil {
		if known.shareable() {
			return known, nil
		}
		known.release()
	}
	handle, err := c.loadInDriver(data, optLevel)
	if err != nil {
		return nil, d.Health.Explain(err, "loading a module of %d bytes%s", len(data), image.KernelsOf(data))
	}
	m := &code{cache: c, handle: handle, users: 1, functions: map[string]*Function{}}
	if known != nil {
		m.content, m.shareable = known.content, known.shareable
	} else {
		text := string(data)
		m.content = content{text, optLevel, private}
		m.shareable = sync.OnceValue(func() bool { return image.Stateless(text, private, d.Info) })
	}
	if d.Group.Lazy {
		m.preload(data)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loaded[m] = struct{}{}
	if c.byContent[m.content] == nil {
		c.byContent[m.content] = m
	}
	return m, nil
}

// loadInDriver blocks, as there is no telling whether the driver will wait for running
// kernels. A worker that calls it is replaced meanwhile.
func (c *Cache) loadInDriver(data []byte, optLevel int) (handle driver.Module, err error) {
	d := &c.device
	for {
		sched.Blocking(func() { handle, err = d.Driver.LoadModule(data, optLevel) })
		if driver.CodeOf(err) != driver.ErrOutOfMemory {
			return handle, err
		}
		c.Trim()
		wait := d.Memory.Reclaim()
		if wait == nil {
			return handle, err
		}
		_ = wait.Wait(context.Background()) // The next try meets any failure.
	}
}

// preload looks up the kernels of a small module now. The driver loads each at its
// first lookup, which can wait for the device, and so for a kernel that is itself
// waiting for this one.
func (m *code) preload(data []byte) {
	if names := image.KernelNames(data); len(names) <= preloadedKernels {
		for _, name := range names {
			_, _ = m.function(name) // Whoever asks for the kernel gets the error.
		}
	}
}

func (c *Cache) use(data []byte, optLevel int, private bool) *code {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.byContent[content{string(data), optLevel, private}]
	if m == nil {
		return nil
	}
	if m.users++; m.users == 1 {
		c.wake(slices.Index(c.idle, m))
	}
	return m
}

// wake takes an entry off the idle list.
func (c *Cache) wake(i int) *code {
	m := c.idle[i]
	c.idle = slices.Delete(c.idle, i, i+1)
	c.idleBytes -= len(m.image)
	return m
}

func (m *code) release() {
	c := m.cache
	var evicted []*code
	c.mu.Lock()
	if m.users--; m.users == 0 {
		if c.byContent[m.content] == m {
			c.idle, c.idleBytes = append(c.idle, m), c.idleBytes+len(m.image)
		} else {
			evicted = append(evicted, m)
		}
	}
	evicted = append(evicted, c.evict(idleModules)...)
	c.mu.Unlock()
	c.unloadLater(evicted)
}

// evict forgets idle modules until at most keep are left, within the size limit.
func (c *Cache) evict(keep int) (evicted []*code) {
	for len(c.idle) > keep || c.idleBytes > idleModuleBytes {
		m := c.wake(0)
		delete(c.byContent, m.content)
		evicted = append(evicted, m)
	}
	return evicted
}

// Trim forgets the unused modules. They are unloaded when no device is busy.
func (c *Cache) Trim() {
	c.mu.Lock()
	evicted := c.evict(0)
	c.mu.Unlock()
	c.unloadLater(evicted)
}

func (c *Cache) unloadLater(evicted []*code) {
	for _, m := range evicted {
		c.device.Memory.Later(memory.All, func() error {
			c.mu.Lock()
			delete(c.loaded, m)
			c.mu.Unlock()
			return c.device.Driver.UnloadModule(m.handle)
		})
	}
}

// InUse counts the driver modules that some open [Module] uses.
func (c *Cache) InUse() (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for m := range c.loaded {
		n += min(m.users, 1)
	}
	return n
}

// Close unloads everything. The device has no more work, and its memory pool has been closed.
func (c *Cache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for m := range c.loaded {
		c.device.Health.Keep(c.device.Driver.UnloadModule(m.handle))
	}
	clear(c.loaded)
}
