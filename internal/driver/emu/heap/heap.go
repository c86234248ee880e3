// Package heap gives the emulator's allocations their addresses, and finds the allocation at an
// address. It places them so that bugs show: a gap follows each one, freed addresses stay unused
// for a while, and the host cannot touch device memory (hidden.go).
package heap

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver/emu/hostfault"
	"github.com/cuasync/cuasync/internal/driver/hostmem"
)

const (
	// Alignment is the least alignment of the addresses that Place gives.
	Alignment = minSlotBytes

	// An allocation sits at the start of a slot that is at least twice its size. The rest
	// belongs to nothing, so that an overrun does not land in a neighbour. Small
	// slots are cut from slabs; a larger one is a mapping of its own.
	minSlotBytes  = 1 << 10
	maxSlotBytes  = 256 << 10
	slabBytes     = 4 << 20
	maxGuardBytes = 1 << 30

	// QuarantineLength is how many of the latest freed allocations keep their addresses,
	// as long as they add up to no more than quarantineBytes.
	QuarantineLength = 4096
	quarantineBytes  = 64 << 30
)

// Heap maps addresses to allocations, each of which the caller describes with a T. The zero
// value is empty. It is not safe for concurrent use.
type Heap[T any] struct {
	areas       []*area[T]             // sorted by address
	slots       map[slotClass][]uint64 // the free addresses
	arenas      []*arena
	quarantine  []*Span // oldest first
	quarantined uint64  // bytes
}

// Span is the memory of one allocation.
type Span struct {
	Base, Size uint64
	Extent     uint64 // what a kernel can reach: the size, with its padding
	Shift      uint64 // from an address to its bytes; zero unless the span is hidden

	entry  hostfault.Entry // if it is hidden
	mapped uint64          // the size of its mapping, if it has one to itself
}

// OwnsPages reports whether the span has a mapping to itself, which ends with its quarantine.
func (s *Span) OwnsPages() bool { return s.mapped > 0 }

// Discard gives back the pages that the span owns, and those of its gap, into which a huge page
// may reach. They stay mapped, and read as zeros.
func (s *Span) Discard() {
	if s.OwnsPages() {
		hostmem.Discard(s.Base+s.Shift, s.mapped)
	}
}

// MarkFreed makes the report of a host that touches the span say that it was freed.
func (s *Span) MarkFreed() { s.entry.MarkFreed() }

// area is a slab, the mapping of one large allocation, or a registered range.
type area[T any] struct {
	base, size uint64
	slotBytes  uint64
	owners     []*T // by slot
	registered bool
	// If the area is hidden from the host, its bytes are shift further on than its addresses.
	shift uint64
	arena *arena
}

// slotClass is what the slots of a slab have in common.
type slotClass struct {
	bytes  uint64
	hidden bool
}

func (a *area[T]) slot(address uint64) **T { return &a.owners[(address-a.base)/a.slotBytes] }

// search returns the index of the first area that ends after address.
func (h *Heap[T]) search(address uint64) int {
	i, _ := slices.BinarySearchFunc(h.areas, address, func(a *area[T], address uint64) int {
		return cmp.Compare(a.base+a.size-1, address)
	})
	return i
}

// overlap returns the first area that holds part of a range, or nil.
func (h *Heap[T]) overlap(address, size uint64) *area[T] {
	if i := h.search(address); i < len(h.areas) && h.areas[i].base <= address+size-1 {
		return h.areas[i]
	}
	return nil
}

// Lookup returns the allocation whose slot holds an address: one that is alive or in quarantine.
// If there is none, ours tells an empty slot from memory that the heap knows nothing of.
func (h *Heap[T]) Lookup(address uint64) (owner *T, ours bool) { return h.First(address, 1) }

// First is Lookup for the first address of a range that the heap knows.
func (h *Heap[T]) First(address, size uint64) (owner *T, ours bool) {
	a := h.overlap(address, size)
	if a == nil {
		return nil, false
	}
	return *a.slot(max(address, a.base)), true
}

// RegisteredBefore returns the registered range that is the heap's last memory before an address, or nil.
func (h *Heap[T]) RegisteredBefore(address uint64) *T {
	if i := h.search(address); i > 0 && h.areas[i-1].registered {
		return h.areas[i-1].owners[0]
	}
	return nil
}

// All yields the allocations, including those in quarantine. The loop may free them.
func (h *Heap[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, a := range slices.Clone(h.areas) {
			for _, owner := range a.owners {
				if owner != nil && !yield(owner) {
					return
				}
			}
		}
	}
}

// Areas is the number of slabs, large allocations and registered ranges.
func (h *Heap[T]) Areas() int { return len(h.areas) }

