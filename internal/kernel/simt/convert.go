package simt

import (
	"math"

	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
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
	result.mode = fp.Rounding(d.oneOf(roundings...))
	switch dt, native := result.t, result.isNative(); {
	case native && dt == ptx.F32 && at == ptx.S32:
		emitUnary(d, dt, at, convertRows[float32, int32])
	case native && dt == ptx.F32 && at == ptx.U32:
		emitUnary(d, dt, at, convertRows[float32, uint32])
	case native && dt == ptx.F32 && at == ptx.S64:
		emitUnary(d, dt, at, convertRows[float32, int64])
	case native && dt == ptx.F64 && at == ptx.S32:
		emitUnary(d, dt, at, convertRows[float64, int32])
	case native && dt == ptx.F64 && at == ptx.S64:
		emitUnary(d, dt, at, convertRows[float64, int64])
	default:
		emitLanes(d, func(a, _, _, _ uint64) uint64 {
			negative := at.IsSigned() && int64(a) < 0
			if result.sat { // only 0 and 1 are in range
				negative, a = false, uint64(bitOf(!negative && a != 0))
			} else if negative {
				a = -a
			}
			return result.format.FromInteger(negative, a, result.mode)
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
	a, r := floatSources(d, from, 1)[0][0], d.typedDst(dt)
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
	var f floatFunc
	dt, at := result.t, from.t
	if result.isHalf() && at == ptx.F32 && !from.ftz && !result.sat {
		result.relu, result.satfinite = d.take("relu"), d.take("satfinite")
	}
	switch {
	case dt == at:
		if i := d.choice(integerRoundings...); i >= 0 {
			f = func(a, _, _ float64) float64 { return fp.Rounding(i).Integral(a) }
		}
	case result.relu || result.satfinite:
		result.mode = fp.Rounding(d.oneOf(roundings[:2]...))
	case dt.Size() < at.Size():
		result.mode = fp.Rounding(d.oneOf(roundings...))
	case dt == ptx.BF16 || at == ptx.BF16:
		result.mode = fp.Rounding(max(d.choice(roundings...), 0))
	}
	if result.isNative() && !from.ftz && dt == ptx.F64 && at == ptx.F32 {
		emitUnary(d, dt, at, convertRows[float64, float32])
	} else {
		emitFloatFrom(d, result, floatSources(d, from, 1), f)
	}
}

// decodeNarrowFormat decodes the conversions to tf32, and to or from pairs.
func decodeNarrowFormat(d *decoder, dt, at ptx.Type) {
	isEightBit := func(t ptx.Type) bool { return t == ptx.E4M3x2 || t == ptx.E5M2x2 }
	result, from := floatResult{floatKind: floatKinds[dt], relu: d.take("relu"), satfinite: d.take("satfinite")}, floatKinds[at]
	switch {
	case dt == ptx.TF32 && at == ptx.F32 && !result.relu && d.take("rna"):
		result.mode = fp.NearestAway
	case isEightBit(dt) && (at == ptx.F32 || at == ptx.F16x2) && result.satfinite,
		isEightBit(at) && dt == ptx.F16x2 && !result.satfinite:
		d.require("rn")
	case at != ptx.F32 || isEightBit(dt) || dt == ptx.TF32 && result.satfinite:
		d.refuse("there is no such conversion from .%v to .%v", at, dt)
	default:
		result.mode = fp.Rounding(d.oneOf(roundings[:2]...))
	}
	if result.count == from.count {
		emitFloatFrom(d, result, floatSources(d, from, 1), nil)
		return
	}
	pair := floatSources(d, from, 2)[0] // the first goes to the upper half
	emitFloatFrom(d, result, [][]floatSource{pair[1:], pair[:1]}, nil)
}

func decodeConvertPack(d *decoder) {
	d.require("sat")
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
