package codegen

import (
	"cmp"
	"math"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
)

// densest is the most elements of memory that a chunk reads or writes as one vector.
const densest = 32

// stretch is the memory between the least and the greatest address of a chunk.
type stretch struct {
	pointer  string
	elements int
	starts   [chunkLanes]int // of each lane's elements
}

// stretchOf describes a chunk of an access with a scalar root.
func (x *access) stretchOf(chunk int) (st stretch, piece int, offset uint64) {
	entries, bytes := x.pattern[chunk*chunkLanes:][:chunkLanes], int64(x.op.Access.Bytes)
	low, high := limits(entries, i64)
	piece = chunk * chunkLanes / x.pieceLanes
	least, _ := x.extent(piece)
	for i, entry := range entries {
		st.starts[i] = int((int64(entry) - low) / bytes)
	}
	st.elements = int((high - low + int64(x.size)) / bytes)
	return st, piece, uint64(low - least + x.offset - x.lowest)
}

func (s *segmentWriter) stretch(x *access, chunk int) stretch {
	st, piece, offset := x.stretchOf(chunk)
	st.pointer = s.at(s.pointers[x.group][piece], offset)
	return st
}

// hasSlack reports whether lanes that take no part in an access may touch memory all the same.
func (g *group) hasSlack() bool {
	_, width := g.extent(0)
	return g.space == ir.Shared && width <= native.SharedReach
}

// isDirect reports whether a group's loads read the memory between their lanes' addresses as
// whole vectors, including that of lanes that take no part. Other loads are fetched to rows.
func (g *group) isDirect() bool {
	if g.layout != patterned {
		return g.layout == linear
	}
	for _, x := range g.members {
		for chunk := range chunks {
			if st, _, _ := x.stretchOf(chunk); st.elements > densest {
				return false
			}
		}
	}
	return g.isFull() || g.hasSlack()
}

// loadElement returns one element of a load.
func (s *segmentWriter) loadElement(p place) string {
	x, t, element := p.n.access, p.n.typ, p.n.number
	bytes, n := uint64(t.bits()/8), len(x.op.Access.Elements)
	switch {
	case x.rows != nil:
		return s.load(p.typeOf(t), "%scratch", x.rows[x.part(int(element))]+uint64(p.index)*chunkLanes*bytes)
	case !p.vector:
		return s.load(t, s.stretch(x, p.index*s.groupLanes/chunkLanes).pointer, element*bytes)
	}
	st := s.stretch(x, p.index)
	switch {
	case st.elements == n:
		return s.splat(t, s.load(t, st.pointer, element*bytes))
	case n == quad && t == i32:
		columns := s.loadQuads(func(lane int) string { return s.at(st.pointer, uint64(st.starts[lane])*bytes) })
		for i, column := range columns {
			key := p.n.nodeKey
			key.number = uint64(i)
			s.written[place{s.b.make(key, math.MaxUint64), p.index, true}] = column
		}
		return columns[element]
	case x.hasSlack():
		st.elements = (st.elements + chunkLanes - 1) &^ (chunkLanes - 1)
	}
	return s.rearranged(vectorOf(st.elements, t), s.load(vectorOf(st.elements, t), st.pointer, 0), "poison", chunkLanes,
		func(i int) uint64 { return uint64(st.starts[i]) + element })
}

// A quad is four words that a lane reads or writes at once.
const quad = 4

// loadQuads reads a quad for each lane of a chunk, and returns a vector of each word.
func (s *segmentWriter) loadQuads(pointer func(lane int) string) [quad]string {
	var rows [quad]string
	for i := range rows {
		rows[i] = s.rearranged("<4 x i32>", s.load("<4 x i32>", pointer(i), 0), s.load("<4 x i32>", pointer(i+quad), 0), chunkLanes, inOrder)
	}
	return s.transposed(rows)
}

func inOrder(i int) uint64 { return uint64(i) }

// transposed turns the 4 x 4 matrices in both halves of four vectors.
func (s *segmentWriter) transposed(rows [quad]string) [quad]string {
	mix := func(a, b string, from [quad]uint64) string {
		return s.rearranged("<8 x i32>", a, b, chunkLanes, func(i int) uint64 { return from[i%quad] + uint64(i/quad*quad) })
	}
	lowWords, highWords, lowPairs, highPairs := [quad]uint64{0, 8, 1, 9}, [quad]uint64{2, 10, 3, 11}, [quad]uint64{0, 1, 8, 9}, [quad]uint64{2, 3, 10, 11}
	a, b, c, d := mix(rows[0], rows[1], lowWords), mix(rows[2], rows[3], lowWords), mix(rows[0], rows[1], highWords), mix(rows[2], rows[3], highWords)
	return [quad]string{mix(a, b, lowPairs), mix(a, b, highPairs), mix(c, d, lowPairs), mix(c, d, highPairs)}
}

