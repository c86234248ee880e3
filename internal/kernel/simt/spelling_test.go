package simt

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

const (
	anyInteger = "u8|u16|u32|u64|s8|s16|s32|s64"
	anyFloat   = "f16|bf16|f32|f64|f16x2|bf16x2"
	anyType    = anyInteger + "|" + anyFloat + "|b16|b32|b64|u16x2|s16x2"
	anyWord    = "u32|s32"
	anyMode    = "|rn|rz|rm|rp"
	anyCompare = "eq|ne|lt|le|gt|ge|lo|ls|hi|hs|equ|neu|ltu|leu|gtu|geu|num|nan"
)

// spellingPatterns describe many more arithmetic instructions than are valid.
// Each word lists the alternatives for one part of the name.
var spellingPatterns = []string{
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

// spelling is an instruction's name, with the operands that the name implies.
type spelling struct {
	name      string
	opcode    string
	modifiers []string
	types     []ptx.Type
	operands  []ptx.Type // the result first
}

func (s *spelling) has(modifiers ...string) bool {
	return slices.ContainsFunc(modifiers, func(m string) bool { return slices.Contains(s.modifiers, m) })
}

func allSpellings() (all []*spelling) {
	var names []string
	for _, pattern := range spellingPatterns {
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
		names = append(names, partial...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		all = append(all, spell(name))
	}
	return all
}

func spell(name string) *spelling {
	parts := strings.Split(name, ".")
	s := &spelling{name: name, opcode: parts[0], modifiers: parts[1:]}
	for _, m := range s.modifiers {
		if t := ptx.TypeNamed(m); t != 0 {
			s.types = append(s.types, t)
		}
	}
	// In a shape, t and l stand for the first and last type, T for twice the
	// first, w for a 32-bit word and p for a predicate.
	letters := map[rune]ptx.Type{'t': s.types[0], 'l': s.types[len(s.types)-1], 'T': ptx.B64, 'w': ptx.U32, 'p': ptx.Pred}
	if s.types[0].Size() == 2 {
		letters['T'] = ptx.B32
	}
	for _, letter := range s.shape() {
		s.operands = append(s.operands, letters[letter])
	}
	return s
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

func (s *spelling) shape() string {
	shape := operandShapes[s.opcode]
	switch {
	case s.has("pack") && s.has("b32"), s.opcode[0] == 'v' && (s.has("add", "min", "max") || strings.ContainsAny(s.opcode, "24")):
		return "wwww"
	case s.has("pack"):
		return "www"
	case s.has("wide"):
		return map[bool]string{false: "Ttt", true: "TttT"}[shape == "tttt"]
	case s.opcode == "cvt" && s.types[1] == ptx.F32 && strings.HasSuffix(s.types[0].String(), "x2"):
		return "tll"
	case s.has("and", "or", "xor"):
		return shape + "p"
	case shape == "":
		return "ttt"
	}
	return shape
}

const (
	spellingHeader    = ".version 8.7\n.target sm_90\n.address_size 64\n"
	spellingRegisters = ".reg .pred p<9>; .reg .b8 b<9>; .reg .b16 h<9>; .reg .b32 r<9>; .reg .b64 d<9>;\n"
)

// registerFor names register number i of a size that suits t.
func registerFor(t ptx.Type, i int) string {
	if t == ptx.Pred {
		return fmt.Sprint("p", i)
	}
	return fmt.Sprint([]string{1: "b", 2: "h", 4: "r", 8: "d"}[t.Size()], i)
}

// statement writes the instruction with registers 0, 1, 2 and so on.
func (s *spelling) statement() string {
	var operands []string
	for i, t := range s.operands {
		operands = append(operands, registerFor(t, i))
	}
	if s.opcode == "lop3" {
		operands = append(operands, "0x6a")
	}
	if s.opcode == "setp" && !s.has("f16", "bf16") {
		operands[0] += "|p8"
	}
	return s.name + " " + strings.Join(operands, ", ") + ";"
}

// refusedByPtxas returns what ptxas says about each statement that it refuses.
func refusedByPtxas(t *testing.T, header string, statements []string) map[int]string {
	path := filepath.Join(t.TempDir(), "all.ptx")
	front := header + ".entry k() {\n" + spellingRegisters
	if err := os.WriteFile(path, []byte(front+strings.Join(statements, "\n")+"\n}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	out, _ := exec.Command(testenv.CUDAFile(t, "bin/ptxas"), "-arch=sm_90a", path, "-o", path+".cubin").CombinedOutput()
	if !strings.HasSuffix(string(out), "Ptx assembly aborted due to errors\n") || strings.Contains(string(out), "; fatal") {
		t.Fatalf("ptxas did not judge every line:\n%s", out[max(0, len(out)-500):])
	}
	refused := map[int]string{}
	for _, match := range regexp.MustCompile(`line (\d+); error *: (.*)`).FindAllStringSubmatch(string(out), -1) {
		line, _ := strconv.Atoi(match[1])
		refused[line-1-strings.Count(front, "\n")] = match[2]
	}
	return refused
}

// unspecified matches forms that ptxas takes, but to which the specification gives
// no meaning.
var unspecified = regexp.MustCompile(`^(addc|subc|madc).*(sat|16 )`)

func TestSpellingsAreThoseOfPtxas(t *testing.T) {
	var statements []string
	for _, s := range allSpellings() {
		statements = append(statements, s.statement())
	}
	refused := refusedByPtxas(t, spellingHeader, statements)
	for i, statement := range statements {
		switch err := loadStatement(statement); {
		case err != nil && refused[i] == "" && !unspecified.MatchString(statement):
			t.Errorf("ptxas takes %s but we say: %v", statement, err)
		case err == nil && refused[i] != "":
			t.Errorf("we take %s but ptxas says: %s", statement, refused[i])
		}
	}
}
