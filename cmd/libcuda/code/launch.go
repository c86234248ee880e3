package code

import "C"

import (
	"unsafe"

	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
)

// launchConfig and launchAttribute mirror CUlaunchConfig and CUlaunchAttribute.
type (
	launchConfig struct {
		grid, block driver.Dim
		sharedBytes uint32
		stream      uintptr
		attributes  *launchAttribute
		count       uint32
	}
	launchAttribute struct {
		id, _ uint32
		value [16]uint32
	}
)

func (a *launchAttribute) apply(l *driver.Launch) error {
	const (
		cooperative       = 2
		clusterDimension  = 4
		programmaticEvent = 7
		completionEvent   = 12
		updatableNode     = 13
		last              = 14
	)
	switch {
	case a.id == cooperative:
		l.Cooperative = a.value[0] != 0
	case a.id == clusterDimension:
		l.Cluster = driver.Dim{X: a.value[0], Y: a.value[1], Z: a.value[2]}
	case a.id == programmaticEvent || a.id == completionEvent || a.id == updatableNode:
		return driver.ErrNotSupported.Errorf("the emulator does not have launch attribute %d", a.id)
	case a.id > last:
		return driver.ErrInvalidValue.Errorf("%d is no launch attribute", a.id)
	}
	return nil // the rest are hints
}

// launchOf returns a launch of f that lacks only its arguments.
func (config *launchConfig) launchOf(f driver.Function) (driver.Launch, error) {
	l := driver.Launch{Function: f, Grid: config.grid, Block: config.block, SharedBytes: config.sharedBytes}
	if config.attributes == nil && config.count > 0 {
		return l, driver.ErrInvalidValue
	}
	attributes := unsafe.Slice(config.attributes, config.count)
	for i := range attributes {
		if err := attributes[i].apply(&l); err != nil {
			return l, err
		}
	}
	return l, nil
}

func launch(config *launchConfig, function uintptr, cooperative bool, params, extra unsafe.Pointer) result {
	in := core.InCurrentOn
	if _, ok := kernels.Get(function); ok {
		in = core.OnStream // a library's kernel runs in the stream's context
	}
	return in(config.stream, func(c *core.Context, s driver.Stream) error {
		f, err := resolve(c, function)
		if err != nil {
			return err
		}
		l, err := config.launchOf(f)
		if err != nil {
			return err
		}
		l.Cooperative, l.Params = l.Cooperative || cooperative, params
		if l.Packed, err = driver.UnpackExtra(params, extra); err != nil {
			return err
		}
		return c.Launch(&l, s)
	})
}

func plainConfig(gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes uint32, stream uintptr) *launchConfig {
	return &launchConfig{
		grid:        driver.Dim{X: gridX, Y: gridY, Z: gridZ},
		block:       driver.Dim{X: blockX, Y: blockY, Z: blockZ},
		sharedBytes: sharedBytes,
		stream:      stream,
	}
}

//export goLaunchKernel
func goLaunchKernel(function uintptr, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes uint32, stream uintptr, params, extra unsafe.Pointer) result {
	return launch(plainConfig(gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes, stream), function, false, params, extra)
}

//export goLaunchCooperativeKernel
func goLaunchCooperativeKernel(function uintptr, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes uint32, stream uintptr, params unsafe.Pointer) result {
	return launch(plainConfig(gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes, stream), function, true, params, nil)
}

//export goLaunchKernelEx
func goLaunchKernelEx(config unsafe.Pointer, function uintptr, params, extra unsafe.Pointer) result {
	if config == nil {
		return result(driver.ErrInvalidValue)
	}
	return launch((*launchConfig)(config), function, false, params, extra)
}
