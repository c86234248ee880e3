package instructions

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/test/forms"
)

// statement is what a kernel from [forms.Entry] runs.
type statement struct {
	text     string
	form     *forms.Form
	operands []ptx.Type // the result first
}

// statements returns the arithmetic forms, and then those on memory and on whole warps. Many
// are not valid.
func statements() (all []statement) {
	for _, f := range forms.All() {
		all = append(all, statement{f.Statement(), f, f.Operands})
	}
	add := func(pattern string, text func(f *forms.Form, register func(int) string) string) {
		for _, name := range forms.Expand(pattern) {
			f := forms.Named(name)
			t := f.Types[0]
			all = append(all, statement{text(f, func(i int) string { return forms.Register(t, i) }), f, []ptx.Type{t, t, t, t}})
		}
	}
	// Each thread works on its trial's own result.
	add("atom|red add|min|max|inc|dec|and|or|xor|exch|cas |noftz b16|b32|b64|u32|s32|u64|s64|f16|bf16|f16x2|bf16x2|f32|f64",
		func(f *forms.Form, r func(int) string) string {
			operands := "[d8+40], " + r(2)
			if f.Has("cas") {
				operands += ", " + r(3)
			}
			if f.Opcode == "atom" {
				operands = r(4) + ", " + operands
			}
			return fmt.Sprintf("st.b%d [d8+40], %s; %s %s; ld.b%[1]d %[5]s, [d8+40];", 8*f.Types[0].Size(), r(1), f.Name, operands, r(0))
		})
	add("shfl sync up|down|bfly|idx b32", func(f *forms.Form, _ func(int) string) string { return f.Name + " r0|p8, r1, r2, r3, -1;" })
	add("redux sync add|min|max|and|or|xor u32|s32|b32", func(f *forms.Form, _ func(int) string) string { return f.Name + " r0, r1, -1;" })
	add("match any|all sync b32", func(f *forms.Form, _ func(int) string) string { return f.Name + " r0, r1, -1;" })
	add("vote sync ballot b32", func(f *forms.Form, _ func(int) string) string { return f.Name + " r0, p1, -1;" })
	add("vote sync all|any|uni pred", func(f *forms.Form, _ func(int) string) string { return f.Name + " p0, p1, -1;" })
	return all
}

// differences returns one for each reason that results differ, or for none.
func (s statement) differences(trials, device, emulator []forms.Trial) []Difference {
	byReason := map[string]Difference{}
	for i, t := range trials {
		got, want := device[i], emulator[i]
		if got == want {
			continue
		}
		open := s.leftOpen(t, got.Result, want.Result)
		d := byReason[open]
		if d.Trials++; d.Trials == 1 {
			d.Form, d.Open = s.text, open
			d.Example = fmt.Sprintf("on %#x with flag %d, the device gives %#x and flag %d, the emulator %#x and flag %d",
				s.operandsOf(t), t.Flag, got.Result, got.Flag, want.Result, want.Flag)
		}
		byReason[open] = d
	}
	return slices.Collect(maps.Values(byReason))
}

func (s statement) operandsOf(t forms.Trial) (operands []uint64) {
	for i, kind := range s.operands[1:] {
		operands = append(operands, t.Operands[i]&(1<<max(8*kind.Size(), 1)-1))
	}
	return operands
}

// leftOpen returns the reason, if any, why PTX does not fix a trial's result.
func (s statement) leftOpen(t forms.Trial, got, want uint64) string {
	format, count, isFloat := forms.Format(s.operands[0])
	divides := s.form.Opcode == "div" || s.form.Opcode == "rem"
	switch {
	case s.form.Has("approx", "full"):
		return "it is approximate"
	case divides && !isFloat && s.operandsOf(t)[1] == 0:
		return "it divides by zero"
	case !isFloat || got == want:
		return ""
	}
	for e := range uint(count) {
		element := func(v uint64) uint64 { return v >> (e * format.Bits()) & (1<<format.Bits() - 1) }
		a, b := element(got), element(want)
		if a != b && (!math.IsNaN(format.Decode(a)) || !math.IsNaN(format.Decode(b))) {
			return ""
		}
	}
	return "both are NaNs"
}

// sort puts first the differences that PTX does not allow.
func (r *Report) sort() {
	slices.SortFunc(r.Differences, func(a, b Difference) int {
		return cmp.Or(strings.Compare(a.Open, b.Open), strings.Compare(a.Form, b.Form))
	})
}
