package device

import (
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
)

// HostCanAddress reports whether the host may read and write at p. The driver does not
// tell managed memory from a device's own, so only the runtime's managed blocks count.
func (rt *Runtime) HostCanAddress(p driver.Ptr) bool {
	if b := rt.BlockAt(p); b != nil {
		return b.Kind() != driver.DeviceMemory
	}
	managedHere := func(b *Block) bool { return b.Kind() == driver.ManagedMemory && uint64(p-b.Ptr()) < b.Bytes() }
	onDevice := false
	for _, d := range rt.Devices() {
		if d.ctx.Locate(p).OnDevice {
			if slices.ContainsFunc(d.memory.Blocks(), managedHere) {
				return true
			}
			onDevice = true
		}
	}
	return !onDevice
}
