package codegen

import (
	"math"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// loadScalars makes the loads that only the stores may need, before any of those changes memory.
// LLVM drops the rest.
func (s *segmentWriter) loadScalars() {
	for _, n := range s.b.nodes {
		for group := range s.groups() * int(oneIf(n.op == opLoad && n.level < varying)) {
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
	case x.mayBeLine():
		s.storeLine(x)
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
		if n == quad && t == i32 && !blend {
			for i, row := range s.transposed([quad]string(parts)) {
				for half := range 2 {
					words := s.rearranged("<8 x i32>", row, "poison", quad, func(j int) uint64 { return uint64(half*quad + j) })
					s.store("<4 x i32>", words, st.pointer, uint64(4*st.starts[i+half*quad]))
				}
			}
			continue
		}
		for lanes := chunkLanes; len(parts) > 1; lanes, parts = 2*lanes, parts[:len(parts)/2] {
			for i := range len(parts) / 2 {
				parts[i] = s.rearranged(vectorOf(lanes, t), parts[2*i], parts[2*i+1], 2*lanes, inOrder)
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
		s.storeWhole(vector, values, st.pointer)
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
		private = s.scalar(s.b.test("ne", s.windowField(x.group, "Window.private"), 0), 0)
	}
	s.do("call void @%s(ptr %%context, ptr %s, i64 %s, ptr %%values, i32 %s, i1 %s)", s.scatterHelper(x), addresses.list, bias, s.scalar(x.lanes, 0), private)
}
