package isa

import (
	"math"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(translateSetPredicate, "setp")
	define(translateSet, "set")
	define(translateSelect, "selp", "slct")
	define(translateTestProperty, "testp")
}

var (
	selectableTypes = []ptx.Type{ptx.B16, ptx.B32, ptx.B64, ptx.U16, ptx.U32, ptx.U64, ptx.S16, ptx.S32, ptx.S64, ptx.F32, ptx.F64}
	halfTypes       = []ptx.Type{ptx.F16, ptx.F16x2, ptx.BF16, ptx.BF16x2}
	comparableTypes = slices.Concat(selectableTypes, halfTypes)
)

// setSources lists the types that set can compare for each type of result.
var setSources = map[ptx.Type][]ptx.Type{
	ptx.U32: comparableTypes, ptx.S32: comparableTypes, ptx.F32: selectableTypes,
	ptx.U16: {ptx.F16, ptx.BF16}, ptx.S16: {ptx.F16, ptx.BF16},
	ptx.F16: append([]ptx.Type{ptx.F16}, selectableTypes...), ptx.BF16: append([]ptx.Type{ptx.F16, ptx.BF16}, selectableTypes...),
	ptx.F16x2: {ptx.F16x2}, ptx.BF16x2: {ptx.BF16x2},
}

var (
	signedRelations   = []string{"eq", "ne", "lt", "le", "gt", "ge"}
	unsignedRelations = []string{"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"}
	floatRelations    = []string{"eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"}

	relations = func() map[string]ir.Relation {
		const lt, eq, gt = ir.Less, ir.Equal, ir.Greater
		all := map[string]ir.Relation{"lo": lt, "ls": lt | eq, "hi": gt, "hs": gt | eq, "num": lt | eq | gt, "nan": ir.Unordered}
		for i, r := range []ir.Relation{eq, lt | gt, lt, lt | eq, gt, gt | eq} {
			all[signedRelations[i]], all[signedRelations[i]+"u"] = r, r|ir.Unordered
		}
		return all
	}()
)

// takeComparison takes a relation on type t, and the modifier ftz.
func (d *Decoder) takeComparison(t ptx.Type) ir.Kind {
	names := signedRelations[:2]
	switch {
	case t.IsFloat():
		names = floatRelations
	case t.IsSigned():
		names = signedRelations
	case t.IsUnsigned():
		names = unsignedRelations
	}
	k := comparison(relations[d.Require(names...)], t)
	k.Flush = d.takeFlush(t)
	return k
}

// test is what set and setp share: a comparison, perhaps combined with a predicate.
type test struct {
	compare, combine ir.Kind
	combines         bool
	a, b, c          ir.Reg
}

func (d *Decoder) takeTest(t ptx.Type) (x test) {
	x.combine, x.combines = d.takeBoolean(booleanNames)
	d.Arity(3 + int(bitOf(x.combines)))
	x.compare, x.a, x.b = d.takeComparison(t), d.Src(1, t), d.Src(2, t)
	if x.combines {
		x.c = d.Src(3, ptx.Pred)
	}
	return x
}

// outcome returns the first or the second result of a test. For a packed type those are
// for the low and the high halves. Otherwise the second is for the opposite relation.
func (d *Decoder) outcome(x test, second bool) ir.Reg {
	_, count := ir.FormatOf(x.compare.From)
	if second && count == 2 {
		x.a, x.b = d.field(x.a, ptx.U32, 16, 16), d.field(x.b, ptx.U32, 16, 16)
	}
	holds := d.value(x.compare, x.a, x.b)
	if second && count != 2 {
		holds = d.Negate(holds)
	}
	if x.combines {
		return d.value(x.combine, holds, x.c)
	}
	return holds
}

func translateSetPredicate(d *Decoder) {
	switch x := d.takeTest(d.TakeType(comparableTypes...)); {
	case d.Operand(0).Kind == ptx.PairOperand:
		first, second := d.outcome(x, false), d.outcome(x, true)
		p, q := d.DstPair(ptx.Pred)
		d.write(q, on(ir.Move, ptx.Pred), second)
		d.write(p, on(ir.Move, ptx.Pred), first)
	case x.combines:
		d.finish(x.combine, d.value(x.compare, x.a, x.b), x.c)
	default:
		d.finish(x.compare, x.a, x.b)
	}
}

func translateSet(d *Decoder) {
	dt := d.TakeType()
	if setSources[dt] == nil {
		d.RefuseType(dt)
	}
	if dt == ptx.BF16 && d.Take("ftz") {
		d.Refuse("a .bf16 result does not go with .ftz")
	}
	t := d.TakeType(setSources[dt]...)
	x, yes, otherwise := d.takeTest(t), uint64(math.MaxUint32), d.word(0)
	if format, count := ir.FormatOf(dt); count > 0 {
		yes = format.Encode(1, fp.NearestEven)
	}
	choose := on(ir.Select, ptx.B32)
	if _, count := ir.FormatOf(t); count == 2 {
		high := d.value(choose, d.word(yes<<16), otherwise, d.outcome(x, true))
		low := d.value(choose, d.word(yes&0xffff), otherwise, d.outcome(x, false))
		d.write(d.Dst(0, dt), on(ir.Or, ptx.B32), low, high)
		return
	}
	holds := d.outcome(x, false)
	d.write(d.Dst(0, dt), choose, d.word(yes), otherwise, holds)
}

func translateSelect(d *Decoder) {
	t := d.TakeType(selectableTypes...)
	if d.In.Opcode == "selp" {
		d.direct(on(ir.Select, t), 3)
		return
	}
	ct := d.TakeType(ptx.S32, ptx.F32)
	x, nonNegative := d.sources(t, t, ct), comparison(ir.Greater|ir.Equal, ct)
	nonNegative.Flush = d.takeFlush(ct)
	d.finish(on(ir.Select, t), x[0], x[1], d.value(nonNegative, x[2], d.constant(0, ct)))
}

// translateTestProperty compares magnitudes, whose bits are in the order of their values.
func translateTestProperty(d *Decoder) {
	property := d.Require("finite", "infinite", "number", "notanumber", "normal", "subnormal")
	t, bits := d.TakeType(ptx.F32, ptx.F64), ptx.U32
	if t == ptx.F64 {
		bits = ptx.U64
	}
	format, _ := ir.FormatOf(t)
	magnitude := d.value(on(ir.And, bits), d.sources(t)[0], d.constant(format.SignBit()-1, bits))
	is := func(r ir.Relation, bound float64) ir.Reg {
		return d.value(comparison(r, bits), magnitude, d.constant(format.Encode(bound, fp.NearestEven), bits))
	}
	subnormal := func() ir.Reg {
		return d.value(on(ir.And, ptx.Pred), is(ir.Greater, 0), is(ir.Less, format.SmallestNormal()))
	}
	switch infinity := math.Inf(1); property {
	case "subnormal":
		d.finish(on(ir.Move, ptx.Pred), subnormal())
	case "normal":
		d.finish(on(ir.Xor, ptx.Pred), is(ir.Less, infinity), subnormal())
	default:
		r := map[string]ir.Relation{"finite": ir.Less, "infinite": ir.Equal, "number": ir.Less | ir.Equal, "notanumber": ir.Greater}[property]
		d.finish(on(ir.Move, ptx.Pred), is(r, infinity))
	}
}
