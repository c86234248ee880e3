package codegen

import (
	"math"
	"math/bits"
	"slices"
)

// value is the content of a register: a root, plus a constant for each lane. Thread indices
// and the addresses made from them have a scalar root, so they cost one operation for the
// warp, and an access needs one check. A predicate is a root alone.
type value struct {
	root    *node // a constant only if it is zero, except in a predicate
	offsets *pattern
}

func (v value) typ() typ { return v.root.typ }

func (v value) isKnown() bool { return v.root.op == opConstant }

// number returns the value if it is the same constant in every lane.
func (v value) number() (uint64, bool) {
	return v.root.number + v.offsets[0], v.isKnown() && v.offsets.isFlat()
}

func (g *graph) flat(t typ, x uint64) *pattern {
	if x &= t.ones(); g.flats[x] == nil {
		g.flats[x] = g.patternOf(t, func(int) uint64 { return x })
	}
	return g.flats[x]
}

func (g *graph) valueOf(n *node) value {
	switch {
	case n.op == opConstant && n.typ != i1:
		return value{g.number(n.typ, 0), g.flat(n.typ, n.number)}
	case n.op == opPattern:
		return value{g.number(n.typ, 0), n.pattern}
	}
	return value{n, g.flat(n.typ, 0)}
}

func (g *graph) nodeOf(v value) *node { return g.op("add", v.root, g.lanewise(v.typ(), v.offsets)) }

// rebased returns a root and a pattern whose first entry is zero.
func (g *graph) rebased(v value) (*node, *pattern) {
	return g.with("add", v.root, v.offsets[0]), g.patternOf(v.typ(), func(lane int) uint64 { return v.offsets[lane] - v.offsets[0] })
}

func (g *graph) sum(a, b value) value {
	return value{g.op("add", a.root, b.root), g.patternOf(a.typ(), func(lane int) uint64 { return a.offsets[lane] + b.offsets[lane] })}
}

func (g *graph) difference(a, b value) value {
	return value{g.op("sub", a.root, b.root), g.patternOf(a.typ(), func(lane int) uint64 { return a.offsets[lane] - b.offsets[lane] })}
}

func (g *graph) scaled(a value, factor uint64) value {
	root := a.root
	switch factor &= a.typ().ones(); {
	case a.isKnown():
	case factor == 0:
		root = g.number(a.typ(), 0)
	case factor&(factor-1) == 0:
		root = g.with("shl", root, uint64(bits.TrailingZeros64(factor)))
	default:
		root = g.with("mul", root, factor)
	}
	return value{root, g.patternOf(a.typ(), func(lane int) uint64 { return a.offsets[lane] * factor })}
}

func (g *graph) product(a, b value) value {
	if x, ok := a.number(); ok {
		return g.scaled(b, x)
	}
	if x, ok := b.number(); ok {
		return g.scaled(a, x)
	}
	return g.valueOf(g.op("mul", g.nodeOf(a), g.nodeOf(b)))
}

// cut splits a value into a scalar whose low bits are zero, and a pattern of only low bits.
func (g *graph) cut(v value, low uint) (high *node, rest *pattern, ok bool) {
	mask := uint64(1)<<low - 1
	for _, x := range v.offsets {
		if x&^mask != v.offsets[0]&^mask {
			return nil, nil, false
		}
	}
	return g.with("add", v.root, v.offsets[0]&^mask), g.patternOf(v.typ(), func(lane int) uint64 { return v.offsets[lane] & mask }), v.root.level < varying
}

func zerosOf(v value) uint { return min(uint(bits.TrailingZeros64(v.root.maybe)), v.typ().bits()-1) }

// bitwise applies and, or or xor.
func (g *graph) bitwise(op string, a, b value) value {
	low := min(zerosOf(a), zerosOf(b))
	x, p, aFits := g.cut(a, low)
	y, q, bFits := g.cut(b, low)
	if !aFits || !bFits {
		return g.valueOf(g.op(op, g.nodeOf(a), g.nodeOf(b)))
	}
	return g.sum(g.valueOf(g.op(op, x, y)), g.valueOf(g.lanewise(a.typ(), g.patternOf(a.typ(), func(lane int) uint64 {
		switch op {
		case "and":
			return p[lane] & q[lane]
		case "or":
			return p[lane] | q[lane]
		}
		return p[lane] ^ q[lane]
	}))))
}

// shiftedRight applies lshr or ashr, by less than the width.
func (g *graph) shiftedRight(op string, a value, count uint64) value {
	high, rest, ok := g.cut(a, zerosOf(a))
	if !ok {
		return g.valueOf(g.with(op, g.nodeOf(a), count))
	}
	return g.sum(g.valueOf(g.with(op, high, count)), g.valueOf(g.lanewise(a.typ(), g.patternOf(a.typ(), func(lane int) uint64 { return rest[lane] >> count }))))
}

func (g *graph) narrowed(a value) value {
	return value{g.resize(a.root, i32, false), g.patternOf(i32, func(lane int) uint64 { return a.offsets[lane] })}
}

// widenedExactly extends a 32-bit value with a scalar root, if its sum is sure not to wrap.
func (g *graph) widenedExactly(a value, signed bool) (value, bool) {
	extended := func(p *pattern) *pattern {
		return g.patternOf(i64, func(lane int) uint64 {
			if signed {
				return uint64(i32.signed(p[lane]))
			}
			return p[lane]
		})
	}
	if least, most := limits(a.offsets[:], i32); a.isKnown() || a.root.level < varying && least >= 0 && a.root.maybe+uint64(most) <= math.MaxInt32 {
		return value{g.resize(a.root, i64, false), extended(a.offsets)}, true
	}
	high, rest, ok := g.cut(a, zerosOf(a))
	if !ok {
		return a, false
	}
	return value{g.resize(high, i64, signed), extended(rest)}, true
}

// noWrap is the assumption that adding any of some patterns to a 64-bit scalar gives a
// number that fits in 32 bits, in every active lane.
type noWrap struct {
	base     *node
	patterns []*pattern
}

// nearOffset bounds the offsets of a value that is assumed not to wrap.
const nearOffset = 1 << 24

// widened extends a 32-bit value. To keep a scalar root it may assume that the sum does not wrap.
func (b *builder) widened(a value, signed bool) value {
	if wide, ok := b.widenedExactly(a, signed); ok {
		return wide
	}
	if least, most := limits(a.offsets[:], i32); a.root.level == varying || least < -nearOffset || most > nearOffset {
		return b.valueOf(b.resize(b.nodeOf(a), i64, signed))
	}
	// The root of an unsigned value may itself be just below zero.
	root, shift, bias := b.resize(a.root, i64, true), uint64(0), uint64(1<<31)
	if !signed {
		root, shift, bias = b.resize(b.with("add", a.root, nearOffset), i64, false), nearOffset, 0
	}
	wide := value{root, b.patternOf(i64, func(lane int) uint64 { return uint64(i32.signed(a.offsets[lane])) - shift })}
	base := b.with("add", root, bias)
	assumption := b.assumptions[base]
	if assumption == nil {
		assumption = &noWrap{base: base}
		b.assumptions[base], b.checks = assumption, append(b.checks, assumption)
	}
	if !slices.Contains(assumption.patterns, wide.offsets) {
		assumption.patterns = append(assumption.patterns, wide.offsets)
	}
	return wide
}
