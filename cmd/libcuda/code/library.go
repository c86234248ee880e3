package code

import "C"

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"unsafe"

	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// library is a CUlibrary: an image that belongs to no context. Each context that
// uses it loads a module of its own.
type library struct {
	handle  uintptr
	image   []byte
	kernels []*kernel
	byName  map[string]*kernel
	managed map[string]bool // the names of its managed variables
	// home is a module in a context of the library's own, if it has managed variables.
	// It keeps the one copy of them that all contexts share.
	home driver.Module

	mu      sync.Mutex
	modules map[*core.Context]driver.Module
}

// kernel is a CUkernel. It stands for a function in each of its library's modules.
type kernel struct {
	handle  uintptr
	library *library
	name    string
	params  []driver.Param

	// What cuKernelSetAttribute has set. The library's mutex guards it.
	settings map[setting]int
}

type setting struct {
	device    int
	attribute driver.FunctionAttribute
}

var (
	libraries core.Table[uintptr, *library]
	kernels   core.Table[uintptr, *kernel]
)

func loadLibrary(t *core.Thread, image []byte, options jitOptions) (uintptr, error) {
	source, err := ptx.Load(image, core.Primary(0).Architecture())
	if err != nil {
		return 0, options.report(err)
	}
	l := &library{handle: core.NewHandle(), image: image, byName: map[string]*kernel{}, managed: map[string]bool{}, modules: map[*core.Context]driver.Module{}}
	for _, v := range source.Variables {
		l.managed[v.Name] = v.Managed
	}
	for _, f := range source.Kernels() {
		k := &kernel{handle: core.NewHandle(), library: l, name: f.Name, settings: map[setting]int{}}
		k.params, _ = ptx.Params(f.Params)
		l.kernels, l.byName[k.name] = append(l.kernels, k), k
	}
	if slices.ContainsFunc(source.Variables, func(v *ptx.Variable) bool { return v.Managed }) {
		if err := l.loadHome(); err != nil {
			return 0, options.report(err)
		}
	}
	// With a context at hand, an instruction that cannot run is reported here.
	if c, noContext := t.Current(); noContext == nil {
		_, err = l.module(c)
	}
	if options.report(err) != nil {
		l.unloadHome()
		return 0, err
	}
	for _, k := range l.kernels {
		kernels.Set(k.handle, k)
	}
	libraries.Set(l.handle, l)
	return l.handle, nil
}

func (l *library) loadHome() error {
	c, err := core.Driver().NewContext(0)
	if err != nil {
		return err
	}
	if l.home, err = c.LoadModule(l.image, -1); err != nil {
		return cmp.Or(err, c.Close())
	}
	return nil
}

func (l *library) unloadHome() {
	if c := core.Driver().Owner(uintptr(l.home)); c != nil {
		_ = c.Close() // It has run nothing, so it has no fault.
	}
}

// module returns the library's module in c, which it loads on first use and after a reset.
func (l *library) module(c *core.Context) (driver.Module, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if m := l.modules[c]; core.IsLive(m) {
		return m, nil
	}
	maps.DeleteFunc(l.modules, func(_ *core.Context, m driver.Module) bool { return !core.IsLive(m) })
	m, err := c.LoadSharing(l.image, l.home)
	if err != nil {
		return 0, err
	}
	l.modules[c] = m
	for _, k := range l.kernels {
		for s, value := range k.settings {
			err = cmp.Or(err, k.apply(c, m, s, value))
		}
	}
	return m, err
}

// apply sets an attribute of the kernel's function in one module, if it is on the setting's device.
func (k *kernel) apply(c *core.Context, m driver.Module, s setting, value int) error {
	if c.Ordinal() != s.device || !core.IsLive(m) {
		return nil
	}
	f, err := c.Function(m, k.name)
	if err != nil {
		return err
	}
	return c.SetFunctionAttribute(f, s.attribute, value)
}

func (k *kernel) function(c *core.Context) (driver.Function, error) {
	m, err := k.library.module(c)
	if err != nil {
		return 0, err
	}
	return c.Function(m, k.name)
}

// The options of a library only tell the driver what it may leave uncopied.
//
//export goLibraryLoadData
func goLibraryLoadData(handle *uintptr, image unsafe.Pointer, keys *int32, values *uintptr, count uint32, options, optionValues unsafe.Pointer, _ uint32) result {
	return core.Call(func(t *core.Thread) error {
		if image == nil {
			return driver.ErrInvalidValue
		}
		return core.Create(handle, func() (uintptr, error) {
			return loadLibrary(t, slices.Clone(ptx.ImageAt(image)), newJITOptions(count, keys, values))
		})
	})
}

//export goLibraryLoadFromFile
func goLibraryLoadFromFile(handle *uintptr, path *byte, keys *int32, values *uintptr, count uint32, options, optionValues unsafe.Pointer, _ uint32) result {
	return core.Call(func(t *core.Thread) error {
		image, err := readImage(path)
		if err != nil {
			return err
		}
		return core.Create(handle, func() (uintptr, error) { return loadLibrary(t, image, newJITOptions(count, keys, values)) })
	})
}

func onLibrary(handle uintptr, body func(*library) error) result {
	return core.Use(&libraries, "library", handle, func(_ *core.Thread, l *library) error { return body(l) })
}

// inLibrary runs a body with a library's module in the calling thread's context.
func inLibrary(handle uintptr, body func(*library, *core.Context, driver.Module) error) result {
	return core.Use(&libraries, "library", handle, func(t *core.Thread, l *library) error {
		c, err := t.Current()
		if err != nil {
			return err
		}
		m, err := l.module(c)
		if err != nil {
			return err
		}
		return body(l, c, m)
	})
}

