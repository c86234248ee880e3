package emu

import "github.com/cuasync/cuasync/internal/driver"

// DeviceSet is a set of devices. Its zero value is empty.
type DeviceSet [maxDevices]bool

// ShareWith lets the kernels of some other devices use an allocation, as a memory
// pool does, in place of those that it was shared with before.
func (c *Context) ShareWith(p driver.Ptr, devices DeviceSet) {
	c.enter("ShareWith")
	defer c.leave()
	if b, _ := c.d.lookup(uint64(p)); b != nil {
		b.sharedWith = devices
	}
}
