//go:build cgo

package gpu

import (
	"math"
	"slices"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
)

// maxMemrefRank only keeps a wild rank from being read as a length.
const maxMemrefRank = 1024

// memref is a view of MLIR's ranked descriptor. The offset and strides count elements.
type memref struct {
	allocated, aligned driver.Ptr
	offset             int64
	sizes, strides     []int64
}

func readMemref(rank int64, descriptor unsafe.Pointer) (memref, error) {
	if descriptor == nil || rank < 0 || rank > maxMemrefRank {
		return memref{}, driver.ErrInvalidValue.Errorf("%p is no memref descriptor of rank %d", descriptor, rank)
	}
	words := unsafe.Slice((*int64)(descriptor), 3+2*rank)
	m := memref{driver.Ptr(words[0]), driver.Ptr(words[1]), words[2], words[3 : 3+rank], words[3+rank:]}
	if slices.ContainsFunc(m.sizes, func(size int64) bool { return size < 0 }) {
		return memref{}, driver.ErrInvalidValue.Errorf("a memref has the sizes %v", m.sizes)
	}
	return m, nil
}

// element returns the address that lies the given number of elements past the first.
func (m memref) element(index, elementBytes int64) driver.Ptr {
	return m.aligned + driver.Ptr((m.offset+index)*elementBytes)
}

// memrefExtent returns the bytes from a memref's lowest element to its highest,
// whatever its strides.
func memrefExtent(rank int64, descriptor unsafe.Pointer, elementBytes int64) (start driver.Ptr, bytes uint64, err error) {
	m, err := readMemref(rank, descriptor)
	if err != nil || slices.Contains(m.sizes, 0) {
		return m.element(0, elementBytes), 0, err
	}
	var low, high int64
	estimate := float64(elementBytes) // cannot overflow
	for i, size := range m.sizes {
		reach := (size - 1) * m.strides[i]
		low, high = low+min(reach, 0), high+max(reach, 0)
		estimate += float64(size-1) * math.Abs(float64(m.strides[i])) * float64(elementBytes)
	}
	if elementBytes <= 0 || estimate > math.MaxInt64/2 {
		return 0, 0, driver.ErrInvalidValue.Errorf("a memref has the sizes %v and strides %v, and elements of %d bytes",
			m.sizes, m.strides, elementBytes)
	}
	return m.element(low, elementBytes), uint64((high - low + 1) * elementBytes), nil
}
