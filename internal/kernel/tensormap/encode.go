package tensormap

import (
	"encoding/binary"

	"github.com/cuasync/cuasync/internal/driver"
)

// The emulator's tensor map is sixteen little-endian words.
const (
	wordBase    = 0
	wordMagic   = 1
	wordKinds   = 2 // a byte for the rank and for each enumeration
	wordDims    = 3 // each holds a dimension, above its box side and step
	wordStrides = wordDims + MaxRank

	magic = 0x31_50_41_4d_53_4e_45_54 // "TENSMAP1"
)

func word(m *driver.TensorMap, i uint32) []byte { return m[8*i:][:8] }

// Encode validates t and writes the emulator's form of it. Equal tilings give
// equal bytes, whatever their arrays hold beyond the rank.
func Encode(dst *driver.TensorMap, t *driver.TensorTiling) error {
	if err := Validate(t); err != nil {
		return err
	}
	used := *t
	clear(used.Dims[t.Rank:])
	clear(used.Box[t.Rank:])
	clear(used.Steps[t.Rank:])
	clear(used.Strides[t.Rank-1:])
	pack(dst, &used)
	return nil
}

// Decode reverses [Encode]. It refuses bytes that do not hold a valid tiling.
func Decode(m *driver.TensorMap) (driver.TensorTiling, error) {
	if binary.LittleEndian.Uint64(word(m, wordMagic)) != magic {
		return driver.TensorTiling{}, invalid("these 128 bytes were not written by cuTensorMapEncodeTiled or tensormap.replace")
	}
	t := unpack(m)
	return t, Validate(&t)
}

func pack(dst *driver.TensorMap, t *driver.TensorTiling) {
	*dst = driver.TensorMap{}
	binary.LittleEndian.PutUint64(word(dst, wordBase), uint64(t.Base))
	binary.LittleEndian.PutUint64(word(dst, wordMagic), magic)
	for i, kind := range kinds(t) {
		word(dst, wordKinds)[i] = byte(*kind)
	}
	for i := range uint32(len(t.Dims)) {
		binary.LittleEndian.PutUint64(word(dst, wordDims+i), t.Dims[i]<<24|uint64(t.Box[i])<<8|uint64(t.Steps[i]))
	}
	for i := range uint32(len(t.Strides)) {
		binary.LittleEndian.PutUint64(word(dst, wordStrides+i), t.Strides[i])
	}
}

func unpack(m *driver.TensorMap) (t driver.TensorTiling) {
	t.Base = driver.Ptr(binary.LittleEndian.Uint64(word(m, wordBase)))
	for i, kind := range kinds(&t) {
		*kind = uint32(word(m, wordKinds)[i])
	}
	for i := range uint32(len(t.Dims)) {
		w := binary.LittleEndian.Uint64(word(m, wordDims+i))
		t.Dims[i], t.Box[i], t.Steps[i] = w>>24, uint32(uint16(w>>8)), uint32(uint8(w))
	}
	for i := range uint32(len(t.Strides)) {
		t.Strides[i] = binary.LittleEndian.Uint64(word(m, wordStrides+i))
	}
	return t
}

func kinds(t *driver.TensorTiling) [6]*uint32 {
	return [...]*uint32{&t.Rank, &t.DataType, &t.Interleave, &t.Swizzle, &t.L2Promotion, &t.OutOfBoundsFill}
}
