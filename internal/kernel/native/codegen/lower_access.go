package codegen

import (
	"cmp"
	"math"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
)

// layout is how the addresses of a warp's lanes are related.
type layout uint8

const (
	// linear addresses have a scalar root, and in each piece of the warp they are all the
	// same, or follow one another.
	linear    layout = iota
	patterned        // any other addresses with a scalar root
	indexed          // a scalar plus a 32-bit index times a power of two
	wide             // anything else
)

// group is the accesses of a segment whose addresses differ only by a small constant. They
// share one check, and one window.
type group struct {
	groupKey
	members         []*access
	lowest, highest int64 // of the members' offsets
	window          int

	layout     layout
	pieceLanes int    // how many lanes share a scalar root, and if linear, a line
	stride     uint64 // if linear: zero, or the size
	// An indexed address is scalar + index<<shift.
	scalar, index *node
	shift         uint64
	unsigned      bool
	rows          map[part]uint64 // where in the scratch memory its loads are fetched to, unless they are direct
	list          uint64          // where in it the addresses of a store that spreads are kept
	line          uint64          // see tryLine
	moved         *node           // the addresses after their check, if that may change them
}

type groupKey struct {
	code    ir.Code
	space   ir.Space
	size    uint64
	lanes   *node // the mask of those that take part
	root    *node
	pattern *pattern
}

// access is a load, a store or a reduction, at its group's address plus an offset.
type access struct {
	*group
	op     *ir.Op
	step   int32
	offset int64
	values []*node // that it stores
}

// footprintUnits is how many bits of a footprint one 64-bit word takes at any bit offset.
const footprintUnits = 56

func (b *builder) lowerAccess(op *ir.Op, guard *node) {
	a := op.Access
	address := b.read(a.Base.Reg)
	if address = b.sum(address, b.valueOf(b.number(address.typ(), a.Offset))); address.typ() == i32 {
		address = b.widened(address, false)
	}
	lanes := b.op("and", b.maskOf(guard), b.active)
	x := &access{op: op, step: b.step}
	if a.Space == ir.Local {
		x.group = b.localGroup(op, b.nodeOf(address), lanes)
	} else {
		_, relative := b.rebased(address)
		x.offset = int64(address.offsets[0])
		x.group = b.groupFor(groupKey{op.Code, a.Space, a.Size(), lanes, address.root, relative}, x.offset)
	}
	x.members = append(x.members, x)
	if op.Code == ir.Reduce {
		b.requireUnwatched()
	}
	if op.Code != ir.Load {
		for _, r := range a.Elements {
			x.values = append(x.values, b.nodeOf(b.read(r)))
		}
		b.stores = append(b.stores, x)
		return
	}
	l := varying
	if x.layout == linear && x.pattern.isFlat() {
		l = max(x.root.level, uniform)
	}
	for i, r := range a.Elements {
		n := b.make(nodeKey{op: opLoad, typ: integerOf(a.Bytes), level: l, number: uint64(i), access: x}, math.MaxUint64)
		b.write(r, b.loaded(n, a), guard)
	}
}

// loaded extends an element to its register.
func (b *builder) loaded(element *node, a *ir.Access) value {
	return b.valueOf(b.resize(element, max(element.typ, i32), a.Signed))
}

func (b *builder) groupFor(key groupKey, offset int64) *group {
	for _, g := range b.accessGroups {
		if g.groupKey != key || key.code == ir.Reduce || (offset-g.lowest)%int64(key.size) != 0 {
			continue
		}
		reach := uint64(native.SpanBytes)
		if g.space != ir.Shared { // The members must share a word of the footprint.
			reach = key.size * (footprintUnits - uint64(g.pieceLanes)*min(g.stride, 1) - 1)
		}
		if lowest, highest := min(g.lowest, offset), max(g.highest, offset); uint64(highest-lowest) <= reach {
			g.lowest, g.highest = lowest, highest
			return g
		}
	}
	g := &group{groupKey: key, lowest: offset, highest: offset}
	b.classify(g)
	b.accessGroups, b.checks = append(b.accessGroups, g), append(b.checks, g)
	return g
}

