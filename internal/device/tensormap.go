package device

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

// EncodeTensorMap validates a tiling and encodes it into host memory.
func (d *Device) EncodeTensorMap(dst *driver.TensorMap, t *driver.TensorTiling) error {
	err := tensormap.Validate(t)
	if err == nil {
		err = d.ctx.EncodeTensorMap(dst, t)
	}
	if err != nil {
		return d.explain(err, "encoding a tensor map")
	}
	return nil
}

// TryTensorMap returns the address of an encoded tiling in device memory, which work
// on any stream may use, or else what to wait for before trying again. Equal tilings share
// one. It lasts until the block that starts at allocation is freed or, if there is none, as
// long as the device.
func (d *Device) TryTensorMap(t *driver.TensorTiling, allocation driver.Ptr) (driver.Ptr, async.Awaitable, error) {
	maps := &d.rt.tensorMaps
	maps.mu.Lock()
	defer maps.mu.Unlock()
	key := tensorKey{d, d.memory.BlockAt(allocation), *t}
	m, found := maps.byTiling[key]
	if !found {
		var wait async.Awaitable
		var err error
		if m, wait, err = d.uploadTensorMap(t); wait != nil || err != nil {
			return 0, wait, err
		}
		maps.add(key, m)
	}
	if !m.stored.Spin() {
		return 0, m.stored, nil
	}
	_, err := m.stored.Poll()
	return m.block.Ptr(), nil, err
}

// uploadTensorMap writes the map with fills, as a copy would need pinned memory or block.
func (d *Device) uploadTensorMap(t *driver.TensorTiling) (m tensorMap, wait async.Awaitable, err error) {
	encoded := new(driver.TensorMap)
	if err := d.EncodeTensorMap(encoded, t); err != nil {
		return m, nil, err
	}
	s := d.NewStream()
	defer s.Close()
	if m.block, wait, err = s.TryAlloc(driver.DeviceMemory, uint64(len(encoded))); m.block == nil {
		return m, wait, err
	}
	const width = 4
	start := m.block.Ptr()
	wait, err = s.trySubmit(step{work: func() error {
		err := s.issueFill(start, 0, width, uint64(len(encoded)/width))
		for i := 0; i < len(encoded) && err == nil; i += width {
			if word := binary.LittleEndian.Uint32(encoded[i:]); word != 0 {
				err = s.issueFill(start+driver.Ptr(i), word, width, 1)
			}
		}
		return err
	}})
	if wait != nil || err != nil {
		by, _ := s.freer() // A new stream does not capture.
		return m, wait, cmp.Or(err, m.block.Free(by))
	}
	m.stored = s.Record()
	return m, nil, nil
}

// tensorMaps knows a runtime's copies of tensor maps in device memory.
type tensorMaps struct {
	mu       sync.Mutex
	byTiling map[tensorKey]tensorMap
	byTensor map[*Block][]tensorKey
	count    atomic.Int64 // Most programs have none, and their frees take no lock here.
}

type tensorKey struct {
	dev    *Device
	tensor *Block // nil for memory that is not ours
	tiling driver.TensorTiling
}

type tensorMap struct {
	block  *Block
	stored *Event
}

func (m *tensorMaps) add(key tensorKey, value tensorMap) {
	if m.byTiling == nil {
		m.byTiling, m.byTensor = map[tensorKey]tensorMap{}, map[*Block][]tensorKey{}
	}
	m.byTiling[key] = value
	m.byTensor[key.tensor] = append(m.byTensor[key.tensor], key)
	m.count.Add(1)
}

// drop forgets the maps of a tensor, and returns their blocks.
func (m *tensorMaps) drop(tensor *Block) (blocks []*Block) {
	if m.count.Load() == 0 {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range m.byTensor[tensor] {
		blocks = append(blocks, m.byTiling[key].block)
		delete(m.byTiling, key)
	}
	delete(m.byTensor, tensor)
	m.count.Add(-int64(len(blocks)))
	return blocks
}

// exclude removes the maps' own blocks from a list.
func (m *tensorMaps) exclude(blocks []*Block) []*Block {
	m.mu.Lock()
	defer m.mu.Unlock()
	own := map[*Block]bool{}
	for _, each := range m.byTiling {
		own[each.block] = true
	}
	return slices.DeleteFunc(blocks, func(b *Block) bool { return own[b] })
}
