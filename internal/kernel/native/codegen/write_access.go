package codegen

import (
	"cmp"
	"math"
	"math/bits"
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
)

const windowBytes = uint64(unsafe.Sizeof(native.Window{}))

// window returns a pointer to a group's window.
func (s *segmentWriter) window(g *group) string {
	return s.at("%windows", uint64(g.window)*windowBytes)
}

func (s *segmentWriter) windowField(g *group, field string) *node {
	return s.b.leaf(opWindow, i64, uniform, uint64(g.window)*windowBytes+native.Offset(field))
}

func (g *group) shiftOfSize() uint64 { return uint64(bits.TrailingZeros64(g.size)) }

// isRecordedInline reports whether the code that checks a group also marks its footprint.
func (g *group) isRecordedInline() bool { return g.layout == linear && g.space != ir.Shared }

// emit checks a group against its window, and fetches its loads unless they are direct.
func (g *group) emit(s *segmentWriter) {
	var parts []part
	if g.code == ir.Load && !g.isDirect() {
		parts = s.reserveRows(g)
	}
	if g.space != ir.Local {
		use := native.WindowUse{
			Size: g.size, Spreads: g.spreads(), Marks: g.isRecordedInline() || g.mayBeLine() && g.space != ir.Shared,
			Stores: g.code != ir.Load, Span: g.span(), Scattered: g.layout != linear,
		}
		for _, x := range g.members {
			use.Steps = append(use.Steps, x.step)
		}
		g.window, s.windows = len(s.windows), append(s.windows, use)
		s.b.segment.Windows = append(s.b.segment.Windows, g.window)
	}
	if g.spreads() && g.code != ir.Load {
		g.list = s.reserveScratch(ir.WideRowBytes)
	}
	general := func() {
		switch {
		case g.space == ir.Local:
		case g.layout == indexed:
			s.checkIndices(g)
		case g.layout == wide:
			s.checkAddresses(g)
		default:
			s.checkPieces(g)
		}
		if parts != nil {
			s.fetch(g, parts)
		}
	}
	if !g.mayBeLine() {
		general()
		return
	}
	for chunk := range chunks { // Both cases need these, and so may later steps.
		s.vector(cmp.Or(g.indexIfAny(), g.root), chunk)
	}
	s.scalar(g.lanes, 0)
	done, otherwise := s.newLabel(), s.newLabel()
	s.tryLine(g, parts, done, otherwise)
	s.aside(otherwise, func() {
		general()
		s.do("br label %%%s", done)
	})
	s.next(done)
}

func (g *group) indexIfAny() *node {
	if g.layout == indexed {
		return g.index
	}
	return nil
}

// spreads reports whether a group's lanes may be in different regions.
func (g *group) spreads() bool {
	return g.layout == wide && g.space != ir.Local && g.root.level == varying && len(g.members) == 1
}

// checkAddresses checks each lane's 64-bit address.
func (s *segmentWriter) checkAddresses(g *group) {
	b := s.b
	offset := b.op("add", g.addresses(b), b.op("sub", b.number(i64, uint64(g.lowest)), s.windowField(g, "Window.start")))
	room := b.with("shl", s.windowField(g, "Window.room"), g.shiftOfSize())
	inside := s.holds(b.op("and", b.compare("ult", offset, room), b.test("eq", b.with("and", offset, g.size-1), 0)), g.lanes)
	if !g.spreads() {
		s.unless(inside, func() {}, func() { s.admitLanes(g) })
		return
	}
	// The helper moves each address that is in another region, so that the window's delta suits it.
	list := "%addresses"
	if g.code != ir.Load {
		list = s.at("%scratch", g.list)
	}
	s.listAddresses(g, list)
	s.unless(inside, func() {}, func() {
		s.expect(s.callHelper("admitSpread", "ptr %s, ptr %s, i64 %d, i32 %s", s.window(g), list, g.lowest, s.scalar(g.lanes, 0)), s.declined())
	})
	if g.code == ir.Load {
		g.moved = b.leaf("moved", i64, varying, uint64(g.window))
		for chunk := range chunks {
			s.written[place{g.moved, chunk, true}] = s.load("<8 x i64>", list, uint64(8*chunkLanes*chunk))
		}
	}
}

func (g *group) addresses(b *builder) *node {
	return cmp.Or(g.moved, b.nodeOf(value{g.root, g.pattern}))
}

