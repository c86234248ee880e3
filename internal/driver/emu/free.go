package emu

// A freed block stays valid for the work that was submitted before its free: it is draining.
// Once that work is complete, it goes to the heap's quarantine.

// maxUndrainedBytes bounds the freed memory that pending work keeps alive.
const maxUndrainedBytes = 8 << 30

// release ends a block's life for all work submitted from now on.
func (d *Driver) release(b *block) {
	b.freedAt = d.tick()
	b.MarkFreed()
	if b.kind == registeredBlock {
		d.heap.Unregister(b.Base)
	} else {
		*b.context.device.pool(b.kind) -= b.charge()
		d.undrained += b.Extent
	}
	if b.kind == heapBlock {
		// One kernel may go through any number of these. A slab stays mapped for
		// the kernels that are running; a large block's mapping has to wait for them.
		if !b.OwnsPages() {
			d.quarantine(b)
			return
		}
		b.Discard()
	}
	d.draining = append(d.draining, b)
	d.reclaim()
}

// reclaim quarantines the draining blocks that no pending work can use.
func (d *Driver) reclaim() {
	for len(d.draining) > 0 && (d.oldest == nil || d.oldest.SubmittedAt > d.draining[0].freedAt) {
		b := d.draining[0]
		d.draining[0] = nil
		d.draining = d.draining[1:]
		d.quarantine(b)
	}
}

func (d *Driver) quarantine(b *block) {
	b.history = nil
	b.region.MarkWritten(b.Base, b.Size) // drops the record of what was written
	if b.kind == registeredBlock {
		return
	}
	if b.used || b.kind != deviceBlock {
		b.Discard()
	}
	d.undrained -= b.Extent
	d.heap.Quarantine(&b.Span)
}

// catchUp waits for old work while it keeps too much freed memory alive, as the
// frees themselves would have on a GPU.
func (d *Driver) catchUp() {
	for d.undrained > maxUndrainedBytes {
		d.wait(d.oldest.point())
	}
}

// freeAll releases what a context still owns. If nothing else is alive, it
// gives all memory back to the host.
func (d *Driver) freeAll(c *Context) {
	inUse := false
	for b := range d.heap.All() {
		switch {
		case b.freedAt != 0:
		case b.context == c:
			d.release(b)
		default:
			inUse = true
		}
	}
	if !inUse && len(d.draining) == 0 {
		d.heap.Reset()
	}
}
