package simt

import (
	"math"

	"github.com/cuasync/cuasync/internal/fp"
	"github.com/cuasync/cuasync/internal/ptx"
)

// A floating-point instruction with no loop of its own reads its operands as
// float64s, which hold every format exactly, and leaves rounding to package fp.

// floatKind is how an instruction treats operands of one floating-point type.
type floatKind struct {
	t      ptx.Type
	format fp.Format
	count  uint // of values in a register
	ftz    bool
}

var floatKinds = map[ptx.Type]floatKind{
	ptx.F16:    {t: ptx.F16, format: fp.F16, count: 1},
	ptx.F16x2:  {t: ptx.F16x2, format: fp.F16, count: 2},
	ptx.BF16:   {t: ptx.BF16, format: fp.BF16, count: 1},
	ptx.BF16x2: {t: ptx.BF16x2, format: fp.BF16, count: 2},
	ptx.TF32:   {t: ptx.TF32, format: fp.TF32, count: 1},
	ptx.F32:    {t: ptx.F32, format: fp.F32, count: 1},
	ptx.F64:    {t: ptx.F64, format: fp.F64, count: 1},
	ptx.E4M3x2: {t: ptx.E4M3x2, format: fp.E4M3, count: 2},
	ptx.E5M2x2: {t: ptx.E5M2x2, format: fp.E5M2, count: 2},
}

// takeFloatKind takes the modifier ftz, where arithmetic on t has it.
func (d *decoder) takeFloatKind(t ptx.Type) floatKind {
	kind := floatKinds[t]
	if !t.IsFloat() || t == ptx.TF32 {
		d.refuseType(t)
	}
	kind.ftz = kind.hasFlushAndSaturate() && d.take("ftz")
	return kind
}

func (k floatKind) hasFlushAndSaturate() bool { return k.format == fp.F16 || k.format == fp.F32 }
func (k floatKind) isHalf() bool              { return k.format.Bits() == 16 }

// roundings are in the order of [fp.Rounding].
var roundings = []string{"rn", "rz", "rm", "rp"}

type floatRow = [warpSize]float64

// floatSource is one of the values in a register.
type floatSource struct {
	floatKind
	reg     reg
	element uint
}

func (s floatSource) load(w *warp, values *floatRow) {
	switch s.t {
	case ptx.F64:
		*values = *row[float64](w, s.reg)
	case ptx.F32:
		convertRows(values, row[float32](w, s.reg))
	default:
		shift := s.element * s.format.Bits()
		for i, v := range w.u32(s.reg) {
			values[i] = s.format.Decode(uint64(v >> shift))
		}
	}
	if s.ftz {
		smallestNormal := s.format.SmallestNormal()
		for i, x := range values {
			if math.Abs(x) < smallestNormal {
				values[i] = math.Copysign(0, x)
			}
		}
	}
}

// floatResult is what happens to a result once it is rounded.
type floatResult struct {
	floatKind
	sat, relu bool
}

func (r floatResult) finish(values *[warpSize]uint64) {
	if r.ftz {
		for i, v := range values {
			values[i] = r.format.Flush(v)
		}
	}
	if !r.sat && !r.relu {
		return
	}
	// Numbers without a sign are ordered as their bits are, and NaNs come last.
	one, infinity := r.format.Encode(1, fp.NearestEven), r.format.Encode(math.Inf(1), fp.NearestEven)
	for i, v := range values {
		switch {
		case v >= r.format.SignBit(), r.sat && v > infinity:
			values[i] = 0
		case r.sat:
			values[i] = min(v, one)
		}
	}
}

// floatFunc returns the bits of one rounded result. Operands that are not there
// are zero.
type floatFunc func(a, b, c float64) uint64

// emitFloat applies f to each element of n sources of the result's kind.
func emitFloat(d *decoder, result floatResult, n int, f floatFunc) {
	emitFloatFrom(d, result, floatSources(d, result.floatKind, n), f)
}

// floatSources decodes n sources, and returns them for each element in turn.
func floatSources(d *decoder, kind floatKind, n int) [][]floatSource {
	d.arity(1 + n)
	elements := make([][]floatSource, kind.count)
	for i := range n {
		r := d.src(1+i, kind.t)
		for e := range kind.count {
			elements[e] = append(elements[e], floatSource{kind, r, e})
		}
	}
	return elements
}

func emitFloatFrom(d *decoder, result floatResult, elements [][]floatSource, f floatFunc) {
	r := d.typedDst(0, result.t)
	d.emitWide(func(w *warp, m mask) {
		var x [3]floatRow
		var packed, values [warpSize]uint64
		for e, sources := range elements {
			for i, source := range sources {
				source.load(w, &x[i])
			}
			for i := range m.lanes() {
				values[i] = f(x[0][i], x[1][i], x[2][i])
			}
			result.finish(&values)
			shift := uint(e) * result.format.Bits() & 63
			for i, v := range values {
				packed[i] |= v << shift
			}
		}
		r.store(w, &packed)
	})
}

// emitNearest is emitFloat for a function whose result has yet to be rounded.
func emitNearest(d *decoder, kind floatKind, n int, f func(a, b float64) float64) {
	emitFloat(d, floatResult{floatKind: kind}, n, func(a, b, _ float64) uint64 {
		return kind.format.Encode(f(a, b), fp.NearestEven)
	})
}
