package emu

import (
	"cmp"
	"math/bits"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver/emu/hostfault"
	"github.com/cuasync/cuasync/internal/driver/hostmem"
	"github.com/cuasync/cuasync/internal/kernel/simt"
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
	areas       []*area                // sorted by address
	slots       map[slotClass][]uint64 // the free addresses
	arenas      []*arena
	draining    []*block // oldest first
	undrained   uint64   // bytes
	quarantine  []*block // oldest first
	quarantined uint64   // bytes
}

// area is a slab, a large block's mapping, or a registered range.
type area struct {
	base, size uint64
	slotBytes  uint64
	blocks     []*block // by slot
	// If the area is hidden from the host, its bytes are shift further on than its addresses.
	shift uint64
	arena *arena
}

// slotClass is what the slots of a slab have in common.
type slotClass struct {
	bytes  uint64
	hidden bool
}

// put gives a block the slot at an address.
func (a *area) put(b *block, base uint64) {
	*a.slot(base), b.base = b, base
	b.region = simt.Region{Base: base, Size: b.size, Padding: b.extent - b.size, Shift: a.shift, Name: b.kind.String()}
	if a.arena != nil {
		b.entry = hostfault.Add(b.kind.String(), base, b.size, a.slotBytes)
	}
}

func (a *area) discard() { hostmem.Discard(a.base+a.shift, a.size) }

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

func (h *heap) addArea(a *area) {
	a.blocks = make([]*block, a.size/a.slotBytes)
	h.areas = slices.Insert(h.areas, h.search(a.base), a)
}

func (h *heap) removeArea(base uint64) {
	i := h.search(base)
	h.areas = slices.Delete(h.areas, i, i+1)
}

// place finds an address for a block.
func (d *Driver) place(b *block) error {
	class := slotClass{max(minSlotBytes, uint64(1)<<bits.Len64(2*b.extent-1)), !b.kind.hostVisible() && d.options.Checks != NoChecks}
	if class.bytes > maxSlotBytes {
		class.bytes = roundUp(b.extent+min(b.extent, maxGuardBytes), hostmem.PageBytes)
		a, err := d.mapArea(class.bytes, class)
		if err == nil {
			a.put(b, a.base)
		}
		return err
	}
	free := d.slots[class]
	if len(free) == 0 {
		a, err := d.mapArea(slabBytes, class)
		if err != nil {
			return err
		}
		for i := range slices.Backward(a.blocks) {
			free = append(free, a.base+uint64(i)*class.bytes)
		}
	}
	if d.slots == nil {
		d.slots = map[slotClass][]uint64{}
	}
	base := free[len(free)-1]
	d.slots[class] = free[:len(free)-1]
	d.overlap(base, 1).put(b, base)
	return nil
}

func (d *Driver) mapArea(size uint64, class slotClass) (*area, error) {
	base, err := hostmem.Reserve(size, unix.PROT_READ|unix.PROT_WRITE)
	if err != nil {
		return nil, err
	}
	a := &area{base: base, size: size, slotBytes: class.bytes}
	if class.hidden {
		if err := d.hide(a); err != nil {
			hostmem.Unmap(base, size)
			return nil, err
		}
		d.dropStale(a.base, size)
	}
	d.dropStale(base, size)
	d.addArea(a)
	return a, nil
}

// dropStale forgets the ranges registered in a new mapping. Their owner must have
// unmapped them, and never unregistered them.
func (d *Driver) dropStale(base, size uint64) {
	for stale := d.overlap(base, size); stale != nil; stale = d.overlap(base, size) {
		d.removeArea(stale.base)
		stale.blocks[0].freedAt = d.tick()
	}
}

// release ends a block's life for all work submitted from now on.
func (d *Driver) release(b *block) {
	b.freedAt = d.tick()
	b.entry.MarkFreed()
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
		a.discard()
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
		a.discard() // a huge page may reach into the gap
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
	b.entry.Remove()
	a := h.overlap(b.base, 1)
	if len(a.blocks) == 1 {
		h.removeArea(a.base)
		h.unmapArea(a)
		return
	}
	*a.slot(b.base) = nil
	class := slotClass{a.slotBytes, a.arena != nil}
	h.slots[class] = append(h.slots[class], b.base)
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
	for _, b := range d.quarantine {
		b.entry.Remove()
	}
	for _, a := range d.areas {
		d.unmapArea(a)
	}
	d.heap = heap{}
}

func roundUp(n, multiple uint64) uint64 { return (n + multiple - 1) / multiple * multiple }
