// Package emu is the back end that runs on the CPU. It keeps the CUDA driver's
// rules for streams, events, memory, modules and graphs, hands kernels to
// package simt, and reports the bugs that a GPU would let pass. Package heap
// places its allocations, and package order finds missing dependencies.
//
// One lock per Driver guards all bookkeeping. Kernels, copies and host
// functions run without it.
package emu

import (
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu/heap"
	"github.com/cuasync/cuasync/internal/driver/emu/order"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// Version is the CUDA release whose behaviour the emulator follows.
const Version = 12090

// Driver is one emulated machine. Drivers share nothing, and each is safe for
// concurrent use.
type Driver struct {
	options Options
	devices []*device

	mu         sync.Mutex
	now        order.Tick
	objects    map[uintptr]object
	lastHandle uintptr
	scheduler
	counters
	heap      heap.Heap[block]
	draining  []*block // oldest first; see free.go
	undrained uint64   // their bytes
	detector  order.Detector
	warned    map[string]bool
	onHazard  func(*check.Fault) // warnOfFault, bound once

	strictCaptures   map[*capture]bool // those that are not relaxed
	anyStrictCapture atomic.Bool
}

func (d *Driver) tick() order.Tick {
	d.now++
	return d.now
}

type device struct {
	ordinal int
	info    driver.Info
	used    uint64 // bytes of device memory
	pinned  uint64 // bytes of pinned memory
	primary *Context
}

// Open starts an emulated machine. It holds no goroutine while it is idle.
func Open(options Options) (*Driver, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	d := &Driver{
		options:    options,
		objects:    map[uintptr]object{},
		lastHandle: firstHandle,
		warned:     map[string]bool{},
	}
	d.onHazard = d.warnOfFault
	d.detector = order.Detector{HistoryAt: d.historyAt, Report: d.reportRace}
	d.strictCaptures = map[*capture]bool{}
	if options.Seed != 0 {
		d.seeded = newSeeded(&options)
	}
	for ordinal := range options.Devices {
		dev := &device{ordinal: ordinal, info: describeDevice(options.MemoryBytes)}
		if options.HardwareLimits {
			dev.info.QueueDepth = driver.HardwareQueueDepth
		}
		dev.primary = d.newContext(dev)
		d.devices = append(d.devices, dev)
	}
	return d, nil
}

// describeDevice gives the limits of an H100.
func describeDevice(memoryBytes uint64) driver.Info {
	return driver.Info{
		Name:               "cuasync emulator",
		Major:              9,
		Minor:              0,
		Multiprocessors:    simt.Multiprocessors,
		MemoryBytes:        memoryBytes,
		MaxGrid:            driver.Dim{X: 1<<31 - 1, Y: 65535, Z: 65535},
		MaxBlock:           driver.Dim{X: 1024, Y: 1024, Z: 64},
		MaxThreads:         1024,
		SharedBytes:        48 << 10,
		SharedBytesOptedIn: 227 << 10,
		QueueDepth:         maxQueued,
		ChecksMemory:       true,
	}
}

// Name is "emulator".
func (*Driver) Name() string { return "emulator" }

// Version is the CUDA version, as 1000*major + 10*minor.
func (*Driver) Version() int { return Version }

// DeviceCount is the number of emulated devices.
func (d *Driver) DeviceCount() int { return len(d.devices) }

// Open retains the primary context of a device.
func (d *Driver) Open(ordinal int) (driver.Context, error) {
	c, err := d.Primary(ordinal)
	if err != nil {
		return nil, err
	}
	c.Retain()
	return c, nil
}

// Primary returns a device's primary context without retaining it.
func (d *Driver) Primary(ordinal int) (*Context, error) {
	if ordinal < 0 || ordinal >= len(d.devices) {
		return nil, driver.ErrInvalidDevice.Errorf("there is no device %d: the emulator has %d", ordinal, len(d.devices))
	}
	return d.devices[ordinal].primary, nil
}

// NewContext makes and retains a context apart from the device's primary one.
func (d *Driver) NewContext(ordinal int) (*Context, error) {
	primary, err := d.Primary(ordinal)
	if err != nil {
		return nil, err
	}
	c := d.newContext(primary.device)
	c.Retain()
	return c, nil
}
