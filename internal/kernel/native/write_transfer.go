package native

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/ir"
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
	return g.space == ir.Shared && width <= sharedSlack
}

func (s *segmentWriter) lanes(g *group, chunk int) string {
	return s.vector(s.b.lanesOf(g.lanes), chunk)
}

// loadElement loads one element of an access.
func (s *segmentWriter) loadElement(p place) string {
	x, t, element := p.n.access, p.n.typ, p.n.number
	bytes := uint64(t.bits() / 8)
	if x.layout > patterned {
		return s.gatherScattered(p)
	}
	if !p.vector {
		return s.load(t, s.stretch(x, p.index*s.groupLanes/chunkLanes).pointer, element*bytes)
	}
	st := s.stretch(x, p.index)
	unmasked := x.isFull() || x.hasSlack() || x.layout == linear && (x.stride == 0 || bytes < 4)
	switch n := len(x.op.Access.Elements); {
	case unmasked && st.elements == n:
		return s.splat(t, s.load(t, st.pointer, element*bytes))
	case st.elements > densest || !unmasked && x.layout != linear:
		offsets := literals(i32, chunkLanes, func(i int) uint64 { return (uint64(st.starts[i]) + element) * bytes })
		return s.gatherAt(t, s.let("ptrtoint ptr %s to i64", st.pointer), i32, offsets, 0, s.lanes(x.group, p.index))
	case x.hasSlack():
		st.elements = (st.elements + chunkLanes - 1) &^ (chunkLanes - 1)
	}
	// The elements of an access share one load, which is noted under the first.
	vector := vectorOf(st.elements, t)
	shared := place{s.b.make(nodeKey{op: opLoad, typ: t, level: varying, access: x}, math.MaxUint64), chunks + p.index, true}
	if s.written[shared] == "" && unmasked {
		s.written[shared] = s.load(vector, st.pointer, 0)
	} else if s.written[shared] == "" {
		lanes := s.rearranged("<8 x i1>", s.lanes(x.group, p.index), "poison", st.elements, func(i int) uint64 { return uint64(i * chunkLanes / st.elements) })
		s.written[shared] = s.intrinsic(vector, fmt.Sprintf("masked.load.v%d%v.p0", st.elements, t),
			"ptr", st.pointer, "i32", "1", vectorOf(st.elements, i1), lanes, vector, "zeroinitializer")
	}
	return s.rearranged(vector, s.written[shared], "poison", chunkLanes, func(i int) uint64 { return uint64(st.starts[i]) + element })
}

func (s *segmentWriter) gatherScattered(p place) string {
	b, x, t := s.b, p.n.access, p.n.typ
	base := b.with("add", s.delta(x.group), uint64(x.offset)+p.n.number*uint64(t.bits()/8))
	if x.layout == wide {
		return s.gatherAt(t, s.scalar(base, 0), i64, s.vector(x.addresses(b), p.index), 0, s.lanes(x.group, p.index))
	}
	index := s.vector(b.with("shl", x.index, x.gatherShift()), p.index)
	return s.gatherAt(t, s.scalar(b.op("add", x.scalar, base), s.groupOf(p.index)), i32, index, x.shift-x.gatherShift(), s.lanes(x.group, p.index))
}

// gatherAt loads from base + index<<shift. An element of under 4 bytes comes with the aligned
// word around it, and needs a shift of zero.
func (s *segmentWriter) gatherAt(t typ, base string, indexType typ, index string, shift uint64, lanes string) string {
	indices := vectorOf(chunkLanes, indexType)
	load := func(t typ, base, index string) string {
		return s.gather(t, s.let("getelementptr %v, ptr %s, %s %s", i8+typ(shift), s.let("inttoptr i64 %s to ptr", base), indices, index), lanes)
	}
	if t >= i32 {
		return load(t, base, index)
	}
	misalignment := s.let("and i64 %s, 3", base)
	if indexType == i32 {
		misalignment = s.let("trunc i64 %s to i32", misalignment)
	}
	index = s.let("add %s %s, %s", indices, index, s.splat(indexType, misalignment))
	words := load(i32, s.let("and i64 %s, -4", base), s.let("and %s %s, %s", indices, index, repeated(indexType, ^uint64(3))))
	if indexType == i64 {
		index = s.let("trunc %s %s to <8 x i32>", indices, index)
	}
	place := s.let("shl <8 x i32> %s, %s", s.let("and <8 x i32> %s, %s", index, repeated(i32, 3)), repeated(i32, 3))
	return s.let("trunc <8 x i32> %s to %s", s.let("lshr <8 x i32> %s, %s", words, place), vectorOf(chunkLanes, t))
}

