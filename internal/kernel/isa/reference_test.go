package isa_test

import (
	"math"
	"math/big"
	"strings"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// This file restates the specification's pseudo-code, a bit or an element at a
// time and with unbounded integers.

// numberIn returns the integer in bits [from, from+width) of v.
func numberIn(v uint64, from, width int, signed bool) *big.Int {
	x := new(big.Int)
	for i := range width {
		x.SetBit(x, i, uint(v>>(from+i)&1))
	}
	if signed && width > 0 && x.Bit(width-1) == 1 {
		x.Sub(x, new(big.Int).Lsh(big.NewInt(1), uint(width)))
	}
	return x
}

func numberOf(v uint64, t ptx.Type) *big.Int { return numberIn(v, 0, 8*t.Size(), t.IsSigned()) }

func bitsFrom(width int, bit func(i int) uint) (v uint64) {
	for i := range width {
		v |= uint64(bit(i)) << i
	}
	return v
}

func wrapped(x *big.Int, width int) uint64 { return bitsFrom(width, x.Bit) }

func clamped(x *big.Int, width int, signed bool) *big.Int {
	least, most := new(big.Int), numberIn(math.MaxUint64, 0, width, false)
	if signed {
		least, most = numberIn(1<<(width-1), 0, width, true), numberIn(math.MaxUint64, 0, width-1, false)
	}
	return integerOperation("max", least, integerOperation("min", most, x))
}

func lowBits(n uint) uint64 { return 1<<n - 1 }

// bound is a position or a length of bfe and bfi. On 64 bits, GPUs take all of it.
func bound(x uint64, width int) int { return int(x & lowBits(map[int]uint{32: 8, 64: 32}[width])) }

func oneIf(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func integerOperation(op string, a, b *big.Int) *big.Int {
	r := new(big.Int)
	switch op {
	case "add":
		return r.Add(a, b)
	case "sub":
		return r.Sub(a, b)
	case "absdiff":
		return r.Abs(r.Sub(a, b))
	case "avrg":
		if r.Add(a, b).Sign() >= 0 {
			r.Add(r, big.NewInt(1))
		}
		return r.Rsh(r, 1)
	case "min", "max":
		if (a.Cmp(b) < 0) == (op == "min") {
			return a
		}
		return b
	}
	panic(op)
}

// holds applies the spelling's relation to an order of -1, 0, 1 or NaN.
func (s *spelling) holds(order float64) bool {
	return math.IsNaN(order) && s.has("equ", "neu", "ltu", "leu", "gtu", "geu", "nan") ||
		order < 0 && s.has("ne", "lt", "le", "lo", "ls", "neu", "ltu", "leu", "num") ||
		order == 0 && s.has("eq", "le", "ge", "ls", "hs", "equ", "leu", "geu", "num") ||
		order > 0 && s.has("ne", "gt", "ge", "hi", "hs", "neu", "gtu", "geu", "num")
}

func (s *spelling) count(n uint64) int {
	if s.has("wrap") {
		return int(n & 31)
	}
	return int(min(uint32(n), 32))
}

// expected returns the result for operands x, and a flag: the carry after the
// instruction, or the second predicate of setp.
func (s *spelling) expected(x [4]uint64, carry bool) (result uint64, flag bool) {
	switch t := s.types[0]; {
	case s.opcode == "set" || s.opcode == "setp":
		return s.expectedComparison(x, carry)
	case s.opcode == "selp" || s.opcode == "slct":
		first := x[2]&1 != 0
		if s.opcode == "slct" {
			first = s.types[1] == ptx.S32 && int32(x[2]) >= 0 || s.types[1] == ptx.F32 && s.floatIn(x[2], ptx.F32, 0) >= 0
		}
		return x[oneIf(!first)], carry
	case s.opcode == "cvt":
		return s.expectedConversion(x), carry
	case s.opcode[0] == 'v':
		return s.expectedVideo(x), carry
	case t.IsFloat():
		return s.eachFloat(t, func(e int) uint64 {
			return s.expectedFloat(s.floatIn(x[0], t, e), s.floatIn(x[1], t, e), s.floatIn(x[2], t, e))
		}), carry
	case s.has("u16x2", "s16x2"):
		half := spell(strings.TrimSuffix(s.name, "x2"))
		low, _ := half.expected(x, false)
		high, _ := half.expected([4]uint64{x[0] >> 16, x[1] >> 16}, false)
		return high<<16 | low&0xffff, carry
	}
	if result, ok := s.expectedBits(x); ok {
		return result, carry
	}
	return s.expectedInteger(x, carry)
}

func (s *spelling) expectedInteger(x [4]uint64, carry bool) (uint64, bool) {
	t, width := s.types[0], 8*s.types[0].Size()
	a, b, c := numberOf(x[0], t), numberOf(x[1], t), numberOf(x[2], t)
	r, op := new(big.Int), s.opcode
	switch op {
	case "mul24", "mad24":
		a, b, width = numberIn(x[0], 0, 24, t.IsSigned()), numberIn(x[1], 0, 24, t.IsSigned()), 16
		fallthrough
	case "mul", "mad", "madc":
		if r.Mul(a, b); s.has("hi") {
			r.Rsh(r, uint(width))
		} else if s.has("wide") {
			c = numberOf(x[2], s.operands[0])
		}
		if a, b = r, c; op[1] == 'u' {
			b = new(big.Int)
		}
		op = "add"
	case "sad":
		a, b, op = integerOperation("absdiff", a, b), c, "add"
	case "dp2a", "dp4a":
		n, first := int(op[2]-'0'), 2*int(oneIf(s.has("hi")))
		for i := range n {
			c.Add(c, r.Mul(numberIn(x[0], i*32/n, 32/n, t.IsSigned()), numberIn(x[1], 8*(first+i), 8, s.types[1].IsSigned())))
		}
		return wrapped(c, 32), carry
	case "div", "rem":
		if b.Sign() == 0 {
			return math.MaxUint64, carry // not specified
		}
		r.QuoRem(a, b, c)
		return wrapped(map[string]*big.Int{"div": r, "rem": c}[op], 64), carry
	case "abs":
		b, op = r, "absdiff"
	case "neg":
		a, b, op = r, a, "sub"
	}
	if carryIn := strings.HasSuffix(s.opcode, "c"); carryIn || s.has("cc") {
		a, b = numberIn(wrapped(a, 64), 0, width, false), numberIn(wrapped(b, 64), 0, width, false)
		inverted := op[:3] == "sub" // the flag is clear after a borrow
		r = integerOperation(op[:3], a, b.Add(b, big.NewInt(int64(oneIf(carry != inverted && carryIn)))))
		return wrapped(r, 64), s.has("cc") && (r.Bit(width) == 1) != inverted || !s.has("cc") && carry
	}
	if r = integerOperation(op, a, b); s.has("sat") {
		r = clamped(r, 32, true)
	} else if s.has("relu") && r.Sign() < 0 {
		return 0, carry
	}
	return wrapped(r, 64), carry
}

func (s *spelling) expectedBits(x [4]uint64) (uint64, bool) {
	t, width := s.types[0], 8*s.types[0].Size()
	a, b, c := numberOf(x[0], t), numberOf(x[1], t), numberOf(x[2], t)
	pair := new(big.Int).SetUint64(x[1]<<32 | x[0]&math.MaxUint32)
	within := func(i, from, length int) uint { return uint(oneIf(from <= i && i < from+length)) }
	shift := int(min(uint32(x[1]), 64))
	bit := map[string]func(i int) uint{
		"and":  func(i int) uint { return a.Bit(i) & b.Bit(i) },
		"or":   func(i int) uint { return a.Bit(i) | b.Bit(i) },
		"xor":  func(i int) uint { return a.Bit(i) ^ b.Bit(i) },
		"not":  func(i int) uint { return 1 - a.Bit(i) },
		"cnot": func(i int) uint { return uint(oneIf(i == 0 && a.Sign() == 0)) },
		"lop3": func(i int) uint { return a.Bit(i)&b.Bit(i) ^ c.Bit(i) }, // 0xf0&0xcc ^ 0xaa
		"brev": func(i int) uint { return a.Bit(width - 1 - i) },
		"shr":  func(i int) uint { return a.Bit(i + shift) },
		"shl":  func(i int) uint { return within(i, shift, 64) & a.Bit(max(i-shift, 0)) },
		"bmsk": func(i int) uint { return within(i, s.count(x[0]), s.count(x[1])) },
		"shf": func(i int) uint {
			if s.has("l") {
				return pair.Bit(32 + i - s.count(x[2]))
			}
			return pair.Bit(i + s.count(x[2]))
		},
		"szext": numberIn(x[0], 0, s.count(x[1]), t.IsSigned()).Bit,
		"bfe": func(i int) uint {
			position, length := bound(x[1], width), bound(x[2], width)
			if i < length && position+i < width {
				return a.Bit(position + i)
			}
			return uint(oneIf(t.IsSigned() && length > 0)) & a.Bit(max(min(position+length, width)-1, 0))
		},
		"bfi": func(i int) uint {
			if position := bound(x[2], width); within(i, position, bound(x[3], width)) == 1 {
				return a.Bit(i - position)
			}
			return b.Bit(i)
		},
		"prmt": func(i int) uint {
			k, n := i/8, int(x[2]&3)
			for mode, source := range map[string]int{"f4e": n + k, "b4e": (n - k) & 7, "rc8": n, "ecl": max(n, k), "ecr": min(n, k), "rc16": n%2*2 + k%2} {
				if s.has(mode) {
					return pair.Bit(8*source + i%8)
				}
			}
			control := int(x[2] >> (4 * k) & 15)
			return pair.Bit(control%8*8 + max(i%8, control/8*7))
		},
	}[s.opcode]
	if bit != nil {
		return bitsFrom(width, bit), true
	}
	var found []int // the positions of the bits that differ from the sign
	for i := range width {
		if a.Bit(i) != a.Bit(width) {
			found = append(found, i)
		}
	}
	return s.expectedPosition(found, uint64(uint32(x[1])), int64(int32(x[2])))
}

func (s *spelling) expectedPosition(found []int, base uint64, offset int64) (uint64, bool) {
	top, last := 8*s.types[0].Size()-1, -1
	if found != nil {
		last = found[len(found)-1]
	}
	switch {
	case s.opcode == "popc":
		return uint64(len(found)), true
	case s.opcode == "clz", s.has("shiftamt") && last >= 0:
		return uint64(top - last), true
	case s.opcode == "bfind":
		return uint64(last), true
	}
	for _, position := range found {
		passed := int64(0) // from the base to this position, counting both
		for _, p := range found {
			passed += int64(oneIf(int(base) <= p && p <= position && offset > 0)) - int64(oneIf(position <= p && p <= int(base) && offset < 0))
		}
		if base < 32 && passed == offset && (offset != 0 || position == int(base)) {
			return uint64(position), s.opcode == "fns"
		}
	}
	return math.MaxUint32, s.opcode == "fns"
}

func (s *spelling) expectedVideo(x [4]uint64) uint64 {
	op, width := strings.TrimRight(s.opcode[1:], "24"), 32
	if n := s.opcode[1+len(op):]; n != "" {
		width /= int(n[0] - '0')
	}
	last := len(s.types) - 1
	signedA, signedB := s.types[last-1].IsSigned(), s.types[last].IsSigned()
	signed := op != "set" && op != "mad" && s.types[0].IsSigned() || op == "mad" && (signedA || signedB)
	sum, merged := numberIn(x[2], 0, 32, signed), uint64(0)
	for from := 0; from < 32; from += width {
		a, b, r := numberIn(x[0], from, width, signedA), numberIn(x[1], from, width, signedB), new(big.Int)
		switch op {
		case "set":
			r.SetUint64(oneIf(s.holds(float64(a.Cmp(b)))))
		case "shl":
			r = numberIn(wrapped(r.Lsh(a, uint(s.count(x[1]))), 64), 0, 34, true)
		case "shr":
			r.Rsh(a, uint(s.count(x[1])))
		case "mad":
			r.Mul(a, b).Add(r, sum).Add(r, big.NewInt(int64(oneIf(s.has("po"))))).Rsh(r, uint(7*oneIf(s.has("shr7"))+15*oneIf(s.has("shr15"))))
		default:
			r = integerOperation(op, a, b)
		}
		if s.has("sat") {
			r = clamped(r, width, signed)
		}
		if merged |= wrapped(r, width) << from; s.has("add", "min", "max") {
			sum = integerOperation(s.modifiers[len(s.modifiers)-1], r, sum)
		}
	}
	if s.has("add", "min", "max") {
		return wrapped(sum, 32)
	}
	return merged
}
