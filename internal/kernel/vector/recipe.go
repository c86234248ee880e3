package vector

import (
	"iter"
	"maps"
	"strings"
	"sync"

	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// Recipe says how a handler serves a kind of operation.
type Recipe struct {
	Handler string  // empty if none does
	swap    bool    // the two sources
	invert  ir.Mask // the resulting predicate
}

// served lists the kinds that each arithmetic handler serves, as [ir.Kind.String] spells
// them. Braces hold alternatives, and I is any of b, s and u. Operations whose low bits
// depend only on low bits serve 16-bit types too.
var served = map[string]string{
	"add32": "add.I{32,16}", "add64": "add.I64", "sub32": "sub.I{32,16}", "sub64": "sub.I64",
	"mul32": "mul.I{32,16}", "mul64": "mul.I64", "mad32": "mad.I{32,16}", "mad64": "mad.I64",
	"and32": "and.I{32,16}", "and64": "and.I64", "andPred": "and.pred",
	"or32": "or.I{32,16}", "or64": "or.I64", "orPred": "or.pred",
	"xor32": "xor.I{32,16}", "xor64": "xor.I64", "xorPred": "xor.pred",
	"not32": "not.I{32,16}", "not64": "not.I64", "neg32": "neg.s{32,16}", "neg64": "neg.s64",
	"shl32": "shl.I{32,16}", "shrU32": "shr.{u32,b32}", "shrS32": "shr.s32",
	"shl64": "shl.I64", "shrU64": "shr.{u64,b64}", "shrS64": "shr.s64",
	"minS32": "min.s32", "minU32": "min.u32", "minS64": "min.s64", "minU64": "min.u64",
	"maxS32": "max.s32", "maxU32": "max.u32", "maxS64": "max.s64", "maxU64": "max.u64",
	"mulWideS32": "mul.s64.s32", "madWideS32": "mad.s64.s32", "mulHighS32": "mulhi.s32",
	"mulWideU32": "mul.u64.u32", "madWideU32": "mad.u64.u32", "mulHighU32": "mulhi.u32",
	"divS32": "div.s32", "divU32": "div.u32", "remS32": "rem.s32", "remU32": "rem.u32",

	"addF32": "add.f32", "subF32": "sub.f32", "mulF32": "mul.f32", "fmaF32": "mad.f32", "divF32": "div.f32", "sqrtF32": "sqrt.f32",
	"addF64": "add.f64", "subF64": "sub.f64", "mulF64": "mul.f64", "fmaF64": "mad.f64", "divF64": "div.f64", "sqrtF64": "sqrt.f64",
	"negF32": "neg.f32", "absF32": "abs.f32", "minF32": "min.f32", "maxF32": "max.f32",

	"mov32": "mov.{I32,I16,f32} convert.I16.I32 convert.I32{,.I32}", "mov64": "mov.{I64,f64} convert.I64{,.I64}", "movPred": "mov.pred",
	"select32": "select.{I32,I16,f32}", "select64": "select.{I64,f64}", "pack": "pack.b64.b32",

	"widenS32": "convert.I64.s32", "widenU32": "convert.I64.{u32,b32}", "widenU16": "convert.I32.{u16,b16}", "narrow64": "convert.I{32,16}.I64",
	"s32ToF32": "convert.f32.s32", "u32ToF32": "convert.f32.u32", "f32ToS32": "convert.s32.f32.rz",
	"s64ToF32": "convert.f32.s64", "u64ToF32": "convert.f32.u64", "s32ToF64": "convert.f64.s32",
	"f32ToF64": "convert.f64.f32", "f64ToF32": "convert.f32.f64",

	"addFlush": "add.f32.ftz", "subFlush": "sub.f32.ftz", "mulNormal": "mul.f32.ftzexact",
	"fmaFlush": "mad.f32.ftz", "fmaDown": "mad.f32.rm",
	// No reciprocal of a normal number rounds up to the smallest normal one.
	"rcpF32": "rcp.f32", "rcpFlush": "rcp.f32.ftzexact", "saturate": "convert.f32.sat",
	"nearestWhole": "round.f32", "floor": "round.f32.rm", "ceiling": "round.f32.rp", "truncate": "round.f32.rz",
	"exp2": "exp2.f32", "exp2Flush": "exp2.f32.ftz",
	"addF16": "add.f16", "subF16": "sub.f16", "mulF16": "mul.f16",
	"f16ToF32": "convert.f32.f16", "bf16ToF32": "convert.f32.bf16", "f32ToF16": "convert.f16.f32", "f32ToBF16": "convert.bf16.f32",
	"funnelLeft": "funnell.b32", "funnelRight": "funnelr.b32", "extractU32": "extract.u32",
}

var recipes = sync.OnceValue(func() map[string]Recipe {
	all := map[string]Recipe{"not.pred": {Handler: "movPred", invert: ir.AllLanes}}
	add := func(patterns string, r Recipe) {
		for pattern := range strings.FieldsSeq(patterns) {
			for _, spelling := range expand(pattern) {
				for _, typed := range expand(strings.ReplaceAll(spelling, "I", "{b,s,u}")) {
					all[typed] = r
				}
			}
		}
	}
	for handler, patterns := range served {
		add(patterns, Recipe{Handler: handler})
	}
	// One relation gives four, with its sources swapped and its result inverted.
	relate := func(handler, t, plain, inverted, swapped, both string) {
		add("compare.pred."+t+"."+plain, Recipe{handler, false, 0})
		add("compare.pred."+t+"."+inverted, Recipe{handler, false, ir.AllLanes})
		add("compare.pred."+t+"."+swapped, Recipe{handler, true, 0})
		add("compare.pred."+t+"."+both, Recipe{handler, true, ir.AllLanes})
	}
	for _, bits := range []string{"16", "32", "64"} {
		relate("eq"+bits, "I"+bits, "eq", "lt.gt", "eq", "lt.gt")
	}
	for _, bits := range []string{"32", "64"} {
		relate("ltS"+bits, "s"+bits, "lt", "eq.gt", "gt", "lt.eq")
		relate("ltU"+bits, "u"+bits, "lt", "eq.gt", "gt", "lt.eq")
		relate("eqF"+bits, "f"+bits, "eq", "lt.gt.nan", "eq", "lt.gt.nan")
		relate("ltF"+bits, "f"+bits, "lt", "eq.gt.nan", "gt", "lt.eq.nan")
		relate("leF"+bits, "f"+bits, "lt.eq", "gt.nan", "eq.gt", "lt.nan")
	}
	return all
})

// RecipeFor returns the recipe for a kind of operation.
func RecipeFor(k ir.Kind) Recipe { return recipes()[k.String()] }

// Arithmetic names the handlers that compute, apart from the comparisons.
func Arithmetic() iter.Seq[string] { return maps.Keys(served) }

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
