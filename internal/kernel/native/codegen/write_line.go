package codegen

import (
	"fmt"
	"math"

	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// Addresses that the compiler cannot follow often turn out to follow one another: an index
// that was clamped, divided, or computed on both sides of a branch. A group of such accesses
// first tests for that, and is then checked and recorded as a linear one is.

// mayBeLine reports whether the test is worth making.
func (g *group) mayBeLine() bool {
	for _, x := range g.members {
		if len(x.op.Access.Elements) > 1 {
			return false
		}
	}
	return g.root.level == varying && g.space != ir.Local && g.code != ir.Reduce && uint64(g.highest-g.lowest)/g.size <= footprintUnits-ir.WarpSize &&
		(g.layout == wide || 1<<g.shift == g.size)
}

// tryLine writes the test, and goes to one of two labels. If it succeeds, it has fetched the
// parts of a load. For a store it leaves each piece's address in the scratch memory, or else zero.
func (s *segmentWriter) tryLine(g *group, parts []part, done, otherwise string) {
	b := s.b
	first := func(n *node) *node {
		return b.make(nodeKey{op: opFirst, typ: n.typ, level: grouped, args: [3]*node{n}}, n.maybe)
	}
	follows := func(n *node, step uint64) *node {
		return b.compare("eq", b.op("sub", n, first(n)), b.lanewise(n.typ, b.patternOf(n.typ, func(lane int) uint64 { return uint64(lane%s.groupLanes) * step })))
	}
	line := *g
	line.layout, line.stride, line.pieceLanes, line.lanes = linear, g.size, s.groupLanes, b.number(i32, math.MaxUint32)
	isLine := follows(g.addresses(b), g.size)
	if line.root = first(g.addresses(b)); g.layout == indexed {
		isLine = b.op("and", follows(g.index, 1), b.test("ult", first(g.index), math.MaxInt32-ir.WarpSize))
		line.root = b.op("add", g.scalar, b.with("shl", b.resize(first(g.index), i64, false), g.shift))
	}
	if g.code == ir.Store {
		g.line = s.reserveScratch(ir.WideRowBytes)
		s.store(i64, "0", "%scratch", g.line)
	}
	s.aside("", func() {
		if !g.isFull() {
			s.proceed(s.scalar(b.test("eq", g.lanes, math.MaxUint32), 0), otherwise)
		}
		s.proceed(s.holds(isLine, line.lanes), otherwise)
		room, inside := s.scalar(s.windowField(g, "Window.quietRoom"), 0), ""
		room = s.intrinsic("i64", "usub.sat.i64", "i64", room, "i64", fmt.Sprint(s.groupLanes-1))
		units, address := make([]string, s.groups()), b.with("add", line.root, uint64(g.lowest))
		for piece := range units {
			units[piece] = s.scalar(s.unitOf(g, address), piece)
			inside = s.both(inside, s.let("icmp ult i64 %s, %s", units[piece], room))
		}
		s.proceed(inside, otherwise)
		for piece, unit := range units {
			if g.space != ir.Shared {
				s.mark(g, unit, s.scalar(s.footprint(&line, piece), 0))
			}
			host := s.scalar(b.op("add", address, s.delta(g)), piece)
			if g.code == ir.Store {
				s.store(i64, host, "%scratch", g.line+uint64(8*piece))
			}
			pointer := s.let("inttoptr i64 %s to ptr", host)
			s.prefetch(g, pointer, uint64(s.groupLanes)*g.size)
			for _, p := range parts {
				vector := vectorOf(s.groupLanes, p.typ)
				s.store(vector, s.load(vector, pointer, p.offset), "%scratch", g.rows[p]+uint64(piece*s.groupLanes)*g.size)
			}
		}
		s.do("br label %%%s", done)
	})
}

// storeLine stores a member of a group that may have passed that test.
func (s *segmentWriter) storeLine(x *access) {
	t := integerOf(x.op.Access.Bytes)
	s.fork(s.let("icmp ne i64 %s, 0", s.load(i64, "%scratch", x.line)), "", func() {
		for chunk := range chunks {
			piece := s.groupOf(chunk)
			offset := uint64(x.offset-x.lowest) + uint64(chunk*chunkLanes-piece*s.groupLanes)*x.size
			s.store(vectorOf(chunkLanes, t), s.vector(s.b.resize(x.values[0], t, false), chunk), s.load("ptr", "%scratch", x.line+uint64(8*piece)), offset)
		}
	}, func() { s.scatter(x) })
}
