package codegen

import (
	"maps"
	"strings"

	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
)

// segmentWriter writes the code of one segment's graph. It writes each node when it is first
// needed, as a scalar or for one chunk.
type segmentWriter struct {
	*writer
	b       *builder
	id      int32
	written map[place]string
	// inPass means that no store to memory has been written yet, so a load may be repeated.
	inPass      bool
	scratchUsed uint64
	pointers    map[*group][]string // for each piece, the host's address of the least that it may touch
}

// place is a node for a chunk, or else for a group of lanes.
type place struct {
	n      *node
	index  int
	vector bool
}

// next starts a block that the one before dominates. LLVM handles vectors of predicates
// badly between blocks, and holding a splat costs more than making it, so both are forgotten.
func (s *segmentWriter) next(label string) {
	s.begin(label)
	maps.DeleteFunc(s.written, func(p place, _ string) bool { return p.vector && (p.n.typ == i1 || p.n.level < varying) })
}

// aside writes a block that is not always run, or goes on with this one if there is no label,
// and forgets what it has computed.
func (s *segmentWriter) aside(label string, write func()) {
	before := maps.Clone(s.written)
	if label != "" {
		s.next(label)
	}
	write()
	s.written = before
}

func (s *segmentWriter) groupOf(chunk int) int { return chunk * chunkLanes / s.groupLanes }

// scalar returns a node that is not varying, for a group of lanes.
func (s *segmentWriter) scalar(n *node, group int) string {
	if n.level < grouped {
		group = 0
	}
	return s.get(place{n, group, false})
}

// vector returns any node for a chunk.
func (s *segmentWriter) vector(n *node, chunk int) string {
	if n.level < varying { // Chunks that share a scalar share its splat.
		chunk = int(oneIf(n.level == grouped)) * s.groupOf(chunk) * s.groupLanes / chunkLanes
	}
	return s.get(place{n, chunk, true})
}

func (s *segmentWriter) get(p place) string {
	name, ok := s.written[p]
	if !ok {
		name = s.compute(p)
		s.written[p] = name
	}
	return name
}

func (p place) typeOf(t typ) string {
	if p.vector {
		return vectorOf(chunkLanes, t)
	}
	return t.String()
}

func (s *segmentWriter) argument(p place, n *node) string {
	if p.vector {
		return s.vector(n, p.index)
	}
	return s.scalar(n, p.index)
}

func (s *segmentWriter) compute(p place) string {
	n := p.n
	switch isLiteral := n.op == opConstant || n.op == opAddress; {
	case isLiteral && p.vector:
		return repeated(n.typ, n.number)
	case isLiteral:
		return literal(n.typ, n.number)
	case p.vector && n.level < varying:
		return s.spread(n, s.groupOf(p.index))
	}
	switch row := uint64(p.index) * chunkLanes * uint64(n.typ.bits()/8); n.op {
	case opPattern:
		return literals(n.typ, chunkLanes, func(i int) uint64 { return n.pattern[p.index*chunkLanes+i] })
	case opState:
		return s.load(n.typ, "%warp", n.number+8*uint64(p.index))
	case opContext:
		return s.load(n.typ, "%context", n.number)
	case opWindow:
		return s.load(n.typ, "%windows", n.number)
	case opArgument:
		return s.load(n.typ, s.load("ptr", "%context", native.Offset("Context.Args")), n.number)
	case opRegister:
		return s.load(p.typeOf(n.typ), "%registers", n.number+row)
	case opThreadID:
		return s.load(p.typeOf(n.typ), s.load("ptr", "%warp", native.Offset("Warp.threadIDs")), n.number*ir.NarrowRowBytes+row)
	case opLoad:
		return s.loadElement(p)
	case opLanes:
		// Each lane's bit becomes its sign.
		shifts := literals(i32, chunkLanes, func(i int) uint64 { return uint64(31 - p.index*chunkLanes - i) })
		return s.let("icmp slt <8 x i32> %s, zeroinitializer", s.let("shl <8 x i32> %s, %s", s.vector(n.args[0], p.index), shifts))
	case opMask:
		return s.mask(n.args[0])
	case opHidden:
		return s.let(`call %v asm "", "=r,0"(%[1]v %s)`, n.typ, s.scalar(n.args[0], p.index))
	case opFirst:
		return s.let("extractelement %s %s, i32 0", vectorOf(chunkLanes, n.typ), s.vector(n.args[0], p.index*s.groupLanes/chunkLanes))
	case opShuffle:
		return s.shuffle(p)
	case opBits:
		x, t := s.argument(p, n.args[0]), p.typeOf(f32)
		return s.let("select %s %s, %s %s, %[3]s %[5]s", p.typeOf(i1), s.let("fcmp uno %s %s, %[2]s", t, x), p.typeOf(i32),
			s.argument(p, s.b.number(i32, fp.F32.NaN())), s.let("bitcast %s %s to %s", t, x, p.typeOf(i32)))
	}
	return s.instruction(p)
}

