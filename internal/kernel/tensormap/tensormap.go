// Package tensormap holds the rules of tiled tensor maps: which arguments
// cuTensorMapEncodeTiled accepts on a compute capability 9.0 device, the
// emulator's encoding of them, and where a bulk tensor copy puts each byte.
package tensormap

// The values of CUtensorMapDataType that compute capability 9.0 supports.
const (
	Uint8 uint32 = iota
	Uint16
	Uint32
	Int32
	Uint64
	Int64
	Float16
	Float32
	Float64
	BFloat16
	Float32FTZ
	TFloat32
	TFloat32FTZ
)

// The values of CUtensorMapInterleave.
const (
	InterleaveNone uint32 = iota
	Interleave16B
	Interleave32B
)

// The values of CUtensorMapSwizzle that compute capability 9.0 supports.
const (
	SwizzleNone uint32 = iota
	Swizzle32B
	Swizzle64B
	Swizzle128B
)

// The values of CUtensorMapFloatOOBfill.
const (
	FillZero uint32 = iota
	FillNaN
)

const (
	// MaxRank is the most dimensions that a tensor map may have.
	MaxRank = 5
	// Alignment is what the address of an encoded tensor map is a multiple of.
	Alignment = 64
	// MaxRowBytes is the longest that the innermost side of a box may be.
	MaxRowBytes = maxBox * 8
)

var elementSizes = [...]int{
	Uint8: 1, Uint16: 2, Uint32: 4, Int32: 4, Uint64: 8, Int64: 8,
	Float16: 2, Float32: 4, Float64: 8, BFloat16: 2, Float32FTZ: 4, TFloat32: 4, TFloat32FTZ: 4,
}

// ElementSize returns the bytes in one element of a CUtensorMapDataType. It is
// 0 for an unknown type and for the packed 4- and 6-bit ones, which [Validate]
// refuses.
func ElementSize(dataType uint32) int {
	if dataType >= uint32(len(elementSizes)) {
		return 0
	}
	return elementSizes[dataType]
}

// ChunkBytes is the unit that a swizzle moves.
const ChunkBytes = 16

// SwizzleSpan returns the bytes within which a swizzle permutes chunks.
func SwizzleSpan(swizzle uint32) uint32 { return ChunkBytes << (swizzle % 4) }

// Swizzle returns where a swizzle moves a shared address. The pattern follows
// the address itself, not the offset in a tile: bits 7 and up flip bits 4 and up.
func Swizzle(swizzle, address uint32) uint32 {
	return address ^ address>>3&(SwizzleSpan(swizzle)-ChunkBytes)
}
