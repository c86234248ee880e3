package emu

import "github.com/cuasync/cuasync/internal/driver"

// Handles of all kinds come from one sequence and are never used again, so a
// stale or mistyped one names nothing. They are spaced like addresses, because
// programs keep them in pointers.
const (
	firstHandle = 1 << 20
	handleStep  = 16
)

// object is what a handle names.
type object interface{ owner() *Context }

// owned is embedded in every object.
type owned struct{ context *Context }

func (o owned) owner() *Context { return o.context }

func (d *Driver) newHandle(o object) uintptr {
	d.lastHandle += handleStep
	d.objects[d.lastHandle] = o
	return d.lastHandle
}

// find returns the object behind a handle even if the context has failed, as
// the calls that destroy objects need.
func find[T object](c *Context, kind string, handle uintptr) (T, error) {
	o, ok := c.d.objects[handle].(T)
	if !ok {
		return o, driver.ErrInvalidHandle.Errorf("%#x is not a live %s", handle, kind)
	}
	return o, nil
}

// use returns the object behind a handle, unless the context is unusable.
func use[T object](c *Context, kind string, handle uintptr) (o T, err error) {
	if c.err != nil {
		return o, c.err
	}
	return find[T](c, kind, handle)
}

// destroy ends a handle whose object needs no other cleanup, and takes it off a count.
func destroy[T object](c *Context, kind string, handle uintptr, live *int) error {
	if _, err := find[T](c, kind, handle); err != nil {
		return err
	}
	delete(c.d.objects, handle)
	*live--
	return c.err
}

// Owner returns the context that a live handle of any kind belongs to, or nil.
func (d *Driver) Owner(handle uintptr) *Context {
	d.mu.Lock()
	defer d.mu.Unlock()
	if o, ok := d.objects[handle]; ok {
		return o.owner()
	}
	return nil
}
