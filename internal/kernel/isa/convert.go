package isa

import (
	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() { define(translateConvert, "cvt") }

var (
	integerRoundings = []string{"rni", "rzi", "rmi", "rpi"}
	convertibleTypes = []ptx.Type{
		ptx.U8, ptx.U16, ptx.U32, ptx.U64, ptx.S8, ptx.S16, ptx.S32, ptx.S64, ptx.F16, ptx.BF16, ptx.F32, ptx.F64,
		ptx.F16x2, ptx.BF16x2, ptx.TF32, ptx.E4M3x2, ptx.E5M2x2,
	}
)

func translateConvert(d *Decoder) {
	if d.Take("pack") {
		translateConvertPack(d)
		return
	}
	dt, at := d.TakeType(convertibleTypes...), d.TakeType(convertibleTypes...)
	k := conversion(dt, at)
	_, to := ir.FormatOf(dt)
	_, from := ir.FormatOf(at)
	if to == 2 || from == 2 || dt == ptx.TF32 || at == ptx.TF32 {
		translateNarrowFormat(d, k)
		return
	}
	if (dt == ptx.F32 || at == ptx.F32) && d.Take("ftz") {
		k.Flush = ir.FlushRounded
	}
	k.Clamp = d.takeClamp(dt != ptx.BF16 && at != ptx.BF16, "sat", ir.Saturate)
	switch {
	case to > 0 && from > 0:
		translateFloatToFloat(d, k)
	case to > 0:
		k.Mode, k.Flush = fp.Rounding(d.OneOf(roundings...)), ir.NoFlush
		d.direct(k, 1)
	case from > 0:
		k.Mode, k.Clamp = fp.Rounding(d.OneOf(integerRoundings...)), 0
		d.direct(k, 1)
	case k.Clamp != 0:
		translateSaturatingConvert(d, dt, at)
	default:
		d.direct(k, 1)
	}
}

func translateSaturatingConvert(d *Decoder, dt, at ptx.Type) {
	least, most := ir.Limits(dt)
	fromLeast, fromMost := ir.Limits(at)
	if least <= fromLeast && fromMost <= most {
		d.Refuse("every .%v fits in a .%v, so .sat is not allowed", at, dt)
	}
	a := d.sources(at)[0]
	if least > fromLeast {
		a = d.value(on(ir.Max, at), a, d.constant(uint64(least), at))
	}
	if most < fromMost {
		a = d.value(on(ir.Min, at), a, d.constant(most, at))
	}
	d.finish(conversion(dt, at), a)
}

func translateFloatToFloat(d *Decoder, k ir.Kind) {
	dt, at := k.Type, k.From
	limits := isHalf(dt) && at == ptx.F32 && k.Flush == ir.NoFlush && k.Clamp == 0
	k.Clamp |= d.takeClamp(limits, "relu", ir.NonNegative) | d.takeClamp(limits, "satfinite", ir.Finite)
	if dt == ptx.F16 {
		k.Flush = ir.NoFlush // GPUs are reported to keep a subnormal source, though the specification does not.
	}
	switch {
	case dt == at:
		if i := d.Choice(integerRoundings...); i >= 0 {
			k.Code, k.Mode = ir.Round, fp.Rounding(i)
		}
	case k.Clamp&^ir.Saturate != 0:
		k.Mode = fp.Rounding(d.OneOf(roundings[:2]...))
	case dt.Size() < at.Size():
		k.Mode = fp.Rounding(d.OneOf(roundings...))
	case dt == ptx.BF16 || at == ptx.BF16:
		k.Mode = fp.Rounding(max(d.Choice(roundings...), 0))
	}
	d.direct(k, 1)
}

// translateNarrowFormat handles the conversions to tf32, and to or from pairs.
func translateNarrowFormat(d *Decoder, k ir.Kind) {
	isEightBit := func(t ptx.Type) bool { return t == ptx.E4M3x2 || t == ptx.E5M2x2 }
	k.Clamp = d.takeClamp(true, "relu", ir.NonNegative) | d.takeClamp(true, "satfinite", ir.Finite)
	dt, at, relu, finite := k.Type, k.From, k.Clamp&ir.NonNegative != 0, k.Clamp&ir.Finite != 0
	switch {
	case dt == ptx.TF32 && at == ptx.F32 && !relu && d.Take("rna"):
		k.Mode = fp.NearestAway
	case isEightBit(dt) && (at == ptx.F32 || at == ptx.F16x2) && finite, isEightBit(at) && dt == ptx.F16x2 && !finite:
		d.Require("rn")
	case at != ptx.F32 || isEightBit(dt) || dt == ptx.TF32 && finite:
		d.Refuse("there is no such conversion from .%v to .%v", at, dt)
	default:
		k.Mode = fp.Rounding(d.OneOf(roundings[:2]...))
	}
	if _, count := ir.FormatOf(dt); count == 1 || at != ptx.F32 {
		d.direct(k, 1)
		return
	}
	x := d.sources(at, at)
	d.finish(k, x[1], x[0]) // The first goes to the upper half.
}

func translateConvertPack(d *Decoder) {
	d.Require("sat")
	i := d.OneOf("u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16")
	field := integerField{2 << (i / 2), i%2 == 1}
	t := d.TakeType(ptx.S32)
	sources := []ptx.Type{t, t}
	if field.bits < 16 {
		sources = append(sources, d.TakeType(ptx.B32))
	}
	d.byLane(func(a, b, c, _ uint64) uint64 {
		packed := field.put(c<<(2*field.bits), 1, field.saturate(int64(a)))
		return field.put(packed, 0, field.saturate(int64(b)))
	}, ptx.U32, sources...)
}
