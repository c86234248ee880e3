package isa

import (
	"math"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(translateBitCount, "popc", "clz", "brev")
	define(translateFindBit, "bfind")
	define(translateFindNthBit, "fns")
	define(translateExtractField, "bfe")
	define(translateInsertField, "bfi")
	define(translateExtendField, "szext")
	define(translateFieldMask, "bmsk")
	define(translateFunnelShift, "shf")
	define(translatePermute, "prmt")
}

const noBitFound = math.MaxUint32

func translateBitCount(d *Decoder) {
	switch t := d.TakeType(ptx.B32, ptx.B64); d.In.Opcode {
	case "popc":
		d.direct(ir.Kind{Code: ir.CountOnes, Type: ptx.U32, From: t}, 1)
	case "clz":
		d.direct(ir.Kind{Code: ir.LeadingZeros, Type: ptx.U32, From: t}, 1)
	case "brev":
		d.direct(on(ir.Reverse, t), 1)
	}
}

func translateFindBit(d *Decoder) {
	fromTop, t := d.Take("shiftamt"), d.TakeType(ptx.U32, ptx.S32, ptx.U64, ptx.S64)
	a, width := d.sources(t)[0], uint64(ir.Bits(t))
	if t.IsSigned() {
		a = d.value(on(ir.Xor, t), a, d.value(on(ir.Shr, t), a, d.word(width-1)))
	}
	zeros := d.value(ir.Kind{Code: ir.LeadingZeros, Type: ptx.U32, From: bitsType(t.Size())}, a)
	if fromTop {
		d.finish(on(ir.Select, ptx.U32), d.word(noBitFound), zeros, d.value(comparison(ir.Equal, ptx.U32), zeros, d.word(width)))
	} else {
		d.finish(on(ir.Sub, ptx.U32), d.word(width-1), zeros)
	}
}

func translateFindNthBit(d *Decoder) {
	t := d.TakeType(ptx.B32)
	d.byLane(func(set, position, offset, _ uint64) uint64 {
		remaining, step := int64(offset), uint64(1)
		if remaining < 0 {
			remaining, step = -remaining, math.MaxUint64
		} else if remaining == 0 {
			remaining, step = 1, 32 // look at the base alone
		}
		for ; position < 32; position += step {
			if remaining -= int64(set >> position & 1); remaining == 0 {
				return position
			}
		}
		return noBitFound
	}, t, t, ptx.U32, ptx.S32)
}

// field returns some bits of an integer, extended by the sign of its type t.
func (d *Decoder) field(a ir.Reg, t ptx.Type, position, length uint64) ir.Reg {
	width := uint64(ir.Bits(t))
	if above := width - position - length; above > 0 {
		a = d.value(on(ir.Shl, t), a, d.word(above))
	}
	return d.value(on(ir.Shr, t), a, d.word(width-length))
}

// fieldBound returns a position or a length of bfe and bfi. The specification takes its
// low 8 bits. On 64-bit types GPUs are reported to take all 32, and so does this.
func (d *Decoder) fieldBound(i int, t ptx.Type) ir.Reg {
	if op := d.Operand(i); t.Size() == 8 || op.Kind == ptx.IntegerOperand && op.Value <= 0xff {
		return d.Src(i, ptx.U32)
	}
	return d.value(on(ir.And, ptx.U32), d.Src(i, ptx.U32), d.word(0xff))
}

// ones returns a value whose lowest length bits are set.
func (d *Decoder) ones(t ptx.Type, length ir.Reg) ir.Reg {
	all := d.constant(math.MaxUint64, t)
	return d.value(on(ir.Xor, t), d.value(on(ir.Shl, t), all, length), all)
}

func translateExtractField(d *Decoder) {
	t := d.TakeType(ptx.U32, ptx.S32, ptx.U64, ptx.S64)
	if t == ptx.U32 {
		d.direct(on(ir.Extract, t), 3)
		return
	}
	d.Arity(4)
	shifted, length := d.value(on(ir.Shr, t), d.Src(1, t), d.fieldBound(2, t)), d.fieldBound(3, t)
	d.finishExtending(shifted, t, length)
}

