package isa

import "math/bits"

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

func bitOf(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// highProduct returns the upper half of a 128-bit product.
func highProduct(a, b int64) int64 {
	high, _ := bits.Mul64(uint64(a), uint64(b))
	return int64(high) - a>>63&b - b>>63&a
}
