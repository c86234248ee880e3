package simt

import (
	"math"
	"math/bits"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(decodeBitCount, "popc", "clz", "brev")
	define(decodeFindBit, "bfind")
	define(decodeFindNthBit, "fns")
	define(decodeExtractField, "bfe")
	define(decodeInsertField, "bfi")
	define(decodeExtendField, "szext")
	define(decodeFieldMask, "bmsk")
	define(decodeFunnelShift, "shf")
	define(decodePermute, "prmt")
}

const noBitFound = math.MaxUint32

func decodeBitCount(d *decoder) {
	t := d.takeType(ptx.B32, ptx.B64)
	spare := 64 - int(bitsIn(t))
	switch d.in.Opcode {
	case "popc":
		emitLanes(d, func(a, _, _, _ uint64) uint64 { return uint64(bits.OnesCount64(a)) }, ptx.U32, t)
	case "clz":
		emitLanes(d, func(a, _, _, _ uint64) uint64 { return uint64(bits.LeadingZeros64(a) - spare) }, ptx.U32, t)
	case "brev":
		emitLanes(d, func(a, _, _, _ uint64) uint64 { return bits.Reverse64(a) >> spare }, t, t)
	}
}

func decodeFindBit(d *decoder) {
	fromTop, t := d.take("shiftamt"), d.takeType(ptx.U32, ptx.S32, ptx.U64, ptx.S64)
	emitLanes(d, func(a, _, _, _ uint64) uint64 {
		if t.IsSigned() && int64(a) < 0 {
			a = ^a
		}
		switch length := uint64(bits.Len64(a)); {
		case length == 0:
			return noBitFound
		case fromTop:
			return uint64(bitsIn(t)) - length
		default:
			return length - 1
		}
	}, ptx.U32, t)
}

func decodeFindNthBit(d *decoder) {
	t := d.takeType(ptx.B32)
	emitLanes(d, func(set, position, offset, _ uint64) uint64 {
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

func decodeExtractField(d *decoder) {
	t := d.takeType(ptx.U32, ptx.S32, ptx.U64, ptx.S64)
	signed := t.IsSigned()
	emitLanes(d, func(a, position, length, _ uint64) uint64 {
		position, length = position&0xff, min(length&0xff, 64)
		if signed && length > 0 {
			return uint64(int64(a) >> position << (64 - length) >> (64 - length))
		}
		return a >> position & lowBits(uint(length))
	}, t, t, ptx.U32, ptx.U32)
}

func decodeInsertField(d *decoder) {
	t := d.takeType(ptx.B32, ptx.B64)
	emitLanes(d, func(field, into, position, length uint64) uint64 {
		place := lowBits(uint(length&0xff)) << (position & 0xff)
		return into&^place | field<<(position&0xff)&place
	}, t, t, t, ptx.U32, ptx.U32)
}

// countMode says how a bit count of 32 or more is brought into range.
type countMode bool

func (d *decoder) takeCountMode() countMode { return d.oneOf("clamp", "wrap") == 1 }

func (wrap countMode) limit(n uint64) uint {
	if wrap {
		return uint(n & 31)
	}
	return uint(min(n, 32))
}

func decodeExtendField(d *decoder) {
	mode, t := d.takeCountMode(), d.takeType(ptx.U32, ptx.S32)
	emitLanes(d, func(a, length, _, _ uint64) uint64 {
		return uint64(integerField{mode.limit(length), t.IsSigned()}.at(a, 0))
	}, t, t, ptx.U32)
}

func decodeFieldMask(d *decoder) {
	mode, t := d.takeCountMode(), d.takeType(ptx.B32)
	emitLanes(d, func(position, length, _, _ uint64) uint64 {
		return lowBits(mode.limit(length)) << mode.limit(position)
	}, t, t, t)
}

func decodeFunnelShift(d *decoder) {
	left, mode, t := d.oneOf("l", "r") == 0, d.takeCountMode(), d.takeType(ptx.B32)
	emitTernary(d, t, t, func(r, low, high, count *[warpSize]uint32) {
		for i := range r {
			n := mode.limit(uint64(count[i]))
			if left {
				n = 32 - n
			}
			r[i] = uint32((uint64(high[i])<<32 | uint64(low[i])) >> (n & 63))
		}
	})
}

// permuteModes gives, for each mode and each value of the two low bits of the
// selector, the selector that means the same without a mode.
var (
	permuteModeNames = []string{"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"}
	permuteModes     = [][4]uint32{
		{0x3210, 0x4321, 0x5432, 0x6543},
		{0x5670, 0x6701, 0x7012, 0x0123},
		{0x0000, 0x1111, 0x2222, 0x3333},
		{0x3210, 0x3211, 0x3222, 0x3333},
		{0x0000, 0x1110, 0x2210, 0x3210},
		{0x1010, 0x3232, 0x1010, 0x3232},
	}
)

func decodePermute(d *decoder) {
	t, mode := d.takeType(ptx.B32), d.choice(permuteModeNames...)
	emitTernary(d, t, t, func(r, low, high, selectors *[warpSize]uint32) {
		for i, selector := range selectors {
			if mode >= 0 {
				selector = permuteModes[mode][selector&3]
			}
			bytes, result := uint64(high[i])<<32|uint64(low[i]), uint32(0)
			for range 4 {
				b := int8(bytes >> (selector & 7 * 8))
				if selector&8 != 0 {
					b >>= 7
				}
				result, selector = result>>8|uint32(b)<<24, selector>>4
			}
			r[i] = result
		}
	})
}
