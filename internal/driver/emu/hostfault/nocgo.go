//go:build !cgo || !linux

package hostfault

// Add lists nothing.
func Add(_ string, _, _, _ uint64) Entry { return 0 }

// MarkFreed does nothing.
func (Entry) MarkFreed() {}

// Remove does nothing.
func (Entry) Remove() {}
