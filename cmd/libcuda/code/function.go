package code

// #include "../core/host.h"
import "C"

import (
	"cmp"
	"unsafe"

	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
)

// resolve returns the function that a handle means in c. Wherever a CUfunction is
// expected, a library's CUkernel may stand.
func resolve(c *core.Context, handle uintptr) (driver.Function, error) {
	if k, ok := kernels.Get(handle); ok {
		return k.function(c)
	}
	return driver.Function(handle), nil
}

// onFunction runs a body in a function's context, which for a library's kernel is
// the calling thread's.
func onFunction(handle uintptr, body func(c *core.Context, f driver.Function) error) result {
	resolved := func(c *core.Context) error {
		f, err := resolve(c, handle)
		if err != nil {
			return err
		}
		return body(c, f)
	}
	if _, ok := kernels.Get(handle); ok {
		return core.InCurrent(resolved)
	}
	return core.InOwner(handle, resolved)
}

// ask stores the answer to a question about a function.
func ask[T int32 | uint64, N int | uint64](out *T, handle uintptr, question func(*core.Context, driver.Function) (N, error)) result {
	return onFunction(handle, func(c *core.Context, f driver.Function) error {
		n, err := question(c, f)
		if err != nil {
			return err
		}
		return core.Store(out, T(n))
	})
}

//export goFuncGetAttribute
func goFuncGetAttribute(value *int32, attribute int32, function uintptr) result {
	return ask(value, function, func(c *core.Context, f driver.Function) (int, error) {
		return c.FunctionAttribute(f, driver.FunctionAttribute(attribute))
	})
}

//export goFuncSetAttribute
func goFuncSetAttribute(function uintptr, attribute, value int32) result {
	return onFunction(function, func(c *core.Context, f driver.Function) error {
		return c.SetFunctionAttribute(f, driver.FunctionAttribute(attribute), int(value))
	})
}

// Modules load eagerly, so there is only the handle to check.
//
//export goFuncLoad
func goFuncLoad(function uintptr) result { return hintFunction(function, true) }

//export goFuncIsLoaded
func goFuncIsLoaded(state *int32, function uintptr) result {
	return ask(state, function, func(c *core.Context, f driver.Function) (int, error) {
		_, err := c.FunctionInfo(f)
		return 1, err
	})
}

//export goFuncGetModule
func goFuncGetModule(module *uintptr, function uintptr) result {
	return onFunction(function, func(c *core.Context, f driver.Function) error {
		return core.Create(module, func() (driver.Module, error) {
			m, _, err := c.FunctionOrigin(f)
			return m, err
		})
	})
}

//export goFuncGetName
func goFuncGetName(name *uintptr, function uintptr) result {
	return onFunction(function, func(c *core.Context, f driver.Function) error {
		_, text, err := c.FunctionOrigin(f)
		if err != nil {
			return err
		}
		return core.Store(name, core.LastingText(text))
	})
}

//export goFuncGetParamInfo
func goFuncGetParamInfo(function uintptr, index uint64, offset, size *uint64) result {
	return onFunction(function, func(c *core.Context, f driver.Function) error {
		info, err := c.FunctionInfo(f)
		if err != nil {
			return err
		}
		return storeParam(info.Params, index, offset, size)
	})
}

// storeParam explains nothing, as programs count parameters by asking until it fails.
func storeParam(params []driver.Param, index uint64, offset, size *uint64) error {
	if index >= uint64(len(params)) {
		return driver.ErrInvalidValue
	}
	core.StoreIfWanted(size, uint64(params[index].Size))
	return core.Store(offset, uint64(params[index].Offset))
}

//export goOccupancyMaxActiveBlocksPerMultiprocessor
func goOccupancyMaxActiveBlocksPerMultiprocessor(blocks *int32, function uintptr, threads int32, sharedBytes uint64) result {
	return ask(blocks, function, func(c *core.Context, f driver.Function) (int, error) {
		return c.Occupancy(f, int(threads), sharedBytes)
	})
}

//export goOccupancyMaxPotentialBlockSize
func goOccupancyMaxPotentialBlockSize(minGrid, blockSize *int32, function, sharedFor uintptr, sharedBytes uint64, limit int32) result {
	return ask(blockSize, function, func(c *core.Context, f driver.Function) (int, error) {
		info, err := c.FunctionInfo(f)
		if err != nil || limit < 0 {
			return 0, cmp.Or(err, error(driver.ErrInvalidValue))
		}
		threads, blocks, err := driver.BestBlockSize(min(info.MaxThreads, cmp.Or(int(limit), info.MaxThreads)), func(threads int) (int, error) {
			if sharedFor != 0 {
				sharedBytes = uint64(C.call_shared_size(C.uintptr_t(sharedFor), C.int(threads)))
			}
			return c.Occupancy(f, threads, sharedBytes)
		})
		return threads, cmp.Or(err, core.Store(minGrid, int32(blocks*c.Info().Multiprocessors)))
	})
}

//export goOccupancyAvailableDynamicSMemPerBlock
func goOccupancyAvailableDynamicSMemPerBlock(bytes *uint64, function uintptr, blocks, threads int32) result {
	return ask(bytes, function, func(c *core.Context, f driver.Function) (uint64, error) {
		return c.SpareSharedBytes(f, int(blocks), int(threads))
	})
}

//export goOccupancyMaxActiveClusters
func goOccupancyMaxActiveClusters(clusters *int32, function uintptr, config unsafe.Pointer) result {
	return askOfLaunch(clusters, function, (*launchConfig)(config), (*core.Context).ActiveClusters)
}

//export goOccupancyMaxPotentialClusterSize
func goOccupancyMaxPotentialClusterSize(blocks *int32, function uintptr, config unsafe.Pointer) result {
	return askOfLaunch(blocks, function, (*launchConfig)(config), (*core.Context).LargestCluster)
}

func askOfLaunch(out *int32, function uintptr, config *launchConfig, question func(*core.Context, *driver.Launch) (int, error)) result {
	return ask(out, function, func(c *core.Context, f driver.Function) (int, error) {
		if config == nil {
			return 0, driver.ErrInvalidValue
		}
		l, err := config.launchOf(f)
		if err != nil {
			return 0, err
		}
		return question(c, &l)
	})
}

// The last two settings tune hardware that the emulator does not have, and are only checked.
//
//export goFuncSetCacheConfig
func goFuncSetCacheConfig(function uintptr, config uint32) result {
	return hintFunction(function, config <= core.LastCacheConfig)
}

//export goFuncSetSharedMemConfig
func goFuncSetSharedMemConfig(function uintptr, config uint32) result {
	return hintFunction(function, config <= core.LastBankSize)
}

func hintFunction(function uintptr, valid bool) result {
	return onFunction(function, func(c *core.Context, f driver.Function) error {
		if !valid {
			return driver.ErrInvalidValue
		}
		_, err := c.FunctionInfo(f)
		return err
	})
}
