package code

import "C"

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"unsafe"

	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// jitOptions is a pair of C arrays: CUjit_option keys, and a word for each.
type jitOptions struct {
	keys   []int32
	values []uintptr
	given  []uintptr // the values as they came, since writing a log replaces its size
}

// The options that name a log. The size of each is the next option.
const (
	infoLog  = 3
	errorLog = 5
)

func newJITOptions(count uint32, keys *int32, values *uintptr) jitOptions {
	if keys == nil || values == nil {
		return jitOptions{}
	}
	return jitOptions{unsafe.Slice(keys, count), unsafe.Slice(values, count), slices.Clone(unsafe.Slice(values, count))}
}

// log fills a log, if the caller has one, and sets its size to the bytes used.
func (o jitOptions) log(key int32, text string) {
	buffer, size := slices.Index(o.keys, key), slices.Index(o.keys, key+1)
	if buffer >= 0 && size >= 0 {
		out := *(**byte)(unsafe.Pointer(&o.values[buffer]))
		o.values[size] = uintptr(core.StoreText(out, int(uint32(o.given[size])), text))
	}
}

// report writes the outcome of loading an image to the logs, and returns it.
func (o jitOptions) report(err error) error {
	o.log(infoLog, "")
	if err != nil {
		o.log(errorLog, strings.TrimSuffix(err.Error(), " ("+driver.CodeOf(err).Error()+")")) // The caller has the code.
	} else {
		o.log(errorLog, "")
	}
	return err
}

func load(c *core.Context, image []byte, options jitOptions) (driver.Module, error) {
	m, err := c.LoadModule(image, -1)
	return m, options.report(err)
}

func unload(c *core.Context, m driver.Module) error {
	err := c.UnloadModule(m)
	dropDeadStagedLaunches()
	return err
}

func readImage(path *byte) ([]byte, error) {
	image, err := os.ReadFile(core.GoString(path))
	if err != nil {
		return nil, driver.ErrFileNotFound.Errorf("%w", err)
	}
	return image, nil
}

//export goModuleLoadDataEx
func goModuleLoadDataEx(module *uintptr, image unsafe.Pointer, count uint32, keys *int32, values *uintptr) result {
	return core.InCurrent(func(c *core.Context) error {
		if image == nil {
			return driver.ErrInvalidValue
		}
		return core.Create(module, func() (driver.Module, error) {
			return load(c, ptx.ImageAt(image), newJITOptions(count, keys, values))
		})
	})
}

//export goModuleLoadData
func goModuleLoadData(module *uintptr, image unsafe.Pointer) result {
	return goModuleLoadDataEx(module, image, 0, nil, nil)
}

//export goModuleLoad
func goModuleLoad(module *uintptr, path *byte) result {
	return core.InCurrent(func(c *core.Context) error {
		image, err := readImage(path)
		if err != nil {
			return err
		}
		return core.Create(module, func() (driver.Module, error) { return c.LoadModule(image, -1) })
	})
}

// An unload waits for the context's work, as a free does.
//
//export goModuleUnload
func goModuleUnload(module uintptr) result {
	return core.InOwner(module, func(c *core.Context) error {
		if err := unload(c, driver.Module(module)); err != nil {
			return err
		}
		return c.Drain()
	})
}

//export goModuleGetLoadingMode
func goModuleGetLoadingMode(mode *int32) result {
	const eager = 1
	return core.Call(func(*core.Thread) error { return core.Store(mode, eager) })
}

//export goModuleGetFunction
func goModuleGetFunction(function *uintptr, module uintptr, name *byte) result {
	return core.InOwner(module, func(c *core.Context) error {
		return core.Create(function, func() (driver.Function, error) { return c.Function(driver.Module(module), core.GoString(name)) })
	})
}

//export goModuleGetGlobal_v2
func goModuleGetGlobal_v2(p *uintptr, bytes *uint64, module uintptr, name *byte) result {
	return core.InOwner(module, func(c *core.Context) error {
		return storeGlobal(c, p, bytes, driver.Module(module), name)
	})
}

func storeGlobal(c *core.Context, p *uintptr, bytes *uint64, m driver.Module, name *byte) error {
	address, size, err := c.Global(m, core.GoString(name))
	core.StoreIfWanted(p, uintptr(address))
	core.StoreIfWanted(bytes, size)
	return err
}

//export goModuleGetFunctionCount
func goModuleGetFunctionCount(count *uint32, module uintptr) result {
	return core.InOwner(module, func(c *core.Context) error {
		names, err := c.KernelNames(driver.Module(module))
		return cmp.Or(err, core.Store(count, uint32(len(names))))
	})
}

//export goModuleEnumerateFunctions
func goModuleEnumerateFunctions(functions *uintptr, room uint32, module uintptr) result {
	return core.InOwner(module, func(c *core.Context) error {
		names, err := c.KernelNames(driver.Module(module))
		if err != nil || functions == nil {
			return cmp.Or(err, error(driver.ErrInvalidValue))
		}
		for i, name := range names[:min(len(names), int(room))] {
			f, err := c.Function(driver.Module(module), name)
			if err != nil {
				return err
			}
			unsafe.Slice(functions, room)[i] = uintptr(f)
		}
		return nil
	})
}
