package simt

import "strings"

// recipe says how a handler serves a spelling.
type recipe struct {
	handler string
	swap    bool // the two sources
	invert  mask // the resulting predicate
}

// spellings lists what each arithmetic handler serves. Braces hold alternatives.
// Operations whose low bits depend only on low bits serve 16-bit types too.
var spellings = map[string]string{
	"add32": "add.{s32,u32,s16,u16}", "add64": "add.{s64,u64}",
	"sub32": "sub.{s32,u32,s16,u16}", "sub64": "sub.{s64,u64}",
	"mul32": "mul.lo.{s32,u32,s16,u16}", "mul64": "mul.lo.{s64,u64}",
	"mad32": "mad.lo.{s32,u32,s16,u16}", "mad64": "mad.lo.{s64,u64}",
	"and32": "and.{b32,b16}", "and64": "and.b64", "andPred": "and.pred",
	"or32": "or.{b32,b16}", "or64": "or.b64", "orPred": "or.pred",
	"xor32": "xor.{b32,b16}", "xor64": "xor.b64", "xorPred": "xor.pred",
	"not32": "not.{b32,b16}", "not64": "not.b64",
	"neg32": "neg.{s32,s16}", "neg64": "neg.s64",
	"shl32": "shl.{b32,b16}", "shrU32": "shr.{u32,b32}", "shrS32": "shr.s32",
	"shl64": "shl.b64", "shrU64": "shr.{u64,b64}", "shrS64": "shr.s64",
	"minS32": "min.s32", "minU32": "min.u32", "minS64": "min.s64", "minU64": "min.u64",
	"maxS32": "max.s32", "maxU32": "max.u32", "maxS64": "max.s64", "maxU64": "max.u64",
	"mulWideS32": "mul.wide.s32", "madWideS32": "mad.wide.s32", "mulHighS32": "mul.hi.s32",
	"mulWideU32": "mul.wide.u32", "madWideU32": "mad.wide.u32", "mulHighU32": "mul.hi.u32",
	"divS32": "div.s32", "divU32": "div.u32", "remS32": "rem.s32", "remU32": "rem.u32",

	"addF32": "add{,.rn}.f32", "subF32": "sub{,.rn}.f32", "mulF32": "mul{,.rn}.f32",
	"addF64": "add{,.rn}.f64", "subF64": "sub{,.rn}.f64", "mulF64": "mul{,.rn}.f64",
	"fmaF32": "{fma,mad}.rn.f32", "divF32": "div.{rn,full}.f32", "sqrtF32": "sqrt.{rn,approx}.f32",
	"fmaF64": "{fma,mad}.rn.f64", "divF64": "div.rn.f64",
	"negF32": "neg.f32", "absF32": "abs.f32", "minF32": "min.f32", "maxF32": "max.f32",

	"mov32": "mov.b32 cvt.{u16,s16}.{u32,s32}", "mov64": "mov.b64", "movPred": "mov.pred",
	"select32": "selp.{b32,u32,s32,f32,b16,u16,s16}", "select64": "selp.{b64,u64,s64,f64}",
	"pack": "pack", "unpack": "unpack",

	"widenS32": "cvt.{s64,u64}.s32", "widenU32": "cvt.{s64,u64}.u32", "widenU16": "cvt.{s32,u32}.u16",
	"narrow64": "cvt.{s32,u32}.{s64,u64}",
	"s32ToF32": "cvt.rn.f32.s32", "u32ToF32": "cvt.rn.f32.u32", "f32ToS32": "cvt.rzi.s32.f32",
	"s64ToF32": "cvt.rn.f32.s64", "u64ToF32": "cvt.rn.f32.u64", "s32ToF64": "cvt.rn.f64.s32",
	"f32ToF64": "cvt.f64.f32", "f64ToF32": "cvt.rn.f32.f64",

	"addFlush": "add{,.rn}.ftz.f32", "subFlush": "sub{,.rn}.ftz.f32", "mulFlush": "mul{,.rn}.ftz.f32",
	"fmaFlush": "fma.rn.ftz.f32", "fmaDown": "fma.rm.f32",
	"rcpF32": "rcp.{rn,approx}.f32", "rcpFlush": "rcp.{rn,approx}.ftz.f32", "saturate": "cvt.sat.f32.f32",
	"nearestWhole": "cvt.rni.f32.f32", "floor": "cvt.rmi.f32.f32",
	"ceiling": "cvt.rpi.f32.f32", "truncate": "cvt.rzi.f32.f32",
	"sqrtF64": "sqrt.rn.f64", "exp2": "ex2.approx.f32", "exp2Flush": "ex2.approx.ftz.f32",
	"addF16": "add{,.rn}.f16", "subF16": "sub{,.rn}.f16", "mulF16": "mul{,.rn}.f16",
	"f16ToF32": "cvt.f32.f16", "bf16ToF32": "cvt.f32.bf16",
	"f32ToF16": "cvt.rn.f16.f32", "f32ToBF16": "cvt.rn.bf16.f32",
	"funnelLeft": "shf.l.wrap.b32", "funnelRight": "shf.r.wrap.b32", "extractU32": "bfe.u32",
}

var recipes = func() map[string]recipe {
	all := map[string]recipe{"not.pred": {handler: "movPred", invert: allLanes}}
	add := func(patterns string, r recipe) {
		for pattern := range strings.FieldsSeq(patterns) {
			for _, spelling := range expand(pattern) {
				all[spelling] = r
			}
		}
	}
	for handler, patterns := range spellings {
		add(patterns, recipe{handler: handler})
	}
	// One relation gives four, with its sources swapped and its result inverted.
	relate := func(handler, t, plain, inverted, swapped, both string) {
		add("setp."+plain+"."+t, recipe{handler, false, 0})
		add("setp."+inverted+"."+t, recipe{handler, false, allLanes})
		add("setp."+swapped+"."+t, recipe{handler, true, 0})
		add("setp."+both+"."+t, recipe{handler, true, allLanes})
	}
	for _, bits := range []string{"16", "32", "64"} {
		relate("eq"+bits, "{b,s,u}"+bits, "eq", "ne", "eq", "ne")
	}
	for _, bits := range []string{"32", "64"} {
		relate("ltS"+bits, "s"+bits, "lt", "ge", "gt", "le")
		relate("ltU"+bits, "u"+bits, "{lt,lo}", "{ge,hs}", "{gt,hi}", "{le,ls}")
		relate("eqF"+bits, "f"+bits, "eq", "neu", "eq", "neu")
		relate("ltF"+bits, "f"+bits, "lt", "geu", "gt", "leu")
		relate("leF"+bits, "f"+bits, "le", "gtu", "ge", "ltu")
	}
	return all
}()

// expand returns every way to choose among the alternatives in a pattern.
func expand(pattern string) (all []string) {
	before, rest, found := strings.Cut(pattern, "{")
	if !found {
		return []string{pattern}
	}
	choices, after, _ := strings.Cut(rest, "}")
	for choice := range strings.SplitSeq(choices, ",") {
		all = append(all, expand(before+choice+after)...)
	}
	return all
}