// part is one element of a group, by its distance from the group's lowest address.
type part struct {
	offset uint64
	typ    typ
}

func (x *access) part(element int) part {
	return part{uint64(x.offset-x.lowest) + uint64(element*x.op.Access.Bytes), integerOf(x.op.Access.Bytes)}
}

// reserveRows gives each part of a group a row of the scratch memory, and returns the parts in order.
func (s *segmentWriter) reserveRows(g *group) (parts []part) {
	g.rows = map[part]uint64{}
	for _, x := range g.members {
		for element := range x.op.Access.Elements {
			if p := x.part(element); !slices.Contains(parts, p) {
				g.rows[p], parts = s.reserveScratch(uint64(p.typ.bits()/8)*ir.WarpSize), append(parts, p)
			}
		}
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(a.offset, b.offset) })
	return parts
}

// reserveScratch returns the offset of some memory that is the segment's own.
func (s *segmentWriter) reserveScratch(bytes uint64) uint64 {
	offset := s.scratchUsed
	s.scratchUsed += bytes
	s.scratchBytes = max(s.scratchBytes, s.scratchUsed)
	return offset
}

// fetch loads a group's parts to their rows, a lane at a time. The processor's own gathers take
// up to five times as long. Lanes that take no part read the spare memory.
func (s *segmentWriter) fetch(g *group, parts []part) {
	b := s.b
	hosts := b.op("add", g.addresses(b), b.with("add", s.delta(g), uint64(g.lowest)))
	hosts = b.choose(b.lanesOf(g.lanes), hosts, s.spare())
	for chunk := range chunks {
		s.do("store volatile <8 x i64> %s, ptr %s, align 1", s.vector(hosts, chunk), s.at("%addresses", uint64(8*chunkLanes*chunk)))
	}
	before, loop, after := s.newLabel(), s.newLabel(), s.newLabel()
	s.do("br label %%%s", before)
	s.begin(before)
	s.do("br label %%%s", loop)
	s.begin(loop)
	first := s.let("phi i64 [0, %%%s], [%%%s.next, %%%[2]s]", before, loop)
	list := s.let("getelementptr ptr, ptr %%addresses, i64 %s", first)
	var pointers [chunkLanes]string
	for lane := range pointers {
		pointers[lane] = s.load("ptr", list, uint64(8*lane))
		if g.layout == wide && g.space == ir.Global && lane%2 == 0 { // Each lane may walk a short row, with the next warp's rows after them.
			s.prefetchAt(pointers[lane], 4096)
		}
	}
	keep := func(p part, vector string) {
		s.storeWhole(vectorOf(chunkLanes, p.typ), vector, s.at(s.let("getelementptr %v, ptr %%scratch, i64 %s", p.typ, first), g.rows[p]))
	}
	for len(parts) > 0 {
		p := parts[0]
		if len(parts) >= quad && p.typ == i32 && slices.Equal(parts[1:quad], []part{{p.offset + 4, i32}, {p.offset + 8, i32}, {p.offset + 12, i32}}) {
			for i, column := range s.loadQuads(func(lane int) string { return s.at(pointers[lane], p.offset) }) {
				keep(parts[i], column)
			}
			parts = parts[quad:]
			continue
		}
		keep(p, s.assembled(p.typ, func(lane int) string { return s.load(p.typ, pointers[lane], p.offset) }))
		parts = parts[1:]
	}
	s.do("%%%s.next = add i64 %s, %d", loop, first, chunkLanes)
	s.do("br i1 %s, label %%%s, label %%%s", s.let("icmp ult i64 %%%s.next, %d", loop, ir.WarpSize), loop, after)
	s.next(after)
}

// assembled makes a vector of a scalar for each lane.
func (s *segmentWriter) assembled(t typ, scalar func(lane int) string) string {
	vector := "poison"
	for lane := range chunkLanes {
		vector = s.let("insertelement %s %s, %v %s, i32 %d", vectorOf(chunkLanes, t), vector, t, scalar(lane), lane)
	}
	return vector
}

func (s *segmentWriter) spare() *node {
	return s.b.with("add", s.b.leaf(opContext, i64, uniform, native.Offset("Context.spare")), native.SharedSlack)
}
