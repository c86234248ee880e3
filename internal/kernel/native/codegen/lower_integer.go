package codegen

import (
	"math"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// clean gives the bits of a register above an integer type the value of its extension.
func (b *builder) clean(v value, t ptx.Type) value {
	switch spare := 32 - uint64(ir.Bits(t)); {
	case t.Size() >= 4:
		return v
	case t.IsSigned():
		return b.shiftedRight("ashr", b.scaled(v, 1<<spare), spare)
	default:
		return b.bitwise("and", v, b.valueOf(b.number(i32, math.MaxUint32>>spare)))
	}
}

// converted changes an integer of one type to the register of another.
func (b *builder) converted(v value, to, from ptx.Type) value {
	switch {
	case to.Size() < 8 && from.Size() == 8:
		return b.narrowed(v)
	case to.Size() == 8 && from.Size() < 8:
		return b.widened(b.clean(v, from), from.IsSigned())
	}
	return b.clean(v, from)
}

func bySign(signed bool, ifSigned, otherwise string) string {
	if signed {
		return ifSigned
	}
	return otherwise
}

func (b *builder) applyInteger(k ir.Kind, args []value) value {
	x, y := args[0], args[min(1, len(args)-1)]
	switch k.Code {
	case ir.Add:
		return b.sum(x, y)
	case ir.Sub:
		return b.difference(x, y)
	case ir.Neg:
		return b.scaled(x, math.MaxUint64)
	case ir.Mul, ir.MulAdd:
		if k.Type.Size() != k.From.Size() {
			x, y = b.converted(x, k.Type, k.From), b.converted(y, k.Type, k.From)
		}
		if k.Code == ir.Mul {
			return b.product(x, y)
		}
		return b.sum(b.product(x, y), args[2])
	case ir.And, ir.Or, ir.Xor:
		return b.bitwise(k.Code.String(), x, y)
	case ir.Not:
		return b.difference(b.valueOf(b.number(x.typ(), math.MaxUint64)), x)
	case ir.Shl:
		return b.shifted("shl", x, y)
	case ir.Shr:
		return b.shifted(bySign(k.From.IsSigned(), "ashr", "lshr"), b.clean(x, k.From), y)
	case ir.Convert:
		return b.converted(x, k.Type, k.From)
	case ir.Compare:
		return b.valueOf(b.compareIntegers(k.Relation, k.From.IsSigned(), b.clean(x, k.From), b.clean(y, k.From)))
	case ir.Extract:
		byteOf := func(v value) value { return b.clean(v, ptx.U8) }
		above := b.shifted("shl", b.valueOf(b.number(i32, math.MaxUint32)), byteOf(args[2]))
		return b.bitwise("and", b.shifted("lshr", x, byteOf(y)), b.applyInteger(ir.Kind{Code: ir.Not}, []value{above}))
	default:
		nodes := make([]*node, len(args))
		for i, v := range args {
			nodes[i] = b.nodeOf(b.clean(v, k.From))
		}
		return b.valueOf(b.applyToNodes(k, nodes))
	}
}

// applyToNodes handles the primitives that keep nothing of a pattern.
func (b *builder) applyToNodes(k ir.Kind, args []*node) *node {
	x, y, signed := args[0], args[min(1, len(args)-1)], k.From.IsSigned()
	switch k.Code {
	case ir.MulHigh:
		if k.From.Size() == 2 {
			return b.with("lshr", b.op("mul", x, y), 16)
		}
		wide := x.typ + 1
		return b.resize(b.with("lshr", b.op("mul", b.resize(x, wide, signed), b.resize(y, wide, signed)), uint64(x.typ.bits())), x.typ, false)
	case ir.Div, ir.Rem:
		result := b.quotient(x, y, signed)
		if k.Code == ir.Rem {
			result = b.op("sub", x, b.op("mul", result, y))
		}
		return b.choose(b.test("eq", y, 0), b.number(x.typ, math.MaxUint64), result)
	case ir.Abs:
		return b.op("@smax", x, b.op("sub", b.number(x.typ, 0), x))
	case ir.Min, ir.Max:
		return b.op(bySign(signed, "@s", "@u")+k.Code.String(), b.ordered(x, signed), b.ordered(y, signed))
	case ir.FunnelLeft:
		return b.op("@fshl", y, x, args[2])
	case ir.FunnelRight:
		return b.op("@fshr", y, x, args[2])
	case ir.Permute:
		return b.permuted(x, y, args[2])
	case ir.Pack:
		t := integerOf(max(k.Type.Size(), 4))
		return b.op("or", b.resize(x, t, false), b.with("shl", b.resize(y, t, false), uint64(ir.Bits(k.From))))
	case ir.CountOnes:
		return b.resize(b.op("@ctpop", x), i32, false)
	case ir.LeadingZeros:
		return b.resize(b.op("@ctlz", x, b.number(i1, 0)), i32, false)
	case ir.Reverse:
		return b.op("@bitreverse", x)
	default:
		panic("no code for " + k.String())
	}
}

// ordered prepares an operand of a comparison. LLVM 22 gives the distance between two unsigned
// numbers the wrong sign if it knows that one has its top bit set and the other has not.
func (b *builder) ordered(n *node, signed bool) *node {
	if !signed && n.op == opConstant && n.typ.signed(n.number) < 0 {
		return b.typed(opHidden, n.typ, n)
	}
	return n
}

// shifted applies a shift whose count may exceed the width.
func (b *builder) shifted(op string, x, count value) value {
	t := x.typ()
	width := uint64(t.bits())
	switch n, known := count.number(); {
	case known && op == "ashr":
		return b.shiftedRight(op, x, min(n, width-1))
	case known && n >= width:
		return b.valueOf(b.number(t, 0))
	case known && op == "shl":
		return b.scaled(x, 1<<n)
	case known:
		return b.shiftedRight(op, x, n)
	}
	n := b.resize(b.nodeOf(count), t, false)
	switch {
	case n.maybe < width:
		return b.valueOf(b.op(op, b.nodeOf(x), n))
	case op == "ashr":
		return b.valueOf(b.op(op, b.nodeOf(x), b.with("@umin", n, width-1)))
	}
	return b.valueOf(b.choose(b.test("ult", n, width), b.op(op, b.nodeOf(x), n), b.number(t, 0)))
}

// quotient is any number where the divisor is zero.
func (b *builder) quotient(x, y *node, signed bool) *node {
	// The host would trap on zero, and on the least integer over -1.
	minusOne := b.number(i1, 0)
	if signed {
		minusOne = b.test("eq", y, math.MaxUint64)
	}
	if y.op != opConstant || y.is(0) || y.is(math.MaxUint64) {
		y = b.choose(b.op("or", b.test("eq", y, 0), minusOne), b.number(y.typ, 1), y)
	}
	q := b.op(bySign(signed, "sdiv", "udiv"), x, y)
	if q.level == varying && q.typ == i32 && y.op != opConstant {
		// There is no vector division of integers, but that of doubles is exact enough.
		toDouble := bySign(signed, "sitofp", "uitofp")
		q = b.typed(bySign(signed, "fptosi", "fptoui"), i32, b.op("fdiv", b.typed(toDouble, f64, x), b.typed(toDouble, f64, y)))
	}
	return b.choose(minusOne, b.op("sub", b.number(x.typ, 0), x), q)
}

func (b *builder) permuted(low, high, selectors *node) *node {
	result := b.number(i32, 0)
	for i := range uint64(4) {
		var top, bySign *node // the chosen byte at the top of a word, and whether only its sign counts
		if selector := selectors.number >> (4 * i); selectors.op == opConstant {
			top = b.with("shl", b.choose(b.number(i1, selector>>2), high, low), 24-selector&3*8)
			bySign = b.number(i1, selector>>3)
		} else {
			field := func(mask uint64) *node { return b.with("and", b.with("lshr", selectors, 4*i), mask) }
			top = b.op("shl", b.choose(b.test("ne", field(4), 0), high, low), b.with("shl", b.with("xor", field(3), 3), 3))
			bySign = b.test("ne", field(8), 0)
		}
		chosen := b.with("lshr", b.choose(bySign, b.with("ashr", top, 31), top), 24)
		result = b.op("or", result, b.with("shl", chosen, 8*i))
	}
	return result
}

func (b *builder) compareIntegers(r ir.Relation, signed bool, x, y value) *node {
	if p := b.compareAlongLanes(r, signed, x, y); p != nil {
		return p
	}
	swapped := r&ir.Equal | r&ir.Less<<2 | r&ir.Greater>>2
	if p := b.compareAlongLanes(swapped, signed, y, x); p != nil {
		return p
	}
	condition := [...]string{ir.Less: "lt", ir.Equal: "eq", ir.Less | ir.Equal: "le", ir.Greater: "gt", ir.Less | ir.Greater: "ne", ir.Greater | ir.Equal: "ge"}[r]
	if condition != "eq" && condition != "ne" {
		return b.compare(bySign(signed, "s", "u")+condition, b.ordered(b.nodeOf(x), signed), b.ordered(b.nodeOf(y), signed))
	}
	return b.compare(condition, b.nodeOf(x), b.nodeOf(y))
}

// compareAlongLanes handles the test of a thread index against a bound without vectors. It
// returns nil unless x goes up by one from lane to lane of a group, and y is a scalar.
func (b *builder) compareAlongLanes(r ir.Relation, signed bool, x, y value) *node {
	if x.typ() != i32 || x.root.level == varying || y.root.level == varying || !y.offsets.isFlat() {
		return nil
	}
	for lane, offset := range x.offsets {
		if uint32(offset-x.offsets[0]) != uint32(lane%b.groupLanes) {
			return nil
		}
	}
	wide, ok := b.widenedExactly(x, signed)
	if !ok || wide.offsets[b.groupLanes-1] != wide.offsets[0]+uint64(b.groupLanes-1) {
		return nil
	}
	first, _ := b.rebased(wide)
	distance := b.op("sub", b.resize(b.nodeOf(y), i64, signed), first)
	below := func(extra uint64) *node {
		count := b.with("@smin", b.with("@smax", b.with("add", distance, extra), 0), uint64(b.groupLanes))
		inGroup := b.resize(b.with("sub", b.op("shl", b.number(i64, 1), count), 1), i32, false)
		return b.with("mul", inGroup, math.MaxUint32/(1<<b.groupLanes-1)) // repeated for each group
	}
	less, atMost := below(0), below(1)
	switch r {
	case ir.Less:
		return b.lanesOf(less)
	case ir.Less | ir.Equal:
		return b.lanesOf(atMost)
	case ir.Greater:
		return b.lanesOf(b.not(atMost))
	case ir.Greater | ir.Equal:
		return b.lanesOf(b.not(less))
	case ir.Equal:
		return b.lanesOf(b.op("xor", less, atMost))
	default:
		return b.lanesOf(b.not(b.op("xor", less, atMost)))
	}
}
