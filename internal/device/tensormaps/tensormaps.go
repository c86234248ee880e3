// Package tensormaps encodes tensor maps, and keeps copies of them in device memory for
// lowered code, which asks for one before each launch and never frees it.
package tensormaps

import (
	"cmp"
	"encoding/binary"
	"maps"
	"sync"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

// Encode validates a tiling and encodes it into host memory.
func Encode(d *device.Device, dst *driver.TensorMap, t *driver.TensorTiling) error {
	err := tensormap.Validate(t)
	if err == nil {
		err = d.Context().EncodeTensorMap(dst, t)
	}
	if err != nil {
		return d.Health().Explain(err, "encoding a tensor map")
	}
	return nil
}

// Cache has the copies in device memory. The zero value is empty, and goroutines may share it.
type Cache struct {
	mu      sync.Mutex
	copies  map[key]deviceCopy
	sweepAt int // the number of copies at which to forget the freed ones
}

// fewCopies is the least value of sweepAt.
const fewCopies = 64

type key struct {
	device *device.Device
	tensor *device.Block // nil for memory that is not ours
	tiling driver.TensorTiling
}

type deviceCopy struct {
	block  *device.Block
	stored *device.Event
}

// TryAddress returns the address of an encoded tiling in device memory, which work on any
// stream may use, or else what to wait for before trying again. Equal tilings share one. It
// lasts until the block that starts at allocation is freed or, if there is none, as long as
// the device.
func (c *Cache) TryAddress(d *device.Device, t *driver.TensorTiling, allocation driver.Ptr) (driver.Ptr, async.Awaitable, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := key{d, d.Runtime().BlockAt(allocation), *t}
	m, found := c.copies[k]
	if !found {
		var wait async.Awaitable
		var err error
		if m, wait, err = upload(d, t); wait != nil || err != nil {
			return 0, wait, err
		}
		m.block.Attach(k.tensor)
		c.add(k, m)
	}
	if !m.stored.Spin() {
		return 0, m.stored, nil
	}
	_, err := m.stored.Poll()
	return m.block.Ptr(), nil, err
}

func (c *Cache) add(k key, m deviceCopy) {
	if c.copies == nil {
		c.copies = map[key]deviceCopy{}
	}
	if len(c.copies) >= max(c.sweepAt, fewCopies) {
		maps.DeleteFunc(c.copies, func(_ key, m deviceCopy) bool { return m.block.Freed() })
		c.sweepAt = 2 * len(c.copies)
	}
	c.copies[k] = m
}

// upload writes the map with fills, as a copy would need pinned memory or block.
func upload(d *device.Device, t *driver.TensorTiling) (m deviceCopy, wait async.Awaitable, err error) {
	encoded := new(driver.TensorMap)
	if err := Encode(d, encoded, t); err != nil {
		return m, nil, err
	}
	s := d.NewStream()
	defer s.Close()
	if m.block, wait, err = s.TryAlloc(driver.DeviceMemory, uint64(len(encoded))); m.block == nil {
		return m, wait, err
	}
	const width = 4
	start := m.block.Ptr()
	wait, err = s.TryFill(start, 0, width, uint64(len(encoded)/width))
	for i := 0; i < len(encoded) && wait == nil && err == nil; i += width {
		if word := binary.LittleEndian.Uint32(encoded[i:]); word != 0 {
			wait, err = s.TryFill(start+driver.Ptr(i), word, width, 1)
		}
	}
	if wait != nil || err != nil {
		return m, wait, cmp.Or(err, s.Free(m.block))
	}
	m.stored = s.Record()
	return m, nil, nil
}
