package gpu

// #include "gpu.h"
import "C"

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// loadedModule is the state behind a module handle.
type loadedModule struct {
	*module.Module
	device    *device.Device
	functions map[string]gpuHandle
}

var (
	// modulesMu guards modules and what they hold. A launch does not take it.
	modulesMu sync.Mutex
	modules   = map[gpuHandle]*loadedModule{}
	// kernels has the *module.Kernel of each gpuHandle of a function. It is nil, until a reset,
	// if a fault kept it from being looked up. Launching it does nothing meanwhile.
	kernels sync.Map

	lastModule, lastFunction atomic.Uint64
)

func nextHandle(tag uint64, last *atomic.Uint64) gpuHandle {
	return gpuHandle(tag<<C.GPU_TAG_SHIFT | last.Add(1)&C.GPU_SERIAL_MASK<<C.GPU_SERIAL_SHIFT)
}

func kernelFor(function gpuHandle) *module.Kernel {
	value, _ := kernels.Load(function)
	k, _ := value.(*module.Kernel)
	return k
}

//export goLoadModule
func goLoadModule(image unsafe.Pointer, bytes C.size_t, optLevel C.int, ordinal C.uint32_t) C.gpu_handle {
	defer process.Guard()
	m, err := loadModule(image, uint64(bytes), int(optLevel), int(ordinal))
	if !succeeded(err) {
		return 0
	}
	h := nextHandle(C.GPU_MODULE, &lastModule)
	modulesMu.Lock()
	defer modulesMu.Unlock()
	modules[h] = m
	return C.gpu_handle(h)
}

func loadModule(start unsafe.Pointer, bytes uint64, optLevel, ordinal int) (*loadedModule, error) {
	if start == nil {
		return nil, driver.ErrInvalidImage.Errorf("the module's image is null")
	}
	image := ptx.ImageWithin(start, cmp.Or(bytes, math.MaxUint64)) // Zero means that the caller does not say.
	d, err := gpus().Device(ordinal)
	if err != nil {
		return nil, err
	}
	m, err := d.Modules().LoadKernels(image, optLevel)
	if err != nil {
		return nil, err
	}
	return &loadedModule{m, d, map[string]gpuHandle{}}, nil
}

//export goUnloadModule
func goUnloadModule(h C.gpu_handle) {
	defer process.Guard()
	modulesMu.Lock()
	m := modules[gpuHandle(h)]
	delete(modules, gpuHandle(h))
	modulesMu.Unlock()
	if m == nil {
		return // It failed to load, or has been unloaded.
	}
	for _, function := range m.functions {
		kernels.Delete(function)
	}
	succeeded(m.Close())
}

//export goGetFunction
func goGetFunction(h C.gpu_handle, name *C.char) C.gpu_handle {
	defer process.Guard()
	function, err := getFunction(gpuHandle(h), C.GoString(name))
	succeeded(err)
	return C.gpu_handle(function)
}

func getFunction(h gpuHandle, name string) (gpuHandle, error) {
	modulesMu.Lock()
	defer modulesMu.Unlock()
	m := modules[h]
	if m == nil {
		return 0, driver.ErrInvalidHandle.Errorf("looking up kernel %s: %#x is not a loaded module", name, uint64(h))
	}
	if function, ok := m.functions[name]; ok {
		return function, nil
	}
	k, err := m.Kernel(name)
	if err != nil && faultIn(err) == nil {
		return 0, err
	}
	function := nextHandle(C.GPU_FUNCTION, &lastFunction)
	m.functions[name] = function
	kernels.Store(function, k)
	return function, nil
}

func reportModules(w io.Writer) {
	modulesMu.Lock()
	defer modulesMu.Unlock()
	if len(modules) > 0 {
		fmt.Fprintf(w, "  modules still loaded: %d\n", len(modules))
	}
}