// spread repeats a scalar in a vector. If it comes from memory, the processor does both at once.
func (s *segmentWriter) spread(n *node, group int) string {
	if s.inPass && n.op == "bitcast" && n.args[0].op == opLoad {
		return s.let("bitcast %s %s to %s", vectorOf(chunkLanes, n.args[0].typ), s.spread(n.args[0], group), vectorOf(chunkLanes, n.typ))
	}
	if s.inPass && n.op == opLoad && n.access.space == ir.Shared {
		return s.splat(n.typ, s.loadElement(place{n, group * int(oneIf(n.level == grouped)), false}))
	}
	return s.splat(n.typ, s.scalar(n, group))
}

// instruction writes one of LLVM's own operations.
func (s *segmentWriter) instruction(p place) string {
	n := p.n
	var args []string // types and values in turn
	for i, a := range n.args {
		switch {
		case a == nil:
		case n.op == "select" && i == 0 && a.level < varying && p.vector:
			args = append(args, "i1", s.scalar(a, s.groupOf(p.index)))
		case n.op == "@ctlz" && i == 1:
			args = append(args, "i1", "false")
		default:
			args = append(args, p.typeOf(a.typ), s.argument(p, a))
		}
	}
	switch name, isIntrinsic := strings.CutPrefix(n.op, "@"); {
	case isIntrinsic && p.vector:
		return s.intrinsic(args[0], name+".v8"+n.typ.suffix(), args...)
	case isIntrinsic:
		return s.intrinsic(args[0], name+"."+n.typ.suffix(), args...)
	case n.op == "select":
		return s.let("select %s %s, %s %s, %[3]s %[5]s", args[0], args[1], args[2], args[3], args[5])
	case n.op == "fneg":
		return s.let("fneg %s %s", args[0], args[1])
	case len(args) == 2:
		return s.let("%s %s %s to %s", n.op, args[0], args[1], p.typeOf(n.typ))
	}
	return s.let("%s %s %s, %s", n.op, args[0], args[1], args[3])
}

// mask returns a predicate as a scalar with a bit for each lane.
func (s *segmentWriter) mask(p *node) string {
	all := "0"
	if p.level == grouped || p.op == opLanes {
		bits := p.args[0]
		if p.level == grouped {
			bits = s.b.resize(p, i32, true)
		}
		for group := range s.groups() {
			own := literal(i32, (1<<s.groupLanes-1)<<(group*s.groupLanes))
			all = s.let("or i32 %s, %s", all, s.let("and i32 %s, %s", s.scalar(bits, group), own))
		}
		return all
	}
	for chunk := range chunks {
		bits := s.let("zext i8 %s to i32", s.let("bitcast <8 x i1> %s to i8", s.vector(p, chunk)))
		all = s.let("or i32 %s, %s", all, s.let("shl i32 %s, %d", bits, chunk*chunkLanes))
	}
	return all
}

func (s *segmentWriter) shuffle(p place) string {
	source, from := p.n.args[0], p.n.args[1]
	var parts [chunks]string
	for chunk := range parts {
		parts[chunk] = s.vector(source, chunk)
	}
	if from.op == opPattern || !p.vector {
		low, high := s.rearranged("<8 x i32>", parts[0], parts[1], 16, inOrder), s.rearranged("<8 x i32>", parts[2], parts[3], 16, inOrder)
		if !p.vector {
			return s.let("extractelement <32 x i32> %s, i32 %s", s.rearranged("<16 x i32>", low, high, ir.WarpSize, inOrder), s.scalar(from, p.index))
		}
		return s.rearranged("<16 x i32>", low, high, chunkLanes, func(i int) uint64 { return from.pattern[p.index*chunkLanes+i] })
	}
	for chunk, part := range parts {
		parts[chunk] = s.intrinsic("<8 x i32>", "x86.avx2.permd", "<8 x i32>", part, "<8 x i32>", s.vector(from, p.index))
	}
	choose := func(bit uint64, ifSet, otherwise string) string {
		isSet := s.b.test("slt", s.b.with("shl", from, 31-bit), 0)
		return s.let("select <8 x i1> %s, <8 x i32> %s, <8 x i32> %s", s.vector(isSet, p.index), ifSet, otherwise)
	}
	return choose(4, choose(3, parts[3], parts[2]), choose(3, parts[1], parts[0]))
}
