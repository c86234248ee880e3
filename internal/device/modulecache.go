package device

import (
	"slices"
	"sync"

	"github.com/cuasync/cuasync/internal/device/image"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/sched"
)

// code is a driver module.
type code struct {
	content
	dev    *Device
	handle driver.Module
	// shareable parses the image, so it is asked only when the answer matters.
	shareable func() bool

	users int // guarded by the cache's lock

	mu         sync.Mutex
	functions  map[string]*function
	paramKinds map[string][]ptx.NumberKind // nil until asked for
	sources    map[string]string           // likewise
}

type content struct {
	image    string
	optLevel int
	// private says that the host cannot look its variables up.
	private bool
}

// moduleCache keeps driver modules by content, also for a while after their last
// use: MLIR 19 loads and unloads one around every launch.
type moduleCache struct {
	mu        sync.Mutex
	byContent map[content]*code
	loaded    map[*code]struct{}
	idle      []*code // oldest first
	idleBytes int
}

func (m *moduleCache) init() {
	m.byContent, m.loaded = map[content]*code{}, map[*code]struct{}{}
}

func (d *Device) acquireCode(data []byte, optLevel int, private bool) (*code, error) {
	m := &d.modules
	known := m.use(data, optLevel, private)
	if known != nil {
		if known.shareable() {
			return known, nil
		}
		known.release()
	}
	handle, err := d.loadInDriver(data, optLevel)
	if err != nil {
		return nil, d.explain(err, "loading a module of %d bytes%s", len(data), image.KernelsOf(data))
	}
	c := &code{dev: d, handle: handle, users: 1, functions: map[string]*function{}}
	if known != nil {
		c.content, c.shareable = known.content, known.shareable
	} else {
		text := string(data)
		c.content = content{text, optLevel, private}
		c.shareable = sync.OnceValue(func() bool { return image.Stateless(text, private, d.info) })
	}
	if d.rt.OnGPU() {
		c.preload(data)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.loaded[c] = struct{}{}
	if m.byContent[c.content] == nil {
		m.byContent[c.content] = c
	}
	return c, nil
}

// loadInDriver has no Try form, as there is no telling whether the driver will wait for
// running kernels. A worker that calls it is replaced meanwhile.
func (d *Device) loadInDriver(data []byte, optLevel int) (handle driver.Module, err error) {
	for {
		sched.Blocking(func() { handle, err = d.ctx.LoadModule(data, optLevel) })
		if driver.CodeOf(err) != driver.ErrOutOfMemory {
			return handle, err
		}
		d.trimModules()
		wait := d.memory.Reclaim()
		if wait == nil {
			return handle, err
		}
		block(wait)
	}
}

// preload looks up the kernels of a small module now. The driver loads each at its
// first lookup, which can wait for the device, and so for a kernel that is itself
// waiting for this one.
func (c *code) preload(data []byte) {
	if names := image.KernelNames(data); len(names) <= preloadedKernels {
		for _, name := range names {
			_, _ = c.function(name) // Whoever asks for the kernel gets the error.
		}
	}
}

func (m *moduleCache) use(data []byte, optLevel int, private bool) *code {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.byContent[content{string(data), optLevel, private}]
	if c == nil {
		return nil
	}
	if c.users++; c.users == 1 {
		m.wake(slices.Index(m.idle, c))
	}
	return c
}

// wake takes an entry off the idle list.
func (m *moduleCache) wake(i int) *code {
	c := m.idle[i]
	m.idle = slices.Delete(m.idle, i, i+1)
	m.idleBytes -= len(c.image)
	return c
}

func (c *code) release() {
	m := &c.dev.modules
	var evicted []*code
	m.mu.Lock()
	if c.users--; c.users == 0 {
		if m.byContent[c.content] == c {
			m.idle, m.idleBytes = append(m.idle, c), m.idleBytes+len(c.image)
		} else {
			evicted = append(evicted, c)
		}
	}
	evicted = append(evicted, m.evict(idleModules)...)
	m.mu.Unlock()
	c.dev.unloadLater(evicted)
}

// evict forgets idle modules until at most keep are left, within the size limit.
func (m *moduleCache) evict(keep int) (evicted []*code) {
	for len(m.idle) > keep || m.idleBytes > idleModuleBytes {
		c := m.wake(0)
		delete(m.byContent, c.content)
		evicted = append(evicted, c)
	}
	return evicted
}

func (d *Device) trimModules() {
	d.modules.mu.Lock()
	evicted := d.modules.evict(0)
	d.modules.mu.Unlock()
	d.unloadLater(evicted)
}

func (d *Device) unloadLater(evicted []*code) {
	for _, c := range evicted {
		d.later(func() error {
			d.modules.mu.Lock()
			delete(d.modules.loaded, c)
			d.modules.mu.Unlock()
			return d.ctx.UnloadModule(c.handle)
		})
	}
}

func (d *Device) closeModules() {
	m := &d.modules
	m.mu.Lock()
	defer m.mu.Unlock()
	for c := range m.loaded {
		d.keep(d.ctx.UnloadModule(c.handle))
	}
	clear(m.loaded)
}
