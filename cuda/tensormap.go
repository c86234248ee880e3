package cuda

import (
	"fmt"
	"math/bits"
	"reflect"
	"slices"
	"unsafe"

	"github.com/cuasync/cuasync/internal/device/tensormaps"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

// Tiling describes a tensor of up to five dimensions, and the box of it that one
// bulk copy moves. As in CUDA, dimensions run from the innermost outwards: a matrix
// stored by rows has Dims {columns, rows}. All sizes count elements.
type Tiling struct {
	// Dims is the size of the tensor, and Box the size of one copy.
	Dims, Box []int
	// Strides is the distance between neighbours in each dimension after the first. Each
	// must come to a multiple of 16 bytes. If it is nil, the tensor has no gaps.
	Strides []int
	// Steps makes a copy take every nth element in each dimension. If it is nil, a copy
	// takes them all.
	Steps []int

	// SwizzleBytes is 0, 32, 64 or 128: the span within which the box's 16-byte chunks
	// are permuted in shared memory, to avoid bank conflicts.
	SwizzleBytes int
	// InterleaveBytes is 0, 16 or 32, for layouts such as NC/8HWC8.
	InterleaveBytes int
	// L2PromotionBytes is 0, 64, 128 or 256: how much the L2 cache fetches at a time.
	L2PromotionBytes int
	// FillNaN makes floating-point elements outside the tensor load as NaN, not zero.
	FillNaN bool
}

// TensorMap is a CUtensorMap, which kernels give to cp.async.bulk.tensor on compute
// capability 9.0 and later. It never changes, needs no closing, and is valid until its
// buffer is freed.
type TensorMap struct {
	encoded driver.TensorMap // first, so that an Arg's ref points at it
	owner   *resource
}

// NewTensorMap describes a tensor that starts at b's first element and lies within
// b. T is a floating-point type, or an integer type. On a GPU it needs a driver for
// CUDA 12.0 or later.
func NewTensorMap[T Elem](b Buffer[T], t Tiling) (*TensorMap, error) {
	dataType, ok := tensorDataType(reflect.TypeFor[T]())
	switch {
	case !ok:
		return nil, invalid("a tensor map's elements are numbers, not %v", reflect.TypeFor[T]())
	case b.owner == nil:
		return nil, invalid("the tensor's buffer is empty")
	case b.Err() != nil:
		return nil, b.Err()
	}
	tiling, err := t.forDriver(dataType)
	if err != nil {
		return nil, err
	}
	tiling.Base = b.address
	m, d := &TensorMap{owner: b.owner}, b.owner.device
	if !d.enter() {
		return nil, errDeviceClosed
	}
	defer d.leave()
	if err := tensormaps.Encode(d.inner, &m.encoded, &tiling); err != nil {
		return nil, err
	}
	if !fits(&tiling, b.bytes()) {
		return nil, invalid("a tensor of %v elements with strides of %v bytes does not fit in a buffer of %d elements",
			t.Dims, tiling.Strides[:tiling.Rank-1], b.length)
	}
	return m, nil
}

// Arg passes the map by value, for a parameter that CUDA C++ declares as
// const __grid_constant__ CUtensorMap. The launch treats it as a use of the buffer.
func (m *TensorMap) Arg() Arg {
	if m == nil {
		return Arg{}
	}
	return Arg{ref: unsafe.Pointer(m), size: uint32(len(m.encoded)), kind: tensorMapArg}
}

// Bytes is the encoded map. [Upload] it for a kernel that takes a pointer to one, as
// MLIR's do. As with [Buffer.Addr], nothing then checks that the buffer is still alive.
func (m *TensorMap) Bytes() [128]byte { return m.encoded }

func tensorDataType(t reflect.Type) (dataType uint32, ok bool) {
	switch t {
	case reflect.TypeFor[Float16]():
		return tensormap.Float16, true
	case reflect.TypeFor[BFloat16]():
		return tensormap.BFloat16, true
	}
	dataType, ok = tensorDataTypes[t.Kind()]
	return dataType, ok
}

// CUDA has no signed type under 32 bits here, and a copy does not need one.
var tensorDataTypes = map[reflect.Kind]uint32{
	reflect.Int8: tensormap.Uint8, reflect.Uint8: tensormap.Uint8, reflect.Int16: tensormap.Uint16, reflect.Uint16: tensormap.Uint16,
	reflect.Int32: tensormap.Int32, reflect.Uint32: tensormap.Uint32, reflect.Int64: tensormap.Int64, reflect.Uint64: tensormap.Uint64,
	reflect.Int: tensormap.Int64, reflect.Uint: tensormap.Uint64, reflect.Float32: tensormap.Float32, reflect.Float64: tensormap.Float64,
}

// forDriver converts the tiling, and leaves CUDA's limits to package tensormap.
func (t *Tiling) forDriver(dataType uint32) (out driver.TensorTiling, err error) {
	rank := len(t.Dims)
	switch {
	case rank < 1 || rank > tensormap.MaxRank:
		return out, invalid("a tensor has 1 to %d dimensions, not %d", tensormap.MaxRank, rank)
	case len(t.Box) != rank || t.Steps != nil && len(t.Steps) != rank || t.Strides != nil && len(t.Strides) != rank-1:
		return out, invalid("with %d dimensions, Box and Steps have %d entries, and Strides has %d", rank, rank, rank-1)
	case slices.Min(slices.Concat(t.Dims, t.Box, t.Strides, t.Steps)) < 0:
		return out, invalid("a tiling has a negative size: Dims %v, Box %v, Strides %v, Steps %v", t.Dims, t.Box, t.Strides, t.Steps)
	}
	out.DataType, out.Rank = dataType, uint32(rank)
	size := uint64(tensormap.ElementSize(dataType))
	stride := size
	for i, dim := range t.Dims {
		if i > 0 {
			if t.Strides != nil {
				stride = saturatingProduct(uint64(t.Strides[i-1]), size)
			}
			out.Strides[i-1] = stride
		}
		stride = saturatingProduct(stride, uint64(dim))
		out.Dims[i], out.Box[i], out.Steps[i] = uint64(dim), clamp32(t.Box[i]), 1
		if t.Steps != nil {
			out.Steps[i] = clamp32(t.Steps[i])
		}
	}
	if t.FillNaN {
		out.OutOfBoundsFill = tensormap.FillNaN
	}
	if out.Swizzle, err = choice("SwizzleBytes", t.SwizzleBytes, 0, 32, 64, 128); err != nil {
		return out, err
	}
	if out.Interleave, err = choice("InterleaveBytes", t.InterleaveBytes, 0, 16, 32); err != nil {
		return out, err
	}
	out.L2Promotion, err = choice("L2PromotionBytes", t.L2PromotionBytes, 0, 64, 128, 256)
	return out, err
}

// choice returns the position of a field's value among those allowed, which is its
// value in the driver's enumeration.
func choice(field string, value int, allowed ...int) (uint32, error) {
	i := slices.Index(allowed, value)
	if i < 0 {
		return 0, invalid("%s is %d, and must be one of %s", field, value, fmt.Sprint(slices.Clone(allowed)))
	}
	return uint32(i), nil
}

// fits reports whether a valid tiling's last element ends within so many bytes.
func fits(t *driver.TensorTiling, bytes uint64) bool {
	end := t.Dims[0] * uint64(tensormap.ElementSize(t.DataType))
	for i, stride := range t.Strides[:t.Rank-1] {
		end += saturatingProduct(t.Dims[i+1]-1, stride)
	}
	return end <= bytes
}

// saturatingProduct stops at a size beyond any memory, a few of which can still be added.
func saturatingProduct(a, b uint64) uint64 {
	const beyondMemory = 1 << 60
	if high, low := bits.Mul64(a, b); high == 0 {
		return min(low, beyondMemory)
	}
	return beyondMemory
}
