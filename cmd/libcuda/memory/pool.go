package memory

import "C"

import (
	"cmp"
	"sync"
	"unsafe"

	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// pool is a CUmemoryPool. It keeps accounts, and no memory: each allocation is the
// emulator's own, so that overruns and uses after a free are found as for any other.
type pool struct {
	handle   uintptr
	kind     driver.MemoryKind
	device   int
	maxBytes uint64 // zero for no limit

	// The rest is guarded by pooled.
	reuse                        [3]int32 // the three policies, which are only kept
	releaseThreshold             uint64
	used, usedHigh, reservedHigh uint64
	peers                        emu.DeviceSet // the devices that cuMemPoolSetAccess has let in
}

// pooledMemory is an allocation from a pool.
type pooledMemory struct {
	pool    *pool
	context *emu.Context
	bytes   uint64
}

var (
	pools core.Table[uintptr, *pool]

	pooled = struct {
		sync.Mutex
		memory  map[driver.Ptr]pooledMemory
		current map[int]*pool // by device, where it is not the default
	}{memory: map[driver.Ptr]pooledMemory{}, current: map[int]*pool{}}
)

// defaultPools returns one for each device.
var defaultPools = sync.OnceValue(func() (all []*pool) {
	for device := range core.DeviceCount() {
		all = append(all, addPool(driver.DeviceMemory, device, 0))
	}
	return all
})

// poolContexts returns, for each device, the context that holds the memory of its pools. That memory
// belongs to none of the program's contexts, and outlives them.
var poolContexts = sync.OnceValues(func() ([]*emu.Context, error) {
	all := make([]*emu.Context, core.DeviceCount())
	for device := range all {
		var err error
		if all[device], err = core.Driver().NewContext(device); err != nil {
			return nil, err
		}
	}
	return all, nil
})

func addPool(kind driver.MemoryKind, device int, maxBytes uint64) *pool {
	p := &pool{handle: core.NewHandle(), kind: kind, device: device, maxBytes: maxBytes, reuse: [3]int32{1, 1, 1}}
	pools.Set(p.handle, p)
	return p
}

func currentPool(device int) *pool {
	pooled.Lock()
	defer pooled.Unlock()
	return cmp.Or(pooled.current[device], defaultPools()[device])
}

// onPool runs a body with a pool, under the lock.
func onPool(handle uintptr, body func(*pool) error) result {
	return core.Use(&pools, "memory pool", handle, func(_ *core.Thread, p *pool) error {
		pooled.Lock()
		defer pooled.Unlock()
		return body(p)
	})
}

func (p *pool) allocate(bytes uint64) (driver.Ptr, error) {
	contexts, err := poolContexts()
	if bytes == 0 || err != nil {
		return 0, err
	}
	c := contexts[p.device]
	address, err := c.Alloc(p.kind, bytes)
	if err != nil {
		return 0, err
	}
	pooled.Lock()
	defer pooled.Unlock()
	if p.maxBytes != 0 && bytes > p.maxBytes-p.used {
		return 0, cmp.Or(c.Free(p.kind, address), error(driver.ErrOutOfMemory))
	}
	c.ShareWith(address, p.peers)
	pooled.memory[address] = pooledMemory{p, c, bytes}
	p.used += bytes
	p.usedHigh, p.reservedHigh = max(p.usedHigh, p.used), max(p.reservedHigh, p.used)
	return address, nil
}

// returnToPool takes an allocation off its pool's account, and returns that pool or nil.
func returnToPool(address driver.Ptr) *pool {
	pooled.Lock()
	defer pooled.Unlock()
	m, ok := pooled.memory[address]
	if ok {
		m.pool.used -= m.bytes
		delete(pooled.memory, address)
	}
	return m.pool
}

func poolHandleOf(address driver.Ptr) uintptr {
	pooled.Lock()
	defer pooled.Unlock()
	if m, ok := pooled.memory[address]; ok {
		return m.pool.handle
	}
	return 0
}

// outsideCapture runs a body unless it would have to become a graph's node.
func outsideCapture(stream uintptr, body func(*core.Context, driver.Stream) error) result {
	return core.OnStream(stream, func(c *core.Context, s driver.Stream) error {
		switch capturing, err := c.Capturing(s); {
		case err != nil:
			return err
		case capturing:
			return driver.ErrNotSupported.Errorf("the emulator's graphs cannot allocate or free memory")
		}
		return body(c, s)
	})
}

//export goMemAllocAsync
func goMemAllocAsync(address *uintptr, bytes uint64, stream uintptr) result {
	return outsideCapture(stream, func(c *core.Context, _ driver.Stream) error {
		return core.Create(address, func() (driver.Ptr, error) { return currentPool(c.Ordinal()).allocate(bytes) })
	})
}

//export goMemAllocFromPoolAsync
func goMemAllocFromPoolAsync(address *uintptr, bytes uint64, handle, stream uintptr) result {
	return outsideCapture(stream, func(*core.Context, driver.Stream) error {
		p, ok := pools.Get(handle)
		if !ok {
			return driver.ErrInvalidValue.Errorf("%#x is not a live memory pool", handle)
		}
		return core.Create(address, func() (driver.Ptr, error) { return p.allocate(bytes) })
	})
}

//export goMemFreeAsync
func goMemFreeAsync(address, stream uintptr) result {
	return outsideCapture(stream, func(c *core.Context, s driver.Stream) error {
		if address == 0 {
			return nil
		}
		if err := c.OrderFree(driver.Ptr(address), s); err != nil {
			return err
		}
		return freeIn(c, driver.DeviceMemory, address)
	})
}

// These mirror CUmemLocation, the start of CUmemPoolProps, and CUmemAccessDesc.
type (
	location  struct{ kind, id int32 }
	poolProps struct {
		allocationType, handleTypes int32
		location                    location
		_                           uintptr
		maxBytes                    uint64
	}
	poolAccess struct {
		location location
		flags    int32
	}
)

// The values of CUmemLocationType and CUmemAccess_flags.
const (
	onADevice  = 1
	onTheHost  = 2
	onHostNode = 3

	noAccess  = 0
	readWrite = 3
)

func (l location) isDevice() bool {
	return l.kind == onADevice && l.id >= 0 && int(l.id) < core.DeviceCount()
}

func (l location) isHost() bool { return l.kind == onTheHost || l.kind == onHostNode && l.id == 0 }

//export goMemPoolCreate
func goMemPoolCreate(handle *uintptr, properties unsafe.Pointer) result {
	return core.Call(func(*core.Thread) error {
		const pinned = 1 // CU_MEM_ALLOCATION_TYPE_PINNED
		props := (*poolProps)(properties)
		switch {
		case handle == nil || props == nil || props.allocationType != pinned:
			return driver.ErrInvalidValue
		case props.handleTypes != 0:
			return driver.ErrNotSupported.Errorf("the emulator cannot share memory between processes")
		case props.location.isDevice():
			*handle = addPool(driver.DeviceMemory, int(props.location.id), props.maxBytes).handle
		case props.location.isHost():
			*handle = addPool(driver.PinnedMemory, 0, props.maxBytes).handle
		default:
			return driver.ErrInvalidValue.Errorf("a pool cannot be at location %d of type %d", props.location.id, props.location.kind)
		}
		return nil
	})
}

// A pool's allocations outlive it.
//
//export goMemPoolDestroy
func goMemPoolDestroy(handle uintptr) result {
	return onPool(handle, func(p *pool) error {
		if p == defaultPools()[p.device] {
			return driver.ErrInvalidValue.Errorf("a device's default pool cannot be destroyed")
		}
		if pooled.current[p.device] == p {
			delete(pooled.current, p.device)
		}
		pools.Take(handle)
		return nil
	})
}

//export goDeviceGetDefaultMemPool
func goDeviceGetDefaultMemPool(handle *uintptr, device int32) result {
	return core.OnDevice(device, func(*core.Context) error { return core.Store(handle, defaultPools()[device].handle) })
}

//export goDeviceGetMemPool
func goDeviceGetMemPool(handle *uintptr, device int32) result {
	return core.OnDevice(device, func(*core.Context) error { return core.Store(handle, currentPool(int(device)).handle) })
}

//export goDeviceSetMemPool
func goDeviceSetMemPool(device int32, handle uintptr) result {
	return onPool(handle, func(p *pool) error {
		if p.kind != driver.DeviceMemory || p.device != int(device) {
			return driver.ErrInvalidValue.Errorf("the pool is not on device %d", device)
		}
		pooled.current[p.device] = p
		return nil
	})
}

// A pool holds nothing beyond what is in use.
//
//export goMemPoolTrimTo
func goMemPoolTrimTo(handle uintptr, _ uint64) result {
	return onPool(handle, func(*pool) error { return nil })
}

// The values of CUmemPool_attribute.
const (
	firstReusePolicy = 1
	lastReusePolicy  = 3
	releaseThreshold = 4
	reservedNow      = 5
	reservedHigh     = 6
	usedNow          = 7
	usedHigh         = 8
)

//export goMemPoolGetAttribute
func goMemPoolGetAttribute(handle uintptr, attribute int32, value unsafe.Pointer) result {
	return onPool(handle, func(p *pool) error {
		switch {
		case attribute < firstReusePolicy || attribute > usedHigh:
			return driver.ErrInvalidValue.Errorf("%d is no attribute of a pool", attribute)
		case attribute <= lastReusePolicy:
			return core.Store((*int32)(value), p.reuse[attribute-firstReusePolicy])
		}
		return core.Store((*uint64)(value), [...]uint64{
			releaseThreshold: p.releaseThreshold, reservedNow: p.used, reservedHigh: p.reservedHigh, usedNow: p.used, usedHigh: p.usedHigh,
		}[attribute])
	})
}

//export goMemPoolSetAttribute
func goMemPoolSetAttribute(handle uintptr, attribute int32, value unsafe.Pointer) result {
	return onPool(handle, func(p *pool) error {
		switch {
		case value == nil:
			return driver.ErrInvalidValue
		case attribute >= firstReusePolicy && attribute <= lastReusePolicy:
			p.reuse[attribute-firstReusePolicy] = *(*int32)(value)
		case attribute == releaseThreshold:
			p.releaseThreshold = *(*uint64)(value)
		case attribute == reservedHigh && *(*uint64)(value) == 0:
			p.reservedHigh = p.used
		case attribute == usedHigh && *(*uint64)(value) == 0:
			p.usedHigh = p.used
		default:
			return driver.ErrInvalidValue.Errorf("attribute %d of a pool cannot be set to this value", attribute)
		}
		return nil
	})
}

// A pool's own device keeps its access, whatever is asked.
//
//export goMemPoolSetAccess
func goMemPoolSetAccess(handle uintptr, list unsafe.Pointer, count uint64) result {
	return onPool(handle, func(p *pool) error {
		if list == nil && count > 0 {
			return driver.ErrInvalidValue
		}
		peers := p.peers
		for _, a := range unsafe.Slice((*poolAccess)(list), count) {
			if !a.location.isDevice() || a.flags != noAccess && a.flags != readWrite {
				return driver.ErrInvalidValue.Errorf("a pool gives a device either no access or all")
			}
			peers[a.location.id] = a.flags == readWrite
		}
		p.peers = peers
		for address, m := range pooled.memory {
			if m.pool == p {
				m.context.ShareWith(address, peers)
			}
		}
		return nil
	})
}

//export goMemPoolGetAccess
func goMemPoolGetAccess(flags *int32, handle uintptr, where unsafe.Pointer) result {
	return onPool(handle, func(p *pool) error {
		switch l := (*location)(where); {
		case l == nil || !l.isDevice() && !l.isHost():
			return driver.ErrInvalidValue
		case l.isHost():
			return core.Store(flags, readWrite*core.Truth(p.kind == driver.PinnedMemory))
		default:
			return core.Store(flags, readWrite*core.Truth(p.peers[l.id] || p.kind == driver.DeviceMemory && int(l.id) == p.device))
		}
	})
}
