package main

// #include "host.h"
import "C"

import (
	"sync/atomic"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// context is an emulator context, with what only the C API asks about.
type context struct {
	*emu.Context
	handle uintptr

	flags, cacheConfig, bankSize atomic.Uint32
	limits                       [len(defaultLimits)]atomic.Uint64
	threadStreams                table[int, driver.Stream] // by thread id
	arrays                       table[uintptr, *array]
}

var (
	primaries  []*context // by device; fixed by cuInit
	contexts   table[uintptr, *context]
	byEmulated table[*emu.Context, *context]
)

// defaultLimits is indexed by CUlimit.
var defaultLimits = [...]uint64{1 << 10, 1 << 20, 8 << 20, 2, 2048, 64, 0}

func addContext(emulated *emu.Context) *context {
	c := &context{Context: emulated, handle: newHandle()}
	for i, limit := range defaultLimits {
		c.limits[i].Store(limit)
	}
	contexts.set(c.handle, c)
	byEmulated.set(emulated, c)
	return c
}

func addPrimaryContexts(d *emu.Driver) error {
	for ordinal := range d.DeviceCount() {
		primary, err := d.Primary(ordinal)
		if err != nil {
			return err
		}
		primaries = append(primaries, addContext(primary))
	}
	return nil
}

func findContext(handle uintptr) (*context, error) {
	if c, ok := contexts.get(handle); ok {
		return c, nil
	}
	return nil, driver.ErrInvalidContext
}

// owner returns the context of a stream, event, module, function or graph.
func owner(handle uintptr) (*context, error) {
	if c, ok := byEmulated.get(emulator.Load().Owner(handle)); ok {
		return c, nil
	}
	return nil, driver.ErrInvalidHandle.Errorf("%#x is not a live handle", handle)
}

// thread is the calling thread's stack of contexts.
type thread C.thread_state

func (t *thread) top() uintptr {
	if t.depth == 0 {
		return 0
	}
	return uintptr(t.contexts[t.depth-1])
}

func (t *thread) current() (*context, error) {
	if t.depth == 0 {
		return nil, driver.ErrInvalidContext
	}
	if c, ok := contexts.get(t.top()); ok {
		return c, nil
	}
	return nil, driver.ErrContextIsDestroyed
}

func (t *thread) push(handle uintptr) error {
	if _, err := findContext(handle); err != nil {
		return err
	}
	if int(t.depth) == len(t.contexts) {
		return driver.ErrInvalidValue.Errorf("a thread's stack holds at most %d contexts", len(t.contexts))
	}
	t.contexts[t.depth] = C.uintptr_t(handle)
	t.depth++
	return nil
}

func (t *thread) pop() { t.depth = max(t.depth-1, 0) }

//export goCtxCreate_v2
func goCtxCreate_v2(handle *uintptr, flags uint32, device int32) result {
	return call(func(t *thread) error {
		if handle == nil || flags > contextFlags {
			return driver.ErrInvalidValue
		}
		emulated, err := emulator.Load().NewContext(int(device))
		if err != nil {
			return err
		}
		c := addContext(emulated)
		c.flags.Store(flags)
		*handle = c.handle
		return t.push(c.handle)
	})
}

//export goCtxCreate_v3
func goCtxCreate_v3(handle *uintptr, affinities unsafe.Pointer, count int32, flags uint32, device int32) result {
	if affinities != nil && count > 0 {
		return result(driver.ErrUnsupportedExecAffinity)
	}
	return goCtxCreate_v2(handle, flags, device)
}

//export goCtxCreate_v4
func goCtxCreate_v4(handle *uintptr, parameters *unsafe.Pointer, flags uint32, device int32) result {
	if parameters != nil && *parameters != nil { // their first field lists affinities
		return result(driver.ErrUnsupportedExecAffinity)
	}
	return goCtxCreate_v2(handle, flags, device)
}

//export goCtxDestroy_v2
func goCtxDestroy_v2(handle uintptr) result {
	return call(func(t *thread) error {
		c, err := findContext(handle)
		if err != nil {
			return err
		}
		if c == primaries[c.Ordinal()] {
			return driver.ErrInvalidContext.Errorf("a primary context is released, not destroyed")
		}
		if t.top() == handle {
			t.pop()
		}
		contexts.take(handle)
		byEmulated.take(c.Context)
		return c.Close()
	})
}

//export goCtxPushCurrent_v2
func goCtxPushCurrent_v2(handle uintptr) result {
	return call(func(t *thread) error { return t.push(handle) })
}

//export goCtxPopCurrent_v2
func goCtxPopCurrent_v2(handle *uintptr) result {
	return call(func(t *thread) error {
		storeIfWanted(handle, t.top())
		if t.depth == 0 {
			return driver.ErrInvalidContext
		}
		t.pop()
		return nil
	})
}

//export goCtxSetCurrent
func goCtxSetCurrent(handle uintptr) result {
	return call(func(t *thread) error {
		if handle == 0 {
			t.pop()
			return nil
		}
		if _, err := findContext(handle); err != nil {
			return err
		}
		t.pop()
		return t.push(handle)
	})
}

//export goCtxGetCurrent
func goCtxGetCurrent(handle *uintptr) result {
	return call(func(t *thread) error { return store(handle, t.top()) })
}

//export goCtxGetDevice
func goCtxGetDevice(device *int32) result {
	return inCurrent(func(c *context) error { return store(device, int32(c.Ordinal())) })
}

//export goCtxSynchronize
func goCtxSynchronize() result { return inCurrent((*context).Synchronize) }

//export goCtxEnablePeerAccess
func goCtxEnablePeerAccess(peer uintptr, flags uint32) result {
	if flags != 0 {
		return result(driver.ErrInvalidValue)
	}
	return setPeerAccess(peer, true)
}

//export goCtxDisablePeerAccess
func goCtxDisablePeerAccess(peer uintptr) result { return setPeerAccess(peer, false) }

func setPeerAccess(handle uintptr, enabled bool) result {
	return inCurrent(func(c *context) error {
		peer, err := findContext(handle)
		if err != nil {
			return err
		}
		return c.SetPeerAccess(peer.Context, enabled)
	})
}
