package codegen

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
)

func (w *writer) segment(id int32) {
	seg := w.segments[id]
	s := &segmentWriter{writer: w, b: w.lower(seg), id: id, written: map[place]string{}, pointers: map[*group][]string{}}
	w.begin(segmentLabel(id))
	switch {
	case s.b.failed:
		s.do("br label %%%s", s.declined())
	case seg.kind == body:
		s.body()
	case seg.kind == barrier:
		s.arrive(s.b.active)
	default:
		s.control()
	}
	w.begin(s.declined())
	s.stop(id, native.Declined)
}

func segmentLabel(id int32) string { return fmt.Sprint("segment.", id) }

func (s *segmentWriter) declined() string { return fmt.Sprint("declined.", s.id) }

func (s *segmentWriter) stop(at int32, why native.Reason) {
	s.store(i64, strconv.FormatUint(uint64(why)<<32|uint64(at), 10), "%context", native.Offset("Context.segment"))
	s.do("br label %%leave")
}

// expect goes on if a condition holds, as it nearly always does.
func (s *segmentWriter) expect(condition, otherwise string) {
	next := s.newLabel()
	s.do("br i1 %s, label %%%s, label %%%s, !prof !0", condition, next, otherwise)
	s.next(next)
}

// proceed is expect for a condition that may well fail.
func (s *segmentWriter) proceed(condition, otherwise string) {
	next := s.newLabel()
	s.do("br i1 %s, label %%%s, label %%%s", condition, next, otherwise)
	s.next(next)
}

// unless writes the usual case of a condition, and a rare one that may decline.
func (s *segmentWriter) unless(condition string, usual, rare func()) {
	s.fork(condition, ", !prof !0", usual, rare)
}

// fork writes two cases that join again.
func (s *segmentWriter) fork(condition, weights string, usual, rare func()) {
	first, second, after := s.newLabel(), s.newLabel(), s.newLabel()
	s.do("br i1 %s, label %%%s, label %%%s%s", condition, first, second, weights)
	for i, write := range []func(){usual, rare} {
		s.aside([]string{first, second}[i], func() {
			write()
			s.do("br label %%%s", after)
		})
	}
	s.next(after)
}

// holds returns whether a predicate holds in all the lanes of a mask.
func (s *segmentWriter) holds(p, lanes *node) string {
	b := s.b
	if p.level == varying && p.op != opLanes && lanes.is(math.MaxUint32) {
		all := s.vector(p, 0)
		for chunk := 1; chunk < chunks; chunk++ {
			all = s.let("and <8 x i1> %s, %s", all, s.vector(p, chunk))
		}
		return s.let("icmp eq i8 %s, -1", s.let("bitcast <8 x i1> %s to i8", all))
	}
	return s.scalar(b.test("eq", b.op("and", b.not(b.maskOf(p)), lanes), 0), 0)
}

func (r requirement) emit(s *segmentWriter) { s.expect(s.holds(r.holds, r.lanes), s.declined()) }

func (a *noWrap) emit(s *segmentWriter) {
	b := s.b
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for _, p := range a.patterns {
		low, high := limits(p[:], i64)
		least, most = min(least, low), max(most, high)
	}
	fits := b.test("ult", b.with("add", a.base, uint64(least)), uint64(1<<32-(most-least)))
	all := s.scalar(fits, 0)
	for group := 1; group < s.groups() && fits.level == grouped; group++ {
		all = s.let("and i1 %s, %s", all, s.scalar(fits, group))
	}
	if b.segment.full() {
		s.expect(all, s.declined())
		return
	}
	// Only the active lanes need fit.
	s.unless(all, func() {}, func() {
		for _, p := range a.patterns {
			s.eachGroup(a.base, b.active, func(base, lanes string) {
				s.expect(s.callHelper("fits", "i64 %s, ptr %s, i32 %s", base, s.table(p), lanes), s.declined())
			})
		}
	})
}

// eachGroup calls f with a scalar and the lanes of a mask that it is for.
func (s *segmentWriter) eachGroup(n, lanes *node, f func(scalar, lanes string)) {
	if n.level < grouped {
		f(s.scalar(n, 0), s.scalar(lanes, 0))
		return
	}
	for group := range s.groups() {
		f(s.scalar(n, group), s.scalar(s.b.with("and", lanes, (1<<s.groupLanes-1)<<(group*s.groupLanes)), 0))
	}
}

// change is a new value for a register, in the form that a later segment takes.
type change struct {
	ir.Slot
	n      *node
	scalar level // of the shape; zero for a row or a predicate
	blend  bool  // lanes that wait elsewhere need what they have in it
}

// changeFor returns how a value gets into the shape that a segment expects, unless it need not.
func (s *segmentWriter) changeFor(slot ir.Slot, v value, target *segment, others []int32) (change, bool) {
	c := change{Slot: slot, blend: s.isLive(slot.Reg, others...)}
	switch shape, hasShape := target.shapes[slot.Reg]; {
	case !target.live.has(s.numbers[slot.Reg]) || shape.level == constant:
		return c, false
	case v.typ() == i1:
		c.n = s.b.maskOf(v.root)
	case hasShape:
		c.n, _ = s.b.rebased(v)
		c.scalar = shape.level
	default:
		c.n = s.b.nodeOf(v)
	}
	return c, true
}

