package memory

import "C"

import (
	"unsafe"

	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

//export goTensorMapEncodeTiled
func goTensorMapEncodeTiled(out unsafe.Pointer, dataType, rank uint32, base uintptr, dims, strides *uint64, box, steps *uint32,
	interleave, swizzle, l2Promotion, outOfBoundsFill uint32,
) result {
	return core.InCurrent(func(c *core.Context) error {
		if out == nil || uintptr(out)%tensormap.Alignment != 0 {
			return driver.ErrInvalidValue.Errorf("the tensor map's address, %p, is not a multiple of %d", out, tensormap.Alignment)
		}
		if dims == nil || box == nil || steps == nil || strides == nil && rank > 1 {
			return driver.ErrInvalidValue.Errorf("an array of the tensor map is null")
		}
		t := driver.TensorTiling{
			DataType: dataType, Rank: rank, Base: driver.Ptr(base),
			Interleave: interleave, Swizzle: swizzle, L2Promotion: l2Promotion, OutOfBoundsFill: outOfBoundsFill,
		}
		if rank >= 1 && int(rank) <= len(t.Dims) {
			copy(t.Dims[:], unsafe.Slice(dims, rank))
			copy(t.Strides[:], unsafe.Slice(strides, rank-1))
			copy(t.Box[:], unsafe.Slice(box, rank))
			copy(t.Steps[:], unsafe.Slice(steps, rank))
		}
		return c.EncodeTensorMap((*driver.TensorMap)(out), &t)
	})
}

//export goTensorMapReplaceAddress
func goTensorMapReplaceAddress(tensorMap unsafe.Pointer, base uintptr) result {
	return core.InCurrent(func(c *core.Context) error {
		if tensorMap == nil {
			return driver.ErrInvalidValue
		}
		t, err := tensormap.Decode((*driver.TensorMap)(tensorMap))
		if err != nil {
			return driver.ErrInvalidValue.Errorf("%w", err)
		}
		t.Base = driver.Ptr(base)
		return c.EncodeTensorMap((*driver.TensorMap)(tensorMap), &t)
	})
}