// finishExtending gives the instruction the lowest length bits of a as its result,
// extended by the sign of type t.
func (d *Decoder) finishExtending(a ir.Reg, t ptx.Type, length ir.Reg) {
	if !t.IsSigned() {
		d.finish(on(ir.And, t), a, d.ones(t, length))
		return
	}
	width := d.word(uint64(ir.Bits(t)))
	spare := d.value(on(ir.Sub, ptx.U32), width, d.value(on(ir.Min, ptx.U32), length, width))
	d.finish(on(ir.Shr, t), d.value(on(ir.Shl, t), a, spare), spare)
}

func translateInsertField(d *Decoder) {
	t := d.TakeType(ptx.B32, ptx.B64)
	d.Arity(5)
	field, into, position := d.Src(1, t), d.Src(2, t), d.fieldBound(3, t)
	place := d.value(on(ir.Shl, t), d.ones(t, d.fieldBound(4, t)), position)
	changes := d.value(on(ir.Xor, t), d.value(on(ir.Shl, t), field, position), into)
	d.finish(on(ir.Xor, t), d.value(on(ir.And, t), changes, place), into)
}

// countMode says how a bit count of 32 or more is brought into range.
type countMode bool

func (d *Decoder) takeCountMode() countMode { return d.OneOf("clamp", "wrap") == 1 }

func (d *Decoder) limited(wrap countMode, n ir.Reg) ir.Reg {
	if wrap {
		return d.value(on(ir.And, ptx.U32), n, d.word(31))
	}
	return d.value(on(ir.Min, ptx.U32), n, d.word(32))
}

func translateExtendField(d *Decoder) {
	mode, t := d.takeCountMode(), d.TakeType(ptx.U32, ptx.S32)
	x := d.sources(t, ptx.U32)
	d.finishExtending(x[0], t, d.limited(mode, x[1]))
}

func translateFieldMask(d *Decoder) {
	mode, t := d.takeCountMode(), d.TakeType(ptx.B32)
	x := d.sources(t, t)
	d.finish(on(ir.Shl, t), d.ones(t, d.limited(mode, x[1])), d.limited(mode, x[0]))
}

func translateFunnelShift(d *Decoder) {
	left, wrap, t := d.OneOf("l", "r") == 0, d.takeCountMode(), d.TakeType(ptx.B32)
	k := on(ir.FunnelRight, t)
	if left {
		k.Code = ir.FunnelLeft
	}
	if wrap {
		d.direct(k, 3)
		return
	}
	x := d.sources(t, t, t)
	whole := d.value(comparison(ir.Greater, ptx.U32), x[2], d.word(31))
	d.finish(on(ir.Select, t), x[bitOf(!left)], d.value(k, x...), whole)
}

// permuteModes gives, for each mode, the selectors that mean the same without a mode. The
// two low bits of the instruction's own selector number one of the four.
var (
	permuteModeNames = []string{"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"}
	permuteModes     = []uint64{
		0x6543_5432_4321_3210,
		0x0123_7012_6701_5670,
		0x3333_2222_1111_0000,
		0x3333_3222_3211_3210,
		0x3210_2210_1110_0000,
		0x3232_1010_3232_1010,
	}
)

func translatePermute(d *Decoder) {
	t, mode := d.TakeType(ptx.B32), d.Choice(permuteModeNames...)
	x := d.sources(t, t, t)
	if mode >= 0 {
		shift := d.value(on(ir.Shl, t), d.value(on(ir.And, t), x[2], d.word(3)), d.word(4))
		x[2] = d.value(conversion(t, ptx.B64), d.value(on(ir.Shr, ptx.B64), d.constant(permuteModes[mode], ptx.B64), shift))
	}
	d.finish(on(ir.Permute, t), x...)
}
