package device

import "github.com/cuasync/cuasync/internal/kernel/ptx"

// KernelNames lists the module's kernels, as far as its image can be read.
func (m *Module) KernelNames() []string { return kernelNames([]byte(m.code.image)) }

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
