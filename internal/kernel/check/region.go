package check

import (
	"bytes"
	"sync"
	"sync/atomic"
)

// Region is one allocation or registered range. It must not be copied.
type Region struct {
	Base, Size uint64
	// Shift is what to add to an address to reach its byte in this process. Device
	// memory has one, so that the host faults on the addresses that a program sees.
	// It is a multiple of the page size.
	Shift uint64
	// Padding is the number of bytes after Size that a GPU would let a kernel
	// touch. Doing so is a hazard.
	Padding  uint64
	ReadOnly bool
	Name     string

	incomplete   atomic.Bool // some of it may never have been written
	mu           sync.Mutex
	written      WrittenMap // nil until needed
	writtenWords uint64     // words at the start that are known to be written
}

// Overlaps reports whether two regions share a byte. Different ones can: a kernel sees
// a registered range joined to the next. The other may be nil.
func (r *Region) Overlaps(other *Region) bool {
	return other != nil && r.Base < other.Base+other.Size+other.Padding && other.Base < r.Base+r.Size+r.Padding
}

// WrittenMap has a byte for each word of a region, set once any part of the word
// has been written. Whole bytes let workers mark it with plain stores, which race
// only with each other and only to store the same value.
type WrittenMap []byte

const wordBytes = 4

// TrackInitialization makes it a hazard for a kernel to read bytes of the region
// that nothing has written.
func (r *Region) TrackInitialization() { r.incomplete.Store(true) }

// MarkWritten records a write that no kernel made.
func (r *Region) MarkWritten(address, size uint64) {
	switch {
	case !r.incomplete.Load() || size == 0:
	case address <= r.Base && address+size >= r.Base+r.Size:
		r.incomplete.Store(false)
	default:
		r.WrittenMap().Mark(address-r.Base, size)
		r.StopTrackingIfWritten()
	}
}

// Unwritten returns the address of the first word in a range that nothing has written.
func (r *Region) Unwritten(address, size uint64) (first uint64, found bool) {
	written := r.WrittenMap()
	if written == nil {
		return 0, false
	}
	first = max(r.Base+wordBytes*written.firstUnwritten((address-r.Base)/wordBytes), address)
	return first, first < address+size
}

// StopTrackingIfWritten ends the tracking if every word has been written.
func (r *Region) StopTrackingIfWritten() {
	if !r.incomplete.Load() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.writtenWords = r.written.firstUnwritten(r.writtenWords); r.writtenWords*wordBytes >= r.Size {
		r.incomplete.Store(false)
		r.written = nil
	}
}

// WrittenMap returns nil if the region needs no tracking.
func (r *Region) WrittenMap() WrittenMap {
	if !r.incomplete.Load() {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.written == nil && r.incomplete.Load() {
		r.written = make(WrittenMap, (r.Size+r.Padding)/wordBytes+1)
	}
	return r.written
}

// Mark records a write.
//
//go:norace
func (m WrittenMap) Mark(offset, size uint64) {
	for i := offset / wordBytes; i <= (offset+size-1)/wordBytes && i < uint64(len(m)); i++ {
		m[i] = 1
	}
}

//go:norace
func (m WrittenMap) firstUnwritten(from uint64) uint64 {
	if i := bytes.IndexByte(m[min(from, uint64(len(m))):], 0); i >= 0 {
		return from + uint64(i)
	}
	return max(from, uint64(len(m)))
}

// AnyWritten reports whether any word of an access has been. It is lenient, because
// compilers copy structs with their padding.
//
//go:norace
func (m WrittenMap) AnyWritten(offset, size uint64) bool {
	for i := offset / wordBytes; i <= (offset+size-1)/wordBytes; i++ {
		if m[i] != 0 {
			return true
		}
	}
	return false
}
