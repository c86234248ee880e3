package device

import "github.com/cuasync/cuasync/internal/driver"

// Free gives a block back without waiting. It stays valid for all work submitted
// so far, on this stream or any other. Free works on a closed or failed stream too.
func (s *Stream) Free(b *Block) error {
	s.lock()
	capturing, held, rested := s.capture != nil, len(s.held) > 0, s.rested()
	s.mu.Unlock()
	if capturing {
		return driver.ErrStreamCaptureUnsupported.Errorf("cannot free memory while the stream captures a graph")
	}
	if b.freed.Swap(true) {
		return driver.ErrInvalidValue.Errorf("the %d bytes at %#x have been freed already", b.bytes, b.ptr)
	}
	d, rt := b.dev, b.dev.rt
	for _, companion := range b.forget() {
		_ = s.Free(companion) // Only its block knew of it, so this is its one free.
	}
	// Work that was held before the block existed does not name it, so a stream
	// that is held for long need not keep all later frees waiting.
	issued := !held && (b.holds == rt.holds.Load() || !rt.holdsWork())
	users := allWork
	if issued {
		users = issuedWork
	}
	if b.kind != driver.DeviceMemory {
		rt.noteFreedHost(b.size)
	}
	if !d.memory.pooled {
		d.freeUnpooled(b.chunk, users)
		return nil
	}
	entry := cached{ptr: b.ptr, epoch: rt.epoch.Load()}
	switch {
	case issued && rested && rt.quiet(nil):
		entry.epoch = longAgo
	case issued && !rested && b.kind == driver.DeviceMemory && rt.quiet(s):
		entry.stream = s
	}
	if d.memory.put(shelf{b.class, users}, entry) > d.info.MemoryBytes/cacheShare {
		d.trimMemory()
	}
	return nil
}

// forget ends the bookkeeping of a block, and returns those that end with it.
func (b *Block) forget() []*Block {
	if b.kind != driver.DeviceMemory {
		b.dev.rt.hostVisible.Add(-1)
	}
	return b.dev.memory.untrack(b)
}

// freeUnpooled is told which work may use the chunk.
func (d *Device) freeUnpooled(c chunk, users reach) {
	d.memory.unreturned.Add(int64(c.size))
	if users == issuedWork && d.info.ChecksMemory {
		d.free([]chunk{c}) // Freeing now lets the back end catch every later use.
	} else {
		d.freeLater(users, []chunk{c})
	}
}

// Trim gives the driver back the memory and modules that are cached. What the
// device may still use follows when it is done.
func (d *Device) Trim() {
	d.trimModules()
	d.trimMemory()
}

func (d *Device) trimMemory() {
	d.freeRipe()
	for users := range allWork + 1 {
		d.freeLater(users, d.memory.remove(func(r reach, _ cached) bool { return r == users }))
	}
}

func (d *Device) freeRipe() {
	passed := d.rt.progress()
	d.free(d.memory.remove(func(r reach, c cached) bool { return c.epoch <= passed[r] }))
}

func (d *Device) freeLater(users reach, chunks []chunk) {
	if len(chunks) == 0 {
		return
	}
	d.later(users, func() error {
		d.free(chunks)
		return nil
	})
}

func (d *Device) free(chunks []chunk) {
	for _, c := range chunks {
		d.keep(d.ctx.Free(c.kind, c.ptr))
		d.memory.unreturned.Add(-int64(c.size))
	}
}

// BlockAt returns the live block that starts at p, or nil.
func (rt *Runtime) BlockAt(p driver.Ptr) *Block {
	for _, d := range rt.Devices() {
		if b := d.memory.blockAt(p); b != nil {
			return b
		}
	}
	return nil
}

func (d *Device) closeMemory() {
	d.free(d.memory.remove(func(reach, cached) bool { return true }))
	for _, b := range d.memory.blocks() {
		if !b.freed.Swap(true) {
			b.forget()
			d.keep(d.ctx.Free(b.kind, b.ptr))
		}
	}
}
