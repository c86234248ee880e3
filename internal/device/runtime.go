package device

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/settings"
)

// Runtime is a back end and its open devices. Their streams may wait for each
// other's events and use each other's memory.
type Runtime struct {
	driver     driver.Driver
	memoryPool string // the setting: auto, on or off

	mu   sync.Mutex // guards changes to open
	open atomic.Pointer[[]*Device]

	reclaimer
	settler
	registry registry
	// hostVisible counts the allocations and registrations that the host and the
	// device can both reach.
	hostVisible atomic.Int64
}

// New returns a runtime over a driver.
func New(d driver.Driver) (*Runtime, error) {
	memoryPool, err := settings.Choice("CUASYNC_MEMORY_POOL", "auto", "on", "off")
	if err != nil {
		return nil, err
	}
	rt := &Runtime{driver: d, memoryPool: memoryPool}
	rt.open.Store(new([]*Device))
	rt.epoch.Store(firstEpoch)
	rt.patience.Store(int64(settlePatience))
	return rt, nil
}

// Driver returns the back end.
func (rt *Runtime) Driver() driver.Driver { return rt.driver }

// OnGPU reports whether kernels run without using the host's cores.
func (rt *Runtime) OnGPU() bool { return rt.driver.Name() == "cuda" }

// Devices returns the open devices. The result must not be modified.
func (rt *Runtime) Devices() []*Device { return *rt.open.Load() }

// Device opens a device, or returns it if it is open.
func (rt *Runtime) Device(ordinal int) (*Device, error) {
	if d := rt.opened(ordinal); d != nil {
		return d, nil
	}
	if n := rt.driver.DeviceCount(); ordinal < 0 || ordinal >= n {
		return nil, driver.ErrInvalidDevice.Errorf("there is no device %d: the %s back end has %d", ordinal, rt.driver.Name(), n)
	}
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if d := rt.opened(ordinal); d != nil {
		return d, nil
	}
	ctx, err := rt.driver.Open(ordinal)
	if err != nil {
		return nil, err
	}
	return rt.add(newDevice(rt, ctx, ordinal)), nil
}

// Adopt makes a device over a context of the runtime's driver that someone else
// opened on the device with the given ordinal. Closing the device closes ctx.
func (rt *Runtime) Adopt(ctx driver.Context, ordinal int) *Device {
	d := newDevice(rt, ctx, ordinal)
	d.adopted = true
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return rt.add(d)
}

// Drain finishes the work, on all devices, that does not wait for a pending host token.
func (rt *Runtime) Drain() {
	for again := true; again; {
		for _, d := range rt.Devices() {
			d.Drain()
		}
		again = slices.ContainsFunc(rt.Devices(), (*Device).releaseHeld)
	}
	rt.collect()
}

// Close closes every open device.
func (rt *Runtime) Close() error {
	var problems []error
	for _, d := range rt.Devices() {
		problems = append(problems, d.Close())
	}
	return errors.Join(problems...)
}

func (rt *Runtime) opened(ordinal int) *Device {
	for _, d := range rt.Devices() {
		if d.ordinal == ordinal && !d.adopted {
			return d
		}
	}
	return nil
}

func (rt *Runtime) add(d *Device) *Device {
	rt.open.Store(new(append(rt.Devices(), d)))
	return d
}

func (rt *Runtime) remove(d *Device) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.open.Store(new(without(rt.Devices(), d)))
}

// without leaves list as it is, for those who still read it.
func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(other T) bool { return other == item })
}
