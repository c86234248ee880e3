package cuda

import "unsafe"

// Arg is one argument of a kernel, made by [Scalar], [Struct] or [Buffer.Arg].
// Making one allocates nothing. The zero value fits no parameter.
type Arg struct {
	bits uint64         // a scalar or an address
	ref  unsafe.Pointer // the *resource of a buffer, or the bytes of a struct
	size uint32
	kind argKind
}

type argKind uint32

const (
	wordArg argKind = iota // the value is in bits
	structArg
	refusedArg // a struct that is nil or not plain
)

const pointerBytes = 8

// Number is a type that [Scalar] can pass. Go's int and uint have 64 bits, unlike
// C's, so an untyped constant usually needs a type: Scalar(int32(5)).
type Number interface {
	~bool | ~int | ~int8 | ~int16 | ~int32 | ~int64 |
		~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr | ~float32 | ~float64
}

// Scalar passes a number. Its size must be the parameter's.
func Scalar[T Number](v T) Arg {
	// Each instance keeps one case, and v stays in a register.
	var bits uint64
	switch p := unsafe.Pointer(&v); unsafe.Sizeof(v) {
	case 1:
		bits = uint64(*(*uint8)(p))
	case 2:
		bits = uint64(*(*uint16)(p))
	case 4:
		bits = uint64(*(*uint32)(p))
	default:
		bits = *(*uint64)(p)
	}
	return Arg{bits: bits, size: uint32(unsafe.Sizeof(v))}
}

// Struct passes a struct or array by value. Its size must be the parameter's. The
// launch copies *v before it returns.
func Struct[T Elem](v *T) Arg {
	a := Arg{ref: unsafe.Pointer(v), size: uint32(sizeOf[T]()), kind: structArg}
	if v == nil || checkElem[T]() != nil {
		a.kind = refusedArg
	}
	return a
}

// Arg passes the address of the buffer's first element.
func (b Buffer[T]) Arg() Arg {
	return Arg{bits: uint64(b.address), ref: unsafe.Pointer(b.owner), size: pointerBytes}
}

// buffer is the memory that the argument points into, or nil.
func (a *Arg) buffer() *resource {
	if a.kind != wordArg {
		return nil
	}
	return (*resource)(a.ref)
}

// bytes is the value of a structArg.
func (a *Arg) bytes() []byte { return unsafe.Slice((*byte)(a.ref), a.size) }
