package main

import "C"

import (
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// These calls tune hardware that the emulator does not have. Their values are
// checked, and given back where the API can ask for them.

const (
	contextFlags    = 0xff // CU_CTX_FLAGS_MASK
	lastCacheConfig = 3    // CU_FUNC_CACHE_PREFER_EQUAL
	lastBankSize    = 2    // CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE
	heapLimit       = 2    // CU_LIMIT_MALLOC_HEAP_SIZE, the one limit that binds
)

func setPreference(preference *atomic.Uint32, value, highest uint32) error {
	if value > highest {
		return driver.ErrInvalidValue
	}
	preference.Store(value)
	return nil
}

func (c *context) setFlags(flags uint32) error { return setPreference(&c.flags, flags, contextFlags) }

//export goCtxGetFlags
func goCtxGetFlags(flags *uint32) result {
	return inCurrent(func(c *context) error { return store(flags, c.flags.Load()) })
}

//export goCtxSetFlags
func goCtxSetFlags(flags uint32) result {
	return inCurrent(func(c *context) error { return c.setFlags(flags) })
}

//export goCtxGetCacheConfig
func goCtxGetCacheConfig(config *uint32) result {
	return inCurrent(func(c *context) error { return store(config, c.cacheConfig.Load()) })
}

//export goCtxSetCacheConfig
func goCtxSetCacheConfig(config uint32) result {
	return inCurrent(func(c *context) error { return setPreference(&c.cacheConfig, config, lastCacheConfig) })
}

//export goCtxGetSharedMemConfig
func goCtxGetSharedMemConfig(config *uint32) result {
	return inCurrent(func(c *context) error { return store(config, c.bankSize.Load()) })
}

//export goCtxSetSharedMemConfig
func goCtxSetSharedMemConfig(config uint32) result {
	return inCurrent(func(c *context) error { return setPreference(&c.bankSize, config, lastBankSize) })
}

//export goFuncSetCacheConfig
func goFuncSetCacheConfig(function uintptr, config uint32) result {
	return hintFunction(function, config <= lastCacheConfig)
}

//export goFuncSetSharedMemConfig
func goFuncSetSharedMemConfig(function uintptr, config uint32) result {
	return hintFunction(function, config <= lastBankSize)
}

func hintFunction(function uintptr, valid bool) result {
	return onFunction(function, func(c *context, f driver.Function) error {
		if !valid {
			return driver.ErrInvalidValue
		}
		_, err := c.FunctionInfo(f)
		return err
	})
}

//export goCtxGetLimit
func goCtxGetLimit(value *uint64, limit uint32) result {
	return inCurrent(func(c *context) error {
		if int(limit) >= len(c.limits) {
			return driver.ErrUnsupportedLimit
		}
		return store(value, c.limits[limit].Load())
	})
}

//export goCtxSetLimit
func goCtxSetLimit(limit uint32, value uint64) result {
	return inCurrent(func(c *context) error {
		if int(limit) >= len(c.limits) {
			return driver.ErrUnsupportedLimit
		}
		if c.limits[limit].Store(value); limit == heapLimit {
			c.SetHeapLimit(value)
		}
		return nil
	})
}

//export goCtxGetStreamPriorityRange
func goCtxGetStreamPriorityRange(least, greatest *int32) result {
	return inCurrent(func(*context) error {
		storeIfWanted(least, emu.LeastPriority)
		storeIfWanted(greatest, emu.GreatestPriority)
		return nil
	})
}

//export goCtxResetPersistingL2Cache
func goCtxResetPersistingL2Cache() result { return inCurrent(func(*context) error { return nil }) }

// There is no profiler to start or stop.
//
//export goProfilerStart
func goProfilerStart() result { return inCurrent(func(*context) error { return nil }) }

//export goMemAdvise
func goMemAdvise(p uintptr, bytes uint64, advice uint32, device int32) result {
	return hintManaged(p, bytes)
}

//export goMemPrefetchAsync
func goMemPrefetchAsync(p uintptr, bytes uint64, device int32, stream uintptr) result {
	return hintManaged(p, bytes)
}

//export goMemPrefetchAsync_v2
func goMemPrefetchAsync_v2(p uintptr, bytes, location uint64, flags uint32, stream uintptr) result {
	return hintManaged(p, bytes)
}

//export goStreamAttachMemAsync
func goStreamAttachMemAsync(stream, p uintptr, bytes uint64, flags uint32) result {
	return hintManaged(p, bytes)
}

func hintManaged(p uintptr, bytes uint64) result {
	return inCurrent(func(*context) error {
		a, ok := emulator.Load().AllocationAt(driver.Ptr(p))
		if !ok || a.Kind != driver.ManagedMemory || bytes > a.Bytes-uint64(driver.Ptr(p)-a.Base) {
			return driver.ErrInvalidValue.Errorf("the %d bytes at %#x are not managed memory", bytes, p)
		}
		return nil
	})
}
