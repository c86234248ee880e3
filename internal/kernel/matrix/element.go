package matrix

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/cuasync/cuasync/internal/kernel/fp"
)

// An Element is the type of a matrix's entries. Every value of every one is
// exact as a float64.
type Element struct {
	Name string
	Bits int
}

// The element types, which are compared by address.
var (
	F16  = &Element{"f16", 16}
	BF16 = &Element{"bf16", 16}
	TF32 = &Element{"tf32", 32}
	F32  = &Element{"f32", 32}
	F64  = &Element{"f64", 64}
	E4M3 = &Element{"e4m3", 8}
	E5M2 = &Element{"e5m2", 8}
	S32  = &Element{"s32", 32}
	S8   = &Element{"s8", 8}
	U8   = &Element{"u8", 8}
	S4   = &Element{"s4", 4}
	U4   = &Element{"u4", 4}
	B1   = &Element{"b1", 1}
)

// Elements lists the element types.
var Elements = []*Element{F16, BF16, TF32, F32, F64, E4M3, E5M2, S32, S8, U8, S4, U4, B1}

func (e *Element) perRegister() int { return max(1, 32/e.Bits) }

// narrowValues holds the value of each code of the types of up to 8 bits.
var narrowValues = map[*Element]*[256]float64{
	E4M3: tabulate(func(code uint8) float64 { return fp.E4M3.Decode(uint64(code)) }),
	E5M2: tabulate(func(code uint8) float64 { return fp.E5M2.Decode(uint64(code)) }),
	S8:   tabulate(func(code uint8) float64 { return float64(int8(code)) }),
	U8:   tabulate(func(code uint8) float64 { return float64(code) }),
	S4:   tabulate(func(code uint8) float64 { return float64(int8(code<<4) >> 4) }),
	U4:   tabulate(func(code uint8) float64 { return float64(code & 15) }),
	B1:   tabulate(func(code uint8) float64 { return float64(code & 1) }),
}

func tabulate(value func(uint8) float64) *[256]float64 {
	var table [256]float64
	for code := range table {
		table[code] = value(uint8(code))
	}
	return &table
}

var halfValues = sync.OnceValue(func() *[1 << 16]float32 {
	var table [1 << 16]float32
	for code := range table {
		table[code] = fp.HalfToFloat32(uint16(code))
	}
	return &table
})

const (
	tf32Bits = 0xffffe000 // tensor cores ignore the rest of a tf32 operand
	nan32    = 0x7fffffff // the NaN that the device produces
)

var le = binary.LittleEndian

// unpack fills a row-major matrix from the fragment's bytes.
func (f *Fragment) unpack(matrix []float64, src []byte) {
	switch e := f.Element; e {
	case F16:
		values := halfValues()
		for i, place := range f.places {
			matrix[place] = float64(values[le.Uint16(src[2*i:2*i+2])])
		}
	case BF16:
		for i, place := range f.places {
			matrix[place] = float64(fp.BFloatToFloat32(le.Uint16(src[2*i : 2*i+2])))
		}
	case F32, TF32:
		keep := uint32(math.MaxUint32)
		if e == TF32 {
			keep = tf32Bits
		}
		for i, place := range f.places {
			matrix[place] = float64(math.Float32frombits(le.Uint32(src[4*i:4*i+4]) & keep))
		}
	case S32:
		for i, place := range f.places {
			matrix[place] = float64(int32(le.Uint32(src[4*i : 4*i+4])))
		}
	case F64:
		for i, place := range f.places {
			matrix[place] = math.Float64frombits(le.Uint64(src[8*i : 8*i+8]))
		}
	default:
		values := narrowValues[e]
		for i, place := range f.places {
			bit := uint(i * e.Bits)
			matrix[place] = values[src[bit/8]>>(bit%8)]
		}
	}
}

// pack rounds a row-major matrix into an accumulator fragment's bytes.
// Integers wrap.
func (f *Fragment) pack(dst []byte, matrix []float64) {
	switch f.Element {
	case F16:
		for i, place := range f.places {
			le.PutUint16(dst[2*i:2*i+2], uint16(fp.F16.Encode(matrix[place], fp.NearestEven)))
		}
	case F32:
		for i, place := range f.places {
			bits := math.Float32bits(float32(matrix[place]))
			if math.IsNaN(matrix[place]) {
				bits = nan32
			}
			le.PutUint32(dst[4*i:4*i+4], bits)
		}
	case S32:
		for i, place := range f.places {
			le.PutUint32(dst[4*i:4*i+4], uint32(int64(matrix[place])))
		}
	case F64:
		for i, place := range f.places {
			le.PutUint64(dst[8*i:8*i+8], math.Float64bits(matrix[place]))
		}
	}
}
