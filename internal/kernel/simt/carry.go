package simt

import (
	"math"
	"math/bits"
	"strings"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(func(d *decoder) { emitCarry(d, d.takeType(), true, d.take("cc")) }, "addc", "subc", "madc")
}

// emitCarry emits an extended-precision add, sub or mad that reads the carry flag
// if in is set, and writes it if out is.
//
// A subtraction adds the complement, so the flag is clear after a borrow. The
// specification suggests the opposite, which shows only where additions and
// subtractions share a chain; nvcc's 128-bit division depends on this reading.
func emitCarry(d *decoder, t ptx.Type, in, out bool) {
	if t != ptx.U32 && t != ptx.S32 && t != ptx.U64 && t != ptx.S64 {
		d.refuseType(t)
	}
	var product func(a, b uint64) uint64
	last, complement := 2, uint64(0)
	switch strings.TrimSuffix(d.in.Opcode, "c") {
	case "add":
	case "sub":
		complement = math.MaxUint64
	case "mad":
		product, last = carryProduct(t, d.oneOf("lo", "hi") == 1), 3
	default:
		d.refuse("it does not take the modifier .cc")
	}
	d.arity(last + 1)
	a, b, c, r := d.typedSrc(1, t), d.typedSrc(2, t), d.typedSrc(last, t), d.typedDst(t)
	narrow := t.Size() == 4
	d.emitWide(func(w *warp, m mask) {
		var x, y [warpSize]uint64
		a.load(w, &x)
		if product != nil {
			b.load(w, &y)
			for i := range m.lanes() {
				x[i] = product(x[i], y[i])
			}
		}
		c.load(w, &y)
		carries := mask(complement)
		if in {
			carries = w.carry
		}
		for i := range m.lanes() {
			carry := uint64(carries >> i & 1)
			if narrow {
				x[i] = uint64(uint32(x[i])) + uint64(uint32(y[i]^complement)) + carry
				carry = x[i] >> 32
			} else {
				x[i], carry = bits.Add64(x[i], y[i]^complement, carry)
			}
			if out {
				w.carry = w.carry&^(1<<i) | mask(carry)<<i
			}
		}
		r.store(w, &x)
	})
}

func carryProduct(t ptx.Type, high bool) func(a, b uint64) uint64 {
	switch width := bitsIn(t); {
	case !high:
		return func(a, b uint64) uint64 { return a * b }
	case t.IsSigned():
		return func(a, b uint64) uint64 { return uint64(highProduct(int64(a), int64(b), width)) }
	default:
		return func(a, b uint64) uint64 { return highProduct(a, b, width) }
	}
}
