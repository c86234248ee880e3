package core

import "C"

import (
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// These calls tune hardware that the emulator does not have. Their values are
// checked, and given back where the API can ask for them.

const (
	contextFlags = 0xff // CU_CTX_FLAGS_MASK
	heapLimit    = 2    // CU_LIMIT_MALLOC_HEAP_SIZE, the one limit that binds
)

// The highest values of two preferences that contexts and functions both have.
const (
	LastCacheConfig = 3 // CU_FUNC_CACHE_PREFER_EQUAL
	LastBankSize    = 2 // CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE
)

func setPreference(preference *atomic.Uint32, value, highest uint32) error {
	if value > highest {
		return driver.ErrInvalidValue
	}
	preference.Store(value)
	return nil
}

func (c *Context) setFlags(flags uint32) error { return setPreference(&c.flags, flags, contextFlags) }

//export goCtxGetFlags
func goCtxGetFlags(flags *uint32) result {
	return InCurrent(func(c *Context) error { return Store(flags, c.flags.Load()) })
}

//export goCtxSetFlags
func goCtxSetFlags(flags uint32) result {
	return InCurrent(func(c *Context) error { return c.setFlags(flags) })
}

//export goCtxGetCacheConfig
func goCtxGetCacheConfig(config *uint32) result {
	return InCurrent(func(c *Context) error { return Store(config, c.cacheConfig.Load()) })
}

//export goCtxSetCacheConfig
func goCtxSetCacheConfig(config uint32) result {
	return InCurrent(func(c *Context) error { return setPreference(&c.cacheConfig, config, LastCacheConfig) })
}

//export goCtxGetSharedMemConfig
func goCtxGetSharedMemConfig(config *uint32) result {
	return InCurrent(func(c *Context) error { return Store(config, c.bankSize.Load()) })
}

//export goCtxSetSharedMemConfig
func goCtxSetSharedMemConfig(config uint32) result {
	return InCurrent(func(c *Context) error { return setPreference(&c.bankSize, config, LastBankSize) })
}

//export goCtxGetLimit
func goCtxGetLimit(value *uint64, limit uint32) result {
	return InCurrent(func(c *Context) error {
		if int(limit) >= len(c.limits) {
			return driver.ErrUnsupportedLimit
		}
		return Store(value, c.limits[limit].Load())
	})
}

//export goCtxSetLimit
func goCtxSetLimit(limit uint32, value uint64) result {
	return InCurrent(func(c *Context) error {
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
	return InCurrent(func(*Context) error {
		StoreIfWanted(least, emu.LeastPriority)
		StoreIfWanted(greatest, emu.GreatestPriority)
		return nil
	})
}

//export goCtxResetPersistingL2Cache
func goCtxResetPersistingL2Cache() result { return InCurrent(func(*Context) error { return nil }) }

// There is no profiler to start or stop.
//
//export goProfilerStart
func goProfilerStart() result { return InCurrent(func(*Context) error { return nil }) }
