package cuda

import (
	"reflect"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/plain"
)

// Module is loaded device code, from [Device.LoadModule]. It stays loaded until it or its
// device is closed.
type Module struct {
	inner     *module.Module
	owner     *resource
	aliases   map[string]string // symbols, by the names that Compile was given
	demangled atomic.Pointer[symbolIndex]
}

// LoadModule loads PTX text, a fatbin or a cubin, and keeps no reference to image. The
// emulator takes a cubin only if that was compiled with -lineinfo or -G. LoadModule blocks
// while the code is compiled. Each module has globals of its own. Loading an image that has no
// variables a second time is cheap.
func (d *Device) LoadModule(image []byte) (*Module, error) {
	if !d.enter() {
		return nil, errDeviceClosed
	}
	defer d.leave()
	const driversOptimization = -1
	inner, err := d.inner.Modules().Load(image, driversOptimization)
	if err != nil && !IsFault(err) && looksLikeCUDAC(image) {
		return nil, driver.ErrInvalidImage.Errorf("the image is CUDA C++, and not PTX; translate it with cuda.Compile, or with nvcc -ptx")
	}
	if err != nil {
		return nil, err
	}
	d.modules.Add(inner)
	owner := newResource(d, moduleCode, func() error {
		d.modules.Remove(inner)
		return inner.Close()
	})
	return &Module{inner: inner, owner: owner, aliases: readAliases(image)}, nil
}

// Close returns at once. The code is unloaded when no queued work and no graph
// needs it. Close may be repeated.
func (m *Module) Close() error {
	_, err := m.owner.retire()
	return err
}

// Kernel is an entry point of a [Module], and is valid until that is closed. It needs no
// closing itself. It may be launched on any device of the runtime: the first launch on
// another device loads a copy of the module there, with globals of its own.
type Kernel struct {
	inner    *module.Kernel
	module   *resource
	params   []param
	argBytes int
}

// param is where an argument goes, and what kinds it may be.
type param struct {
	driver.Param
	accepts argKind
}

// Kernel finds an entry point by its name in the PTX, or by its name in C++: "scale",
// "math::scale<float>", or "scale(float*, int)" for one of several overloads. The
// text of any of [CompileOptions].Names works too. On a GPU, the first lookup of a kernel
// may wait for running kernels while the driver loads it.
func (m *Module) Kernel(name string) (*Kernel, error) {
	if err := m.owner.enter(); err != nil {
		return nil, err
	}
	defer m.owner.leave()
	inner, err := m.findKernel(name)
	if err != nil {
		return nil, err
	}
	return newKernel(inner, m.owner), nil
}

func newKernel(inner *module.Kernel, owner *resource) *Kernel {
	k := &Kernel{inner: inner, module: owner, argBytes: inner.ArgBytes()}
	for _, p := range inner.Params() {
		k.params = append(k.params, param{p, anyArg})
	}
	for i, kind := range inner.ParamKinds() {
		switch kind {
		case ptx.IntegerNumber:
			k.params[i].accepts &^= floatArg
		case ptx.FloatNumber:
			k.params[i].accepts &^= integerArg
		}
	}
	return k
}

// Name is the kernel's name in the PTX.
func (k *Kernel) Name() string { return k.inner.Name() }

// ParamSizes is the kernel's signature: the size of each parameter, in bytes.
func (k *Kernel) ParamSizes() []int {
	sizes := make([]int, len(k.params))
	for i, p := range k.params {
		sizes[i] = int(p.Size)
	}
	return sizes
}

// Global views a variable in the module's global or constant memory as a buffer.
// The buffer belongs to the module: it is valid until that is closed, and is not
// to be freed.
func Global[T Elem](m *Module, name string) (Buffer[T], error) {
	if err := plain.Check[T](); err != nil {
		return Buffer[T]{}, err
	}
	if err := m.owner.enter(); err != nil {
		return Buffer[T]{}, err
	}
	defer m.owner.leave()
	address, bytes, err := m.inner.Global(m.symbolFor(name))
	if err != nil {
		return Buffer[T]{}, err
	}
	size := uint64(sizeOf[T]())
	if bytes%size != 0 {
		return Buffer[T]{}, invalid("global %s has %d bytes, which is no whole number of %v", name, bytes, reflect.TypeFor[T]())
	}
	return Buffer[T]{owner: m.owner, address: address, length: int(bytes / size)}, nil
}
