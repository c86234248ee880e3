package codegen

import (
	"math"
	"math/bits"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// A segment is first turned into a graph of pure operations, each close to one of LLVM's.
// A node stands for one value in each lane. Its level says how many of those can differ,
// and so whether it becomes one scalar, a scalar for each group of lanes, or vectors.

type level uint8

const (
	constant level = iota + 1
	uniform
	grouped
	varying
)

// typ is one of LLVM's scalar types.
type typ uint8

const (
	i1 typ = iota
	i8
	i16
	i32
	i64
	i128
	f16
	f32
	f64
)

func (t typ) String() string {
	return [...]string{"i1", "i8", "i16", "i32", "i64", "i128", "half", "float", "double"}[t]
}

func (t typ) bits() uint    { return [...]uint{1, 8, 16, 32, 64, 128, 16, 32, 64}[t] }
func (t typ) ones() uint64  { return 1<<t.bits() - 1 }
func (t typ) isFloat() bool { return t >= f16 }

// signed extends a value of the type by its sign.
func (t typ) signed(x uint64) int64 { return int64(x<<(64-t.bits())) >> (64 - t.bits()) }

func integerOf(bytes int) typ { return i8 + typ(bits.TrailingZeros(uint(bytes))) }

// The operations that are not LLVM's own. The rest are named as in LLVM, with a comparison's
// condition after a space, or "@" and the name of an intrinsic.
const (
	opConstant = "constant" // number
	opAddress  = "address"  // number, but kept apart from other constants
	opPattern  = "pattern"  // a constant for each lane
	opState    = "state"    // what is at offset number of the warp's state
	opContext  = "context"  // likewise, of the context
	opWindow   = "window"   // likewise, of the context's windows
	opArgument = "argument" // likewise, of the kernel's arguments
	opRegister = "register" // the row at offset number of the register file, or the first value there
	opThreadID = "tid"      // the row of thread indices along axis number
	opLoad     = "load"     // element number of an access
	opLanes    = "lanes"    // the predicate that a scalar has a bit of for each lane
	opMask     = "mask"     // the reverse
	opShuffle  = "shuffle"  // the first argument in the lane that the second names
	opHidden   = "hidden"   // a scalar of which LLVM is to know nothing
	opFirst    = "first"    // a vector's value in the first lane of each group
	opBits     = "bits"     // the bits of a float, with every NaN made the canonical one
)

type nodeKey struct {
	op      string
	typ     typ
	level   level
	args    [3]*node
	number  uint64
	pattern *pattern
	access  *access
}

type node struct {
	nodeKey
	id    int
	maybe uint64 // the bits that may be set in an integer
}

// pattern holds an integer for each lane. A plan has one copy of each.
type pattern [ir.WarpSize]uint64

func (p *pattern) isFlat() bool {
	return !slices.ContainsFunc(p[:], func(x uint64) bool { return x != p[0] })
}

// limits returns the least and the greatest of some entries, taken as signed.
func limits(entries []uint64, t typ) (least, most int64) {
	least, most = math.MaxInt64, math.MinInt64
	for _, x := range entries {
		least, most = min(least, t.signed(x)), max(most, t.signed(x))
	}
	return least, most
}

func (pl *plan) patternOf(t typ, entry func(lane int) uint64) *pattern {
	var p pattern
	for lane := range p {
		p[lane] = entry(lane) & t.ones()
	}
	if pl.patterns[p] == nil {
		pl.patterns[p] = new(p)
	}
	return pl.patterns[p]
}

// graph makes nodes, and never two alike.
type graph struct {
	*plan
	nodes []*node
	known map[nodeKey]*node
}

func (g *graph) make(key nodeKey, maybe uint64) *node {
	n := g.known[key]
	if n == nil {
		n = &node{key, len(g.nodes), maybe & key.typ.ones()}
		g.nodes, g.known[key] = append(g.nodes, n), n
	}
	return n
}

func (g *graph) leaf(op string, t typ, l level, number uint64) *node {
	return g.make(nodeKey{op: op, typ: t, level: l, number: number}, math.MaxUint64)
}

func (g *graph) number(t typ, x uint64) *node {
	return g.make(nodeKey{op: opConstant, typ: t, level: constant, number: x & t.ones()}, x)
}

func (g *graph) float(t typ, x float64) *node {
	return g.leaf(opConstant, t, constant, math.Float64bits(x))
}

func (g *graph) lanewise(t typ, p *pattern) *node {
	if p.isFlat() {
		return g.number(t, p[0])
	}
	var maybe uint64
	for _, x := range p {
		maybe |= x
	}
	return g.make(nodeKey{op: opPattern, typ: t, level: varying, pattern: p}, maybe)
}

func (n *node) is(x uint64) bool { return n.op == opConstant && n.number == x&n.typ.ones() }

// typed applies an operation whose result has type t.
func (g *graph) typed(op string, t typ, args ...*node) *node {
	key := nodeKey{op: op, typ: t, level: uniform}
	for i, a := range args {
		key.args[i], key.level = a, max(key.level, a.level)
	}
	return g.make(key, maybeBits(op, args))
}

// op applies an operation whose result has the type of its first argument.
func (g *graph) op(op string, args ...*node) *node {
	a, b := args[0], args[len(args)-1]
	switch op {
	case "add", "or", "xor":
		if a.is(0) {
			return b
		}
		fallthrough
	case "sub", "shl", "lshr", "ashr":
		if b.is(0) {
			return a
		}
	case "and":
		if a.maybe&b.maybe == 0 {
			return g.number(a.typ, 0)
		}
		if b.op == opConstant && a.maybe&^b.number == 0 {
			return a
		}
		if a.op == opConstant && b.maybe&^a.number == 0 {
			return b
		}
	case "mul":
		if b.is(1) {
			return a
		}
	}
	return g.typed(op, a.typ, args...)
}

// with applies an operation to a node and a constant.
func (g *graph) with(op string, a *node, x uint64) *node { return g.op(op, a, g.number(a.typ, x)) }

func (g *graph) not(a *node) *node { return g.with("xor", a, math.MaxUint64) }

func (g *graph) compare(condition string, a, b *node) *node {
	if a.typ.isFloat() {
		return g.typed("fcmp "+condition, i1, a, b)
	}
	return g.typed("icmp "+condition, i1, a, b)
}

func (g *graph) test(condition string, a *node, x uint64) *node {
	return g.compare(condition, a, g.number(a.typ, x))
}

func (g *graph) choose(p, a, b *node) *node {
	switch {
	case p.is(1) || a == b:
		return a
	case p.is(0):
		return b
	}
	return g.typed("select", a.typ, p, a, b)
}

// resize converts between integer types.
func (g *graph) resize(a *node, t typ, signed bool) *node {
	switch {
	case a.typ == t:
		return a
	case a.op == opConstant && t != i128 && signed:
		return g.number(t, uint64(a.typ.signed(a.number)))
	case a.op == opConstant && t != i128:
		return g.number(t, a.number)
	case a.typ > t && (a.op == "sext" || a.op == "zext") && a.args[0].typ == t:
		return a.args[0]
	case a.typ > t:
		return g.typed("trunc", t, a)
	case signed && a.maybe>>(a.typ.bits()-1) != 0:
		return g.typed("sext", t, a)
	}
	return g.typed("zext", t, a)
}

func (g *graph) cast(a *node, t typ) *node {
	if a.op == "bitcast" && a.args[0].typ == t {
		return a.args[0]
	}
	return g.typed("bitcast", t, a)
}

// maybeBits works out which bits of a result may be set.
func maybeBits(op string, args []*node) uint64 {
	a, b := args[0], args[len(args)-1]
	// between has the bits from a number of trailing zeros up to the highest of a bound.
	between := func(zeros int, overflow, bound uint64) uint64 {
		if overflow != 0 {
			bound = math.MaxUint64
		}
		return (1<<bits.Len64(bound) - 1) >> zeros << zeros
	}
	switch known := b.op == opConstant; {
	case a.typ == i128: // 64 bits cannot describe it
		return math.MaxUint64
	case op == "and":
		return a.maybe & b.maybe
	case op == "or", op == "xor", op == "add" && a.maybe&b.maybe == 0:
		return a.maybe | b.maybe
	case op == "select":
		return args[1].maybe | b.maybe
	case op == "add":
		sum, carry := bits.Add64(a.maybe, b.maybe, 0)
		return between(bits.TrailingZeros64(a.maybe|b.maybe), carry, sum)
	case op == "sub":
		return between(bits.TrailingZeros64(a.maybe|b.maybe), 1, 0)
	case op == "mul":
		high, low := bits.Mul64(a.maybe, b.maybe)
		return between(bits.TrailingZeros64(a.maybe)+bits.TrailingZeros64(b.maybe), high, low)
	case op == "shl" && known:
		return a.maybe << b.number
	case op == "lshr" && known:
		return a.maybe >> b.number
	case op == "ashr" && known:
		return uint64(a.typ.signed(a.maybe) >> b.number)
	case op == "zext", op == "trunc":
		return a.maybe
	case op == "sext":
		return uint64(a.typ.signed(a.maybe))
	}
	return math.MaxUint64
}

func oneIf(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
