package emu

import (
	"cmp"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

type module struct {
	owned
	code      *simt.Module
	variables []*block
	functions map[string]driver.Function
}

// LoadModule parses and decodes PTX, or the PTX in a fatbin. There is nothing
// to optimize, so the level is ignored.
func (c *Context) LoadModule(image []byte, _ int) (driver.Module, error) {
	m := &module{owned: owned{c}, functions: map[string]driver.Function{}}
	source, err := ptx.Load(image, 10*c.Info().Major+c.Info().Minor)
	if err == nil {
		m.code, err = simt.Load(source, m.allocateVariable)
	}
	c.enter("LoadModule")
	defer c.leave()
	if err = cmp.Or(c.err, err); err != nil {
		m.freeVariables()
		return 0, err
	}
	c.printf.flush()
	c.d.live.Modules++
	return driver.Module(c.d.newHandle(m)), nil
}

func (m *module) allocateVariable(bytes, align uint64) (*simt.Region, error) {
	if align > minSlotBytes {
		return nil, driver.ErrInvalidPTX.Errorf("a variable is aligned to %d bytes; the emulator's limit is %d", align, minSlotBytes)
	}
	m.context.d.mu.Lock()
	defer m.context.d.mu.Unlock()
	b, err := m.context.allocate(globalBlock, bytes, max(align, 1))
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
	f := &function{owned: m.owned, kernel: kernel, maxDynamicShared: max(c.Info().SharedBytes-kernel.StaticSharedBytes, 0)}
	m.functions[kernel.Name] = driver.Function(c.d.newHandle(f))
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
