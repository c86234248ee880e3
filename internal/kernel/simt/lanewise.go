package simt

import (
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// An arithmetic instruction is written in one of two ways. A common one is a
// function over whole rows, whose loop has no call in it. Any other is a function
// of one lane's operands, widened to 64 bits so that it serves every type.

type (
	// rowWord holds an integer in a row. Bits above the integer's width are
	// garbage, so a loop converts each to its laneInteger first, unless the low
	// bits of its result depend only on the low bits of its operands.
	rowWord     interface{ uint32 | uint64 }
	laneInteger interface {
		int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64
	}
	laneFloat interface{ float32 | float64 }
)

func emitUnary[D, A element](d *decoder, dt, at ptx.Type, f func(r *[warpSize]D, a *[warpSize]A)) {
	d.arity(2)
	a, r := d.src(1, at), d.dst(0, dt)
	d.emitWide(func(w *warp, _ mask) { f(row[D](w, r), row[A](w, a)) })
}

func emitBinary[D, A, B element](d *decoder, dt, at, bt ptx.Type, f func(r *[warpSize]D, a *[warpSize]A, b *[warpSize]B)) {
	d.arity(3)
	a, b, r := d.src(1, at), d.src(2, bt), d.dst(0, dt)
	d.emitWide(func(w *warp, _ mask) { f(row[D](w, r), row[A](w, a), row[B](w, b)) })
}

// emitTernary takes two sources of type at, and a third of the result's type.
func emitTernary[D, A element](d *decoder, dt, at ptx.Type, f func(r *[warpSize]D, a, b *[warpSize]A, c *[warpSize]D)) {
	d.arity(4)
	a, b, c, r := d.src(1, at), d.src(2, at), d.src(3, dt), d.dst(0, dt)
	d.emitWide(func(w *warp, _ mask) { f(row[D](w, r), row[A](w, a), row[A](w, b), row[D](w, c)) })
}

// typedRow is a register that is read or written as 64-bit values.
type typedRow struct {
	reg reg
	t   ptx.Type
}

func (d *decoder) typedSrc(i int, t ptx.Type) typedRow { return typedRow{d.src(i, t), t} }
func (d *decoder) typedDst(t ptx.Type) typedRow        { return typedRow{d.dst(0, t), t} }

func bitsIn(t ptx.Type) uint { return 8 * uint(t.Size()) }

// load extends each value as its type's signedness says.
func (r typedRow) load(w *warp, values *[warpSize]uint64) {
	spare := (64 - bitsIn(r.t)) & 63
	switch {
	case spare == 0:
		*values = *w.u64(r.reg)
	case r.t.IsSigned():
		for i, v := range w.u32(r.reg) {
			values[i] = uint64(int64(v) << spare >> spare)
		}
	default:
		for i, v := range w.u32(r.reg) {
			values[i] = uint64(v) << spare >> spare
		}
	}
}

// store writes every lane, so it belongs under emitWide.
func (r typedRow) store(w *warp, values *[warpSize]uint64) {
	if r.t.Size() == 8 {
		*w.u64(r.reg) = *values
	} else {
		convertRows(w.u32(r.reg), values)
	}
}

// laneFunc computes one lane's result. Operands that are not there are zero.
type laneFunc func(a, b, c, e uint64) uint64

// emitLanes applies f to the operands after the first, whose types are sources.
func emitLanes(d *decoder, f laneFunc, result ptx.Type, sources ...ptx.Type) {
	d.arity(1 + len(sources))
	rows := make([]typedRow, len(sources))
	for i, t := range sources {
		rows[i] = d.typedSrc(1+i, t)
	}
	emitLanesOf(d, f, d.typedDst(result), rows)
}

func emitLanesOf(d *decoder, f laneFunc, result typedRow, sources []typedRow) {
	d.emitWide(func(w *warp, m mask) {
		var x [4][warpSize]uint64
		for i, source := range sources {
			source.load(w, &x[i])
		}
		for i := range m.lanes() {
			x[0][i] = f(x[0][i], x[1][i], x[2][i], x[3][i])
		}
		result.store(w, &x[0])
	})
}

// integerField is the shape of an integer that may be narrower than a register.
type integerField struct {
	bits   uint
	signed bool
}

// at returns field number i of v, extended.
func (f integerField) at(v uint64, i uint) int64 {
	v <<= 64 - f.bits*(i+1)
	if f.signed {
		return int64(v) >> (64 - f.bits)
	}
	return int64(v >> (64 - f.bits))
}

// put returns v with field number i replaced by x.
func (f integerField) put(v uint64, i uint, x int64) uint64 {
	place := lowBits(f.bits) << (f.bits * i)
	return v&^place | uint64(x)<<(f.bits*i)&place
}

func (f integerField) limits() (least int64, most uint64) {
	if f.signed {
		return -1 << (f.bits - 1), lowBits(f.bits - 1)
	}
	return 0, lowBits(f.bits)
}

func (f integerField) saturate(x int64) int64 {
	least, most := f.limits()
	if x < 0 {
		return max(x, least)
	}
	return int64(min(uint64(x), most))
}

func lowBits(n uint) uint64 { return 1<<n - 1 }

// bitOf is written so that it compiles to no branch.
func bitOf(b bool) (bit mask) {
	if b {
		bit = 1
	}
	return bit
}

// oneOf is require, for the modifier's index.
func (d *decoder) oneOf(names ...string) int { return slices.Index(names, d.require(names...)) }
