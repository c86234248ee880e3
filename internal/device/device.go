package device

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/internal/device/memory"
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
	// queueDepth is how many unfinished entries a driver stream may have before an operation waits.
	queueDepth uint64

	// failure is the *Fault or ErrClosed that ended the device's use.
	failure atomic.Pointer[error]
	// lost is the first failure of deferred work, which had no caller to return to.
	lost atomic.Pointer[error]
	// finished stands for every position that has no work before it.
	finished *Event
	// joining counts the events that wait only for those of other devices.
	joining atomic.Int64
	// released counts the held steps that have been taken.
	released atomic.Uint64

	pool     streamPool
	held     set[*Stream] // those that hold work on the host
	timers   set[driver.Event]
	graphs   set[*Graph]
	captures set[*capture]
	poller   poller
	modules  moduleCache
	memory   *memory.Pool
	clock    traceClock

	closing         sync.Once
	destroyingTimer sync.Mutex
}

// newDevice returns one that has failed if it cannot make its driver streams.
func newDevice(rt *Runtime, ctx driver.Context, ordinal int) *Device {
	d := &Device{rt: rt, ctx: ctx, info: ctx.Info(), ordinal: ordinal}
	d.queueDepth = uint64(d.info.QueueDepth - queueReserve)
	if launcher, ok := ctx.(driver.DirectLauncher); ok {
		d.direct = &Direct{Synchronize: launcher.DirectSynchronize(), Room: uint32(d.queueDepth / 2)}
		d.direct.Launch, d.direct.Context = launcher.DirectLaunch()
	}
	d.finished = d.completedEvent(nil)
	d.modules.init()
	reuse := rt.memoryPool == "on" || rt.memoryPool == "auto" && !d.info.ChecksMemory
	d.memory = rt.epochs.NewPool(memory.Options{Driver: ctx, Info: d.info, Ordinal: ordinal, Reuse: reuse, Lost: d.keep})
	if err := d.pool.init(d); err != nil {
		d.stop(err)
	}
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
	if err := d.awaitFence(ctx, memory.All); err != nil {
		return err
	}
	d.rt.epochs.Collect()
	return d.Err()
}

// Drain finishes the work that does not wait for a pending host token.
func (d *Device) Drain() { drain(d) }

func drain(devices ...*Device) {
	for again := true; again; {
		flushHeld(devices...)
		before := stepsReleased(devices)
		for _, d := range devices {
			_ = d.awaitFence(context.Background(), memory.Issued) // The device keeps a doubt.
			for start := time.Now(); d.joining.Load() > 0; {
				pause(time.Since(start))
			}
		}
		again = len(releaseHeld(devices...)) > 0 || stepsReleased(devices) != before
	}
}

// Failure is Err, or else the first failure of work that was held or deferred.
func (d *Device) Failure() error { return cmp.Or(d.Err(), load(&d.lost)) }

// Close drains the device, fails the work that is still held, and gives
// everything back to the driver. The caller has waited for other devices' work on its
// memory. The first call returns what Failure does.
func (d *Device) Close() (err error) {
	d.closing.Do(func() {
		d.abandonCaptures()
		d.Drain()
		err = d.Failure()
		d.stop(fmt.Errorf("device %d is %w", d.ordinal, ErrClosed))
		releaseHeld(d)
		d.rt.remove(d)
		d.closeDriverStreams()
		d.memory.Close()
		d.closeGraphs()
		d.closeModules()
		d.rt.registry.Close(d.memory)
		d.closeTimers()
		err = cmp.Or(err, load(&d.lost), d.ctx.Close())
	})
	return err
}
