package main

import "C"

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
)

//export goFuncGetAttribute
func goFuncGetAttribute(value *int32, attribute int32, function uintptr) result {
	return inOwner(function, func(c *context) error {
		n, err := c.FunctionAttribute(driver.Function(function), driver.FunctionAttribute(attribute))
		if err != nil {
			return err
		}
		return store(value, int32(n))
	})
}

//export goFuncSetAttribute
func goFuncSetAttribute(function uintptr, attribute, value int32) result {
	return inOwner(function, func(c *context) error {
		return c.SetFunctionAttribute(driver.Function(function), driver.FunctionAttribute(attribute), int(value))
	})
}

// Modules load eagerly, so there is only the handle to check.
//
//export goFuncLoad
func goFuncLoad(function uintptr) result { return hintFunction(function, true) }

//export goFuncGetParamInfo
func goFuncGetParamInfo(function uintptr, index uint64, offset, size *uint64) result {
	return inOwner(function, func(c *context) error {
		info, err := c.FunctionInfo(driver.Function(function))
		if err != nil {
			return err
		}
		if index >= uint64(len(info.Params)) {
			return driver.ErrInvalidValue
		}
		storeIfWanted(size, uint64(info.Params[index].Size))
		return store(offset, uint64(info.Params[index].Offset))
	})
}

//export goOccupancyMaxActiveBlocksPerMultiprocessor
func goOccupancyMaxActiveBlocksPerMultiprocessor(blocks *int32, function uintptr, threads int32, sharedBytes uint64) result {
	return inOwner(function, func(c *context) error {
		n, err := c.Occupancy(driver.Function(function), int(threads), sharedBytes)
		if err != nil {
			return err
		}
		return store(blocks, int32(n))
	})
}

//export goOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
func goOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks *int32, function uintptr, threads int32, sharedBytes uint64, _ uint32) result {
	return goOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, sharedBytes)
}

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

func launch(config *launchConfig, function uintptr, cooperative bool, params, extra unsafe.Pointer) result {
	return inCurrentOn(config.stream, func(c *context, s driver.Stream) (err error) {
		l := driver.Launch{
			Function: driver.Function(function), Grid: config.grid, Block: config.block,
			SharedBytes: config.sharedBytes, Cooperative: cooperative, Params: params,
		}
		if config.attributes == nil && config.count > 0 {
			return driver.ErrInvalidValue
		}
		attributes := unsafe.Slice(config.attributes, config.count)
		for i := range attributes {
			if err := attributes[i].apply(&l); err != nil {
				return err
			}
		}
		if extra != nil {
			if params != nil {
				return driver.ErrInvalidValue.Errorf("a launch takes its arguments from kernelParams or from extra, not from both")
			}
			if l.Packed, err = driver.UnpackExtra(extra); err != nil {
				return err
			}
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