//export goLibraryUnload
func goLibraryUnload(handle uintptr) result {
	return onLibrary(handle, func(l *library) error {
		libraries.Take(handle)
		for _, k := range l.kernels {
			kernels.Take(k.handle)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		for c, m := range l.modules {
			_ = unload(c, m) // a reset may have done it, and a context's fault is not the library's
		}
		l.unloadHome()
		return nil
	})
}

//export goLibraryGetKernel
func goLibraryGetKernel(handle *uintptr, from uintptr, name *byte) result {
	return onLibrary(from, func(l *library) error {
		k, ok := l.byName[core.GoString(name)]
		if !ok {
			return driver.ErrNotFound
		}
		return core.Store(handle, k.handle)
	})
}

//export goLibraryGetKernelCount
func goLibraryGetKernelCount(count *uint32, handle uintptr) result {
	return onLibrary(handle, func(l *library) error { return core.Store(count, uint32(len(l.kernels))) })
}

//export goLibraryEnumerateKernels
func goLibraryEnumerateKernels(handles *uintptr, room uint32, handle uintptr) result {
	return onLibrary(handle, func(l *library) error {
		if handles == nil {
			return driver.ErrInvalidValue
		}
		for i, k := range l.kernels[:min(len(l.kernels), int(room))] {
			unsafe.Slice(handles, room)[i] = k.handle
		}
		return nil
	})
}

//export goLibraryGetModule
func goLibraryGetModule(module *uintptr, handle uintptr) result {
	return inLibrary(handle, func(_ *library, _ *core.Context, m driver.Module) error { return core.Store(module, uintptr(m)) })
}

//export goLibraryGetGlobal
func goLibraryGetGlobal(p *uintptr, bytes *uint64, handle uintptr, name *byte) result {
	return inLibrary(handle, func(_ *library, c *core.Context, m driver.Module) error { return storeGlobal(c, p, bytes, m, name) })
}

//export goLibraryGetManaged
func goLibraryGetManaged(p *uintptr, bytes *uint64, handle uintptr, name *byte) result {
	return inLibrary(handle, func(l *library, c *core.Context, m driver.Module) error {
		if !l.managed[core.GoString(name)] {
			return driver.ErrNotFound
		}
		return storeGlobal(c, p, bytes, m, name)
	})
}

func onKernel(handle uintptr, body func(*kernel) error) result {
	return core.Use(&kernels, "kernel", handle, func(_ *core.Thread, k *kernel) error { return body(k) })
}

//export goKernelGetFunction
func goKernelGetFunction(function *uintptr, handle uintptr) result {
	return core.Use(&kernels, "kernel", handle, func(t *core.Thread, k *kernel) error {
		c, err := t.Current()
		if err != nil {
			return err
		}
		return core.Create(function, func() (driver.Function, error) { return k.function(c) })
	})
}

//export goKernelGetLibrary
func goKernelGetLibrary(out *uintptr, handle uintptr) result {
	return onKernel(handle, func(k *kernel) error { return core.Store(out, k.library.handle) })
}

//export goKernelGetName
func goKernelGetName(name *uintptr, handle uintptr) result {
	return onKernel(handle, func(k *kernel) error { return core.Store(name, core.LastingText(k.name)) })
}

//export goKernelGetParamInfo
func goKernelGetParamInfo(handle uintptr, index uint64, offset, size *uint64) result {
	return onKernel(handle, func(k *kernel) error { return storeParam(k.params, index, offset, size) })
}

// onKernelOf runs a body with a kernel's function on a device. That needs no context
// of the caller's, so the device's primary one is retained meanwhile.
func onKernelOf(device int32, handle uintptr, body func(*kernel, *core.Context, driver.Function) error) result {
	return core.OnDevice(device, func(c *core.Context) error {
		k, ok := kernels.Get(handle)
		if !ok {
			return driver.ErrInvalidHandle.Errorf("%#x is not a live kernel", handle)
		}
		c.Retain()
		f, err := k.function(c)
		if err == nil {
			err = body(k, c, f)
		}
		_, releaseErr := c.Release()
		return cmp.Or(err, releaseErr)
	})
}

//export goKernelGetAttribute
func goKernelGetAttribute(value *int32, attribute int32, handle uintptr, device int32) result {
	return onKernelOf(device, handle, func(_ *kernel, c *core.Context, f driver.Function) error {
		n, err := c.FunctionAttribute(f, driver.FunctionAttribute(attribute))
		return cmp.Or(err, core.Store(value, int32(n)))
	})
}

//export goKernelSetAttribute
func goKernelSetAttribute(attribute, value int32, handle uintptr, device int32) result {
	return onKernelOf(device, handle, func(k *kernel, _ *core.Context, _ driver.Function) error {
		s := setting{int(device), driver.FunctionAttribute(attribute)}
		k.library.mu.Lock()
		defer k.library.mu.Unlock()
		for c, m := range k.library.modules {
			if err := k.apply(c, m, s, int(value)); err != nil {
				return err
			}
		}
		k.settings[s] = int(value)
		return nil
	})
}

//export goKernelSetCacheConfig
func goKernelSetCacheConfig(handle uintptr, config uint32, device int32) result {
	if config > core.LastCacheConfig {
		return result(driver.ErrInvalidValue)
	}
	return onKernelOf(device, handle, func(*kernel, *core.Context, driver.Function) error { return nil })
}
