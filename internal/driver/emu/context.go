package emu

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu/order"
)

var errClosed = driver.ErrContextIsDestroyed.Errorf("the context is closed")

// Context implements [driver.Context], and adds what the emulated libcuda needs.
type Context struct {
	d                  *Driver
	device             *device
	printf, assertions printBuffer

	// The rest is guarded by d.mu.
	retained  int
	err       error // errClosed, or the sticky error
	legacy    *stream
	blocking  map[*stream]bool // the streams that synchronize with legacy
	captures  map[*capture]bool
	peers     [maxDevices]bool
	imports   *stream // holds no work: its clock is what the streams have awaited in other contexts
	timelines order.Group

	queues [driver.HardwareQueues]hardwareQueue
	dealt  uint // how many streams have been given a queue

	heapUsed, heapLimit uint64
	arguments           []byte // scratch
}

func (d *Driver) newContext(dev *device) *Context {
	c := &Context{d: d, device: dev, err: errClosed, heapLimit: defaultHeapBytes}
	c.printf.output, c.assertions.output = d.options.Output, d.options.Warnings
	c.blocking = map[*stream]bool{}
	c.captures = map[*capture]bool{}
	c.legacy, c.imports = c.newStream(), c.newStream()
	c.joinQueue(c.legacy)
	return c
}

// enter locks the driver for a call, and counts it.
func (c *Context) enter(call string) {
	c.d.mu.Lock()
	*c.d.calls.of(call)++
}

func (c *Context) leave() { c.d.mu.Unlock() }

// Info describes the device.
func (c *Context) Info() *driver.Info { return &c.device.info }

// Ordinal is the number of the context's device.
func (c *Context) Ordinal() int { return c.device.ordinal }

// Retain adds a reference, which Close drops.
func (c *Context) Retain() {
	c.enter("Retain")
	defer c.leave()
	if c.retained++; c.retained == 1 {
		c.err = nil
	}
}

// Active reports whether the context is retained.
func (c *Context) Active() bool {
	c.enter("Active")
	defer c.leave()
	return c.retained > 0
}

// Close drops a reference. Dropping the last one resets the context.
func (c *Context) Close() error {
	c.enter("Close")
	defer c.leave()
	if c.retained == 1 {
		c.reset()
	}
	if c.retained == 0 {
		return errClosed
	}
	if c.retained--; c.retained == 0 {
		c.err = errClosed
	}
	return nil
}

// Reset waits for the context's work, destroys all that it owns and clears its
// sticky error.
func (c *Context) Reset() {
	c.enter("Reset")
	defer c.leave()
	c.reset()
}

func (c *Context) reset() {
	d := c.d
	c.drain()
	for handle, o := range d.objects {
		if o.owner() == c {
			delete(d.objects, handle)
		}
	}
	d.freeAll(c)
	clear(c.blocking)
	for capture := range c.captures {
		capture.end()
	}
	clear(c.peers[:])
	c.heapUsed = 0
	if c.retained > 0 {
		c.err = nil
	}
}

// Synchronize waits for all the work submitted so far, and flushes device printf.
func (c *Context) Synchronize() error {
	c.enter("Synchronize")
	defer c.leave()
	if len(c.captures) > 0 {
		var err error
		for capture := range c.captures {
			err = capture.invalidate("synchronize the context")
		}
		return err
	}
	c.drain()
	return c.err
}

// Drain is Synchronize as other calls imply it: captures go on undisturbed.
func (c *Context) Drain() error {
	c.enter("Drain")
	defer c.leave()
	c.drain()
	return c.err
}

func (c *Context) drain() {
	d := c.d
	started := d.now
	busy := append(make([]position, 0, 8), c.imports.end())
	for o := d.oldest; o != nil; o = o.newer {
		if o.stream.context == c && o.next == nil {
			busy = append(busy, o.stream.end())
		}
	}
	for _, p := range busy {
		d.wait(p.point())
	}
	c.timelines.ObserveAll(started, d.tick())
	for _, p := range busy {
		p.Observe(d.tick())
	}
	c.printf.flush()
}

// SetPeerAccess says whether this context's kernels may use the device memory
// of peer.
func (c *Context) SetPeerAccess(peer *Context, enabled bool) error {
	c.enter("SetPeerAccess")
	defer c.leave()
	switch was := c.peers[peer.Ordinal()]; {
	case c.err != nil:
		return c.err
	case peer.device == c.device:
		return driver.ErrInvalidDevice.Errorf("device %d is not its own peer", c.Ordinal())
	case was && enabled:
		return driver.ErrPeerAccessAlreadyEnabled
	case !was && !enabled:
		return driver.ErrPeerAccessNotEnabled
	}
	c.peers[peer.Ordinal()] = enabled
	return nil
}

// fail makes err the context's sticky error, unless it has one. Running kernels
// stop, and queued work is skipped.
func (c *Context) fail(err error) {
	if c.err != nil {
		return
	}
	c.err = fmt.Errorf("%w%s", err, c.d.seedNote())
	for o := c.d.oldest; o != nil; o = o.newer {
		if o.stream.context == c {
			o.cancel.Store(true)
		}
	}
	c.printf.flush()
	c.assertions.flush()
}

// Abort faults every context that has unfinished work, as a GPU's watchdog would.
// Running kernels stop soon after it returns, and queued work is skipped.
func (d *Driver) Abort() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for o := d.oldest; o != nil; o = o.newer {
		o.stream.context.fail(errAborted)
	}
}

var errAborted = driver.ErrLaunchTimeout.Errorf("the program aborted the device's work")
