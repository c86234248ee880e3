package simt

import (
	"math"

	"github.com/cuasync/cuasync/internal/fp"
	"github.com/cuasync/cuasync/internal/ptx"
)

func init() { define(decodeConvert, "cvt") }

var (
	integerRoundings = []string{"rni", "rzi", "rmi", "rpi"}
	convertibleTypes = []ptx.Type{
		ptx.U8, ptx.U16, ptx.U32, ptx.U64, ptx.S8, ptx.S16, ptx.S32, ptx.S64, ptx.F16, ptx.BF16, ptx.F32, ptx.F64,
		ptx.F16x2, ptx.BF16x2, ptx.TF32, ptx.E4M3x2, ptx.E5M2x2,
	}
)

func fieldOf(t ptx.Type) integerField { return integerField{bitsIn(t), t.IsSigned()} }

func decodeConvert(d *decoder) {
	if d.take("pack") {
		decodeConvertPack(d)
		return
	}
	dt, at := d.takeType(convertibleTypes...), d.takeType(convertibleTypes...)
	to, toFloat := floatKinds[dt]
	from, fromFloat := floatKinds[at]
	if to.count == 2 || from.count == 2 || dt == ptx.TF32 || at == ptx.TF32 {
		decodeNarrowFormat(d, dt, at)
		return
	}
	if (dt == ptx.F32 || at == ptx.F32) && d.take("ftz") {
		to.ftz, from.ftz = dt == ptx.F32, at == ptx.F32
	}
	sat := dt != ptx.BF16 && at != ptx.BF16 && d.take("sat")
	switch result := (floatResult{floatKind: to, sat: sat}); {
	case toFloat && fromFloat:
		decodeFloatToFloat(d, result, from)
	case toFloat:
		decodeIntegerToFloat(d, result, at)
	case fromFloat:
		decodeFloatToInteger(d, dt, from)
	case sat:
		decodeSaturatingConvert(d, dt, at)
	case dt.Size() == 8:
		decodeIntegerToInteger[uint64](d, dt, at)
	default:
		decodeIntegerToInteger[uint32](d, dt, at)
	}
}

func decodeIntegerToInteger[D rowWord](d *decoder, dt, at ptx.Type) {
	switch at {
	case ptx.U8:
		emitUnary(d, dt, at, extendRows[uint8, uint32, D])
	case ptx.S8:
		emitUnary(d, dt, at, extendRows[int8, uint32, D])
	case ptx.U16:
		emitUnary(d, dt, at, extendRows[uint16, uint32, D])
	case ptx.S16:
		emitUnary(d, dt, at, extendRows[int16, uint32, D])
	case ptx.U32:
		emitUnary(d, dt, at, convertRows[D, uint32])
	case ptx.S32:
		emitUnary(d, dt, at, convertRows[D, int32])
	default:
		emitUnary(d, dt, at, convertRows[D, uint64])
	}
}

func decodeSaturatingConvert(d *decoder, dt, at ptx.Type) {
	to := fieldOf(dt)
	least, most := to.limits()
	if fromLeast, fromMost := fieldOf(at).limits(); least <= fromLeast && fromMost <= most {
		d.refuse("every .%v fits in a .%v, so .sat is not allowed", at, dt)
	}
	emitLanes(d, func(a, _, _, _ uint64) uint64 {
		if at.IsSigned() {
			return uint64(to.saturate(int64(a)))
		}
		return min(a, most)
	}, dt, at)
}

func decodeIntegerToFloat(d *decoder, result floatResult, at ptx.Type) {
	mode := fp.Rounding(d.oneOf(roundings...))
	switch dt, native := result.t, result.isNative(mode); {
	case native && dt == ptx.F32 && at == ptx.S32:
		emitUnary(d, dt, at, convertRows[float32, int32])
	case native && dt == ptx.F32 && at == ptx.U32:
		emitUnary(d, dt, at, convertRows[float32, uint32])
	case native && dt == ptx.F32 && at == ptx.S64:
		emitUnary(d, dt, at, convertRows[float32, int64])
	case native && dt == ptx.F64 && at == ptx.S32:
		emitUnary(d, dt, at, convertRows[float64, int32])
	default:
		emitLanes(d, func(a, _, _, _ uint64) uint64 {
			negative := at.IsSigned() && int64(a) < 0
			if result.sat {
				negative, a = false, uint64(bitOf(!negative && a != 0))
			} else if negative {
				a = -a
			}
			return result.format.FromInteger(negative, a, mode)
		}, dt, at)
	}
}

