package emu

import (
	"cmp"
	"math/bits"
	"slices"
)

const (
	granule = 256 // the driver's alignment and padding

	// A block sits at the start of a slot that is at least twice its size. The rest
	// belongs to nothing, so that an overrun does not land in a neighbour. Small
	// slots are cut from slabs; a larger one is a mapping of its own.
	minSlotBytes  = 1 << 10
	maxSlotBytes  = 256 << 10
	slabBytes     = 4 << 20
	maxGuardBytes = 1 << 30

	// The addresses of the latest freed blocks are not used again, within these
	// bounds. Large blocks give their pages back as they enter the quarantine.
	quarantineBlocks = 4096
	quarantineBytes  = 64 << 30

	// maxUndrainedBytes bounds the freed memory that pending work keeps alive.
	maxUndrainedBytes = 8 << 30
)

// heap maps addresses to blocks. A freed block stays valid for the work
// submitted before its free, then sits in quarantine, and is then forgotten.
type heap struct {
	areas       []*area             // sorted by address
	slots       map[uint64][]uint64 // the free addresses of each slot size
	draining    []*block            // oldest first
	undrained   uint64              // bytes
	quarantine  []*block            // oldest first
	quarantined uint64              // bytes
}

// area is a slab, a large block's mapping, or a registered range.
type area struct {
	base, size uint64
	slotBytes  uint64
	blocks     []*block // by slot
}

func (a *area) slot(address uint64) **block { return &a.blocks[(address-a.base)/a.slotBytes] }

// search returns the index of the first area that ends after address.
func (h *heap) search(address uint64) int {
	i, _ := slices.BinarySearchFunc(h.areas, address, func(a *area, address uint64) int {
		return cmp.Compare(a.base+a.size-1, address)
	})
	return i
}

// overlap returns the first area that holds part of a range, or nil.
func (h *heap) overlap(address, size uint64) *area {
	if i := h.search(address); i < len(h.areas) && h.areas[i].base <= address+size-1 {
		return h.areas[i]
	}
	return nil
}

// lookup returns the block whose slot holds address. If there is none, ours
// tells an empty slot from memory that the emulator knows nothing of.
func (h *heap) lookup(address uint64) (b *block, ours bool) {
	a := h.overlap(address, 1)
	if a == nil {
		return nil, false
	}
	return *a.slot(address), true
}

func (h *heap) addArea(base, size, slotBytes uint64) *area {
	a := &area{base: base, size: size, slotBytes: slotBytes, blocks: make([]*block, size/slotBytes)}
	h.areas = slices.Insert(h.areas, h.search(base), a)
	return a
}

func (h *heap) removeArea(base uint64) {
	i := h.search(base)
	h.areas = slices.Delete(h.areas, i, i+1)
}

// place finds an address for a block.
func (d *Driver) place(b *block) error {
	slotBytes := max(minSlotBytes, uint64(1)<<bits.Len64(2*b.extent-1))
	if slotBytes > maxSlotBytes {
		a, err := d.mapArea(roundUp(b.extent+min(b.extent, maxGuardBytes), pageBytes), 0)
		if err != nil {
			return err
		}
		b.settle(a.base)
		a.blocks[0] = b
		return nil
	}
	free := d.slots[slotBytes]
	if len(free) == 0 {
		a, err := d.mapArea(slabBytes, slotBytes)
		if err != nil {
			return err
		}
		for i := range slices.Backward(a.blocks) {
			free = append(free, a.base+uint64(i)*slotBytes)
		}
	}
	b.settle(free[len(free)-1])
	d.slots[slotBytes] = free[:len(free)-1]
	*d.overlap(b.base, 1).slot(b.base) = b
	return nil
}

// mapArea maps an area; a slot size of zero makes it one slot.
func (d *Driver) mapArea(size, slotBytes uint64) (*area, error) {
	base, err := reserve(size)
	if err != nil {
		return nil, err
	}
	// A range registered here was unmapped by its owner, who never unregistered it.
	for stale := d.overlap(base, size); stale != nil; stale = d.overlap(base, size) {
		d.removeArea(stale.base)
		stale.blocks[0].freedAt = d.tick()
	}
	return d.addArea(base, size, cmp.Or(slotBytes, size)), nil
}

// release ends a block's life for all work submitted from now on.
func (d *Driver) release(b *block) {
	b.freedAt = d.tick()
	if b.kind == registeredBlock {
		d.removeArea(b.base)
	} else {
		*b.context.device.pool(b.kind) -= b.charge()
		d.undrained += b.extent
	}
	if b.kind == heapBlock {
		// One kernel may go through any number of these. A slab stays mapped for
		// the kernels that are running; a large block's mapping has to wait for them.
		a := d.overlap(b.base, 1)
		if len(a.blocks) > 1 {
			d.isolate(b)
			return
		}
		discard(a.base, a.size)
	}
	d.draining = append(d.draining, b)
	d.reclaim()
}

// reclaim moves on the freed blocks that no pending work can use.
func (d *Driver) reclaim() {
	for len(d.draining) > 0 && (d.oldest == nil || d.oldest.submittedAt > d.draining[0].freedAt) {
		d.isolate(dequeue(&d.draining))
	}
}

// isolate puts a freed block in quarantine.
func (d *Driver) isolate(b *block) {
	b.history = nil
	b.region.MarkWritten(b.base, b.size) // drops the record of what was written
	if b.kind == registeredBlock {
		return
	}
	if a := d.overlap(b.base, 1); len(a.blocks) == 1 && (b.used || b.kind != deviceBlock) {
		discard(a.base, a.size) // a huge page may reach into the gap
	}
	d.undrained -= b.extent
	d.quarantine = append(d.quarantine, b)
	d.quarantined += b.extent
	for len(d.quarantine) > quarantineBlocks || d.quarantined > quarantineBytes {
		d.forgetOldest()
	}
}

// catchUp waits for old work while it keeps too much freed memory alive, as the
// frees themselves would have on a GPU.
func (d *Driver) catchUp() {
	for d.undrained > maxUndrainedBytes {
		d.wait(d.oldest.point)
	}
}

func (h *heap) forgetOldest() {
	b := dequeue(&h.quarantine)
	h.quarantined -= b.extent
	a := h.overlap(b.base, 1)
	if len(a.blocks) == 1 {
		h.removeArea(a.base)
		unmap(a.base, a.size)
		return
	}
	*a.slot(b.base) = nil
	h.slots[a.slotBytes] = append(h.slots[a.slotBytes], b.base)
}

func dequeue(queue *[]*block) *block {
	b := (*queue)[0]
	(*queue)[0] = nil
	*queue = (*queue)[1:]
	return b
}

// freeAll releases what a context still owns. If nothing else is alive, it
// gives all memory back to the host.
func (d *Driver) freeAll(c *Context) {
	inUse := false
	for _, a := range slices.Clone(d.areas) {
		for _, b := range a.blocks {
			switch {
			case b == nil || b.freedAt != 0:
			case b.context == c:
				d.release(b)
			default:
				inUse = true
			}
		}
	}
	if inUse || len(d.draining) > 0 {
		return
	}
	for _, a := range d.areas {
		unmap(a.base, a.size)
	}
	d.heap = heap{slots: map[uint64][]uint64{}}
}
