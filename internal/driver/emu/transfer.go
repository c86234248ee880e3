package emu

import (
	"encoding/binary"
	"math/bits"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu/order"
	"github.com/cuasync/cuasync/internal/driver/hostmem"
	"github.com/cuasync/cuasync/internal/kernel/check"
)

// transfer is a copy or a fill.
type transfer struct {
	dst, src endpoint
	bytes    uint64  // in each row
	rows     uint64  // 1, unless the copy has two dimensions
	pattern  [4]byte // of a fill
	// refused, if not nil, gets the error of a bad pageable address, because the
	// caller is waiting for it. Otherwise that error is sticky.
	refused *error
}

// endpoint is one side of a transfer. Pageable memory has no block.
type endpoint struct {
	address uint64
	block   *block
	pitch   uint64 // from one row to the next
}

func (e *endpoint) row(i uint64) uint64 { return e.address + i*e.pitch }

// endpoint checks that a range is all inside one allocation, or all pageable.
func (d *Driver) endpoint(action string, p driver.Ptr, bytes uint64) (endpoint, error) {
	address := uint64(p)
	b, ours := d.heap.Lookup(address)
	inside := b != nil && address-b.Base <= b.Size && bytes <= b.Size-(address-b.Base)
	switch {
	case address < hostmem.PageBytes || address+bytes < address || bytes > maxMemoryMiB<<20:
		return endpoint{}, driver.ErrInvalidValue.Errorf("cannot %s %d bytes at %#x, which is no memory of this process", action, bytes, p)
	case !ours || !inside && b != nil && b.kind == registeredBlock:
		return endpoint{address: address}, nil
	case b == nil:
		return endpoint{}, driver.ErrInvalidValue.Errorf("cannot %s %d bytes at %#x, which is in no live allocation", action, bytes, p)
	case b.freedAt != 0:
		return endpoint{}, driver.ErrInvalidValue.Errorf("cannot %s %d bytes at %#x: %v was freed", action, bytes, p, b)
	case !inside:
		return endpoint{}, driver.ErrInvalidValue.Errorf("cannot %s %d bytes at offset %d of %v: out of bounds", action, bytes, address-b.Base, b)
	}
	b.used = true
	return endpoint{address: address, block: b}, nil
}

// rowsEndpoint is endpoint for the range from a transfer's first row to its last.
func (d *Driver) rowsEndpoint(action string, p driver.Ptr, pitch uint64, t *transfer) (endpoint, error) {
	overflow, last := bits.Mul64(t.rows-1, pitch)
	if t.rows > 1 && (pitch < t.bytes || overflow != 0 || last+t.bytes < last) {
		return endpoint{}, driver.ErrInvalidValue.Errorf("cannot %s %d rows of %d bytes with a pitch of %d", action, t.rows, t.bytes, pitch)
	}
	e, err := d.endpoint(action, p, last+t.bytes)
	e.pitch = pitch
	return e, err
}

// Copy queues a copy. It waits for it if either side is pageable, or if both
// are host memory.
func (c *Context) Copy(dst, src driver.Ptr, bytes uint64, handle driver.Stream) error {
	return c.CopyRows(driver.Rows{Dst: dst, Src: src, Bytes: bytes, Count: 1}, handle)
}

// CopyRows is Copy for several rows, which are one operation of the stream.
func (c *Context) CopyRows(r driver.Rows, handle driver.Stream) error {
	c.enter("Copy")
	defer c.leave()
	s, err := c.stream(handle)
	if err != nil || r.Bytes == 0 || r.Count == 0 {
		return err
	}
	w := work{kind: copyWork, transfer: transfer{bytes: r.Bytes, rows: r.Count}}
	t := &w.transfer
	if t.dst, err = c.d.rowsEndpoint("copy to", r.Dst, r.DstPitch, t); err != nil {
		return err
	}
	if t.src, err = c.d.rowsEndpoint("copy from", r.Src, r.SrcPitch, t); err != nil {
		return err
	}
	blocks := t.dst.block == nil || t.src.block == nil || t.dst.block.onHost() && t.src.block.onHost()
	if !blocks || s.capture != nil {
		return c.submit(s, &w)
	}
	refused := new(error)
	t.refused = refused
	if err := c.submit(s, &w); err != nil {
		return err
	}
	if err := c.synchronize(s.end()); err != nil {
		return err
	}
	return *refused
}

