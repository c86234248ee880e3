package codegen

import (
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/interpret"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// builder turns one segment's steps into a graph, a list of checks and a list of stores.
type builder struct {
	graph
	segment *segment
	step    int32 // the one being lowered
	active  *node
	values  map[ir.Reg]value
	written []ir.Slot // in the order of their first writes

	checks       []check // in the order of the steps
	assumptions  map[*node]*noWrap
	fractions    map[*node]bool // floats that are known to be from 0 to 1
	accessGroups []*group
	stores       []*access
	// failed means that the interpreter must always run the segment.
	failed bool
}

// check is something that must hold before a segment may change anything.
type check interface{ emit(*segmentWriter) }

// requirement is a predicate that must hold in some lanes.
type requirement struct{ holds, lanes *node }

func (b *builder) require(holds, lanes *node) { b.checks = append(b.checks, requirement{holds, lanes}) }

// canLower reports whether the compiler has code for a step.
func canLower(step ir.Step) bool {
	switch k := step.Kind; {
	case k.Code == ir.Opaque || k.Code == ir.Lanes || k.Code == ir.FloatLanes:
		return false
	case k.Code >= ir.Shuffle:
		return step.Guard == ir.AlwaysTrue && !step.Negated
	case k.Code >= ir.Special || k.Code == ir.Move || k.Code == ir.Select:
		return true
	case ir.IsFloat(k.Type) || ir.IsFloat(k.From):
		return canLowerFloat(k)
	}
	return true
}

func (pl *plan) lower(s *segment) *builder {
	b := &builder{graph: graph{plan: pl, known: map[nodeKey]*node{}}, segment: s, values: map[ir.Reg]value{}, assumptions: map[*node]*noWrap{}, fractions: map[*node]bool{}}
	switch {
	case s.full():
		b.active = b.number(i32, math.MaxUint32)
	case len(s.Waiting) == 0:
		b.active = b.leaf(opState, i32, uniform, native.Offset("Warp.Live"))
	default:
		b.active = b.leaf(opState, i32, uniform, native.Offset("Warp.Active"))
	}
	if b.failed = s.kind == opaque; s.kind == body {
		for b.step = s.Start; b.step < s.End; b.step++ {
			b.lowerStep(pl.Steps[b.step])
		}
	}
	return b
}

// shapesFor returns the shapes that the segment leaves to the next.
func (b *builder) shapesFor(next *segment) shapes {
	after := shapes{}
	for r, s := range b.segment.shapes {
		if n := b.numbers[r]; next.live.has(n) && !b.segment.writes.has(n) {
			after[r] = s
		}
	}
	for _, slot := range b.written {
		v := b.values[slot.Reg]
		if b.failed || v.root.level == varying || !next.live.has(b.numbers[slot.Reg]) {
			continue
		}
		if v.typ() != i1 {
			base, p := b.rebased(v)
			after[slot.Reg] = shape{base.level, p, base.maybe}
		} else if v.root.level <= uniform {
			after[slot.Reg] = shape{level: uniform, pattern: v.offsets}
		}
	}
	return after
}

func typOf(s ir.Slot) typ {
	switch s.Bytes {
	case ir.PredicateBytes:
		return i1
	case ir.NarrowRowBytes:
		return i32
	}
	return i64
}

// read returns what a register holds at the current step.
func (b *builder) read(r ir.Reg) value {
	v, ok := b.values[r]
	if !ok {
		v = b.initial(b.registers[b.numbers[r]])
		b.values[r] = v
	}
	return v
}

func (b *builder) initial(slot ir.Slot) value {
	t, r := typOf(slot), slot.Reg
	s, hasShape := b.segment.shapes[r]
	switch c, isConstant := b.constants[r]; {
	case isConstant && !c.Address:
		return b.valueOf(b.number(t, c.Value))
	case isConstant && c.Value != 0:
		return b.valueOf(b.make(nodeKey{op: opAddress, typ: t, level: uniform, number: c.Value}, c.Value))
	case isConstant:
		return b.valueOf(b.leaf(opRegister, t, uniform, uint64(r)))
	case t == i1 && hasShape:
		return b.valueOf(b.test("ne", b.op("and", b.leaf(opRegister, i32, uniform, uint64(r)), b.active), 0))
	case t == i1:
		return b.valueOf(b.lanesOf(b.leaf(opRegister, i32, uniform, uint64(r))))
	case !hasShape:
		return b.valueOf(b.leaf(opRegister, t, varying, uint64(r)))
	case s.level == constant:
		return b.sum(b.valueOf(b.number(t, s.bits)), value{b.number(t, 0), s.pattern})
	}
	// Until the scalars have been placed, any number that tells registers apart will do.
	offset := uint64(cmp.Or(b.scalars[r], 1<<32+int(r)))
	return value{b.make(nodeKey{op: opState, typ: t, level: s.level, number: offset}, s.bits), s.pattern}
}

// guardOf returns the predicate under which a step runs.
func (b *builder) guardOf(step ir.Step) *node {
	guard := b.read(step.Guard).root
	if step.Negated {
		return b.logic("xor", guard, b.number(i1, 1))
	}
	return guard
}

// write gives a register a value, in the lanes of a guard.
func (b *builder) write(r ir.Reg, v value, guard *node) {
	if !guard.is(1) {
		v = b.selected(guard, v, b.read(r))
	}
	if slot := b.registers[b.numbers[r]]; !slices.Contains(b.written, slot) {
		b.written = append(b.written, slot)
	}
	b.values[r] = v
}

func (b *builder) selected(p *node, x, y value) value {
	switch {
	case x.typ() == i1:
		return b.valueOf(b.logic("or", b.logic("and", p, x.root), b.logic("and", b.logic("xor", p, b.number(i1, 1)), y.root)))
	case p.level < varying:
		first, pattern := b.rebased(x)
		if second, other := b.rebased(y); pattern == other {
			return b.sum(b.valueOf(b.choose(p, first, second)), value{b.number(x.typ(), 0), pattern})
		}
	}
	return b.valueOf(b.choose(p, b.nodeOf(x), b.nodeOf(y)))
}

func (b *builder) lowerStep(step ir.Step) {
	guard := b.guardOf(step)
	args := make([]value, step.N)
	for i := range args {
		args[i] = b.read(step.Args[i])
	}
	switch step.Code {
	case ir.Special:
		b.write(step.Dst, b.special(ir.SpecialKind(step.Value), guard), guard)
	case ir.Argument:
		for i, r := range step.Access.Elements {
			b.write(r, b.loaded(b.leaf(opArgument, integerOf(step.Access.Bytes), uniform, step.Value+uint64(i*step.Access.Bytes)), step.Access), guard)
		}
	case ir.Load, ir.Store, ir.Reduce:
		b.lowerAccess(step.Op, guard)
	case ir.Shuffle, ir.Ballot, ir.SyncWarp:
		b.lowerCollective(step.Op, args)
	default:
		b.write(step.Dst, b.apply(step.Kind, args...), guard)
	}
}

// apply returns the result of a computing primitive.
func (b *builder) apply(k ir.Kind, args ...value) value {
	switch {
	case k.Code == ir.Move:
		return args[0]
	case !slices.ContainsFunc(args, func(v value) bool { return !isFoldable(v) }):
		return b.folded(k, args)
	case k.Code == ir.Select:
		return b.selected(args[2].root, args[0], args[1])
	case k.Type == ptx.Pred && k.Code == ir.Not:
		return b.valueOf(b.logic("xor", args[0].root, b.number(i1, 1)))
	case k.Type == ptx.Pred && k.Code != ir.Compare:
		return b.valueOf(b.logic(k.Code.String(), args[0].root, args[1].root))
	case ir.IsFloat(k.Type) || ir.IsFloat(k.From):
		nodes := make([]*node, len(args))
		for i, v := range args {
			nodes[i] = b.nodeOf(v)
		}
		return b.valueOf(b.applyFloat(k, nodes))
	}
	return b.applyInteger(k, args)
}

func isFoldable(v value) bool {
	return v.isKnown() || v.root.op == opLanes && v.root.args[0].op == opConstant
}

// folded has the interpreter work out an operation on constants.
func (b *builder) folded(k ir.Kind, args []value) value {
	var file [5]pattern
	op := &ir.Op{Kind: k, N: uint8(len(args))}
	for i, v := range args {
		op.Args[i] = ir.Reg(i * ir.WideRowBytes)
		if v.typ() == i1 {
			file[i][0] = b.maskOf(v.root).number
			continue
		}
		for lane, x := range v.offsets {
			if v.typ() == i32 {
				narrow(&file[i])[lane] = uint32(x)
			} else {
				file[i][lane] = x
			}
		}
	}
	result := unsafe.Pointer(&file[4])
	interpret.Lookup(k)(op, unsafe.Pointer(&file), result, ir.AllLanes)
	t := typOf(ir.Slot{Bytes: ir.RowBytes(k.Type)})
	if t == i1 {
		return b.valueOf(b.lanesOf(b.number(i32, file[4][0])))
	}
	return value{b.number(t, 0), b.patternOf(t, func(lane int) uint64 {
		if t == i32 {
			return uint64(narrow(&file[4])[lane])
		}
		return file[4][lane]
	})}
}

// narrow views the start of a pattern as a row of 32-bit values.
func narrow(p *pattern) *[ir.WarpSize]uint32 { return (*[ir.WarpSize]uint32)(unsafe.Pointer(p)) }

// lanesOf returns the predicate that has a scalar's bit in each lane. A grouped scalar
// gives each group's bits.
func (g *graph) lanesOf(mask *node) *node {
	if mask.is(0) || mask.is(math.MaxUint32) {
		return g.number(i1, mask.number)
	}
	return g.make(nodeKey{op: opLanes, typ: i1, level: varying, args: [3]*node{mask}}, 1)
}

// maskOf returns a predicate as one scalar, with a bit for each lane.
func (g *graph) maskOf(p *node) *node {
	switch {
	case p.level <= uniform:
		return g.resize(p, i32, true)
	case p.op == opLanes && p.args[0].level <= uniform:
		return p.args[0]
	}
	return g.make(nodeKey{op: opMask, typ: i32, level: uniform, args: [3]*node{p}}, math.MaxUint32)
}

// logic combines predicates, as scalars unless one is made by vectors.
func (g *graph) logic(op string, x, y *node) *node {
	asScalar := func(p *node) *node {
		if p.op == opLanes {
			return p.args[0]
		}
		return g.resize(p, i32, true)
	}
	byVectors := func(p *node) bool { return p.level == varying && p.op != opLanes }
	if max(x.level, y.level) < varying || byVectors(x) || byVectors(y) {
		return g.op(op, x, y)
	}
	return g.lanesOf(g.op(op, asScalar(x), asScalar(y)))
}