func decodeFloatToInteger(d *decoder, dt ptx.Type, from floatKind) {
	mode := fp.Rounding(d.oneOf(integerRoundings...))
	least, most := fieldOf(dt).limits()
	ofNaN := uint64(0)
	if from.t == ptx.F64 || dt.Size() == 8 {
		ofNaN = 1 << (bitsIn(dt) - 1)
	}
	a, r := floatSources(d, from, 1)[0][0], d.typedDst(0, dt)
	d.emitWide(func(w *warp, _ mask) {
		var values floatRow
		var results [warpSize]uint64
		a.load(w, &values)
		for i, x := range values {
			switch x = mode.Integral(x); {
			case x >= float64(most):
				results[i] = most
			case x >= 0:
				results[i] = uint64(x)
			case x > float64(least):
				results[i] = uint64(int64(x))
			case math.IsNaN(x):
				results[i] = ofNaN
			default:
				results[i] = uint64(least)
			}
		}
		r.store(w, &results)
	})
}

func decodeFloatToFloat(d *decoder, result floatResult, from floatKind) {
	dt, at, mode := result.t, from.t, fp.NearestEven
	switch {
	case dt == at:
		if whole := fp.Rounding(d.choice(integerRoundings...)); whole <= fp.Up {
			emitFloat(d, result, 1, func(a, _, _ float64) uint64 { return result.format.Encode(whole.Integral(a), mode) })
			return
		}
	case result.isHalf() && at == ptx.F32 && !from.ftz && !result.sat:
		if clamp := d.takeClamp(result.floatKind); clamp.relu || clamp.finite {
			clamp.emit(d, floatSources(d, from, 1), fp.Rounding(d.oneOf(roundings[:2]...)))
			return
		}
		fallthrough
	case dt.Size() < at.Size():
		mode = fp.Rounding(d.oneOf(roundings...))
	case dt == ptx.BF16 || at == ptx.BF16:
		mode = fp.Rounding(max(d.choice(roundings...), 0))
	}
	switch native := result.isNative(mode) && !from.ftz; {
	case native && dt == ptx.F64 && at == ptx.F32:
		emitUnary(d, dt, at, convertRows[float64, float32])
	default:
		emitFloatFrom(d, result, floatSources(d, from, 1), func(a, _, _ float64) uint64 { return result.format.Encode(a, mode) })
	}
}

// clampedResult is the result of a conversion that may have .relu and .satfinite.
type clampedResult struct {
	floatResult
	finite bool
}

func (d *decoder) takeClamp(kind floatKind) clampedResult {
	return clampedResult{floatResult{floatKind: kind, relu: d.take("relu")}, d.take("satfinite")}
}

func (r clampedResult) emit(d *decoder, elements [][]floatSource, mode fp.Rounding) {
	limit := math.Inf(1)
	if r.finite {
		limit = r.format.Max()
	}
	emitFloatFrom(d, r.floatResult, elements, func(a, _, _ float64) uint64 {
		return r.format.Encode(max(-limit, min(a, limit)), mode)
	})
}

// decodeNarrowFormat decodes the conversions to tf32, and to or from pairs.
func decodeNarrowFormat(d *decoder, dt, at ptx.Type) {
	isEightBit := func(t ptx.Type) bool { return t == ptx.E4M3x2 || t == ptx.E5M2x2 }
	result, from, modes := d.takeClamp(floatKinds[dt]), floatKinds[at], roundings[:2]
	switch {
	case dt == ptx.TF32 && at == ptx.F32 && !result.relu && d.take("rna"):
		result.emit(d, floatSources(d, from, 1), fp.NearestAway)
		return
	case isEightBit(dt) && (at == ptx.F32 || at == ptx.F16x2) && result.finite,
		isEightBit(at) && dt == ptx.F16x2 && !result.finite:
		modes = roundings[:1]
	case at != ptx.F32 || isEightBit(dt) || dt == ptx.TF32 && result.finite:
		d.refuse("there is no such conversion from .%v to .%v", at, dt)
	}
	mode := fp.Rounding(d.oneOf(modes...))
	if result.count == from.count {
		result.emit(d, floatSources(d, from, 1), mode)
		return
	}
	pair := floatSources(d, from, 2)[0] // the first goes to the upper half
	result.emit(d, [][]floatSource{pair[1:], pair[:1]}, mode)
}

func decodeConvertPack(d *decoder) {
	d.oneOf("sat")
	i := d.oneOf("u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16")
	field := integerField{2 << (i / 2), i%2 == 1}
	t := d.takeType(ptx.S32)
	sources := []ptx.Type{t, t}
	if field.bits < 16 {
		sources = append(sources, d.takeType(ptx.B32))
	}
	emitLanes(d, func(a, b, c, _ uint64) uint64 {
		packed := field.put(c<<(2*field.bits), 1, field.saturate(int64(a)))
		return field.put(packed, 0, field.saturate(int64(b)))
	}, ptx.U32, sources...)
}
