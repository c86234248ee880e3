package cuda

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/plain"
)

// Arg is one argument of a kernel, made by [Scalar], [Struct], [Buffer.Arg] or
// [TensorMap.Arg]. Making one allocates nothing, and it may be used in any number of
// launches. The zero value fits no parameter.
type Arg struct {
	bits uint64         // a scalar or an address
	ref  unsafe.Pointer // the *resource of a buffer, the bytes of a struct, or a *TensorMap
	size uint32
	kind argKind
}

// argKind has one bit for each kind, so a parameter can hold the set that it accepts.
// An Arg that is not valid has none.
type argKind uint32

const (
	integerArg argKind = 1 << iota // or an address
	floatArg
	structArg
	tensorMapArg

	inBits = integerArg | floatArg
	anyArg = inBits | structArg | tensorMapArg
)

const pointerBytes = 8

// Number is a type that [Scalar] can pass. Go's int and uint have 64 bits, unlike
// C's, so an untyped constant usually needs a type: Scalar(int32(5)).
type Number interface {
	~bool | ~int | ~int8 | ~int16 | ~int32 | ~int64 |
		~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr |
		Float16 | BFloat16 | ~float32 | ~float64
}

// Scalar passes a number. Its size must be the parameter's, and so must its kind:
// integer or floating-point.
func Scalar[T Number](v T) Arg {
	// Each instance keeps one case, and v stays in a register.
	a := Arg{size: uint32(unsafe.Sizeof(v)), kind: integerArg}
	switch p := unsafe.Pointer(&v); unsafe.Sizeof(v) {
	case 1:
		a.bits = uint64(*(*uint8)(p))
	case 2:
		a.bits = uint64(*(*uint16)(p))
		switch any(v).(type) {
		case Float16, BFloat16:
			a.kind = floatArg
		}
	case 4:
		a.bits = uint64(*(*uint32)(p))
	default:
		a.bits = *(*uint64)(p)
	}
	// With every bit set a float is NaN, the one value that differs from itself. Unlike
	// a type switch this covers named types, and costs an integer nothing.
	ones := ^uint64(0)
	if nan := *(*T)(unsafe.Pointer(&ones)); nan != nan {
		a.kind = floatArg
	}
	return a
}

// Struct passes a struct or array by value. Its size must be the parameter's, and
// nothing else is checked, so it can also pass an integer's bits as a float. Each launch
// copies *v as it is then, before returning. A T that holds Go pointers is refused there.
func Struct[T Elem](v *T) Arg {
	a := Arg{ref: unsafe.Pointer(v), size: uint32(sizeOf[T]()), kind: structArg}
	if v == nil || plain.Check[T]() != nil {
		a.kind = 0
	}
	return a
}

// Arg passes the address of the buffer's first element. A launch checks that the buffer
// has not been freed, and that the stream's device can reach it.
func (b Buffer[T]) Arg() Arg {
	return Arg{bits: uint64(b.address), ref: unsafe.Pointer(b.owner), size: pointerBytes, kind: integerArg}
}

// buffer is the memory that the argument points into, or nil.
func (a *Arg) buffer() *resource {
	switch a.kind {
	case integerArg:
		return (*resource)(a.ref)
	case tensorMapArg:
		return (*TensorMap)(a.ref).owner
	default:
		return nil
	}
}

// bytes is the value of a struct or a tensor map.
func (a *Arg) bytes() []byte { return unsafe.Slice((*byte)(a.ref), a.size) }
