package device

import (
	"context"
	"unsafe"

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

// TensorMap returns the address of an encoded tiling in device memory, which work
// on any stream may use. Equal tilings share one. It lasts until the block that
// starts at allocation is freed or, if there is none, as long as the device.
func (d *Device) TensorMap(t *driver.TensorTiling, allocation driver.Ptr) (driver.Ptr, error) {
	p := &d.memory
	p.mu.Lock()
	key := tensorKey{p.live[allocation], *t}
	b := p.byTiling[key]
	p.mu.Unlock()
	if b != nil {
		return b.ptr, nil
	}
	s := d.NewStream()
	defer s.Close()
	b, err := s.uploadTensorMap(t)
	if err != nil {
		return 0, err
	}
	if first := p.keepTensorMap(key, b); first != b {
		return first.ptr, s.Free(b)
	}
	return b.ptr, nil
}

func (s *Stream) uploadTensorMap(t *driver.TensorTiling) (*Block, error) {
	encoded := new(driver.TensorMap)
	if err := s.dev.EncodeTensorMap(encoded, t); err != nil {
		return nil, err
	}
	b, err := s.Alloc(driver.DeviceMemory, uint64(len(encoded)))
	if err != nil {
		return nil, err
	}
	source := unsafe.Pointer(encoded)
	if err = s.Copy(b.ptr, driver.Ptr(source), b.bytes, source); err == nil {
		err = s.Synchronize(context.Background())
	}
	if err != nil {
		_ = s.Free(b) // The first error is the one to tell.
		return nil, err
	}
	return b, nil
}

// tensorMaps is the part of a memoryPool that knows the device copies of tensor maps.
type tensorMaps struct {
	byTiling map[tensorKey]*Block
	byTensor map[*Block][]tensorKey
}

type tensorKey struct {
	tensor *Block // nil for memory that is not ours
	tiling driver.TensorTiling
}

// keepTensorMap returns b, unless another goroutine was first.
func (p *memoryPool) keepTensorMap(key tensorKey, b *Block) *Block {
	p.mu.Lock()
	defer p.mu.Unlock()
	if first := p.byTiling[key]; first != nil {
		return first
	}
	if p.byTiling == nil {
		p.byTiling, p.byTensor = map[tensorKey]*Block{}, map[*Block][]tensorKey{}
	}
	p.byTiling[key] = b
	p.byTensor[key.tensor] = append(p.byTensor[key.tensor], key)
	return b
}

func (m *tensorMaps) dropTensorMaps(tensor *Block) (copies []*Block) {
	for _, key := range m.byTensor[tensor] {
		copies = append(copies, m.byTiling[key])
		delete(m.byTiling, key)
	}
	delete(m.byTensor, tensor)
	return copies
}