// delta is what turns a group's addresses into the host's.
func (s *segmentWriter) delta(g *group) *node {
	if g.space == ir.Local {
		return s.b.number(i64, 0)
	}
	return s.windowField(g, "Window.delta")
}

// pieceMask returns the lanes of one piece of a group, from bit 0 on.
func (s *segmentWriter) pieceMask(g *group, piece int) *node {
	if all := uint64(1)<<g.pieceLanes - 1; g.isFull() {
		return s.b.number(i64, all)
	}
	return s.b.with("and", s.b.with("lshr", s.b.resize(g.lanes, i64, false), uint64(piece*g.pieceLanes)), 1<<g.pieceLanes-1)
}

// footprint returns the units that a piece of a linear group touches, as bits from its least address on.
func (s *segmentWriter) footprint(g *group, piece int) *node {
	b, lanes := s.b, s.pieceMask(g, piece)
	if g.stride == 0 && !s.mayBeEmpty(g) {
		lanes = b.number(i64, 1)
	} else if g.stride == 0 {
		lanes = b.with("@umin", lanes, 1)
	}
	if g.space == ir.Shared {
		return lanes
	}
	var offsets uint64
	for _, x := range g.members {
		offsets |= 1 << (uint64(x.offset-g.lowest) / g.size)
	}
	if g.stride == 0 {
		return b.with("mul", lanes, offsets)
	}
	all := b.number(i64, 0)
	for offset := range ir.Mask(offsets).Lanes() {
		all = b.op("or", all, b.with("shl", lanes, uint64(offset)))
	}
	for offset := range ir.Mask(offsets >> 32).Lanes() {
		all = b.op("or", all, b.with("shl", lanes, uint64(32+offset)))
	}
	return all
}

// mayBeEmpty reports whether a piece of a group may have no lane that takes part.
func (s *segmentWriter) mayBeEmpty(g *group) bool {
	return !g.isFull() && (g.pieceLanes < ir.WarpSize || g.lanes != s.b.active)
}

// checkPieces checks a group with a scalar root. One comparison covers every lane of a piece,
// whether or not it takes part. Only if that fails does a helper look at those that do.
func (s *segmentWriter) checkPieces(g *group) {
	b, pieces := s.b, ir.WarpSize/g.pieceLanes
	start, room := s.windowField(g, "Window.start"), s.scalar(s.windowField(g, "Window.room"), 0)
	addresses, offsets, units, inside := make([]*node, pieces), make([]string, pieces), make([]string, pieces), ""
	for piece := range pieces {
		least, _ := g.extent(piece)
		addresses[piece] = b.with("add", g.root, uint64(least+g.lowest))
		offset, group := b.op("sub", addresses[piece], start), piece*g.pieceLanes/s.groupLanes
		offsets[piece], units[piece] = s.scalar(offset, group), s.scalar(s.unitOf(g, addresses[piece]), group)
		inside = s.both(inside, s.let("icmp ult i64 %s, %s", units[piece], room))
	}
	if g.space == ir.Shared && g.isFull() {
		s.expect(inside, s.declined())
	} else {
		s.unless(inside, func() {
			for piece := range pieces * int(oneIf(g.isRecordedInline())) {
				s.mark(g, units[piece], s.scalar(s.footprint(g, piece), 0))
			}
		}, func() { s.admitPieces(g, offsets) })
	}
	for piece, address := range addresses {
		host := b.op("add", address, s.delta(g))
		if s.mayBeEmpty(g) {
			host = b.choose(b.test("eq", s.pieceMask(g, piece), 0), s.spare(), host)
		}
		s.pointers[g] = append(s.pointers[g], s.let("inttoptr i64 %s to ptr", s.scalar(host, piece*g.pieceLanes/s.groupLanes)))
		if g.stride != 0 {
			s.prefetch(g, s.pointers[g][piece], uint64(g.pieceLanes)*g.size)
		}
	}
}

// unitOf counts from a window's start to an address, in accesses. The rotation makes a misaligned
// address a huge number.
func (s *segmentWriter) unitOf(g *group, address *node) *node {
	offset := s.b.op("sub", address, s.windowField(g, "Window.start"))
	return s.b.op("@fshr", offset, offset, s.b.number(i64, g.shiftOfSize()))
}

// prefetch asks for the global memory three pieces on, which a later warp or block is likely to
// touch. A warp has too many instructions for the processor to look that far ahead by itself.
func (s *segmentWriter) prefetch(g *group, pointer string, bytes uint64) {
	for line := uint64(0); line < bytes && g.space == ir.Global; line += 64 {
		s.prefetchAt(pointer, 3*bytes+line)
	}
}

