package emu

import (
	"cmp"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu/heap"
	"github.com/cuasync/cuasync/internal/kernel"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

type module struct {
	owned
	handle    driver.Module
	code      *kernel.Module
	variables []*block
	functions map[string]driver.Function // those asked for so far

	// What is kept of the source, for queries.
	kernels      []string
	tunings      map[string]ptx.Tuning
	constBytes   int
	architecture int
}

// Architecture is the device's compute capability, as 90 for sm_90.
func (c *Context) Architecture() int { return 10*c.Info().Major + c.Info().Minor }

// LoadModule parses and decodes PTX, or the PTX in a fatbin. There is nothing
// to optimize, so the level is ignored.
func (c *Context) LoadModule(image []byte, _ int) (driver.Module, error) {
	return c.LoadSharing(image, 0)
}

// LoadSharing is LoadModule, but the managed variables are those of home, unless that is
// zero. Home is a module of the same image in any context, and must outlive the result.
func (c *Context) LoadSharing(image []byte, home driver.Module) (driver.Module, error) {
	m := &module{owned: owned{c}, functions: map[string]driver.Function{}}
	source, err := ptx.Load(image, c.Architecture())
	var shared map[*ptx.Variable]*check.Region
	if err == nil && home != 0 {
		shared, err = c.managedVariables(source, home)
	}
	if err == nil {
		m.describe(source)
		m.code, err = kernel.Load(source, m.allocateVariable, shared)
	}
	c.enter("LoadModule")
	defer c.leave()
	if err = cmp.Or(c.err, err); err != nil {
		m.freeVariables()
		return 0, err
	}
	c.printf.flush()
	c.d.live.Modules++
	m.handle = driver.Module(c.d.newHandle(m))
	return m.handle, nil
}

func (c *Context) managedVariables(source *ptx.Module, handle driver.Module) (map[*ptx.Variable]*check.Region, error) {
	c.d.mu.Lock()
	defer c.d.mu.Unlock()
	home, err := find[*module](c, "module", uintptr(handle))
	if err != nil {
		return nil, err
	}
	regions := map[*ptx.Variable]*check.Region{}
	for _, v := range source.Variables {
		if r, ok := home.code.Global(v.Name); ok && v.Managed {
			regions[v] = r
		}
	}
	return regions, nil
}

func (m *module) describe(source *ptx.Module) {
	m.architecture, m.tunings = source.SM, map[string]ptx.Tuning{}
	for _, k := range source.Kernels() {
		m.kernels, m.tunings[k.Name] = append(m.kernels, k.Name), k.Tuning
	}
	for _, v := range source.Variables {
		if v.Space == ptx.Const {
			m.constBytes += int(v.Size)
		}
	}
}

// KernelNames lists a module's kernels. The result must not be modified.
func (c *Context) KernelNames(handle driver.Module) ([]string, error) {
	c.enter("KernelNames")
	defer c.leave()
	m, err := use[*module](c, "module", uintptr(handle))
	if err != nil {
		return nil, err
	}
	return m.kernels, nil
}

func (m *module) allocateVariable(v *ptx.Variable) (*check.Region, error) {
	if v.Align > heap.Alignment {
		return nil, driver.ErrInvalidPTX.Errorf("a variable is aligned to %d bytes; the emulator's limit is %d", v.Align, heap.Alignment)
	}
	m.context.d.mu.Lock()
	defer m.context.d.mu.Unlock()
	kind := globalBlock
	if v.Managed {
		kind = managedGlobalBlock
	}
	b, err := m.context.allocate(kind, max(v.Size, 1), max(v.Align, 1))
	if err != nil {
		return nil, err
	}
	m.variables = append(m.variables, b)
	return &b.region, nil
}

func (m *module) freeVariables() {
	for _, b := range m.variables {
		m.context.d.release(b)
	}
}

// UnloadModule does not block; kernels already launched still run.
func (c *Context) UnloadModule(handle driver.Module) error {
	c.enter("UnloadModule")
	defer c.leave()
	m, err := find[*module](c, "module", uintptr(handle))
	if err != nil {
		return err
	}
	for _, f := range m.functions {
		delete(c.d.objects, uintptr(f))
	}
	delete(c.d.objects, uintptr(handle))
	m.freeVariables()
	c.d.live.Modules--
	c.printf.flush()
	return c.err
}

// Function returns a module's kernel.
func (c *Context) Function(handle driver.Module, name string) (driver.Function, error) {
	c.enter("Function")
	defer c.leave()
	m, err := use[*module](c, "module", uintptr(handle))
	if err != nil {
		return 0, err
	}
	if f, ok := m.functions[name]; ok {
		return f, nil
	}
	kernel, ok := m.code.Kernel(name)
	if !ok {
		return 0, driver.ErrNotFound.Errorf("the module has no kernel named %q", name)
	}
	m.functions[kernel.Name] = driver.Function(c.d.newHandle(m.newFunction(kernel)))
	return m.functions[name], nil
}

// Global returns the memory of a module's variable.
func (c *Context) Global(handle driver.Module, name string) (driver.Ptr, uint64, error) {
	c.enter("Global")
	defer c.leave()
	m, err := use[*module](c, "module", uintptr(handle))
	if err != nil {
		return 0, 0, err
	}
	r, ok := m.code.Global(name)
	if !ok {
		return 0, 0, driver.ErrNotFound.Errorf("the module has no variable named %q", name)
	}
	return driver.Ptr(r.Base), r.Size, nil
}
