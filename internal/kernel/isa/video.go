package isa

import (
	"math/bits"
	"strings"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(translateScalarVideo, "vadd", "vsub", "vabsdiff", "vmin", "vmax", "vshl", "vshr", "vset")
	define(translateVideoMultiplyAdd, "vmad")
	for _, op := range []string{"vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax", "vset"} {
		define(translatePackedVideo, op+"2", op+"4")
	}
}

// video holds what every video instruction has.
type video struct {
	operate                   func(a, b int64) int64
	signedD, signedA, signedB bool
	sat                       bool
}

// takeVideo takes the modifiers of the operation op, such as "add".
func (d *Decoder) takeVideo(op string) video {
	takeSigned := func() bool { return d.TakeType(ptx.U32, ptx.S32).IsSigned() }
	v := video{operate: fieldOperations[op]}
	if op != "set" {
		v.signedD, v.sat = takeSigned(), d.Take("sat")
	}
	v.signedA, v.signedB = takeSigned(), takeSigned()
	switch op {
	case "set":
		relation := d.OneOf(signedRelations...)
		v.operate = func(a, b int64) int64 {
			return int64(bitOf([...]bool{a == b, a != b, a < b, a <= b, a > b, a >= b}[relation]))
		}
	case "shl", "shr":
		if v.signedB {
			d.Refuse("the shift amount must be a .u32")
		}
		mode := d.takeCountMode()
		v.operate = func(a, n int64) int64 { return a >> mode.limit(uint64(n)) }
		if op == "shl" { // the intermediate result has 34 bits
			v.operate = func(a, n int64) int64 { return a << mode.limit(uint64(n)) << 30 >> 30 }
		}
	}
	return v
}

func (wrap countMode) limit(n uint64) uint {
	if wrap {
		return uint(n & 31)
	}
	return uint(min(n, 32))
}

// emitVideo is byLane for operands whose selectors and signs f deals with. The
// third source has no selector.
func emitVideo(d *Decoder, f laneFunc) {
	var regs []ir.Reg
	for i := range d.In.Operands {
		plain := *d.Operand(i)
		if plain.Kind == ptx.RegisterOperand && i < 3 {
			plain.Name = ""
		}
		plain.Minus = plain.Minus && (i == 0 || d.In.Opcode != "vmad")
		if i == 0 {
			regs = append(regs, d.Builder.Destination(&plain, ptx.U32))
		} else {
			regs = append(regs, d.Builder.Source(&plain, ptx.U32))
		}
	}
	d.writeByLane(regs[0], ptx.U32, f, regs[1:], []ptx.Type{ptx.U32, ptx.U32, ptx.U32})
}

// selectorOf returns the selector of an operand, such as "h1", or else otherwise.
func (d *Decoder) selectorOf(i int, otherwise string) string {
	if o := d.Operand(i); o.Kind == ptx.RegisterOperand && o.Name != "" {
		return o.Name
	}
	return otherwise
}

// videoPart is the byte, half or whole of a register that a scalar video
// instruction works on.
type videoPart struct {
	integerField
	index uint
}

func (p videoPart) of(v uint64) int64 { return p.at(v, p.index) }

func (d *Decoder) videoPart(i int, signed bool) videoPart {
	switch selector := d.selectorOf(i, ""); selector {
	case "":
		return videoPart{integerField{32, signed}, 0}
	case "h0", "h1":
		return videoPart{integerField{16, signed}, uint(selector[1] - '0')}
	case "b0", "b1", "b2", "b3":
		return videoPart{integerField{8, signed}, uint(selector[1] - '0')}
	default:
		d.Refuse("the selector .%s is not a byte or a half", selector)
		return videoPart{}
	}
}