func (c change) isRow() bool { return c.scalar == 0 && c.Bytes != ir.PredicateBytes }

func (s *segmentWriter) body() {
	b := s.b
	if slices.ContainsFunc(b.accessGroups, func(g *group) bool { return g.space <= ir.Global }) {
		s.do("store volatile i32 %d, ptr %s", s.id, s.at("%context", native.Offset("Context.touching")))
	}
	for _, c := range b.checks {
		c.emit(s)
	}
	var changes []change
	var roots []*node
	for _, slot := range b.written {
		if c, needed := s.changeFor(slot, b.values[slot.Reg], s.segments[s.id+1], b.segment.Waiting); needed {
			changes, roots = append(changes, c), append(roots, c.n)
		}
	}
	for _, x := range b.stores {
		roots = append(roots, x.values...)
	}
	s.passes(roots, changes, b.active)
	commit := s.prepareScalars(changes, b.active)
	if len(b.stores) > 0 {
		s.loadScalars()
	}
	for _, x := range b.stores {
		s.storeAccess(x)
	}
	commit()
	s.do("br label %%%s", segmentLabel(s.id+1))
}

// passes computes the varying nodes that some roots need, and writes the rows. Chunks
// that go through the steps side by side hide each other's latency, but each takes registers.
func (s *segmentWriter) passes(roots []*node, changes []change, lanes *node) {
	order, peak := schedule(s.b.nodes, roots)
	together := chunks
	if peak > manyValues {
		together = 1
	} else if peak > fewValues {
		together = 2
	}
	s.inPass = true
	for first := 0; first < chunks; first += together {
		for _, n := range order {
			for chunk := first; chunk < first+together; chunk++ {
				s.vector(n, chunk)
			}
		}
		for chunk := first; chunk < first+together; chunk++ {
			s.writeRows(changes, chunk, lanes)
		}
		if first+together < chunks {
			maps.DeleteFunc(s.written, func(p place, _ string) bool { return p.vector && p.n.level < varying })
			s.do(`call void asm sideeffect "", "~{memory}"()`) // Otherwise LLVM keeps the splats after all.
		}
	}
	s.inPass = false
}

// With up to fewValues alive at once, all four chunks go side by side, and with up to
// manyValues two do. AVX2 has 16 registers, and a few spills cost little.
const fewValues, manyValues = 6, 14

// schedule lists the varying nodes that some roots need, in the order of the steps, with
// the most that are alive at once. Rows and patterns are left to be read where they are used.
func schedule(nodes, roots []*node) (order []*node, peak int) {
	needed := make([]bool, len(nodes))
	alive := 0
	need := func(n *node) {
		if n != nil && !needed[n.id] {
			needed[n.id] = true
			alive += int(oneIf(n.level == varying && n.op != opPattern))
		}
	}
	for _, n := range roots {
		need(n)
	}
	for _, n := range slices.Backward(nodes) {
		if !needed[n.id] {
			continue
		}
		if peak = max(peak, alive); n.level == varying && n.op != opPattern && n.op != opRegister {
			if alive--; n.op != opLanes && (n.op != opLoad || n.access.rows == nil) {
				order = append(order, n)
			}
		}
		for _, a := range n.args {
			need(a)
		}
	}
	slices.Reverse(order)
	return order, peak
}

func (s *segmentWriter) writeRows(changes []change, chunk int, lanes *node) {
	values := make([]string, len(changes))
	for i, c := range changes {
		if !c.isRow() {
			continue
		}
		// The old row is read first, in case a later part of the segment needs it.
		n, old := c.n, s.b.leaf(opRegister, typOf(c.Slot), varying, uint64(c.Reg))
		if c.blend {
			n = s.b.choose(s.b.lanesOf(lanes), n, old)
		}
		values[i] = s.vector(n, chunk)
		if s.b.segment.live.has(s.numbers[c.Reg]) {
			s.vector(old, chunk)
		}
	}
	for i, c := range changes {
		if c.isRow() {
			s.storeWhole(vectorOf(chunkLanes, typOf(c.Slot)), values[i], s.at("%registers", uint64(c.Reg)+uint64(chunk)*uint64(c.Bytes/chunks)))
		}
	}
}

// prepareScalars computes the new predicates and scalars, and returns what stores them.
func (s *segmentWriter) prepareScalars(changes []change, lanes *node) (commit func()) {
	type write struct {
		t            typ
		value, where string
		offset       uint64
	}
	var writes []write
	for _, c := range changes {
		switch b := s.b; {
		case c.Bytes == ir.PredicateBytes:
			n := c.n
			if old := b.leaf(opRegister, i32, uniform, uint64(c.Reg)); c.blend {
				n = b.op("or", b.op("and", n, lanes), b.op("and", old, b.not(lanes)))
			}
			writes = append(writes, write{i32, s.scalar(n, 0), "%registers", uint64(c.Reg)})
		case c.scalar != 0:
			for group := range 1 + (s.groups()-1)*int(oneIf(c.scalar == grouped)) {
				writes = append(writes, write{c.n.typ, s.scalar(c.n, group), "%warp", uint64(s.scalars[c.Reg] + 8*group)})
			}
		}
	}
	return func() {
		for _, w := range writes {
			s.store(w.t, w.value, w.where, w.offset)
		}
	}
}