// Fill queues a store of count elements.
func (c *Context) Fill(dst driver.Ptr, value uint32, width int, count uint64, handle driver.Stream) error {
	c.enter("Fill")
	defer c.leave()
	s, err := c.stream(handle)
	overflow, bytes := bits.Mul64(count, uint64(width))
	switch {
	case err != nil:
		return err
	case width != 1 && width != 2 && width != 4 || overflow != 0:
		return driver.ErrInvalidValue.Errorf("cannot fill %d elements of %d bytes", count, width)
	case int(dst)%width != 0:
		return driver.ErrInvalidValue.Errorf("cannot fill %d-byte elements at %#x, which is misaligned", width, dst)
	case count == 0:
		return nil
	}
	w := work{kind: fillWork, transfer: transfer{bytes: bytes, rows: 1}}
	t := &w.transfer
	if t.dst, err = c.d.endpoint("fill", dst, bytes); err != nil {
		return err
	}
	if t.dst.block == nil && !c.d.registered(uint64(dst), bytes) {
		return driver.ErrInvalidValue.Errorf("cannot fill %d bytes at %#x, which is unregistered host memory", bytes, dst)
	}
	binary.LittleEndian.PutUint32(t.pattern[:], value)
	repeat(t.pattern[:], width)
	return c.submit(s, &w)
}

// registered reports whether adjoining registered ranges cover some bytes.
func (d *Driver) registered(address, bytes uint64) bool {
	for end := address + bytes; address < end; {
		b, _ := d.heap.Lookup(address)
		if b == nil || b.kind != registeredBlock {
			return false
		}
		address = b.Base + b.Size
	}
	return true
}

// repeat fills memory with its own first bytes.
func repeat(memory []byte, first int) {
	for n := first; n < len(memory); n *= 2 {
		copy(memory[n:], memory[:n])
	}
}

func (d *Driver) runTransfer(o *op) error {
	t := &o.transfer
	for _, b := range [...]*block{t.dst.block, t.src.block} {
		if b != nil && !b.aliveFor(o.SubmittedAt) {
			return driver.ErrIllegalAddress.Errorf("%v in a graph uses %v, which was freed", o.label(), b)
		}
	}
	d.mu.Unlock()
	ok := hostmem.Survives(o.moveBytes)
	d.mu.Lock()
	if !ok {
		return t.fault(o.label())
	}
	if o.kind == copyWork && t.src.block.onHost() && !t.dst.block.onHost() {
		d.uploads++
	}
	for i := range t.rows {
		if b, dst := t.dst.block, t.dst.row(i); b != nil {
			b.region.MarkWritten(dst, t.bytes)
			o.Footprint.Writes = append(o.Footprint.Writes, check.Range{Start: dst, End: dst + t.bytes})
		}
		if src := t.src.row(i); t.src.block != nil {
			o.Footprint.Reads = append(o.Footprint.Reads, check.Range{Start: src, End: src + t.bytes})
		}
	}
	return nil
}

func (w *work) moveBytes() {
	t := &w.transfer
	for i := range t.rows {
		dst := t.dst.block.memory(t.dst.row(i), t.bytes)
		if w.kind == copyWork {
			copy(dst, t.src.block.memory(t.src.row(i), t.bytes))
		} else {
			repeat(dst, copy(dst, t.pattern[:]))
		}
	}
}

func (t *transfer) fault(what order.Label) error {
	const format = "%v to %#x touched host memory that is unmapped or protected"
	if t.refused == nil {
		return driver.ErrIllegalAddress.Errorf(format, what, t.dst.address)
	}
	*t.refused = driver.ErrInvalidValue.Errorf(format+"; its source is %#x", what, t.dst.address, t.src.address)
	return nil
}