// prepareStore computes the scalars of a store, which may come from memory that an earlier one changes.
func (s *segmentWriter) prepareStore(x *access) {
	for _, n := range append([]*node{x.root, x.lanes}, x.values...) {
		for group := range s.groups() * int(oneIf(n.level < varying)) {
			s.scalar(n, group)
		}
	}
}

func (s *segmentWriter) storeAccess(x *access) {
	dense, gapless := x.layout <= patterned && x.code == ir.Store, true
	for chunk := 0; dense && chunk < chunks; chunk++ {
		st, _, _ := x.stretchOf(chunk)
		distinct := len(slices.Compact(slices.Sorted(slices.Values(st.starts[:])))) == chunkLanes
		dense, gapless = distinct && st.elements <= densest, gapless && st.elements == chunkLanes*len(x.values)
	}
	whole := func() { s.storeStretches(x, false) }
	switch {
	case dense && gapless && x.isFull():
		whole()
	case dense && x.hasSlack():
		s.storeStretches(x, true)
	case dense && gapless:
		s.unless(s.scalar(s.b.test("eq", x.lanes, math.MaxUint32), 0), whole, func() { s.scatter(x) })
	default:
		s.scatter(x)
	}
}

// storeStretches stores each chunk as one vector. With blend, it writes back what is there for the
// gaps and for the lanes that take no part, which is safe only in memory that no other core touches.
func (s *segmentWriter) storeStretches(x *access, blend bool) {
	t, n := integerOf(x.op.Access.Bytes), len(x.values)
	for chunk := range chunks {
		st := s.stretch(x, chunk)
		if blend {
			st.elements = (st.elements + chunkLanes - 1) &^ (chunkLanes - 1)
		}
		parts := make([]string, n)
		for i, v := range x.values {
			parts[i] = s.vector(s.b.resize(v, t, false), chunk)
		}
		for lanes := chunkLanes; len(parts) > 1; lanes, parts = 2*lanes, parts[:len(parts)/2] {
			for i := range len(parts) / 2 {
				parts[i] = s.rearranged(vectorOf(lanes, t), parts[2*i], parts[2*i+1], 2*lanes, func(i int) uint64 { return uint64(i) })
			}
		}
		// owner returns the lane that stores an element of the stretch, or chunkLanes if none does.
		owner := func(i int) int {
			return slices.IndexFunc(append(st.starts[:], i), func(start int) bool { return start <= i && i < start+n })
		}
		vector := vectorOf(st.elements, t)
		values := s.rearranged(vectorOf(n*chunkLanes, t), parts[0], "poison", st.elements, func(i int) uint64 {
			if lane := owner(i); lane < chunkLanes {
				return uint64((i-st.starts[lane])*chunkLanes + lane)
			}
			return 0
		})
		if blend {
			values = s.let("select %s %s, %s %s, %[3]s %[5]s", vectorOf(st.elements, i1), s.owned(x.group, chunk, st.elements, owner), vector, values, s.load(vector, st.pointer, 0))
		}
		s.store(vector, values, st.pointer, 0)
	}
}

// owned returns the elements of a stretch whose lanes take part.
func (s *segmentWriter) owned(g *group, chunk, elements int, owner func(int) int) string {
	words := vectorOf(elements, i32)
	lanes := s.rearranged("<8 x i32>", s.vector(g.lanes, chunk), "poison", elements, func(int) uint64 { return 0 })
	// Each owner's bit becomes the sign. That of a gap is cleared.
	shifts := literals(i32, elements, func(i int) uint64 { return uint64(31 - chunk*chunkLanes - owner(i)%chunkLanes) })
	present := literals(i32, elements, func(i int) uint64 { return -oneIf(owner(i) < chunkLanes) })
	return s.let("icmp slt %s %s, zeroinitializer", words, s.let("and %s %s, %s", words, s.let("shl %s %s, %s", words, lanes, shifts), present))
}

// scatter has a helper store or reduce lane by lane.
func (s *segmentWriter) scatter(x *access) {
	t := integerOf(x.op.Access.Bytes)
	addresses := s.laneAddresses(x.group)
	for i, v := range x.values {
		for chunk := range chunks {
			s.store(vectorOf(chunkLanes, t), s.vector(s.b.resize(v, t, false), chunk), "%values", uint64((i*chunks+chunk)*chunkLanes*x.op.Access.Bytes))
		}
	}
	bias := s.let("add i64 %s, %s", addresses.bias(x.offset), s.scalar(s.delta(x.group), 0))
	private := "true"
	if x.code == ir.Reduce && x.space != ir.Shared {
		private = s.scalar(s.b.test("ne", s.windowField(x.group, unsafe.Offsetof(Window{}.private)), 0), 0)
	}
	s.do("call void @%s(ptr %%context, ptr %s, i64 %s, ptr %%values, i32 %s, i1 %s)", s.scatterHelper(x), addresses.list, bias, s.scalar(x.lanes, 0), private)
}
