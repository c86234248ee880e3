package ptx

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// preamble takes one line, so that what follows it is on line 2.
const preamble = ".version 8.7 .target sm_90a, debug .address_size 64\n"

func kernel(body string) string {
	return ".entry k() { .reg .b32 %r<4>; .reg .b64 %rd<4>; .reg .pred p, q; " + body + " }"
}

func mustParse(t testing.TB, text string) *Module {
	t.Helper()
	m, err := Parse([]byte(preamble + text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return m
}

// show writes an operand with everything that the parser resolved.
func show(f *Function, o Operand) string {
	parts := make([]string, len(o.Elements))
	for i, e := range o.Elements {
		parts[i] = show(f, e)
	}
	inner := strings.Join(parts, " ")
	switch o.Kind {
	case RegisterOperand:
		sign := map[[2]bool]string{{true, false}: "!", {false, true}: "-"}[[2]bool{o.Not, o.Minus}]
		return fmt.Sprintf("%s%s#%d%s", sign, f.Registers[o.Index].Name, o.Index, o.Name)
	case IntegerOperand:
		return fmt.Sprint(int64(o.Value))
	case Float32Operand:
		return fmt.Sprint(math.Float32frombits(uint32(o.Value)), "f")
	case Float64Operand:
		return fmt.Sprint(math.Float64frombits(o.Value), "d")
	case VariableOperand:
		return fmt.Sprintf("%v:%s%+d", o.Variable.Space, o.Variable.Name, int64(o.Value))
	case AddressOperand:
		return fmt.Sprintf("[%s %+d]", inner, int64(o.Value))
	case FunctionOperand:
		return fmt.Sprint("func", o.Index)
	case LabelOperand:
		return fmt.Sprint("->", o.Index)
	case SpecialOperand:
		return o.Name
	}
	return map[OperandKind]string{VectorOperand: "vector", ListOperand: "list", PairOperand: "pair", SinkOperand: "sink",
		TargetsOperand: "targets", PrototypeOperand: "prototype"}[o.Kind] + "(" + inner + ")"
}

func listing(f *Function) string {
	var lines []string
	for _, in := range f.Body {
		line := in.Mnemonic()
		if in.Guard != NoGuard {
			line = "@" + show(f, Operand{Kind: RegisterOperand, Index: in.Guard, Not: in.GuardNegated}) + " " + line
		}
		for _, o := range in.Operands {
			line += " " + show(f, o)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

const declarations = ".shared .u32 s[8]; .func f(); .func g() { ret; } "

var bodies = []struct{ text, want string }{
	{"add.s32 %r3, %r1, %r3;", "add.s32 %r3#0 %r1#1 %r3#0"},
	{"@!p ld .shared::cta .v2.b32 {%r0,_}, [s+-4];", "@!p#0 ld.shared::cta.v2.b32 vector(%r0#1 sink()) [shared:s+0 -4]"},
	{"st.b32 [%rd1+2*4], 1.5; st.b32 [16], 0fBF800000;", "st.b32 [%rd1#0 +8] 1.5d; st.b32 [16 +0] -1f"},
	{"setp.lt.and.s32 p|q, 1|2, -3, !p;", "setp.lt.and.s32 pair(p#0 q#1) 3 -3 !p#0"},
	{"cp [%rd0, {%r0, 7}], WARP_SZ;", "cp [%rd0#0 vector(%r0#1 7) +0] 32"},
	{"vmad %r0.h1, -%r1.b3210;", "vmad %r0#0h1 -%r1#1b3210"},
	{"mov %r0, %tid.x, %ntid;", "mov %r0#0 %tid.x vector(%ntid.x %ntid.y %ntid.z 0)"},
	{".reg .v2 .f32 v; mov v, v.y, v.r;", "mov vector(v[0]#0 v[1]#1) v[1]#1 v[0]#0"},
	{"mov %r0, s+4, s[3]; ld %r0, s[2];", "mov %r0#0 shared:s+4 shared:s+12; ld %r0#0 [shared:s+0 +8]"},
	{"neg %r0, %r1+4;", "add.s32 a temporary#2 %r1#1 4; neg %r0#0 a temporary#2"},
	{".local .b8 a<3>; mov %r0, a2;", "mov %r0#0 local:a2+0"},

	{"{ .reg .b32 p; mov p; } mov p; { .reg .b32 p; mov p; }", "mov p#0; mov p#1; mov p#2"},
	{"{ .reg .b32 %r<2>; mov %r1, %r3; } mov %r1, %r3;", "mov %r1#0 %r3#1; mov %r1#2 %r3#1"},
	{"{ .reg .b32 %r1; mov %r1; { .reg .b32 %r<2>; mov %r1; } }", "mov %r1#0; mov %r1#1"},
	{"L: nop; { bra L; bra END; L: nop; } bra L; END:", "nop; bra ->3; bra ->5; nop; bra ->0"},
	{"p: @p bra p;", "@p#0 bra ->0"},

	{"T: .branchtargets A, L<2>; brx.idx %r0, T; L1: nop; A: L0: nop;", "brx.idx %r0#0 targets(->2 ->2 ->1); nop; nop"},
	{"{ .param .b32 a; call.uni (a), g, (a, 1); call f, (); }", "call.uni list(param:a+0) func1 list(param:a+0 1); call func0 list()"},
	{"T: .calltargets g, f; call %rd0, T;", "call %rd0#0 targets(func1 func0)"},
	{"P : .callprototype ()_ (.param .b32 _, .reg .b32 _) .noreturn; call %rd0, P;", "call %rd0#0 prototype(list() list(param:_+0 reg:_+0))"},
	{".pragma \"nounroll\"; /* é \n */ nop; // \"\n#line 3 \"x\"\n;", "nop"},
}

func TestBodies(t *testing.T) {
	for _, c := range bodies {
		if got := listing(mustParse(t, declarations+kernel(c.text)).Functions[2]); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestConstantExpressions(t *testing.T) {
	for text, want := range map[string]string{
		"1+2*3-4/2": "5", "(1+2)*3": "9", "010+0x10+0b10": "26", "0xFFFFFFFFFFFFFFFF": "-1", "0x1e+1": "31",
		"-7/2": "-3", "-7 % 4": "1", "-8>>1": "-4", "-8U>>60": "15", "(.u64)-8>>60": "15", "(.s64)~0>>60": "-1",
		"1<<4|1": "17", "6&3^1": "3", "-1<0": "1", "-1<0U": "0", "!5": "0", "1&&0||2>=2": "1", "0?1:2!=2?3:4": "4",
		"-9223372036854775808/-1": "0", "1.5e1/.5": "30d", "-2e-1": "-0.2d", "0d4000000000000000*2.": "4d", "1.0<2.0": "1",
	} {
		f := mustParse(t, kernel("mov "+text+";")).Functions[0]
		if got := show(f, f.Body[0].Operands[0]); got != want {
			t.Errorf("%s = %s, want %s", text, got, want)
		}
	}
}

const initializers = `.func f(); .const .u32 c;
.visible .global .align 16 .s16 grid[][3] = {{1, -2}, {3}}, one = 1;
.global .attribute(.managed) .v2 .f32 pairs[2] = {{1.0, 0f40000000}};
.global .u64 table[] = {generic(c)+4, c, f, 7, table};
.global .u8 packed[2] = {0xFF00(generic(c)+-1), 0xFF00(0x1200+0x34)};
.extern .shared .align 8 .b8 dynamic[];`

func TestVariables(t *testing.T) {
	m := mustParse(t, initializers)
	c, table := m.Variables[0], m.Variables[4]
	want := []Variable{
		{Name: "c", Space: Const, Type: U32, Size: 4, Align: 4},
		{Name: "grid", Linkage: Visible, Space: Global, Type: S16, Array: true, Size: 12, Align: 16, Init: []byte{1, 0, 0xfe, 0xff, 0, 0, 3, 0}},
		{Name: "one", Linkage: Visible, Space: Global, Type: S16, Size: 2, Align: 16, Init: []byte{1, 0}},
		{Name: "pairs", Space: Global, Type: F32, Array: true, Managed: true, Size: 16, Align: 8, Init: []byte{0, 0, 0x80, 0x3f, 0, 0, 0, 0x40}},
		{Name: "table", Space: Global, Type: U64, Array: true, Size: 40, Align: 8, Init: []byte{24: 7, 39: 0}, Relocations: []Relocation{
			{Size: 8, Generic: true, Variable: c, Addend: 4}, {Offset: 8, Size: 8, Variable: c},
			{Offset: 16, Size: 8, Function: m.Functions[0]}, {Offset: 32, Size: 8, Variable: table},
		}},
		{Name: "packed", Space: Global, Type: U8, Array: true, Size: 2, Align: 1, Init: []byte{0, 0x12},
			Relocations: []Relocation{{Size: 1, Shift: 8, Generic: true, Variable: c, Addend: -1}}},
		{Name: "dynamic", Linkage: Extern, Space: Shared, Type: B8, Array: true, Unsized: true, Align: 8},
	}
	if len(m.Variables) != len(want) {
		t.Fatalf("got %d variables, want %d", len(m.Variables), len(want))
	}
	for i, v := range m.Variables {
		if want[i].Pos = v.Pos; !reflect.DeepEqual(*v, want[i]) {
			t.Errorf(" got %+v\nwant %+v", *v, want[i])
		}
	}
}

const functions = `.file 1 "/src/caf\303\251 x.cu", 1700000000, 12
.file 2 "dir" "b.cl"
.extern .func (.reg .b32 r) twice(.reg .v2 .b32 a);
.func (.reg .b32 r) other(.reg .v2 .b32 a);
.global .u64 pointer = other;
.visible .entry k(.param .u8 a, .param .u64 .ptr .global .align 128 b, .param .align 16 .b8 c[20], .param .u16 d)
.maxntid 64, 2 .minnctapersm 1 .reqnctapercluster 2 .explicitcluster
{
	.loc 1 10 3
	call other;
	.loc 2 20 5, function_name $L__info_string0+4, inlined_at 1 10 3
	  ret;
}
.weak .func (.reg .b32 out) twice(.reg .v2 .b32 in) { add out, in.y, in.y; }
.alias other, twice;
.section .debug_info { .b32 .debug_abbrev $L__x: .b8 1, 2 .b64 a-b }`

func TestFunctions(t *testing.T) {
	m := mustParse(t, functions)
	twice, k := m.Functions[0], m.Functions[2]
	offsets, size := Layout(k.Params)
	for what, pair := range map[string][2]any{
		"header":     {[]any{m.Version, m.SM, m.Target, m.AddressSize}, []any{87, 90, "sm_90a", 64}},
		"files":      {m.Files, map[int32]string{1: "/src/café x.cu", 2: "dir/b.cl"}},
		"definition": {[]any{twice.Defined, twice.Linkage, listing(twice)}, []any{true, Weak, "add out#0 in[1]#2 in[1]#2"}},
		"alias":      {[]any{listing(k), m.Variables[0].Relocations[0].Function.Name}, []any{"call func0; ret", "twice"}},
		"layout":     {append(offsets, size), []uint64{0, 8, 16, 36, 38}},
		"tuning":     {k.Tuning, Tuning{MaxThreads: [3]uint32{64, 2, 1}, RequiredCluster: [3]uint32{2, 1, 1}, ExplicitCluster: true}},
		"places":     {[]any{k.Body[0].Source, k.Body[1].Source, k.Body[1].Pos}, []any{Location{1, 10, 0}, Location{2, 20, 1}, Pos{13, 4}}},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("%s: got %+v, want %+v", what, pair[0], pair[1])
		}
	}
}

func TestWaysOfSavingAFile(t *testing.T) {
	want := mustParse(t, functions)
	text := preamble + functions
	for name, variant := range map[string]string{
		"CRLF":     strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":       strings.ReplaceAll(text, "\n", "\r"),
		"BOM":      byteOrderMark + text,
		"comments": strings.ReplaceAll(text, "\n", " // naïve 日本語 \xe9\n"),
		"NUL":      text + "\x00 anything",
	} {
		if got, err := Parse([]byte(variant)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s changes the module (error: %v)", name, err)
		}
	}
}

// In each text, ‸ marks where the error must be reported.
var faults = []struct{ text, want string }{
	{kernel("add %r0, %r1 ‸%r2;"), `expected "," or ";", found "%r2"`},
	{kernel("‸add %r0, %r4;"), `"%r4" is not declared`},
	{kernel("‸bra L; { L: ret; }"), `"L" is not declared`},
	{kernel("L: ret; ‸L: ret;"), "already declared on line 2"},
	{kernel(".reg .b32 ‸p;"), "already declared"},
	{kernel("@‸%r0 ret;"), "predicate"},
	{kernel("mov ‸%r0.x;"), `has no part "x"`},
	{kernel(".reg .v2 .b32 v; mov ‸v.z;"), `has no element "z"`},
	{kernel("ld [‸nothing];"), "not declared"},
	{kernel("ld [‸];"), "an address must start"},
	{kernel("mov 1‸/0;"), "division by zero"},
	{kernel("mov ‸08;"), "not a valid"},
	{kernel("mov ‸1_0;"), "not a valid"},
	{kernel("mov 2‸*1.5;"), "two integers"},
	{kernel("mov ‸é;"), `unexpected character "\u00e9"`},
	{kernel("T: ‸.branchtargets T;"), "not a place to branch to"},
	{".entry k() { ret;‸", "found the end of the text"},
	{"‸/* open", "never closed"},
	{".file 1 ‸\"open\n\"", "never closed"},
	{"‸#include <x>", "preprocessor"},
	{".global ‸.texref t;", "textures and surfaces (.texref) are not supported"},
	{".global .align ‸3 .b8 x;", "power of two"},
	{".global .b8 x[1] = {1, ‸2};", "too many values"},
	{".global .f32 x = ‸1;", "not a .f32"},
	{".shared .b8 x = ‸1;", "cannot have an initializer"},
	{".func f() {} .func ‸f() {}", "already declared"},
	{".func f(); .func ‸f(.param .b32 a) {}", "does not match"},

	{".global .b64 ‸x[1<<32][1<<32];", "limit"},
	{".global .b8 x[2][1<<30] = {{1}, {‸1}};", "limit of 256 MiB"},
	{".entry k() " + strings.Repeat("{", MaxNesting) + "‸{", "nesting"},
	{kernel("mov " + strings.Repeat("~", MaxNesting-2) + "‸~1;"), "nesting"},
	{kernel("mov " + strings.Repeat("1,", MaxOperands) + "‸1;"), "more operands"},
	{kernel("T: .branchtargets ‸L<100000000>;"), "more labels"},
}

func TestErrors(t *testing.T) {
	for _, c := range faults {
		before, after, _ := strings.Cut(c.text, "‸")
		_, err := Parse([]byte(preamble + before + after))
		e, ok := errors.AsType[*Error](err)
		if want := (Pos{2, int32(len(before)) + 1}); !ok || e.Pos != want || !strings.Contains(e.Message, c.want) {
			t.Errorf("%.100s: got %v, want %q at %v", c.text, err, c.want, want)
		}
	}
}

func TestLimitsOnSize(t *testing.T) {
	var registers strings.Builder
	for i := range MaxRegisters/8 + 1 {
		fmt.Fprintf(&registers, "mov v%d.x;", i)
	}
	for want, text := range map[string][]byte{
		"registers":        []byte(preamble + kernel(".reg .v8 .b32 v<1000000>;"+registers.String())),
		"limit of 256 MiB": bytes.Repeat([]byte{' '}, MaxTextBytes+1),
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
	p := newParser([]byte(kernel("ret;")))
	p.items = MaxItems - 4 // a text that reaches the limit takes gigabytes
	var err error
	func() {
		defer catch(&err)
		p.moduleStatement()
	}()
	if err == nil || !strings.Contains(err.Error(), "instructions, operands and variables") {
		t.Errorf("past the limit on items, got %v", err)
	}
}

// synthetic is a module of at least size bytes, shaped like a compiler's output.
func synthetic(size int) []byte {
	text := bytes.NewBufferString(preamble)
	for f := 0; text.Len() < size; f++ {
		fmt.Fprintf(text, ".visible .entry k%d(.param .u64 p)\n{\n\t.reg .b32 %%r<4000000000>;\n\t.reg .b64 %%rd<2>;\n\t.reg .pred %%p<2>;\n", f)
		for i := range 200 {
			fmt.Fprintf(text, "$L__BB%d:\n\tld.global.u32 \t%%r%[1]d, [%%rd1+%[1]d];\n\tmad.lo.s32 \t%%r%d, %%r%[1]d, 3, %%r0;\n\t@%%p1 bra \t$L__BB%[1]d;\n", i, i+200)
		}
		text.WriteString("\tret;\n}\n")
	}
	return text.Bytes()
}

func TestMemoryFollowsTheText(t *testing.T) {
	text := synthetic(1 << 20)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if _, err := Parse(text); err != nil {
		t.Fatal(err)
	}
	runtime.ReadMemStats(&after)
	if perByte := (after.TotalAlloc - before.TotalAlloc) / uint64(len(text)); perByte > 20 {
		t.Errorf("parsing allocates %d bytes for each byte of text", perByte)
	}
}

func BenchmarkParse(b *testing.B) {
	for _, megabytes := range []int{1, 10, 50} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			text := synthetic(megabytes * 1e6)
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// resolved reports whether o keeps the promises that the executor relies on.
func resolved(m *Module, f *Function, o Operand) bool {
	ok := o.Kind != unresolvedOperand
	switch o.Kind {
	case RegisterOperand:
		ok = int(o.Index) < len(f.Registers)
	case FunctionOperand:
		ok = int(o.Index) < len(m.Functions)
	case LabelOperand:
		ok = int(o.Index) <= len(f.Body)
	case VariableOperand:
		ok = slices.Contains(slices.Concat(m.Variables, f.Variables, f.Params, f.Results), o.Variable)
	case PrototypeOperand:
		return true
	}
	return ok && !slices.ContainsFunc(o.Elements, func(e Operand) bool { return !resolved(m, f, e) })
}

func FuzzParse(f *testing.F) {
	f.Add(functions)
	f.Add(initializers)
	for _, c := range bodies {
		f.Add(declarations + kernel(c.text))
	}
	f.Add(declarations + kernel("@!%is_explicit_cluster ld %r0, s[%r1+1];"))
	f.Fuzz(func(t *testing.T, text string) {
		m, err := Parse([]byte(preamble + text))
		if err != nil {
			if e, ok := errors.AsType[*Error](err); !ok || e.Pos.Line < 1 || e.Pos.Column < 1 {
				t.Fatalf("the error has no position: %v", err)
			}
			return
		}
		for _, f := range m.Functions {
			inferKinds(f, make([]NumberKind, len(f.Params))) // It must not panic.
			for _, in := range f.Body {
				if !resolved(m, f, Operand{Kind: ListOperand, Elements: in.Operands}) {
					t.Fatalf("line %d is not resolved", in.Pos.Line)
				}
			}
		}
	})
}