func (s *segmentWriter) prefetchAt(pointer string, offset uint64) {
	s.define("prefetch", func() string { return "declare void @llvm.prefetch.p0(ptr, i32, i32, i32)" })
	s.do("call void @llvm.prefetch.p0(ptr %s, i32 0, i32 3, i32 1)", s.at(pointer, offset))
}

// mark sets some bits of a window's marks.
func (s *segmentWriter) mark(g *group, unit, bits string) {
	pointer := func(field string, shift int) string {
		return s.let("getelementptr i8, ptr %s, i64 %s", s.load("ptr", s.window(g), native.Offset(field)), s.let("lshr i64 %s, %d", unit, shift))
	}
	word, dirty := pointer("Window.marks", 3), pointer("Window.dirty", native.PageShift)
	s.store(i64, s.let("or i64 %s, %s", s.load(i64, word, 0), s.let("shl i64 %s, %s", bits, s.let("and i64 %s, 7", unit))), word, 0)
	s.store(i8, "1", dirty, 0)
	if g.stride != 0 {
		s.prefetchAt(word, 64)
	}
}

func (s *segmentWriter) admitPieces(g *group, offsets []string) {
	if g.layout == patterned {
		s.admitLanes(g)
		return
	}
	var reach, whole uint64
	if g.space == ir.Shared {
		reach = uint64(g.highest - g.lowest)
	} else if g.code == ir.Load {
		whole = g.span()
	}
	for piece, offset := range offsets {
		s.expect(s.callHelper("admitRuns", "ptr %s, i64 %s, i64 %s, i64 %d, i64 %d", s.window(g), offset, s.scalar(s.footprint(g, piece), 0), reach, whole), s.declined())
	}
}

// admitLanes has a helper check and record each lane's access.
func (s *segmentWriter) admitLanes(g *group) {
	addresses := s.laneAddresses(g)
	for _, x := range g.members {
		s.expect(s.callHelper("admitLanes", "ptr %s, ptr %s, i64 %s, i32 %s", s.window(g), addresses.list, addresses.bias(x.offset), s.scalar(g.lanes, 0)), s.declined())
	}
}

// addressList is an array with an address for each lane, less a bias.
type addressList struct {
	list string
	bias func(offset int64) string
}

func (s *segmentWriter) laneAddresses(g *group) addressList {
	b := s.b
	if g.root.level <= uniform {
		return addressList{s.table(g.pattern), func(offset int64) string { return s.scalar(b.with("add", g.root, uint64(offset)), 0) }}
	}
	list := "%addresses"
	if g.spreads() { // Its check has made the list.
		list = s.at("%scratch", g.list)
	} else {
		s.listAddresses(g, list)
	}
	return addressList{list, func(offset int64) string { return literal(i64, uint64(offset)) }}
}

func (s *segmentWriter) listAddresses(g *group, list string) {
	for chunk := range chunks {
		s.store("<8 x i64>", s.vector(g.addresses(s.b), chunk), list, uint64(8*chunkLanes*chunk))
	}
}

// checkIndices turns a window's bounds into bounds on a group's index.
func (s *segmentWriter) checkIndices(g *group) {
	b := s.b
	most := uint64(math.MaxInt32 - 1)
	least := -most * oneIf(!g.unsigned)
	before := b.with("sub", b.op("sub", s.windowField(g, "Window.start"), b.with("add", g.scalar, uint64(g.lowest))), 1)
	bound := func(bytes *node) *node { // the greatest index that is at most so many bytes
		return b.resize(b.with("@smin", b.with("@smax", b.with("ashr", bytes, g.shift), least-1), most), i32, false)
	}
	room := b.with("shl", s.windowField(g, "Window.room"), g.shiftOfSize())
	room = b.choose(b.test("eq", b.with("and", b.not(before), g.size-1), 0), room, b.number(i64, 0))
	inside := b.op("and", b.compare("sgt", g.index, bound(before)), b.compare("sle", g.index, bound(b.op("add", before, room))))
	if unaligned := (g.size - 1) >> g.shift; g.index.maybe&unaligned != 0 {
		inside = b.op("and", inside, b.test("eq", b.with("and", g.index, unaligned), 0))
	}
	s.unless(s.holds(inside, g.lanes), func() {}, func() { s.admitLanes(g) })
}
