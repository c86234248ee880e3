package codegen

import (
	"math"

	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// Halves are computed as f32s, which have over twice their digits, so that rounding twice
// gives the same as rounding once.

func isHalf(t ptx.Type) bool {
	format, _ := ir.FormatOf(t)
	return format == fp.F16 || format == fp.BF16
}

func canLowerFloat(k ir.Kind) bool {
	for _, t := range []ptx.Type{k.Type, k.From} {
		if ir.IsFloat(t) && (!t.IsFloat() || t == ptx.TF32 || t != ptx.F32 && k.Flushes(t)) {
			return false
		}
	}
	switch {
	case k.Code == ir.Round || !ir.IsFloat(k.Type):
		return true
	case !ir.IsFloat(k.From):
		return k.Mode == fp.NearestEven && k.Type != ptx.BF16
	case k.Code == ir.Convert && (isHalf(k.Type) && k.From == ptx.F64 || isHalf(k.From) && k.Type == ptx.F64), k.Code == ir.Exp2 && k.Type != ptx.F32:
		return false
	}
	return k.Mode == fp.NearestEven || k.Type == ptx.F32 && (k.Code <= ir.MulAdd || k.Code == ir.Convert)
}

const (
	signOf32       = 1 << 31
	smallestNormal = 0x1p-126
)

// asFloat views a register as a float for arithmetic, to which all f32 NaNs are alike.
func (b *builder) asFloat(n *node) *node {
	switch {
	case n.typ == i64:
		return b.cast(n, f64)
	case n.op == opBits:
		return n.args[0]
	case n.op == opConstant:
		return b.float(f32, float64(math.Float32frombits(uint32(n.number))))
	case n.op == "xor" && n.args[1].is(signOf32):
		return b.op("fneg", b.asFloat(n.args[0]))
	case n.op == "and" && n.args[1].is(signOf32-1):
		return b.op("@fabs", b.asFloat(n.args[0]))
	case n.op == "select" && (n.args[1].op == opBits || n.args[2].op == opBits):
		return b.choose(n.args[0], b.asFloat(n.args[1]), b.asFloat(n.args[2]))
	}
	return b.cast(n, f32)
}

func (b *builder) isNaN(x *node) *node { return b.compare("uno", x, x) }

func (b *builder) zeroedIf(p, x *node) *node {
	return b.choose(p, b.cast(b.with("and", b.cast(x, i32), signOf32), f32), x)
}

func (b *builder) flushed(x *node) *node {
	return b.zeroedIf(b.compare("olt", b.op("@fabs", x), b.float(f32, smallestNormal)), x)
}

// decoded returns value number element of an argument.
func (b *builder) decoded(k ir.Kind, n *node, element uint64) *node {
	switch format, _ := ir.FormatOf(k.From); {
	case format == fp.F16:
		return b.typed("fpext", f32, b.cast(b.resize(b.with("lshr", n, 16*element), i16, false), f16))
	case format == fp.BF16:
		return b.cast(b.with("shl", b.with("lshr", n, 16*element), 16), f32)
	case k.Flushes(k.From):
		return b.flushed(b.asFloat(n))
	}
	return b.asFloat(n)
}

// encoded applies the limits of an operation to its result, and returns the bits.
func (b *builder) encoded(k ir.Kind, x *node) *node {
	format, _ := ir.FormatOf(k.Type)
	zero := b.float(x.typ, 0)
	switch {
	case k.Clamp&ir.Saturate != 0:
		x = b.saturated(x)
	case k.Clamp&ir.NonNegative != 0:
		x = b.choose(b.compare("ole", x, zero), zero, x)
	}
	if k.Clamp&ir.Finite != 0 {
		x = b.limited(x, format.Max())
	}
	switch format {
	case fp.F64:
		return b.cast(x, i64)
	case fp.F16:
		return b.choose(b.isNaN(x), b.number(i32, format.NaN()), b.resize(b.cast(b.typed("fptrunc", f16, x), i16), i32, false))
	case fp.BF16:
		bits := b.cast(x, i32)
		rounded := b.op("add", bits, b.with("add", b.with("and", b.with("lshr", bits, 16), 1), 0x7fff))
		return b.choose(b.isNaN(x), b.number(i32, format.NaN()), b.with("lshr", rounded, 16))
	}
	if k.Flushes(k.Type) {
		x = b.flushed(x)
	}
	return b.typed(opBits, i32, x)
}

func (b *builder) saturated(x *node) *node {
	zero, one := b.float(x.typ, 0), b.float(x.typ, 1)
	x = b.choose(b.compare("ogt", x, zero), x, zero)
	x = b.choose(b.compare("olt", x, one), x, one)
	b.fractions[x] = true
	return x
}

// limited brings a magnitude down to a bound, and keeps a NaN.
func (b *builder) limited(x *node, bound float64) *node {
	high, low := b.float(x.typ, bound), b.float(x.typ, -bound)
	x = b.choose(b.compare("olt", high, x), high, x)
	return b.choose(b.compare("ogt", low, x), low, x)
}

var floatConditions = [...]string{"false", "olt", "oeq", "ole", "ogt", "one", "oge", "ord", "uno", "ult", "ueq", "ule", "ugt", "une", "uge", "true"}

func (b *builder) applyFloat(k ir.Kind, args []*node) *node {
	format, count := ir.FormatOf(k.Type)
	_, sourceCount := ir.FormatOf(k.From)
	switch signs := format.SignBit() * (1 + uint64(count/2)<<16); {
	case k.Code == ir.Compare:
		return b.compare(floatConditions[k.Relation], b.decoded(k, args[0], 0), b.decoded(k, args[1], 0))
	case count == 0:
		return b.floatToInteger(k, b.decoded(k, args[0], 0))
	case sourceCount == 0:
		t := f32
		if k.Type == ptx.F64 {
			t = f64
		}
		return b.encoded(k, b.typed(bySign(k.From.IsSigned(), "sitofp", "uitofp"), t, b.nodeOf(b.clean(b.valueOf(args[0]), k.From))))
	case k.Code == ir.Neg && k.Flush == ir.NoFlush:
		return b.with("xor", args[0], signs)
	case k.Code == ir.Abs && k.Type == ptx.F64:
		return b.choose(b.isNaN(b.asFloat(args[0])), args[0], b.with("and", args[0], ^signs))
	case k.Code == ir.Abs && k.Flush == ir.NoFlush:
		return b.with("and", args[0], ^signs)
	case k.Code == ir.Convert && k.Type == ptx.F64 && k.From == ptx.F32:
		x := b.cast(args[0], f32) // A NaN keeps its payload.
		if k.Flush != ir.NoFlush {
			x = b.flushed(x)
		}
		return b.encoded(k, b.typed("fpext", f64, x))
	}
	var result *node
	for element := range uint64(count) {
		x := make([]*node, len(args))
		for i, a := range args {
			x[i] = b.decoded(k, a, element)
		}
		if sourceCount < count {
			x[0] = b.decoded(k, args[element], 0)
		}
		if bits := b.encoded(k, b.computeFloat(k, x)); element == 0 {
			result = bits
		} else {
			result = b.op("or", result, b.with("shl", bits, 16))
		}
	}
	return result
}

var roundings = [...]string{fp.NearestEven: "@nearbyint", fp.TowardZero: "@trunc", fp.Down: "@floor", fp.Up: "@ceil"}

func (b *builder) computeFloat(k ir.Kind, args []*node) *node {
	x, y := args[0], args[min(1, len(args)-1)]
	switch k.Code {
	case ir.Add, ir.Sub, ir.Mul, ir.MulAdd:
		return b.arithmetic(k, args)
	case ir.Reciprocal:
		x, y = b.float(x.typ, 1), x
		fallthrough
	case ir.Div:
		q := b.op("fdiv", x, y)
		if k.Flush == ir.FlushExact {
			return b.zeroedIf(b.compare("olt", b.op("fmul", b.op("@fabs", x), b.float(f32, 1/smallestNormal)), b.op("@fabs", y)), q)
		}
		return q
	case ir.Sqrt:
		return b.op("@sqrt", x)
	case ir.Neg:
		return b.op("fneg", x)
	case ir.Abs:
		return b.op("@fabs", x)
	case ir.Round:
		return b.op(roundings[k.Mode], x)
	case ir.Min, ir.Max:
		// Of two zeros, the least has either's sign and the greatest only one that both have.
		condition, combine, bits := "olt", "or", integerOf(int(x.typ.bits()/8))
		if k.Code == ir.Max {
			condition, combine = "ogt", "and"
		}
		extreme := b.choose(b.isNaN(x), y, b.choose(b.compare(condition, y, x), y, x))
		return b.choose(b.compare("oeq", x, y), b.cast(b.op(combine, b.cast(x, bits), b.cast(y, bits)), x.typ), extreme)
	case ir.Exp2:
		return b.exp2(x)
	default:
		if x.typ == f32 || k.Type == ptx.F64 {
			return x
		}
		nearest := b.typed("fptrunc", f32, x)
		return b.redirected(nearest, b.op("fsub", x, b.double(nearest)), k.Mode)
	}
}

func (b *builder) double(x *node) *node {
	if x.op == opConstant {
		return b.float(f64, math.Float64frombits(x.number))
	}
	return b.typed("fpext", f64, x)
}

// toOdd is the rounding that keeps whether a result was exact, for a later rounding.
const toOdd = fp.NearestAway + 1

// arithmetic handles the sums and products.
func (b *builder) arithmetic(k ir.Kind, args []*node) *node {
	x, y, z, mode := args[0], args[1], args[len(args)-1], k.Mode
	if k.Code == ir.MulAdd && isHalf(k.Type) {
		mode = toOdd
	}
	switch {
	case mode == fp.NearestEven && k.Code == ir.MulAdd:
		return b.op("@fma", x, y, z)
	case k.Flush == ir.FlushExact:
		// Scaled up, the product can be compared with the smallest normal number exactly.
		const scale = 0x1p60
		excess := b.op("@fma", b.op("fmul", b.op("@fabs", x), b.float(f32, scale)), b.op("@fabs", y), b.float(f32, -smallestNormal*scale))
		return b.zeroedIf(b.compare("olt", excess, b.float(f32, 0)), b.op("fmul", x, y))
	case mode == fp.NearestEven:
		return b.op("f"+k.Code.String(), x, y)
	case k.Code == ir.Mul:
		nearest := b.op("fmul", x, y)
		return b.redirected(nearest, b.op("fsub", b.op("fmul", b.double(x), b.double(y)), b.double(nearest)), mode)
	case k.Code == ir.Add:
		y = b.float(f32, 1)
	case k.Code == ir.Sub:
		y, z = b.float(f32, 1), b.op("fneg", y)
	}
	// libdevice's exp rounds a fraction of a small constant down, by adding a large one.
	// Taking the large one off again is then exact.
	if small, large := math.Float64frombits(y.number), math.Float64frombits(z.number); b.fractions[x] && y.op == opConstant && z.op == opConstant &&
		small >= 1 && large >= 2*small && large < 0x1p100 {
		nearest := b.op("@fma", x, y, z)
		return b.redirected(nearest, b.op("@fma", x, y, b.op("fsub", z, nearest)), mode)
	}
	if mode == fp.Down { // In this mode alone, terms that cancel give a negative zero.
		return b.op("fneg", b.fused(b.op("fneg", x), y, b.op("fneg", z), fp.Up))
	}
	return b.fused(x, y, z, mode)
}

// fused is x*y + z in another mode than the host's.
func (b *builder) fused(x, y, z *node, mode fp.Rounding) *node {
	nearest := b.op("@fma", x, y, z)
	product, addend := b.op("fmul", b.double(x), b.double(y)), b.double(z)
	sum := b.op("fadd", product, addend)
	part := b.op("fsub", sum, product)
	lost := b.op("fadd", b.op("fsub", product, b.op("fsub", sum, part)), b.op("fsub", addend, part))
	return b.redirected(nearest, b.op("fadd", b.op("fsub", sum, b.double(nearest)), lost), mode)
}

// redirected corrects the nearest f32 for another rounding mode. The error has the sign of
// the exact result less that one. It is zero or a NaN if they are the same.
func (b *builder) redirected(nearest, err *node, mode fp.Rounding) *node {
	if mode == fp.NearestEven {
		return nearest
	}
	bits, zero := b.cast(nearest, i32), b.float(err.typ, 0)
	negative, low, high := b.test("slt", bits, 0), b.compare("ogt", err, zero), b.compare("olt", err, zero)
	up := b.with("or", b.with("ashr", bits, 31), 1) // the step to the next greater float
	switch mode {
	case fp.Up:
		bits = b.choose(low, b.op("add", bits, up), bits)
	case fp.Down:
		bits = b.choose(high, b.op("sub", bits, up), bits)
	default:
		bits = b.op("add", bits, b.resize(b.choose(negative, low, high), i32, true))
		if mode == toOdd {
			bits = b.op("or", bits, b.resize(b.op("or", low, high), i32, false))
		}
	}
	return b.cast(bits, f32)
}

// exp2 follows the steps of [ir.Exp2Terms].
func (b *builder) exp2(x *node) *node {
	x = b.limited(x, ir.Exp2Limit)
	whole := b.op("@nearbyint", x)
	rest, sum := b.double(b.op("fsub", x, whole)), b.float(f64, ir.Exp2Terms[0])
	for _, term := range ir.Exp2Terms[1:] {
		sum = b.op("@fma", sum, rest, b.float(f64, term))
	}
	// This sum has a double's biased exponent in its lowest bits.
	exponent := b.cast(b.op("fadd", whole, b.float(f32, 0x1.8p23+1023)), i32)
	return b.typed("fptrunc", f32, b.op("fmul", sum, b.cast(b.with("shl", b.resize(exponent, i64, false), 52), f64)))
}

func (b *builder) floatToInteger(k ir.Kind, x *node) *node {
	t := integerOf(max(k.Type.Size(), 4))
	least, most := ir.Limits(k.Type)
	if k.Mode != fp.TowardZero {
		x = b.op(roundings[k.Mode], x)
	}
	n := b.typed(bySign(k.Type.IsSigned() || k.Type.Size() < 4, "fptosi", "fptoui"), t, x)
	n = b.choose(b.compare("ole", x, b.float(x.typ, float64(least))), b.number(t, uint64(least)), n)
	n = b.choose(b.compare("oge", x, b.float(x.typ, 2*float64(most/2+1))), b.number(t, most), n)
	return b.choose(b.isNaN(x), b.number(t, k.OfNaN()), n)
}
