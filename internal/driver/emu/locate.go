package emu

import "github.com/cuasync/cuasync/internal/driver"

// Locate says what kind of memory holds p.
func (c *Context) Locate(p driver.Ptr) driver.Location {
	switch a, ok := c.d.AllocationAt(p); {
	case !ok:
		return driver.Location{}
	case a.Kind == driver.PinnedMemory:
		return driver.Location{PinnedBytes: a.Bytes - uint64(p-a.Base)}
	default:
		return driver.Location{OnDevice: true}
	}
}
