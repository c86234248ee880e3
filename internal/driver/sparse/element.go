package sparse

import (
	"encoding/binary"
	"math"
	"reflect"
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/fp"
)

// Type is a cudaDataType_t.
type Type int32

// The element types that MLIR passes.
const (
	F32         Type = 0
	F64         Type = 1
	F16         Type = 2
	I8          Type = 3
	ComplexF32  Type = 4
	ComplexF64  Type = 5
	ComplexF16  Type = 6
	ComplexI8   Type = 7
	I32         Type = 10
	ComplexI32  Type = 11
	BF16        Type = 14
	ComplexBF16 Type = 15
	I16         Type = 20
	ComplexI16  Type = 21
)

// class is the kind of number that a type holds. Real integers have no bit set.
type class uint8

const (
	isFloat class = 1 << iota
	isComplex
)

// layout is how a type stores each of its one or two parts.
type layout struct {
	name      string
	class     class
	partBytes int
	format    fp.Format // of a float
}

var layouts = func() map[Type]layout {
	all := map[Type]layout{
		F16: {"f16", isFloat, 2, fp.F16}, BF16: {"bf16", isFloat, 2, fp.BF16},
		F32: {"f32", isFloat, 4, fp.F32}, F64: {"f64", isFloat, 8, fp.F64},
		I8: {name: "i8", partBytes: 1}, I16: {name: "i16", partBytes: 2}, I32: {name: "i32", partBytes: 4},
	}
	for pair, part := range map[Type]Type{
		ComplexF16: F16, ComplexBF16: BF16, ComplexF32: F32, ComplexF64: F64, ComplexI8: I8, ComplexI16: I16, ComplexI32: I32,
	} {
		l := all[part]
		l.name, l.class = "complex<"+l.name+">", l.class|isComplex
		all[pair] = l
	}
	return all
}()

func (t Type) String() string { return layouts[t].name }
func (t Type) known() bool    { return layouts[t].partBytes > 0 }
func (t Type) class() class   { return layouts[t].class }

// Bytes is the size of an element.
func (t Type) Bytes() int64 {
	l := layouts[t]
	if l.class&isComplex != 0 {
		return 2 * int64(l.partBytes)
	}
	return int64(l.partBytes)
}

// One returns the bytes of the number 1.
func (t Type) One() (one [16]byte) {
	l := layouts[t]
	l.store(one[:], 1)
	return one
}

// Widened is the type in which sums of t are kept: 16-bit floats get 32 bits.
func (t Type) Widened() Type {
	switch t {
	case F16, BF16:
		return F32
	case ComplexF16, ComplexBF16:
		return ComplexF32
	default:
		return t
	}
}

func (l *layout) loadPart(memory []byte) float64 {
	var word [8]byte
	copy(word[:], memory[:l.partBytes])
	bits := binary.LittleEndian.Uint64(word[:])
	if l.class&isFloat != 0 {
		return l.format.Decode(bits)
	}
	unused := 64 - 8*l.partBytes
	return float64(int64(bits) << unused >> unused)
}

// storePart rounds a float to nearest, and wraps an integer around.
func (l *layout) storePart(memory []byte, x float64) {
	var bits uint64
	if l.class&isFloat != 0 {
		bits = l.format.Encode(x, fp.NearestEven)
	} else {
		bits = uint64(int64(math.Mod(x, 1<<32)))
	}
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], bits)
	copy(memory[:l.partBytes], word[:])
}

// load returns the first element. A complex128 holds one of any type exactly.
func (l *layout) load(memory []byte) complex128 {
	if l.class&isComplex != 0 {
		return complex(l.loadPart(memory), l.loadPart(memory[l.partBytes:]))
	}
	return complex(l.loadPart(memory), 0)
}

func (l *layout) store(memory []byte, z complex128) {
	l.storePart(memory, real(z))
	if l.class&isComplex != 0 {
		l.storePart(memory[l.partBytes:], imag(z))
	}
}

// number is a Go type that products are computed in.
type number interface {
	int32 | float32 | float64 | complex64 | complex128
}

// arithmetic converts between T and the elements in memory.
type arithmetic[T number] struct {
	native Type // whose elements are Ts already
	narrow func(complex128) T
	widen  func(T) complex128
}

func realArithmetic[T int32 | float32 | float64](native Type) arithmetic[T] {
	return arithmetic[T]{native, func(z complex128) T { return T(real(z)) }, func(x T) complex128 { return complex(float64(x), 0) }}
}

func complexArithmetic[T complex64 | complex128](native Type) arithmetic[T] {
	return arithmetic[T]{native, func(z complex128) T { return T(z) }, func(x T) complex128 { return complex128(x) }}
}

// decode returns an array's elements: the memory itself, if they are native.
func (a arithmetic[T]) decode(memory []byte, t Type) []T {
	if t == a.native {
		return view[T](memory)
	}
	l, size := layouts[t], int(t.Bytes())
	values := make([]T, len(memory)/size)
	for i := range values {
		values[i] = a.narrow(l.load(memory[i*size:]))
	}
	return values
}

// encode stores what decode returned.
func (a arithmetic[T]) encode(memory []byte, t Type, values []T) {
	if t == a.native {
		return
	}
	l, size := layouts[t], int(t.Bytes())
	for i, x := range values {
		l.store(memory[i*size:], a.widen(x))
	}
}

// view is the package's only unsafe conversion. The memory is aligned for T.
func view[T number | uint16 | int64](memory []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/int(reflect.TypeFor[T]().Size()))
}

// indices is an array of positions or coordinates.
type indices struct {
	Array
	memory []byte
}

// read fills to with the indices from the given one on.
func (x *indices) read(to []int, from int) {
	switch x.Alignment {
	case 2:
		convert(to, view[uint16](x.memory)[from:][:len(to)])
	case 4:
		convert(to, view[int32](x.memory)[from:][:len(to)])
	default:
		convert(to, view[int64](x.memory)[from:][:len(to)])
	}
}

// write stores values from the given index on.
func (x *indices) write(at int, values []int) {
	switch x.Alignment {
	case 2:
		convert(view[uint16](x.memory)[at:], values)
	case 4:
		convert(view[int32](x.memory)[at:], values)
	default:
		convert(view[int64](x.memory)[at:], values)
	}
}

func convert[To, From int | uint16 | int32 | int64](to []To, from []From) {
	to = to[:len(from)]
	for i, x := range from {
		to[i] = To(x)
	}
}
