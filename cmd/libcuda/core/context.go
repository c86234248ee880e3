package core

import "C"

import (
	"sync/atomic"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// Context is an emulator context, with what only the C API asks about.
type Context struct {
	*emu.Context
	handle uintptr

	flags, cacheConfig, bankSize atomic.Uint32
	limits                       [len(defaultLimits)]atomic.Uint64
}

var resetHooks []func(*Context)

// OnReset has f called after a reset or the last release of a context has destroyed
// all that it owned. Packages call it as they initialize.
func OnReset(f func(*Context)) { resetHooks = append(resetHooks, f) }

func (c *Context) announceReset() {
	for _, f := range resetHooks {
		f(c)
	}
}

// Handle is the CUcontext.
func (c *Context) Handle() uintptr { return c.handle }

// DeviceCount is the number of devices.
func DeviceCount() int { return len(primaries) }

// Primary returns a device's primary context, retained or not.
func Primary(device int) *Context { return primaries[device] }

// ContextOf returns the context around one of the emulator's, unless it is destroyed.
func ContextOf(emulated *emu.Context) (*Context, bool) { return byEmulated.Get(emulated) }

// Release drops a reference, and reports whether it was the last.
func (c *Context) Release() (last bool, err error) {
	if c.Close() != nil {
		return false, driver.ErrInvalidContext.Errorf("the primary context of device %d is not retained", c.Ordinal())
	}
	if last = !c.Active(); last {
		c.announceReset()
	}
	return last, nil
}

// IsLive reports whether the emulator still has the object behind a handle.
func IsLive[H ~uintptr](handle H) bool { return emulator.Load().Owner(uintptr(handle)) != nil }

var (
	primaries  []*Context // by device; fixed by cuInit
	contexts   Table[uintptr, *Context]
	byEmulated Table[*emu.Context, *Context]
)

// defaultLimits is indexed by CUlimit.
var defaultLimits = [...]uint64{1 << 10, 1 << 20, 8 << 20, 2, 2048, 64, 0}

func addContext(emulated *emu.Context) *Context {
	c := &Context{Context: emulated, handle: NewHandle()}
	for i, limit := range defaultLimits {
		c.limits[i].Store(limit)
	}
	contexts.Set(c.handle, c)
	byEmulated.Set(emulated, c)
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

func findContext(handle uintptr) (*Context, error) {
	if c, ok := contexts.Get(handle); ok {
		return c, nil
	}
	return nil, driver.ErrInvalidContext
}

// Owner returns the context of a stream, event, module, function or graph.
func Owner(handle uintptr) (*Context, error) {
	if c, ok := byEmulated.Get(emulator.Load().Owner(handle)); ok {
		return c, nil
	}
	return nil, driver.ErrInvalidHandle.Errorf("%#x is not a live handle", handle)
}

//export goCtxCreate_v2
func goCtxCreate_v2(handle *uintptr, flags uint32, device int32) result {
	return Call(func(t *Thread) error {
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
	return Call(func(t *Thread) error {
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
			if last, err = c.Release(); err != nil || !last && !all {
				return err
			}
		}
		if t.top() == handle {
			t.pop()
		}
		contexts.Take(handle)
		byEmulated.Take(c.Context)
		return nil
	})
}

func (c *Context) isPrimary() bool { return c == primaries[c.Ordinal()] }

// Attaching to a primary context only returns it, since it cannot be detached.
//
//export goCtxAttach
func goCtxAttach(handle *uintptr, flags uint32) result {
	return InCurrent(func(c *Context) error {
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
	return Call(func(t *Thread) error { return t.push(handle) })
}

//export goCtxPopCurrent_v2
func goCtxPopCurrent_v2(handle *uintptr) result {
	return Call(func(t *Thread) error {
		StoreIfWanted(handle, t.top())
		if t.depth == 0 {
			return driver.ErrInvalidContext
		}
		t.pop()
		return nil
	})
}

//export goCtxSetCurrent
func goCtxSetCurrent(handle uintptr) result {
	return Call(func(t *Thread) error {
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
	return Call(func(t *Thread) error { return Store(handle, t.top()) })
}

// Programs use this call to ask whether there is a context, so it explains nothing.
//
//export goCtxGetDevice
func goCtxGetDevice(device *int32) result {
	return Call(func(t *Thread) error {
		c, err := t.Current()
		if err != nil {
			return driver.CodeOf(err)
		}
		return Store(device, int32(c.Ordinal()))
	})
}

// Handles are never used again, so they serve as ids.
//
//export goCtxGetId
func goCtxGetId(handle uintptr, id *uint64) result {
	return inNamed(handle, func(c *Context) error { return Store(id, uint64(c.handle)) })
}

// Every context is of CUDA 3.2's API, whose sizes are 64 bits wide.
//
//export goCtxGetApiVersion
func goCtxGetApiVersion(handle uintptr, version *uint32) result {
	return inNamed(handle, func(*Context) error { return Store(version, 3020) })
}

//export goCtxSynchronize
func goCtxSynchronize() result { return InCurrent((*Context).Synchronize) }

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
	return InCurrent(func(c *Context) error {
		peer, err := findContext(handle)
		if err != nil {
			return err
		}
		return c.SetPeerAccess(peer.Context, enabled)
	})
}
