package simt

import (
	"math"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(decodeSetPredicate, "setp")
	define(decodeSet, "set")
	define(decodeSelect, "selp", "slct")
	define(decodeTestProperty, "testp")
}

var (
	selectableTypes = []ptx.Type{ptx.B16, ptx.B32, ptx.B64, ptx.U16, ptx.U32, ptx.U64, ptx.S16, ptx.S32, ptx.S64, ptx.F32, ptx.F64}
	halfTypes       = []ptx.Type{ptx.F16, ptx.F16x2, ptx.BF16, ptx.BF16x2}
	comparableTypes = slices.Concat(selectableTypes, halfTypes)
)

// comparison returns the lanes in which a relation holds, and those in which it
// does not. For a packed type it returns its results for the low and high halves.
type comparison func(w *warp) (first, second mask)

// comparisonOf compares two rows of type t, and takes the modifier ftz.
func comparisonOf(d *decoder, r relation, t ptx.Type, a, b reg) comparison {
	switch t {
	case ptx.B16, ptx.U16:
		return rowComparison[uint16, uint32](r, a, b)
	case ptx.S16:
		return rowComparison[int16, uint32](r, a, b)
	case ptx.B32, ptx.U32:
		return rowComparison[uint32, uint32](r, a, b)
	case ptx.S32:
		return rowComparison[int32, int32](r, a, b)
	case ptx.B64, ptx.U64:
		return rowComparison[uint64, uint64](r, a, b)
	case ptx.S64:
		return rowComparison[int64, int64](r, a, b)
	case ptx.F64:
		return rowComparison[float64, float64](r, a, b)
	}
	kind := d.takeFloatKind(t)
	if t == ptx.F32 && !kind.ftz {
		return rowComparison[float32, float32](r, a, b)
	}
	half := func(w *warp, i uint) mask {
		var x, y floatRow
		(&floatSource{kind, a, i}).load(w, &x)
		(&floatSource{kind, b, i}).load(w, &y)
		return compareRows[float64](r, &x, &y)
	}
	return func(w *warp) (first, second mask) {
		if first = half(w, 0); kind.count == 1 {
			return first, ^first
		}
		return first, half(w, 1)
	}
}

func rowComparison[T laneNumber, W element](r relation, a, b reg) comparison {
	return func(w *warp) (first, second mask) {
		holds := compareRows[T](r, row[W](w, a), row[W](w, b))
		return holds, ^holds
	}
}

// decodeComparison decodes the sources of set and setp.
func decodeComparison(d *decoder, t ptx.Type) comparison {
	op := booleanOp(d.choice(booleanOps...))
	d.arity(3 + int(bitOf(op != noBooleanOp)))
	compare := comparisonOf(d, d.takeRelation(t), t, d.src(1, t), d.src(2, t))
	if op == noBooleanOp {
		return compare
	}
	c := d.src(3, ptx.Pred)
	return func(w *warp) (first, second mask) {
		first, second = compare(w)
		return op.apply(first, *w.pred(c)), op.apply(second, *w.pred(c))
	}
}

func decodeSetPredicate(d *decoder) {
	compare := decodeComparison(d, d.takeType(comparableTypes...))
	p, q := d.dstPair(ptx.Pred)
	d.emit(func(w *warp, m mask) {
		first, second := compare(w)
		w.setPred(q, m, second)
		w.setPred(p, m, first)
	})
}

// setSources lists the types that set can compare for each type of result.
var setSources = map[ptx.Type][]ptx.Type{
	ptx.U32: comparableTypes, ptx.S32: comparableTypes, ptx.F32: selectableTypes,
	ptx.U16: {ptx.F16, ptx.BF16}, ptx.S16: {ptx.F16, ptx.BF16},
	ptx.F16: append([]ptx.Type{ptx.F16}, selectableTypes...), ptx.BF16: append([]ptx.Type{ptx.F16, ptx.BF16}, selectableTypes...),
	ptx.F16x2: {ptx.F16x2}, ptx.BF16x2: {ptx.BF16x2},
}

func decodeSet(d *decoder) {
	dt := d.takeType()
	if setSources[dt] == nil {
		d.refuseType(dt)
	}
	if dt == ptx.BF16 && d.take("ftz") {
		d.refuse("a .bf16 result does not go with .ftz")
	}
	t := d.takeType(setSources[dt]...)
	compare, r := decodeComparison(d, t), d.dst(0, dt)
	low, high := uint32(math.MaxUint32), uint32(0) // what each result of the comparison sets
	if dt.IsFloat() {
		low = uint32(floatKinds[dt].format.Encode(1, fp.NearestEven))
	}
	if floatKinds[t].count == 2 {
		low, high = low&0xffff, low<<16
	}
	d.emitWide(func(w *warp, _ mask) {
		first, second := compare(w)
		result := w.u32(r)
		for i := range result {
			result[i] = low&-uint32(first>>i&1) | high&-uint32(second>>i&1)
		}
	})
}

func decodeSelect(d *decoder) {
	t := d.takeType(selectableTypes...)
	d.arity(4)
	var choose comparison
	if d.in.Opcode == "slct" {
		ct := d.takeType(ptx.S32, ptx.F32)
		choose = comparisonOf(d, relations["ge"], ct, d.src(3, ct), d.constant(0, ct))
	} else {
		p := d.src(3, ptx.Pred)
		choose = func(w *warp) (first, second mask) { return *w.pred(p), 0 }
	}
	if t.Size() == 8 {
		emitSelect[uint64](d, t, choose)
	} else {
		emitSelect[uint32](d, t, choose)
	}
}

func emitSelect[W rowWord](d *decoder, t ptx.Type, choose comparison) {
	a, b, r := d.src(1, t), d.src(2, t), d.dst(0, t)
	d.emitWide(func(w *warp, _ mask) {
		first, _ := choose(w)
		selectRows(row[W](w, r), row[W](w, a), row[W](w, b), first)
	})
}

func decodeTestProperty(d *decoder) {
	property := d.oneOf("finite", "infinite", "number", "notanumber", "normal", "subnormal")
	kind := floatKinds[d.takeType(ptx.F32, ptx.F64)]
	d.arity(2)
	a, p := floatSource{floatKind: kind, reg: d.src(1, kind.t)}, d.dst(0, ptx.Pred)
	smallestNormal := kind.format.SmallestNormal()
	d.emit(func(w *warp, m mask) {
		var values floatRow
		var holds mask
		a.load(w, &values)
		for i, x := range values {
			x = math.Abs(x)
			finite, nan, subnormal := x <= math.MaxFloat64, math.IsNaN(x), 0 < x && x < smallestNormal
			holds |= bitOf([...]bool{finite, !finite && !nan, !nan, nan, finite && !subnormal, subnormal}[property]) << i
		}
		w.setPred(p, m, holds)
	})
}
