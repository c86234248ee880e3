//go:build cgo && linux

package lowered

import (
	"math/bits"
	"unsafe"

	"github.com/cuasync/cuasync/cuda"
	"github.com/cuasync/cuasync/internal/device/backend"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/plain"
)

// Shape has one entry for each of a memref's dimensions, outermost first.
type Shape interface {
	[1]int | [2]int | [3]int | [4]int | [5]int | [6]int
}

// Memref is MLIR's descriptor of a ranked memref. It holds no Go pointer, so C may be
// given its address. Offset and Strides count elements. To pass a memref of rank 0,
// use one of rank 1 with one element.
//
// A Memref only describes memory, and does not own it. Pass the zero value to a function
// that returns a memref, which fills it in.
type Memref[T cuda.Elem, S Shape] struct {
	Allocated, Aligned uintptr
	Offset             int
	Sizes, Strides     S
}

// MemrefOf describes all of a buffer as a memref in row-major order. The buffer must be
// of [cuda.DefaultRuntime]. Host code can touch the elements only if it is pinned or managed.
//
// The caller still owns the buffer, and frees it once the lowered code is done with it.
// That code has streams of its own, so order it after earlier work on the buffer: with
// [TokenArg], with [OnStream], or by synchronizing first.
func MemrefOf[T cuda.Elem, S Shape](b cuda.Buffer[T], sizes S) (*Memref[T, S], error) {
	if err := b.Err(); err != nil {
		return nil, err
	}
	strides, length, ok := rowMajor(sizes)
	if !ok || length != b.Len() {
		return nil, driver.ErrInvalidValue.Errorf("a buffer of %d elements cannot be a memref of sizes %v", b.Len(), sizes)
	}
	return &Memref[T, S]{Allocated: b.Addr(), Aligned: b.Addr(), Sizes: sizes, Strides: strides}, nil
}

// Arg is what to pass to a function's _mlir_ciface_ form, for an argument or a result.
func (m *Memref[T, S]) Arg() unsafe.Pointer { return unsafe.Pointer(m) }

// Buffer takes over a memref that lowered code made with gpu.alloc, which must be whole
// and in row-major order. Call it once the work that fills the memref is done, or make
// a stream wait for that work. The caller frees the buffer. Memory that already belongs to
// a [cuda.Buffer] is refused, as when a function returns its own argument.
func (m *Memref[T, S]) Buffer() (cuda.Buffer[T], error) {
	address, length, err := m.extent()
	if err != nil || length == 0 {
		return cuda.Buffer[T]{}, err
	}
	return cuda.AdoptMemory[T](address, length)
}

// Host views a memref in host or managed memory as a slice, without copying or waiting. It
// must be in row-major order. If it is from memref.alloc, pass Allocated to C's free when done.
func (m *Memref[T, S]) Host() ([]T, error) {
	address, length, err := m.extent()
	if err != nil || length == 0 {
		return nil, err
	}
	if rt := backend.SharedIfOpen(); rt != nil && !rt.HostCanAddress(driver.Ptr(address)) {
		return nil, driver.ErrInvalidValue.Errorf("the host cannot address device memory; read it through a cuda.Buffer")
	}
	return unsafe.Slice(*(**T)(unsafe.Pointer(&address)), length), nil
}

func (m *Memref[T, S]) extent() (address uintptr, length int, err error) {
	if err := plain.Check[T](); err != nil {
		return 0, 0, err
	}
	strides, length, ok := rowMajor(m.Sizes)
	for i := range len(strides) {
		ok = ok && (length == 0 || m.Sizes[i] == 1 || m.Strides[i] == strides[i])
	}
	if !ok {
		return 0, 0, driver.ErrInvalidValue.Errorf("a memref of sizes %v and strides %v is not contiguous in row-major order", m.Sizes, m.Strides)
	}
	var element T
	return m.Aligned + uintptr(m.Offset)*unsafe.Sizeof(element), length, nil
}

// rowMajor returns the strides and the number of elements for some sizes, if those are valid.
func rowMajor[S Shape](sizes S) (strides S, length int, ok bool) {
	length = 1
	for i := len(sizes) - 1; i >= 0; i-- {
		strides[i] = length
		high, low := bits.Mul(uint(length), uint(sizes[i]))
		if length = int(low); sizes[i] < 0 || high != 0 || length < 0 {
			return strides, 0, false
		}
	}
	return strides, length, true
}