func (h *Heap[T]) addArea(a *area[T]) {
	a.owners = make([]*T, a.size/a.slotBytes)
	h.areas = slices.Insert(h.areas, h.search(a.base), a)
}

func (h *Heap[T]) removeArea(base uint64) {
	i := h.search(base)
	h.areas = slices.Delete(h.areas, i, i+1)
}

// Register lists memory of the program's own, of which the heap must know no part.
func (h *Heap[T]) Register(owner *T, base, size uint64) {
	a := &area[T]{base: base, size: size, slotBytes: size, registered: true}
	h.addArea(a)
	a.owners[0] = owner
}

// Unregister forgets the registered range that starts at base.
func (h *Heap[T]) Unregister(base uint64) { h.removeArea(base) }

// Place finds an address for a span whose Size and Extent are set. If it is hidden, a host that
// touches it crashes with a report that gives its name.
//
// The system may hand out addresses that are still registered, if the program has unmapped them
// without unregistering them. Place forgets those ranges, and returns them as stale.
func (h *Heap[T]) Place(owner *T, s *Span, name string, hidden bool) (stale []*T, err error) {
	var a *area[T]
	class := slotClass{max(minSlotBytes, uint64(1)<<bits.Len64(2*s.Extent-1)), hidden}
	if class.bytes > maxSlotBytes {
		class.bytes = RoundUp(s.Extent+min(s.Extent, maxGuardBytes), hostmem.PageBytes)
		if a, stale, err = h.mapArea(class.bytes, class); err != nil {
			return nil, err
		}
		s.Base, s.mapped = a.base, a.size
	} else {
		if s.Base, stale, err = h.takeSlot(class); err != nil {
			return nil, err
		}
		a = h.overlap(s.Base, 1)
	}
	*a.slot(s.Base), s.Shift = owner, a.shift
	if hidden {
		s.entry = hostfault.Add(name, s.Base, s.Size, a.slotBytes)
	}
	return stale, nil
}

func (h *Heap[T]) takeSlot(class slotClass) (base uint64, stale []*T, err error) {
	free := h.slots[class]
	if len(free) == 0 {
		var a *area[T]
		if a, stale, err = h.mapArea(slabBytes, class); err != nil {
			return 0, nil, err
		}
		for i := range slices.Backward(a.owners) {
			free = append(free, a.base+uint64(i)*class.bytes)
		}
	}
	if h.slots == nil {
		h.slots = map[slotClass][]uint64{}
	}
	h.slots[class] = free[:len(free)-1]
	return free[len(free)-1], stale, nil
}

func (h *Heap[T]) mapArea(size uint64, class slotClass) (a *area[T], stale []*T, err error) {
	base, err := hostmem.Reserve(size, unix.PROT_READ|unix.PROT_WRITE)
	if err != nil {
		return nil, nil, err
	}
	a = &area[T]{base: base, size: size, slotBytes: class.bytes}
	if class.hidden {
		if err := h.hide(a); err != nil {
			hostmem.Unmap(base, size)
			return nil, nil, err
		}
	}
	for _, start := range [...]uint64{a.base, base} {
		for old := h.overlap(start, size); old != nil; old = h.overlap(start, size) {
			h.removeArea(old.base)
			stale = append(stale, old.owners[0])
		}
	}
	h.addArea(a)
	return a, stale, nil
}

// Quarantine takes a placed span that nothing uses any more. Lookup still finds it, until
// later ones push it out.
func (h *Heap[T]) Quarantine(s *Span) {
	h.quarantine = append(h.quarantine, s)
	h.quarantined += s.Extent
	for len(h.quarantine) > QuarantineLength || h.quarantined > quarantineBytes {
		h.forgetOldest()
	}
}

func (h *Heap[T]) forgetOldest() {
	s := h.quarantine[0]
	h.quarantine[0] = nil
	h.quarantine = h.quarantine[1:]
	h.quarantined -= s.Extent
	s.entry.Remove()
	a := h.overlap(s.Base, 1)
	if s.OwnsPages() {
		h.removeArea(a.base)
		h.unmapArea(a)
		return
	}
	*a.slot(s.Base) = nil
	class := slotClass{a.slotBytes, a.arena != nil}
	h.slots[class] = append(h.slots[class], s.Base)
}

// Reset gives all memory back to the host. Every span must be in quarantine, and no range registered.
func (h *Heap[T]) Reset() {
	for _, s := range h.quarantine {
		s.entry.Remove()
	}
	for _, a := range h.areas {
		h.unmapArea(a)
	}
	*h = Heap[T]{}
}

// RoundUp returns the least multiple of a unit that is at least n.
func RoundUp(n, unit uint64) uint64 { return (n + unit - 1) / unit * unit }
