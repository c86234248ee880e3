package device

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/device/memory"
	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/device/syncset"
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

	// unreset has the ordinals of the devices that Reset has closed, and has yet to get back.
	unreset syncset.Set[int]

	streams  atomic.Uint64 // how many have been made
	epochs   *memory.Epochs
	registry memory.Registry
	modules  module.Group
	// hostPins says that the host program has pinned memory of its own.
	hostPins atomic.Bool
	// hostStreams says that it has passed in a stream of its own.
	hostStreams atomic.Bool
	freezer
}

// New returns a runtime over a driver.
func New(d driver.Driver) (*Runtime, error) {
	memoryPool, err := settings.Choice("CUASYNC_MEMORY_POOL", "auto", "on", "off")
	if err != nil {
		return nil, err
	}
	rt := &Runtime{driver: d, memoryPool: memoryPool}
	rt.open.Store(new([]*Device))
	rt.modules.Lazy = rt.OnGPU()
	rt.epochs = memory.NewEpochs(submittedWork{rt}, rt.OnGPU())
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
	d := newDevice(rt, ctx, ordinal)
	for _, other := range rt.Devices() {
		connect(d, other)
		connect(other, d)
	}
	return rt.add(d), nil
}

// connect lets copies go straight to a peer. If that fails they still work, through the host.
// An adopted context is left as its owner set it up.
func connect(d, peer *Device) {
	if connector, ok := d.ctx.(driver.PeerConnector); ok && !d.adopted && !peer.adopted {
		_ = connector.ConnectPeer(peer.ctx)
	}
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
	drain(rt.Devices()...)
	rt.epochs.Collect()
}

// Close closes every open device.
func (rt *Runtime) Close() error {
	var problems []error
	for _, d := range rt.Devices() {
		problems = append(problems, d.Close())
	}
	return errors.Join(problems...)
}

// Reset closes each device that has failed, after passing it to closing, and opens it again.
// That resets its context unless another library in the process has retained it. All that the
// old device had is gone either way. The error names each device that is still of no use, also
// from an earlier call.
func (rt *Runtime) Reset(closing func(*Device)) error {
	for _, d := range rt.Devices() {
		if d.Err() != nil {
			closing(d)
			_ = d.Close() // It returns the failure that the caller knows.
			rt.unreset.Add(d.ordinal)
		}
	}
	var problems []error
	for _, ordinal := range slices.Sorted(slices.Values(rt.unreset.List())) {
		if err := rt.reopen(ordinal); err != nil {
			problems = append(problems, fmt.Errorf("device %d cannot be reset, because another library holds its context "+
				"or the driver keeps the fault; it takes a new process to use the device again: %w", ordinal, err))
		} else {
			rt.unreset.Remove(ordinal)
		}
	}
	return errors.Join(problems...)
}

func (rt *Runtime) reopen(ordinal int) error {
	d, err := rt.Device(ordinal)
	if err != nil {
		return err
	}
	return cmp.Or(d.Err(), d.health.Check(d.ctx.Synchronize()))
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
