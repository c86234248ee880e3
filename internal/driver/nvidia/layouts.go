//go:build cgo && linux

package nvidia

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
)

// layouts reads kernels' parameters from their modules' images, for drivers
// before CUDA 12.4, which cannot be asked. The zero value is empty.
type layouts struct {
	mu        sync.Mutex
	modules   map[driver.Module]moduleLayout
	functions map[driver.Function]kernelName

	// The compiler aligns a parameter within a constant bank, where the list starts
	// at a multiple of 16 that depends on the GPU. So PTX does not fix the offset
	// of one that is aligned to more, and such kernels must not be launched with
	// packed arguments. anyUnsure says that there has been one.
	anyUnsure atomic.Bool
}

// unsure reports whether a parameter could be aligned to more than 16 bytes.
func unsure(params []driver.Param) bool {
	return slices.ContainsFunc(params, func(p driver.Param) bool { return p.Offset%32 == 0 && p.Size > 16 })
}

type moduleLayout struct {
	kernels map[string][]driver.Param
	err     error // why the image could not be read
}

type kernelName struct {
	module driver.Module
	name   string
}

func (l *layouts) addModule(m driver.Module, image []byte) {
	kernels, err := KernelParams(image)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.modules == nil {
		l.modules, l.functions = map[driver.Module]moduleLayout{}, map[driver.Function]kernelName{}
	}
	l.modules[m] = moduleLayout{kernels, err}
}

func (l *layouts) removeModule(m driver.Module) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.modules, m)
	maps.DeleteFunc(l.functions, func(_ driver.Function, k kernelName) bool { return k.module == m })
}

func (l *layouts) addFunction(f driver.Function, m driver.Module, name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, ours := l.modules[m]; ours {
		l.functions[f] = kernelName{m, name}
	}
}

func (l *layouts) params(f driver.Function) ([]driver.Param, error) {
	const advice = "a driver for CUDA 12.4 or later is needed to learn this kernel's parameters"
	l.mu.Lock()
	defer l.mu.Unlock()
	kernel := l.functions[f]
	module := l.modules[kernel.module]
	if module.err != nil {
		return nil, driver.ErrNotSupported.Errorf("%s: %s", advice, module.err.Error())
	}
	params, ok := module.kernels[kernel.name]
	if !ok {
		return nil, driver.ErrNotSupported.Errorf(advice)
	}
	if unsure(params) {
		l.anyUnsure.Store(true)
	}
	return params, nil
}
