package main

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

	// These go with the objects that they describe.
	arrays    table[uintptr, *array]
	hostFlags table[uintptr, uint32] // of pinned memory, by address
	staged    table[driver.Function, *stagedLaunch]
}

// forget drops what c knows of its objects, after a reset has destroyed them.
func (c *context) forget() {
	c.arrays.clear()
	c.hostFlags.clear()
	c.staged.clear()
	forgetPooledMemory(c)
}

// release drops a reference, and reports whether it was the last.
func (c *context) release() (last bool, err error) {
	if c.Close() != nil {
		return false, driver.ErrInvalidContext.Errorf("the primary context of device %d is not retained", c.Ordinal())
	}
	if last = !c.Active(); last {
		c.forget()
	}
	return last, nil
}

// isLive reports whether the emulator still has the object behind a handle.
func isLive[H ~uintptr](handle H) bool { return emulator.Load().Owner(uintptr(handle)) != nil }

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
		defaultPools = append(defaultPools, addPool(driver.DeviceMemory, ordinal, 0))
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
func goCtxDestroy_v2(handle uintptr) result { return dropContext(handle, true) }

//export goCtxDetach
func goCtxDetach(handle uintptr) result { return dropContext(handle, false) }

// dropContext drops one reference to a created context, or all of them. The last
// one destroys it, and takes it off the top of the thread's stack.
func dropContext(handle uintptr, all bool) result {
	return call(func(t *thread) error {
		c, err := findContext(handle)
		switch {
		case err != nil:
			return err
		case c.isPrimary():
			return driver.ErrInvalidContext.Errorf("a primary context is released, not destroyed or detached")
		case !all && t.top() != handle:
			return driver.ErrInvalidContext.Errorf("only the current context can be detached")
		}
		for last := false; !last; {
			if last, err = c.release(); err != nil || !last && !all {
				return err
			}
		}
		if t.top() == handle {
			t.pop()
		}
		contexts.take(handle)
		byEmulated.take(c.Context)
		return nil
	})
}

func (c *context) isPrimary() bool { return c == primaries[c.Ordinal()] }

// Attaching to a primary context only returns it, since it cannot be detached.
//
//export goCtxAttach
func goCtxAttach(handle *uintptr, flags uint32) result {
	return inCurrent(func(c *context) error {
		if handle == nil || flags != 0 {
			return driver.ErrInvalidValue
		}
		if *handle = c.handle; !c.isPrimary() {
			c.Retain()
		}
		return nil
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

// Programs use this call to ask whether there is a context, so it explains nothing.
//
//export goCtxGetDevice
func goCtxGetDevice(device *int32) result {
	return call(func(t *thread) error {
		c, err := t.current()
		if err != nil {
			return driver.CodeOf(err)
		}
		return store(device, int32(c.Ordinal()))
	})
}

// inNamed runs a body in a context, or for a null handle in the calling thread's.
func inNamed(handle uintptr, body func(c *context) error) result {
	if handle == 0 {
		return inCurrent(body)
	}
	return call(func(*thread) error {
		c, err := findContext(handle)
		if err != nil {
			return err
		}
		return body(c)
	})
}

// Handles are never used again, so they serve as ids.
//
//export goCtxGetId
func goCtxGetId(handle uintptr, id *uint64) result {
	return inNamed(handle, func(c *context) error { return store(id, uint64(c.handle)) })
}

//export goCtxGetApiVersion
func goCtxGetApiVersion(handle uintptr, version *uint32) result {
	return inNamed(handle, func(*context) error { return store(version, uint32(wideSizes.since)) })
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
