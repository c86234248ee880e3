package ir

import "strings"

var codeNames = [...]string{
	Move: "mov", Add: "add", Sub: "sub", Mul: "mul", MulAdd: "mad", MulHigh: "mulhi", Div: "div", Rem: "rem", Neg: "neg", Abs: "abs",
	Min: "min", Max: "max", And: "and", Or: "or", Xor: "xor", Not: "not", Shl: "shl", Shr: "shr", FunnelLeft: "funnell",
	FunnelRight: "funnelr", Extract: "extract", Permute: "permute", Pack: "pack", CountOnes: "ones", LeadingZeros: "zeros",
	Reverse: "reverse", Select: "select", Compare: "compare", Convert: "convert", Round: "round", Sqrt: "sqrt", Reciprocal: "rcp",
	Exp2: "exp2", Lanes: "lanes", FloatLanes: "floatlanes", Special: "special", Argument: "argument", Load: "load", Store: "store",
	Reduce: "reduce", Shuffle: "shuffle", Ballot: "ballot", SyncWarp: "syncwarp", Barrier: "barrier", Branch: "branch", Exit: "exit",
	Opaque: "opaque",
}

func (c Code) String() string { return codeNames[c] }

// String spells a kind, as in "mad.s64.s32" or "add.f32.rz.ftz". Different kinds have
// different spellings.
func (k Kind) String() string {
	parts := []string{k.Code.String(), k.Type.String()}
	add := func(present bool, part string) {
		if present {
			parts = append(parts, part)
		}
	}
	add(k.From != k.Type, k.From.String())
	add(k.Mode != 0, [...]string{"rn", "rz", "rm", "rp", "rna"}[k.Mode])
	add(k.Flush != NoFlush, [...]string{"", "ftz", "ftzexact"}[k.Flush])
	for i, name := range []string{"sat", "relu", "finite"} {
		add(k.Clamp>>i&1 != 0, name)
	}
	for i, name := range []string{"lt", "eq", "gt", "nan"} {
		add(k.Relation>>i&1 != 0, name)
	}
	return strings.Join(parts, ".")
}
