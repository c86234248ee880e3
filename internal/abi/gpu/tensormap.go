package gpu

// #include "gpu.h"
import "C"

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/device/tensormaps"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

var tensorMaps tensormaps.Cache

func newTiling(format *C.struct_gpu_tensor_format, rank int64) (*driver.TensorTiling, error) {
	if rank < 1 || rank > tensormap.MaxRank {
		return nil, driver.ErrInvalidValue.Errorf("tensorRank is %d; it must be from 1 to %d", rank, tensormap.MaxRank)
	}
	return &driver.TensorTiling{
		DataType: uint32(format._type), Rank: uint32(rank), Interleave: uint32(format.interleave), Swizzle: uint32(format.swizzle),
		L2Promotion: uint32(format.l2_promotion), OutOfBoundsFill: uint32(format.out_of_bounds_fill),
	}, nil
}

func failTiling(err error) { process.Fail(fmt.Errorf("encoding a tensor map: %w", err)) }

//export goEncodeTensorMap
func goEncodeTensorMap(dst unsafe.Pointer, format *C.struct_gpu_tensor_format, rank C.uint32_t, base C.uintptr_t,
	dims, strides *C.uint64_t, box, steps *C.uint32_t, ordinal C.uint32_t,
) {
	defer process.Guard()
	t, err := newTiling(format, int64(rank))
	switch {
	case err != nil:
	case dst == nil || uintptr(dst)%tensormap.Alignment != 0:
		err = driver.ErrInvalidValue.Errorf("tensorMap is %p; it must be aligned to %d bytes", dst, tensormap.Alignment)
	case dims == nil || box == nil || steps == nil || strides == nil && rank > 1:
		err = driver.ErrInvalidValue.Errorf("one of globalDim, globalStrides, boxDim and elementStrides is null")
	}
	if err != nil {
		failTiling(err)
		return
	}
	t.Base = driver.Ptr(base)
	copy(t.Dims[:], unsafe.Slice((*uint64)(dims), rank))
	copy(t.Strides[:], unsafe.Slice((*uint64)(strides), rank-1))
	copy(t.Box[:], unsafe.Slice((*uint32)(box), rank))
	copy(t.Steps[:], unsafe.Slice((*uint32)(steps), rank))
	if d, err := gpus().Device(int(ordinal)); succeeded(err) {
		submitted(tensormaps.Encode(d, (*driver.TensorMap)(dst), t))
	}
}

//export goMemrefTensorMap
func goMemrefTensorMap(rank C.int64_t, descriptor unsafe.Pointer, format *C.struct_gpu_tensor_format,
	box *C.int64_t, ordinal C.uint32_t, result *C.uintptr_t,
) C.uint64_t {
	defer process.Guard()
	t, err := newTiling(format, int64(rank))
	var m memref
	if err == nil {
		m, err = readMemref(int64(rank), descriptor)
	}
	if err == nil {
		err = m.describe(t, (*int64)(box))
	}
	if err != nil {
		failTiling(err)
		return noWait
	}
	d, err := gpus().Device(int(ordinal))
	if !succeeded(err) {
		return noWait
	}
	return retry(func() async.Awaitable {
		address, wait, err := tensorMaps.TryAddress(d, t, m.allocated)
		submitted(err)
		*result = C.uintptr_t(address)
		return wait
	})
}

// describe fills in a tiling's shape. The driver's dimensions run the other way round.
func (m memref) describe(t *driver.TensorTiling, box *int64) error {
	rank, elementBytes := len(m.sizes), int64(tensormap.ElementSize(t.DataType))
	if box == nil {
		return driver.ErrInvalidValue.Errorf("boxDim is null")
	}
	if stride := m.strides[rank-1]; stride != 1 {
		return driver.ErrInvalidValue.Errorf("the memref's innermost stride is %d; it must be 1", stride)
	}
	t.Base = m.element(0, elementBytes)
	for from, side := range unsafe.Slice(box, rank) {
		i := rank - 1 - from
		if uint64(side) > math.MaxUint32 {
			return driver.ErrInvalidValue.Errorf("boxDim[%d] is %d, which is out of range", i, side)
		}
		t.Dims[i], t.Box[i], t.Steps[i] = uint64(m.sizes[from]), uint32(side), 1
		if i > 0 {
			t.Strides[i-1] = uint64(m.strides[from] * elementBytes)
		}
	}
	return nil
}
