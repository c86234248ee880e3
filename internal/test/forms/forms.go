// Package forms lists the forms of PTX's arithmetic instructions, and writes kernels that
// try one on many operands. The emulator's tests compare the results with the specification,
// and the GPU kit compares them with a GPU's.
package forms

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

const (
	anyInteger = "u8|u16|u32|u64|s8|s16|s32|s64"
	anyFloat   = "f16|bf16|f32|f64|f16x2|bf16x2"
	anyType    = anyInteger + "|" + anyFloat + "|b16|b32|b64|u16x2|s16x2"
	anyWord    = "u32|s32"
	anyMode    = "|rn|rz|rm|rp"
	anyCompare = "eq|ne|lt|le|gt|ge|lo|ls|hi|hs|equ|neu|ltu|leu|gtu|geu|num|nan"
)

// Patterns describe many more arithmetic instructions than are valid.
// Each word lists the alternatives for one part of the name.
var Patterns = []string{
	"add|sub|addc|subc |cc |sat " + anyType,
	"mul|mad|madc|mul24|mad24 |lo|hi|wide |cc |sat " + anyType,
	"div|rem|abs|neg|min|max|sad |relu " + anyType,
	"popc|clz|brev|fns|bfe|bfi|cnot|shl|shr|selp|copysign|lop3 " + anyType,
	"and|or|xor|not pred|" + anyType,
	"bfind |shiftamt " + anyType,
	"szext|bmsk |clamp|wrap " + anyType,
	"shf |l|r |clamp|wrap b32|b64|u32",
	"prmt b32|u32 |f4e|b4e|rc8|ecl|ecr|rc16",
	"dp2a|dp4a |lo|hi u32|s32|u16 " + anyWord,
	"add|sub|mul|fma|mad " + anyMode + " |ftz |sat |relu " + anyFloat,
	"fma rn |ftz |sat oob |relu " + anyFloat,
	"div|rcp|sqrt|rsqrt|sin|cos|lg2|ex2|tanh approx|full|" + anyMode + " |ftz " + anyFloat,
	"abs|neg|min|max |ftz |NaN |xorsign |abs " + anyFloat,
	"testp finite|infinite|number|notanumber|normal|subnormal " + anyFloat,
	"setp " + anyCompare + " |ftz " + anyType,
	"setp lt|nan and|or|xor " + anyType,
	"set eq|lo|geu |xor |ftz u16|s16|u32|s32|u64|" + anyFloat + " " + anyType,
	"slct |ftz " + anyType + " s32|u32|f32",
	"cvt rni|rzi|rmi|rpi|" + anyMode + " |ftz |sat f16|bf16|f32|f64|" + anyInteger + " f16|bf16|f32|f64|" + anyInteger,
	"cvt |rn|rz|rm|rna |ftz|sat |relu |satfinite f16|bf16|f32|f16x2|bf16x2|tf32|e4m3x2|e5m2x2 f32|f64|f16x2|bf16x2|e4m3x2|e5m2x2",
	"cvt pack |sat u2|s2|u4|s4|u8|s8|u16|s16 " + anyWord + " |b32",
	"vadd|vsub|vabsdiff|vmin|vmax|vadd2|vsub2|vavrg2|vabsdiff2|vmin2|vmax2|vadd4|vsub4|vavrg4|vabsdiff4|vmin4|vmax4 " +
		anyWord + " " + anyWord + " " + anyWord + " |sat |add|min|max",
	"vshl|vshr " + anyWord + " " + anyWord + " " + anyWord + " |sat |clamp|wrap |add",
	"vset|vset2|vset4 " + anyWord + " " + anyWord + " eq|ne|lt|le|gt|ge|equ |add|max",
	"vmad " + anyWord + " " + anyWord + " " + anyWord + " |po |sat |shr7|shr15",
}

// Form is an instruction's name, with the operands that the name implies.
type Form struct {
	Name      string
	Opcode    string
	Modifiers []string
	Types     []ptx.Type
	Operands  []ptx.Type // the result first
}

// Has reports whether the name has any of the modifiers.
func (f *Form) Has(modifiers ...string) bool {
	return slices.ContainsFunc(modifiers, func(m string) bool { return slices.Contains(f.Modifiers, m) })
}

