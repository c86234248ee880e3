package device

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/internal/device/health"
	"github.com/cuasync/cuasync/internal/device/memory"
	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/device/poll"
	"github.com/cuasync/cuasync/internal/device/syncset"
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

	health health.State
	// finished stands for every position that has no work before it.
	finished *Event
	// joining counts the events that wait only for those of other devices.
	joining atomic.Int64
	// released counts the held steps that have been taken.
	released atomic.Uint64

	pool     streamPool
	held     syncset.Set[*Stream] // those that hold work on the host
	timers   syncset.Set[driver.Event]
	graphs   syncset.Set[*Graph]
	captures syncset.Set[*Capture]
	poller   poll.Poller
	modules  module.Cache
	memory   *memory.Pool
	clock    traceClock

	closing         sync.Once
	destroyingTimer sync.Mutex
}

// newDevice returns one that has failed if it cannot make its driver streams.
func newDevice(rt *Runtime, ctx driver.Context, ordinal int) *Device {
	d := &Device{rt: rt, ctx: ctx, info: ctx.Info(), ordinal: ordinal}
	d.health.Init(pendingWork{d})
	d.queueDepth = uint64(d.info.QueueDepth - queueReserve)
	if launcher, ok := ctx.(driver.DirectLauncher); ok {
		d.direct = &Direct{Synchronize: launcher.DirectSynchronize(), Room: uint32(d.queueDepth / 2)}
		d.direct.Launch, d.direct.Context = launcher.DirectLaunch()
	}
	d.finished = d.completedEvent(nil)
	reuse := rt.memoryPool == "on" || rt.memoryPool == "auto" && !d.info.ChecksMemory
	d.memory = rt.epochs.NewPool(memory.Options{Driver: ctx, Info: d.info, Ordinal: ordinal, Reuse: reuse, Lost: d.health.Keep})
	d.modules.Init(module.Device{Driver: ctx, Info: d.info, Health: &d.health, Memory: d.memory, Group: &rt.modules})
	if err := d.pool.init(d); err != nil {
		d.health.Stop(err)
	}
	return d
}

// Info describes the device. The result must not be modified.
func (d *Device) Info() *driver.Info { return d.info }

// Ordinal is the device's number in its back end.
func (d *Device) Ordinal() int { return d.ordinal }

// Context returns the device's context. Work goes through [Stream.Call] instead.
func (d *Device) Context() driver.Context { return d.ctx }

// Modules returns the cache that loads the device's modules.
func (d *Device) Modules() *module.Cache { return &d.modules }

// Health returns the state that says whether the device can be used.
func (d *Device) Health() *health.State { return &d.health }

// Err returns the device's fault if one has been noticed, or the error of its closing.
func (d *Device) Err() error { return d.health.Err() }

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
				poll.Pause(time.Since(start))
			}
		}
		again = len(releaseHeld(devices...)) > 0 || stepsReleased(devices) != before
	}
}

// Failure is Err, or else the first failure of work that was held or deferred.
func (d *Device) Failure() error { return cmp.Or(d.Err(), d.health.Kept()) }

// Close drains the device, fails the work that is still held, and gives
// everything back to the driver. The caller has waited for other devices' work on its
// memory. The first call returns what Failure does.
func (d *Device) Close() (err error) {
	d.closing.Do(func() {
		d.abandonCaptures()
		d.Drain()
		err = d.Failure()
		d.health.Stop(fmt.Errorf("device %d is %w", d.ordinal, health.ErrClosed))
		releaseHeld(d)
		d.rt.remove(d)
		d.closeDriverStreams()
		d.memory.Close()
		d.closeGraphs()
		d.modules.Close()
		d.rt.registry.Close(d.memory)
		d.closeTimers()
		err = cmp.Or(err, d.health.Kept(), d.ctx.Close())
	})
	return err
}

// pendingWork is the [health.Device] of a device.
type pendingWork struct{ *Device }

// FailPending misses no event, because whoever records one looks at Err under the same lock.
func (d pendingWork) FailPending(err error) {
	for _, ds := range d.pool.list() {
		ds.mu.Lock()
		ds.pass(len(ds.marks), err)
		ds.mu.Unlock()
	}
	if d.held.Len() > 0 {
		go releaseHeld(d.Device)
	}
}

func (d pendingWork) UnfinishedKernels() []string {
	var names []string
	for _, ds := range d.pool.list() {
		// Taking the lock ends a lease, which tells of the launches made under it.
		if s := ds.owner.Load(); s != nil && s.tryLock() {
			s.mu.Unlock()
		}
		names = append(names, ds.kernelNames()...)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return names[:min(len(names), fewKernels)]
}
