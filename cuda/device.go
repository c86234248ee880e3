package cuda

import (
	"context"
	"fmt"
	"sync"

	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/device/syncset"
)

// Device is one GPU, real or emulated, from [Default] or [Runtime.Device]. It owns what is
// created on it: closing it releases whatever was not freed or closed before.
type Device struct {
	inner *device.Device

	// Close refuses new calls that make or release something, or that touch pinned
	// memory, and waits for those in progress.
	// Each holds calls for reading; Close locks it for good.
	calls   sync.RWMutex
	closing sync.Once

	pendingUses sync.Map                    // of *pendingUse
	modules     syncset.Set[*module.Module] // those still loaded
}

// Info describes a device and its limits.
type Info struct {
	Backend      Backend
	Ordinal      int
	Name         string
	Major, Minor int // compute capability

	Multiprocessors   int
	MemoryBytes       uint64
	MaxGrid, MaxBlock Dim
	MaxThreads        int // in a block
	MaxSharedBytes    int // in a block, static and dynamic together
}

// Info describes the device.
func (d *Device) Info() Info {
	i := d.inner.Info()
	return Info{
		Backend: d.backend(), Ordinal: d.inner.Ordinal(), Name: i.Name, Major: i.Major, Minor: i.Minor,
		Multiprocessors: i.Multiprocessors, MemoryBytes: i.MemoryBytes,
		MaxGrid: Dim(i.MaxGrid), MaxBlock: Dim(i.MaxBlock),
		MaxThreads: i.MaxThreads, MaxSharedBytes: i.SharedBytesOptedIn,
	}
}

func (d *Device) backend() Backend { return Backend(d.inner.Runtime().Driver().Name()) }

// Err is nil while the device is usable. Otherwise it is the fault that ruined
// it, or [ErrClosed].
func (d *Device) Err() error { return d.inner.Err() }

// Synchronize blocks until the work queued so far on all the device's streams has
// finished, or ctx is done. That includes work that [Stream.After] holds on the host. It
// returns the device's fault, but not a stream's [ErrDependency]: ask the stream for that.
func (d *Device) Synchronize(ctx context.Context) error { return d.inner.Synchronize(ctx) }

// Stats counts what a device holds. Once a program has released all that it made,
// and has synchronized, every count but CachedBytes is zero.
type Stats struct {
	Allocations   int
	Bytes         uint64 // of the allocations
	CachedBytes   uint64 // freed, and still in the pool
	Modules       int
	Graphs        int
	PendingEvents int
	HeldStreams   int // with work that [Stream.After] holds on the host
}

// Stats counts what the device holds now.
func (d *Device) Stats() Stats {
	s := d.inner.Stats()
	return Stats{
		Allocations: s.Allocations, Bytes: s.Bytes, CachedBytes: s.CachedBytes, Modules: s.Modules,
		Graphs: s.Graphs, PendingEvents: s.PendingEvents, HeldStreams: s.HeldStreams,
	}
}

// Trim returns the pool's unused memory to the driver. It does not wait for kernels: on a
// GPU the memory goes back once none is running, since the driver would wait for them.
func (d *Device) Trim() { d.inner.Trim() }

// Close blocks until the work that has reached the device is done, then releases
// everything. Work that [Stream.After] still holds on the host is dropped, and its events
// fail with [ErrClosed]. Close also waits for other devices' work on this one's buffers,
// even if that is held. It may be repeated; the first call returns the device's fault, if
// it had one.
func (d *Device) Close() (err error) {
	d.closing.Do(func() {
		d.calls.Lock()
		d.endPendingUses()
		for _, m := range d.modules.List() { // Other devices have copies of those that they have run.
			_ = m.Close() // It has no error to give.
		}
		err = d.inner.Close()
	})
	return err
}

// enter reports whether the device is open, and if so keeps it so until leave.
func (d *Device) enter() bool { return d.calls.TryRLock() }

func (d *Device) leave() { d.calls.RUnlock() }

// release gives something back, unless Close is doing that.
func (d *Device) release(giveBack func() error) error {
	if !d.enter() {
		return nil
	}
	defer d.leave()
	return giveBack()
}

var errDeviceClosed = closedError("device")

func closedError(what string) error { return fmt.Errorf("the %s is %w", what, ErrClosed) }
