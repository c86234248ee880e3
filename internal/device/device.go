package device

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/internal/driver"
)

// Device is one context, with its pools and caches.
type Device struct {
	rt      *Runtime
	ctx     driver.Context
	info    *driver.Info
	ordinal int
	adopted bool
	direct  *Direct // nil where launches must pass through Go

	// failure is the *Fault or ErrClosed that ended the device's use.
	failure atomic.Pointer[error]
	// lost is the first failure of deferred work, which had no caller to return to.
	lost atomic.Pointer[error]
	// finished stands for every position that has no work before it.
	finished *Event
	// joining counts the events that wait only for those of other devices.
	joining atomic.Int64

	pool     streamPool
	held     set[*Stream] // those that hold work on the host
	timers   set[driver.Event]
	graphs   set[*Graph]
	captures set[*capture]
	poller   poller
	modules  moduleCache
	memory   memoryPool
	clock    traceClock
	closing  sync.Once
}

func newDevice(rt *Runtime, ctx driver.Context, ordinal int) *Device {
	d := &Device{rt: rt, ctx: ctx, info: ctx.Info(), ordinal: ordinal}
	if launcher, ok := ctx.(driver.DirectLauncher); ok {
		d.direct = &Direct{Synchronize: launcher.DirectSynchronize()}
		d.direct.Launch, d.direct.Context = launcher.DirectLaunch()
	}
	d.finished = d.completedEvent(nil)
	d.pool.init()
	d.poller.init(rt.OnGPU())
	d.modules.init()
	d.memory.init(rt.memoryPool == "on" || rt.memoryPool == "auto" && !d.info.ChecksMemory)
	return d
}

// Info describes the device. The result must not be modified.
func (d *Device) Info() *driver.Info { return d.info }

// Ordinal is the device's number in its back end.
func (d *Device) Ordinal() int { return d.ordinal }

// Runtime returns the runtime that the device belongs to.
func (d *Device) Runtime() *Runtime { return d.rt }

// Synchronize waits for the work submitted so far on all of the device's
// streams, also where it is held on the host, and returns the device's fault.
func (d *Device) Synchronize(ctx context.Context) error {
	if err := waitForAll(ctx, d.fence(allWork)); err != nil {
		return err
	}
	d.rt.collect()
	return d.Err()
}

// Drain finishes the work that does not wait for a pending host token.
func (d *Device) Drain() {
	for again := true; again; {
		again = d.releaseHeld()
		_ = waitForAll(context.Background(), d.fence(issuedWork)) // Only a context ends it early.
		for start := time.Now(); d.joining.Load() > 0; {
			pause(time.Since(start))
		}
		again = d.releaseHeld() || again
	}
}

// Failure is Err, or else the first failure of work that was held or deferred.
func (d *Device) Failure() error { return cmp.Or(d.Err(), load(&d.lost)) }

// Close drains the device, fails the work that is still held, and gives
// everything back to the driver. The first call returns what Failure does.
func (d *Device) Close() (err error) {
	d.closing.Do(func() {
		d.abandonCaptures()
		d.Drain()
		err = d.Failure()
		d.stop(fmt.Errorf("device %d is %w", d.ordinal, ErrClosed))
		d.releaseHeld()
		d.rt.remove(d)
		d.rt.settle() // Other devices may be using this one's memory.
		d.closeDriverStreams()
		d.rt.runDeferredOf(d)
		d.closeGraphs()
		d.closeModules()
		d.closeMemory()
		d.rt.registry.closeDevice(d)
		d.closeTimers()
		err = cmp.Or(err, load(&d.lost), d.ctx.Close())
	})
	return err
}
