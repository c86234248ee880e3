package emu

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/check"
)

// The heap of device malloc.
const (
	defaultHeapBytes = 8 << 20
	mallocAlignment  = 16
)

func (d *Driver) runKernel(o *op) error {
	c, f := o.stream.context, o.launch.function
	if d.launches++; d.launches == d.options.FailLaunch {
		return f.refuse(driver.ErrLaunchFailed, "launch %d fails by injection", d.launches)
	}
	l := o.launch.shape()
	l.Memory, l.Cancel, l.Uploads = (*kernelMemory)(o), &o.cancel, d.uploads
	l.Seed, l.Strict = d.options.Seed, d.options.Checks == StrictChecks
	l.Output, l.Errors = &c.printf, &c.assertions
	if d.options.Checks != NoChecks {
		l.Warn, l.Footprint = d.onHazard, &o.Footprint
	}
	if d.seeded != nil {
		l.LongLoop = o.onLongLoop
	}
	d.mu.Unlock()
	defer d.mu.Lock()
	return f.kernel.Run(&l)
}

// kernelMemory is the memory that a running kernel sees.
type kernelMemory op

func (m *kernelMemory) lock() (*Driver, *Context) {
	c := m.stream.context
	c.d.mu.Lock()
	return c.d, c
}

func (m *kernelMemory) Find(address uint64) (*check.Region, error) {
	d, _ := m.lock()
	defer d.mu.Unlock()
	b, err := d.resolve((*op)(m), address)
	if err != nil {
		return nil, err
	}
	b.used = true
	m.ReachesHost = m.ReachesHost || b.kind.hostVisible()
	if b.kind == registeredBlock {
		// One access may straddle two ranges that were registered apart.
		if next, _ := d.heap.Lookup(b.Base + b.Size); next != nil && next.kind == registeredBlock {
			return &check.Region{Base: b.Base, Size: b.Size + next.Size, Name: b.region.Name}, nil
		}
	}
	return &b.region, nil
}

func (m *kernelMemory) Malloc(bytes uint64) uint64 {
	d, c := m.lock()
	defer d.mu.Unlock()
	if bytes == 0 || bytes > c.heapLimit-min(c.heapUsed, c.heapLimit) {
		return 0
	}
	b, err := c.allocate(heapBlock, bytes, mallocAlignment)
	if err != nil {
		return 0
	}
	c.heapUsed += bytes
	return b.Base
}

func (m *kernelMemory) Free(address uint64) error {
	d, c := m.lock()
	defer d.mu.Unlock()
	b, _ := d.heap.Lookup(address)
	if b == nil || b.kind != heapBlock || b.Base != address || b.context != c {
		return fmt.Errorf("malloc did not return %#x", address)
	}
	if b.freedAt != 0 {
		return fmt.Errorf("%v was already freed", b)
	}
	c.heapUsed -= b.Size
	d.release(b)
	return nil
}

// SetHeapLimit sets how many bytes kernels can get from malloc.
func (c *Context) SetHeapLimit(bytes uint64) {
	c.enter("SetHeapLimit")
	defer c.leave()
	c.heapLimit = bytes
}
