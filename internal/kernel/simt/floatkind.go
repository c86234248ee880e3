package simt

import (
	"math"

	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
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

func (s *floatSource) load(w *warp, values *floatRow) {
	switch s.t {
	case ptx.F64:
		*values = *row[float64](w, s.reg)
	case ptx.F32:
		convertRows(values, row[float32](w, s.reg))
	default:
		s.format.DecodeAll(values[:], w.u32(s.reg)[:], s.element*s.format.Bits())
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

// floatResult says how an instruction's results become bits.
type floatResult struct {
	floatKind
	mode                 fp.Rounding
	sat, relu, satfinite bool
}

// encode may clamp before it rounds, since the bounds are values of the format.
func (r *floatResult) encode(encoded *[warpSize]uint64, values *floatRow) {
	if r.sat || r.relu || r.satfinite {
		r.clamp(values)
	}
	r.format.EncodeAll(encoded[:], values[:], r.mode)
	if r.ftz {
		for i, v := range encoded {
			encoded[i] = r.format.Flush(v)
		}
	}
}

func (r *floatResult) clamp(values *floatRow) {
	high, ofNaN := math.Inf(1), math.NaN()
	if r.sat {
		high, ofNaN = 1, 0
	} else if r.satfinite {
		high = r.format.Max()
	}
	low := -high
	if r.sat || r.relu {
		low = 0
	}
	for i, x := range values {
		switch {
		case x <= low:
			values[i] = low
		case x > high:
			values[i] = high
		case math.IsNaN(x):
			values[i] = ofNaN
		}
	}
}

// floatFunc returns one result, ready for encoding. Operands that are not there
// are zero.
type floatFunc func(a, b, c float64) float64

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

// emitFloatFrom converts the first source if f is nil.
func emitFloatFrom(d *decoder, result floatResult, elements [][]floatSource, f floatFunc) {
	r := d.typedDst(result.t)
	d.emitWide(func(w *warp, m mask) {
		var x [3]floatRow
		var encoded [2][warpSize]uint64
		for e, sources := range elements {
			for i := range sources {
				sources[i].load(w, &x[i])
			}
			if f != nil {
				for i := range m.lanes() {
					x[0][i] = f(x[0][i], x[1][i], x[2][i])
				}
			}
			result.encode(&encoded[e], &x[0])
		}
		if len(elements) == 2 {
			shift := result.format.Bits() & 63
			for i := range warpSize {
				encoded[0][i] |= encoded[1][i] << shift
			}
		}
		r.store(w, &encoded[0])
	})
}
