// Package interpret runs the computing primitives of package ir in Go, a whole
// register at a time.
package interpret

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

const warpSize = ir.WarpSize

// Func computes an operation from the register file at registers. It writes a whole
// register to result, which may be one of the arguments. Only the lanes of m are sure
// to be right.
type Func func(op *ir.Op, registers, result unsafe.Pointer, m ir.Mask)

// Lookup returns the function for a kind of operation, whose code is at most
// [ir.FloatLanes]. The caller may keep it for all operations of that kind.
func Lookup(k ir.Kind) Func {
	switch {
	case k.Code == ir.Lanes:
		return byLane
	case k.Type == ptx.Pred && k.Code != ir.Compare:
		return onPredicates
	case k.Code == ir.Move || k.Code == ir.Select:
		if k.Type.Size() == 8 {
			return moving[uint64](k)
		}
		return moving[uint32](k)
	case ir.IsFloat(k.Type) || ir.IsFloat(k.From):
		return onFloats(k)
	}
	return onIntegers(k)
}

// element is a type that a row can be viewed as.
type element interface {
	~uint32 | ~int32 | ~float32 | ~uint64 | ~int64 | ~float64
}

// word holds an integer in a row. Bits above the integer's width are garbage, so a
// loop converts each word to its integer first, unless the low bits of its result
// depend only on the low bits of its arguments.
type word interface{ uint32 | uint64 }

type integer interface {
	int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64
}

type float interface{ float32 | float64 }

func row[T element](p unsafe.Pointer) *[warpSize]T { return (*[warpSize]T)(p) }

func arg[T element](op *ir.Op, registers unsafe.Pointer, i int) *[warpSize]T {
	return (*[warpSize]T)(unsafe.Add(registers, op.Args[i]))
}

func predicate(op *ir.Op, registers unsafe.Pointer, i int) ir.Mask {
	return *(*ir.Mask)(unsafe.Add(registers, op.Args[i]))
}

func unary[D, A element](f func(r *[warpSize]D, a *[warpSize]A)) Func {
	return func(op *ir.Op, registers, result unsafe.Pointer, _ ir.Mask) {
		f(row[D](result), arg[A](op, registers, 0))
	}
}

func binary[D, A, B element](f func(r *[warpSize]D, a *[warpSize]A, b *[warpSize]B)) Func {
	return func(op *ir.Op, registers, result unsafe.Pointer, _ ir.Mask) {
		f(row[D](result), arg[A](op, registers, 0), arg[B](op, registers, 1))
	}
}

func ternary[D, A element](f func(r *[warpSize]D, a, b *[warpSize]A, c *[warpSize]D)) Func {
	return func(op *ir.Op, registers, result unsafe.Pointer, _ ir.Mask) {
		f(row[D](result), arg[A](op, registers, 0), arg[A](op, registers, 1), arg[D](op, registers, 2))
	}
}

func onPredicates(op *ir.Op, registers, result unsafe.Pointer, _ ir.Mask) {
	r, b := predicate(op, registers, 0), predicate(op, registers, 1)
	switch op.Code {
	case ir.And:
		r &= b
	case ir.Or:
		r |= b
	case ir.Xor:
		r ^= b
	case ir.Not:
		r = ^r
	default:
	}
	*(*ir.Mask)(result) = r
}

func moving[W word](k ir.Kind) Func {
	if k.Code == ir.Move {
		return unary(func(r, a *[warpSize]W) { *r = *a })
	}
	return func(op *ir.Op, registers, result unsafe.Pointer, _ ir.Mask) {
		r, a, b, first := row[W](result), arg[W](op, registers, 0), arg[W](op, registers, 1), predicate(op, registers, 2)
		for i := range r {
			r[i] = b[i] ^ (a[i]^b[i])&-W(first>>i&1)
		}
	}
}

func byLane(op *ir.Op, registers, result unsafe.Pointer, m ir.Mask) {
	var x [4][warpSize]uint64
	for i, t := range op.Types[:op.N] {
		loadIntegers(&x[i], unsafe.Add(registers, op.Args[i]), t)
	}
	f := op.Func
	for i := range m.Lanes() {
		x[0][i] = f(x[0][i], x[1][i], x[2][i], x[3][i])
	}
	storeIntegers(result, &x[0], op.Type)
}

// loadIntegers extends each value as its type's signedness says.
func loadIntegers(values *[warpSize]uint64, from unsafe.Pointer, t ptx.Type) {
	spare := (64 - ir.Bits(t)) & 63
	switch {
	case spare == 0:
		*values = *row[uint64](from)
	case t.IsSigned():
		for i, v := range row[uint32](from) {
			values[i] = uint64(int64(v) << spare >> spare)
		}
	default:
		for i, v := range row[uint32](from) {
			values[i] = uint64(v) << spare >> spare
		}
	}
}

func storeIntegers(to unsafe.Pointer, values *[warpSize]uint64, t ptx.Type) {
	if t.Size() == 8 {
		*row[uint64](to) = *values
	} else {
		convertRows(row[uint32](to), values)
	}
}
