package isa

import (
	"math"

	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// AtomicFunc computes a location's new value. Both arguments are zero-extended.
type AtomicFunc = func(old, operand uint64) uint64

// AtomicOperation returns the function of a modifier of atom, red or redux, such as "add".
// It is nil if the operation does not apply to the type.
func AtomicOperation(op string, t ptx.Type) AtomicFunc {
	if t.IsFloat() {
		return floatAtomic(op, t)
	}
	if t.Size() != 4 && t.Size() != 8 {
		return nil
	}
	integer := t.IsSigned() || t.IsUnsigned()
	switch {
	case op == "and" && t.IsBits():
		return func(a, b uint64) uint64 { return a & b }
	case op == "or" && t.IsBits():
		return func(a, b uint64) uint64 { return a | b }
	case op == "xor" && t.IsBits():
		return func(a, b uint64) uint64 { return a ^ b }
	case op == "exch" && t.IsBits():
		return func(_, b uint64) uint64 { return b }
	case op == "add" && integer:
		return func(a, b uint64) uint64 { return a + b }
	case op == "min" && t.IsSigned():
		return func(a, b uint64) uint64 { return uint64(min(int64(ir.Extend(a, t)), int64(ir.Extend(b, t)))) }
	case op == "max" && t.IsSigned():
		return func(a, b uint64) uint64 { return uint64(max(int64(ir.Extend(a, t)), int64(ir.Extend(b, t)))) }
	case op == "min" && integer:
		return func(a, b uint64) uint64 { return min(a, b) }
	case op == "max" && integer:
		return func(a, b uint64) uint64 { return max(a, b) }
	case op == "inc" && t == ptx.U32:
		return wrappingIncrement
	case op == "dec" && t == ptx.U32:
		return wrappingDecrement
	}
	return nil
}

func wrappingIncrement(old, bound uint64) uint64 {
	if old >= bound {
		return 0
	}
	return old + 1
}

func wrappingDecrement(old, bound uint64) uint64 {
	if old == 0 || old > bound {
		return bound
	}
	return old - 1
}

func floatAtomic(op string, t ptx.Type) AtomicFunc {
	switch {
	case t == ptx.F32 && op == "add":
		return addFloat32Bits
	case t == ptx.F64 && op == "add":
		return func(a, b uint64) uint64 { return math.Float64bits(math.Float64frombits(a) + math.Float64frombits(b)) }
	case t == ptx.F16:
		return halfAtomic(op, fp.F16)
	case t == ptx.BF16:
		return halfAtomic(op, fp.BF16)
	case t == ptx.F16x2:
		return pairwise(halfAtomic(op, fp.F16))
	case t == ptx.BF16x2:
		return pairwise(halfAtomic(op, fp.BF16))
	}
	return nil
}

func addFloat32Bits(a, b uint64) uint64 {
	sum := math.Float32frombits(uint32(a)) + math.Float32frombits(uint32(b))
	if math.IsNaN(float64(sum)) {
		return fp.F32.NaN()
	}
	return uint64(math.Float32bits(sum))
}

// AddFlushing is add.f32 as hardware does it in global memory.
func AddFlushing(a, b uint64) uint64 {
	return fp.F32.Flush(addFloat32Bits(fp.F32.Flush(a), fp.F32.Flush(b)))
}

func halfAtomic(op string, f fp.Format) AtomicFunc {
	if op == "add" {
		return func(a, b uint64) uint64 { return f.FMA(f.Decode(a), 1, f.Decode(b), fp.NearestEven) }
	}
	choose, ok := map[string]func(x, y float64) float64{"min": math.Min, "max": math.Max}[op]
	if !ok {
		return nil
	}
	return func(a, b uint64) uint64 {
		x, y := f.Decode(a), f.Decode(b)
		if math.IsNaN(x) {
			x = y
		} else if math.IsNaN(y) {
			y = x
		}
		return f.Encode(choose(x, y), fp.NearestEven)
	}
}

func pairwise(f AtomicFunc) AtomicFunc {
	if f == nil {
		return nil
	}
	return func(a, b uint64) uint64 { return f(a&0xffff, b&0xffff) | f(a>>16, b>>16)<<16 }
}