func (b *builder) classify(g *group) {
	least, most := limits(g.pattern[:], i64)
	aligned := !slices.ContainsFunc(g.pattern[:], func(x uint64) bool { return x%g.size != 0 })
	if g.root.level == varying || !aligned || least < -nearOffset || most > nearOffset {
		g.layout = wide
		if g.pattern.isFlat() && b.takeApart(g, g.root, 0, true) {
			g.layout, g.scalar = indexed, cmp.Or(g.scalar, b.number(i64, 0))
		}
		return
	}
	rootLanes := ir.WarpSize
	if g.root.level == grouped {
		rootLanes = b.groupLanes
	}
	for g.pieceLanes = rootLanes; g.pieceLanes >= chunkLanes; g.pieceLanes /= 2 {
		g.stride = g.pattern[1]
		isLinear := g.stride == 0 || g.stride == g.size
		for lane, x := range g.pattern {
			inPiece := lane % g.pieceLanes
			isLinear = isLinear && x == g.pattern[lane-inPiece]+uint64(inPiece)*g.stride
		}
		if isLinear {
			return
		}
	}
	g.layout, g.pieceLanes, g.stride = patterned, rootLanes, 0
}

// takeApart adds n<<shift to a group's scalar, or makes it the index if that is allowed.
func (b *builder) takeApart(g *group, n *node, shift uint64, mayIndex bool) bool {
	switch {
	case n.level < varying:
		if n = b.with("shl", n, shift); g.scalar != nil {
			n = b.op("add", g.scalar, n)
		}
		g.scalar = n
		return true
	case !mayIndex:
	case n.op == "add":
		first := n.args[0].level == varying
		return b.takeApart(g, n.args[0], shift, first) && b.takeApart(g, n.args[1], shift, !first)
	case n.op == "shl" && n.args[1].op == opConstant && shift+n.args[1].number < 16:
		return b.takeApart(g, n.args[0], shift+n.args[1].number, true)
	case (n.op == "sext" || n.op == "zext") && n.args[0].typ == i32:
		g.index, g.shift, g.unsigned = n.args[0], shift, n.op == "zext"
		return true
	}
	return false
}

// localGroup checks an access to the kernel's own frame, and finds it in each lane's stack.
func (b *builder) localGroup(op *ir.Op, address, lanes *node) *group {
	size := op.Access.Size()
	b.failed = b.failed || op.Code == ir.Reduce || uint64(b.FrameBytes) < size
	b.require(b.op("and", b.test("ule", address, uint64(b.FrameBytes)-size), b.test("eq", b.with("and", address, size-1), 0)), lanes)
	stride := b.leaf(opState, i32, uniform, native.Offset("Warp.StackStride"))
	g := &group{groupKey: groupKey{code: op.Code, space: ir.Local, size: size, lanes: lanes, pattern: b.flat(i64, 0)}, layout: wide}
	index := b.op("add", b.resize(address, i32, false), b.op("mul", b.nodeOf(b.laneNumbers(ir.WarpSize)), stride))
	g.root = b.op("add", b.leaf(opState, i64, uniform, native.Offset("Warp.Stack")), b.resize(index, i64, false))
	b.checks = append(b.checks, g)
	return g
}

func (g *group) isFull() bool { return g.lanes.is(math.MaxUint32) }

// extent returns the least entry of the pattern in a piece, and the most by which the
// greatest entry of any piece exceeds its least.
func (g *group) extent(piece int) (least int64, width uint64) {
	if g.layout > patterned {
		return 0, 0
	}
	for first := 0; first < ir.WarpSize; first += g.pieceLanes {
		low, high := limits(g.pattern[first:first+g.pieceLanes], i64)
		if width = max(width, uint64(high-low)); first == piece*g.pieceLanes {
			least = low
		}
	}
	return least, width
}

// span is the number of bytes that one check covers.
func (g *group) span() uint64 {
	_, width := g.extent(0)
	return width + uint64(g.highest-g.lowest) + g.size
}