// All returns what the patterns describe, in order of name.
func All() (all []*Form) {
	var names []string
	for _, pattern := range Patterns {
		names = append(names, Expand(pattern)...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		all = append(all, Named(name))
	}
	return all
}

// Expand returns the names that a pattern describes.
func Expand(pattern string) []string {
	partial := []string{""}
	for word := range strings.FieldsSeq(pattern) {
		var longer []string
		for _, name := range partial {
			for part := range strings.SplitSeq(word, "|") {
				longer = append(longer, strings.Trim(name+"."+part, "."))
			}
		}
		partial = longer
	}
	return partial
}

// Named returns the form of a name such as add.sat.s32.
func Named(name string) *Form {
	parts := strings.Split(name, ".")
	f := &Form{Name: name, Opcode: parts[0], Modifiers: parts[1:]}
	for _, m := range f.Modifiers {
		if t := ptx.TypeNamed(m); t != 0 {
			f.Types = append(f.Types, t)
		}
	}
	// In a shape, t and l stand for the first and last type, T for twice the
	// first, w for a 32-bit word and p for a predicate.
	letters := map[rune]ptx.Type{'t': f.Types[0], 'l': f.Types[len(f.Types)-1], 'T': ptx.B64, 'w': ptx.U32, 'p': ptx.Pred}
	if f.Types[0].Size() == 2 {
		letters['T'] = ptx.B32
	}
	for _, letter := range f.shape() {
		f.Operands = append(f.Operands, letters[letter])
	}
	return f
}

var operandShapes = func() map[string]string {
	shapes := map[string]string{}
	for shape, opcodes := range map[string]string{
		"tt": "mov abs neg not cnot brev rcp sqrt rsqrt sin cos lg2 ex2 tanh", "tttt": "mad madc mad24 sad fma lop3 prmt shf fns",
		"wt": "popc clz bfind", "ttw": "shl shr", "ttww": "bfe", "tttww": "bfi", "wwww": "dp2a dp4a vmad",
		"tttp": "selp", "tttl": "slct", "pt": "testp", "ptt": "setp", "tll": "set", "tl": "cvt",
	} {
		for opcode := range strings.FieldsSeq(opcodes) {
			shapes[opcode] = shape
		}
	}
	return shapes
}()

func (f *Form) shape() string {
	shape := operandShapes[f.Opcode]
	switch {
	case f.Has("pack") && f.Has("b32"), f.Opcode[0] == 'v' && (f.Has("add", "min", "max") || strings.ContainsAny(f.Opcode, "24")):
		return "wwww"
	case f.Has("pack"):
		return "www"
	case f.Has("wide"):
		return map[bool]string{false: "Ttt", true: "TttT"}[shape == "tttt"]
	case f.Opcode == "cvt" && f.Types[1] == ptx.F32 && strings.HasSuffix(f.Types[0].String(), "x2"):
		return "tll"
	case f.Has("and", "or", "xor"):
		return shape + "p"
	case shape == "":
		return "ttt"
	}
	return shape
}

// Header begins a module that may have any form, and Registers declares those that statements use.
const (
	Header    = ".version 8.7\n.target sm_90\n.address_size 64\n"
	Registers = ".reg .pred p<9>; .reg .b8 b<9>; .reg .b16 h<9>; .reg .b32 r<9>; .reg .b64 d<9>;\n"
)

// Register names register number i of a size that suits t.
func Register(t ptx.Type, i int) string {
	if t == ptx.Pred {
		return fmt.Sprint("p", i)
	}
	return fmt.Sprint([]string{1: "b", 2: "h", 4: "r", 8: "d"}[t.Size()], i)
}

// Statement writes the instruction with registers 0, 1, 2 and so on.
func (f *Form) Statement() string {
	var operands []string
	for i, t := range f.Operands {
		operands = append(operands, Register(t, i))
	}
	if f.Opcode == "lop3" {
		operands = append(operands, "0x6a")
	}
	if f.Opcode == "setp" && !f.Has("f16", "bf16") {
		operands[0] += "|p8"
	}
	return f.Name + " " + strings.Join(operands, ", ") + ";"
}
