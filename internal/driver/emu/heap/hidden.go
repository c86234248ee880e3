package heap

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver/hostmem"
)

// With a GPU, the host crashes if it touches device memory. So that it does here too,
// device memory is hidden: the addresses that a program sees are mapped with no access,
// and the bytes lie elsewhere. Kernels and copies add the area's shift to reach them.

// arenaBytes is the least size of an arena.
const arenaBytes = 1 << 30

// arena is a mapping with no access, from which hidden areas take their addresses in
// turn. Many share one, because a process may have only about 65,000 mappings.
type arena struct {
	base, size uint64
	taken      uint64 // bytes
	areas      int    // that are alive
}

// hide gives an area new addresses from an arena. Its bytes stay where they are.
func (h *Heap[T]) hide(a *area[T]) error {
	last := len(h.arenas) - 1
	if last < 0 || h.arenas[last].size-h.arenas[last].taken < a.size {
		size := max(a.size, arenaBytes)
		base, err := hostmem.Reserve(size, unix.PROT_NONE)
		if err != nil {
			return err
		}
		h.arenas = append(h.arenas, &arena{base: base, size: size})
		last++
	}
	from := h.arenas[last]
	address := from.base + from.taken
	a.base, a.shift, a.arena = address, a.base-address, from
	from.taken += a.size
	from.areas++
	return nil
}

// unmapArea gives an area's memory back to the host, and its arena too if that is then empty.
func (h *Heap[T]) unmapArea(a *area[T]) {
	hostmem.Unmap(a.base+a.shift, a.size)
	if from := a.arena; from != nil {
		if from.areas--; from.areas == 0 {
			hostmem.Unmap(from.base, from.size)
			h.arenas = slices.DeleteFunc(h.arenas, func(other *arena) bool { return other == from })
		}
	}
}

// Hidden reports whether part of a range is, was or may become hidden memory.
func (h *Heap[T]) Hidden(address, size uint64) bool {
	return slices.ContainsFunc(h.arenas, func(a *arena) bool { return address < a.base+a.size && a.base < address+size })
}
