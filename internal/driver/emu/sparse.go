package emu

import (
	"cmp"
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/hostmem"
	"github.com/cuasync/cuasync/internal/driver/sparse"
	"github.com/cuasync/cuasync/internal/kernel/check"
)

var _ sparse.Emulator = (*Context)(nil)

// EmulatesSparse is always true.
func (c *Context) EmulatesSparse() bool { return true }

// RunSparse queues a sparse product. Its memory is checked as a kernel's is, but
// once for each array.
func (c *Context) RunSparse(operation *sparse.Operation, handle driver.Stream) error {
	c.enter("RunSparse")
	defer c.leave()
	s, err := c.stream(handle)
	if err = cmp.Or(err, operation.Check()); err != nil {
		return err
	}
	return c.submit(s, &work{kind: sparseWork, sparse: new(*operation)})
}

func (d *Driver) runSparse(o *op) (err error) {
	d.mu.Unlock()
	defer d.mu.Lock()
	if !hostmem.Survives(func() { err = o.sparse.Run(o.useArray) }) {
		err = driver.ErrIllegalAddress.Errorf("its memory was unmapped, or its indices changed, while it ran")
	}
	if err != nil {
		return fmt.Errorf("%v: %w", o.label(), err)
	}
	o.Footprint.Reads, o.Footprint.Writes = check.Coalesce(o.Footprint.Reads), check.Coalesce(o.Footprint.Writes)
	return nil
}

// useArray is a [sparse.Memory].
func (o *op) useArray(a sparse.Array, use sparse.Use) ([]byte, error) {
	whole := check.Range{Start: uint64(a.Address), End: uint64(a.Address) + a.Bytes}
	region, err := (*kernelMemory)(o).Find(whole.Start)
	if err == nil && whole.End > region.Base+region.Size {
		err = fmt.Errorf("that is out of bounds, %d bytes past the end of %s of %d bytes", whole.End-region.Base-region.Size, region.Name, region.Size)
	}
	if err != nil {
		return nil, driver.ErrIllegalAddress.Errorf("%v take %d bytes at %#x: %w", a, a.Bytes, a.Address, err)
	}
	if use&sparse.Reads != 0 {
		if at, found := region.Unwritten(whole.Start, a.Bytes); found {
			if err := o.stream.context.d.readUnwritten(o, a, at-whole.Start); err != nil {
				return nil, err
			}
		}
		o.Footprint.Reads = append(o.Footprint.Reads, whole)
	}
	if use&sparse.Writes != 0 {
		region.MarkWritten(whole.Start, a.Bytes)
		o.Footprint.Writes = append(o.Footprint.Writes, whole)
	}
	return hostmem.Bytes(whole.Start+region.Shift, a.Bytes), nil
}

func (d *Driver) readUnwritten(o *op, a sparse.Array, offset uint64) error {
	problem := fmt.Sprintf("it reads %v, in which nothing has written element %d", a, offset/a.Alignment)
	if d.options.Checks == StrictChecks {
		return driver.ErrLaunchFailed.Errorf("%s", problem)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.warn(fmt.Sprint(o.label(), a), fmt.Sprintf("%v: %s", o.label(), problem))
	return nil
}
