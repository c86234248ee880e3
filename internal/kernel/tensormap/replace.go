package tensormap

import (
	"math"

	"github.com/cuasync/cuasync/internal/driver"
)

// A Field is a part of a tensor map that a kernel can change with tensormap.replace.
type Field struct {
	Name string // as PTX spells it
	// Wide is set if the new value has 64 bits rather than 32.
	Wide bool
	// PerDimension is set if the instruction also names a dimension.
	PerDimension bool
	// Choices is the number of values of an enumeration, and otherwise zero.
	Choices uint64

	set func(t *driver.TensorTiling, dimension int, value uint64)
}

// Fields lists the fields of compute capability 9.0. A value that is too large for
// the encoding is clamped to one that [Validate] still refuses.
var Fields = []Field{
	{Name: "global_address", Wide: true, set: func(t *driver.TensorTiling, _ int, v uint64) { t.Base = driver.Ptr(v) }},
	{Name: "rank", set: func(t *driver.TensorTiling, _ int, v uint64) { t.Rank = uint32(min(v+1, math.MaxUint8)) }},
	{Name: "box_dim", PerDimension: true, set: func(t *driver.TensorTiling, i int, v uint64) { t.Box[i] = uint32(min(v, math.MaxUint16)) }},
	{Name: "global_dim", PerDimension: true, set: func(t *driver.TensorTiling, i int, v uint64) { t.Dims[i] = v }},
	{Name: "global_stride", Wide: true, PerDimension: true, set: func(t *driver.TensorTiling, i int, v uint64) {
		if i < len(t.Strides) { // PTX also takes the last dimension, which needs no stride.
			t.Strides[i] = v
		}
	}},
	{Name: "element_stride", PerDimension: true, set: func(t *driver.TensorTiling, i int, v uint64) { t.Steps[i] = uint32(min(v, math.MaxUint8)) }},
	{Name: "elemtype", Choices: uint64(len(ptxDataTypes)), set: func(t *driver.TensorTiling, _ int, v uint64) { t.DataType = ptxDataTypes[v] }},
	{Name: "interleave_layout", Choices: 3, set: func(t *driver.TensorTiling, _ int, v uint64) { t.Interleave = uint32(v) }},
	{Name: "swizzle_mode", Choices: 4, set: func(t *driver.TensorTiling, _ int, v uint64) { t.Swizzle = uint32(v) }},
	{Name: "fill_mode", Choices: 2, set: func(t *driver.TensorTiling, _ int, v uint64) { t.OutOfBoundsFill = uint32(v) }},
}

// ptxDataTypes lists the types as PTX numbers them, which is not as cuda.h does.
var ptxDataTypes = [...]uint32{Uint8, Uint16, Uint32, Int32, Uint64, Int64, Float16, Float32, Float32FTZ, Float64, BFloat16, TFloat32, TFloat32FTZ}

// Replace changes one field of a map. A kernel may build a whole map in this way,
// starting from zeros, so the map need not be valid until a copy uses it.
func (f *Field) Replace(m *driver.TensorMap, dimension int, value uint64) {
	t := unpack(m)
	f.set(&t, dimension, value)
	pack(m, &t)
}