func translateScalarVideo(d *Decoder) {
	d.Arity(3, 4)
	v := d.takeVideo(d.In.Opcode[1:])
	result, left, right := d.videoPart(0, v.signedD), d.videoPart(1, v.signedA), d.videoPart(2, v.signedB)
	var second func(a, b int64) int64
	if names := []string{"add", "min", "max"}; result.bits < 32 {
		d.Arity(4)
	} else if len(d.In.Operands) == 4 {
		second = fieldOperations[names[d.OneOf(names...)]]
	}
	emitVideo(d, func(a, b, c, _ uint64) uint64 {
		x := v.operate(left.of(a), right.of(b))
		if v.sat {
			x = result.saturate(x)
		}
		if second != nil {
			x = second(x, result.of(c))
		}
		return result.put(c, result.index, x)
	})
}

func translateVideoMultiplyAdd(d *Decoder) {
	d.Arity(4)
	v := d.takeVideo("mad")
	left, right := d.videoPart(1, v.signedA), d.videoPart(2, v.signedB)
	plusOne, scale := d.Take("po"), []uint{0, 7, 15}[1+d.Choice("shr7", "shr15")]
	minusProduct, minusC := d.Operand(1).Minus != d.Operand(2).Minus, d.Operand(3).Minus
	if minusProduct && minusC || plusOne && (minusProduct || minusC) || d.selectorOf(0, "") != "" {
		d.Refuse("it takes only one of .po, a negated product and a negated addend, and no selector on the result")
	}
	final := integerField{32, v.signedA || v.signedB || minusProduct || minusC}
	emitVideo(d, func(a, b, c, _ uint64) uint64 {
		x, y := left.of(a), right.of(b)
		if minusProduct {
			x = -x
		}
		if minusC {
			c = ^c
		}
		addend := final.at(c, 0) + int64(bitOf(plusOne || minusC))
		low, carry := bits.Add64(uint64(x*y), uint64(addend), 0)
		high := highProduct(x, y) + addend>>63 + int64(carry)
		sum := int64(low>>scale) | high<<(64-scale)
		if !v.sat {
			return uint64(sum)
		}
		if high>>scale != sum>>63 { // beyond 64 bits: keep only the sign
			sum = high>>63<<40 | 1<<39
		}
		return uint64(final.saturate(sum))
	})
}

func translatePackedVideo(d *Decoder) {
	d.Arity(4)
	op := d.In.Opcode
	v := d.takeVideo(op[1 : len(op)-1])
	width, first, second := uint(8), "b3210", "b7654"
	if strings.HasSuffix(op, "2") {
		width, first, second = 16, "h10", "h32"
	}
	accumulate := !v.sat && d.Take("add")
	written, fromA, fromB := d.videoElements(0, first), d.videoElements(1, first), d.videoElements(2, second)
	result, left, right := integerField{width, v.signedD}, integerField{width, v.signedA}, integerField{width, v.signedB}
	emitVideo(d, func(a, b, c, _ uint64) uint64 {
		both := b<<32 | a
		for _, i := range written {
			x := v.operate(left.at(both, fromA[i]), right.at(both, fromB[i]))
			switch {
			case accumulate:
				c += uint64(x)
			case v.sat:
				c = result.put(c, i, result.saturate(x))
			default:
				c = result.put(c, i, x)
			}
		}
		return c
	})
}

// videoElements returns the digits of a selector, last first. A source names an
// element of either source for each position, and the result names the positions
// to be written, in descending order.
func (d *Decoder) videoElements(i int, otherwise string) (elements []uint) {
	selector, count := d.selectorOf(i, otherwise), uint(len(otherwise)-1)
	valid := selector[0] == otherwise[0] && (i == 0 || len(selector) == len(otherwise))
	for j := len(selector) - 1; j > 0; j-- {
		e := uint(selector[j] - '0')
		if i == 0 {
			valid = valid && e < count && (elements == nil || e > elements[len(elements)-1])
		}
		valid, elements = valid && e < 2*count, append(elements, e)
	}
	if !valid {
		d.Refuse("the selector .%s does not suit it", selector)
	}
	return elements
}
