package mlirtext

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const sample = `#loc1 = loc("a \22b\22.mlir":3:4)
"builtin.module"() ({
  "func.func"() <{function_type = () -> (), sym_name = "f"}> ({
  ^bb0(%arg0: i1 loc(unknown)):
    "scf.if"(%arg0) ({
      %0:2 = "gpu.alloc"(%1, %2#1) <{x = "({"}> : (!t, index) -> (memref<?xf32, 3 : i32>, !t) loc(#loc3)
      "scf.yield"() : () -> () loc(#loc)
    }, {
    }) {late} : (i1) -> () loc(#loc2)
    "cf.br"()[^bb1] : () -> () loc(#loc)
  ^bb1:  // pred: ^bb0
    "func.return"() : () -> () loc(#loc1)
  }) : () -> () loc(#loc)
}) : () -> () loc(#loc)
#loc = loc(unknown)
#loc2 = loc("c.mlir":5:6)
#loc3 = loc(fused[#loc, #loc1])

{-#
  dialect_resources: {
    builtin: {
      "a key": "0x04000000"
    }
  }
#-}
`

func TestOutline(t *testing.T) {
	var got []string
	for op := range Parse(sample).Ops("scf.", "gpu.alloc", "cf.br", "func.return", "gpu.a") {
		got = append(got, fmt.Sprint(op.Name, " in ", op.Parent.Name, " at ", op.Location(), " ", op.InEntryBlock, op.EndsBlock, op.Mentions("late")))
	}
	want := []string{
		"scf.if in func.func at c.mlir:5:6 true false true",
		`gpu.alloc in scf.if at a "b".mlir:3:4 true false false`,
		"scf.yield in scf.if at c.mlir:5:6 true true false",
		"cf.br in func.func at :0:0 true true false",
		`func.return in func.func at a "b".mlir:3:4 false true false`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestEditing(t *testing.T) {
	edited := Parse(sample).Replace(func(op *Op) string {
		if !op.Is("gpu.alloc") {
			return op.Head
		}
		parts := op.Parts()
		slices.Reverse(parts.Operands)
		return parts.String()
	})
	if want := strings.Replace(sample, "%1, %2#1", "%2#1, %1", 1); edited.String() != want {
		t.Errorf("got\n%s\nwant\n%s", edited, want)
	}
}

func TestSetReplacesRegions(t *testing.T) {
	m := Parse(sample)
	branch := m.Find(func(op *Op) bool { return op.Is("scf.if") })
	before, after, _ := strings.Cut(sample, branch.Head+branch.Body()+branch.Tail)
	e := m.Edit()
	e.Set(branch, "new")
	if got := e.Result().String(); after == "" || got != before+"new"+after {
		t.Errorf("got\n%s", got)
	}
}

func TestFunction(t *testing.T) {
	for _, test := range []struct{ properties, label, want string }{
		{`function_type = () -> ()`, "", "[] [] [] []"},
		{`function_type = (i1) -> f32, sym_name = "f"`, `^bb0(%a: i1 loc("a, b":1:2)):`, "[i1] [f32] [%a] [i1]"},
		{
			`arg_attrs = [{}], function_type = ((i1) -> i8) -> (!async.token, memref<2xf32, 3>)`,
			`^bb0(%a: (i1) -> i8 loc(unknown), %b: memref<f32, 3> loc(unknown)):`,
			"[(i1) -> i8] [!async.token memref<2xf32, 3>] [%a %b] [(i1) -> i8 memref<f32, 3>]",
		},
	} {
		for op := range Parse(`"a.func"() <{` + test.properties + "}> ({\n" + test.label + "\n}) : () -> () loc(#loc)").Ops() {
			inputs, results := op.Signature()
			names, types := op.Arguments()
			if got := fmt.Sprint(inputs, results, names, types); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		}
	}
}

func TestSplitTypes(t *testing.T) {
	want := []string{"index", "memref<2x2xf32, affine_map<(i, j) -> (j, i)>, 3>", "(i1, i8) -> (i1, i8)", "!async.value<i1>"}
	if got := splitTypes(strings.Join(want, ", ")); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(task)
	f.Add("#loc = loc(#loc)\n\"a\"() loc(#loc)\n})\n})\n^bb1:")
	f.Fuzz(func(t *testing.T, text string) {
		same := Parse(text).Replace(func(op *Op) string {
			_, _, _ = op.Location(), op.Symbol(), op.Parts()
			_, _ = op.Signature()
			_, _ = op.Arguments()
			_, _, _ = op.Captured(), op.Successors(), op.Callee()
			return op.Head
		})
		if same.String() != text {
			t.Errorf("an empty edit gave %q", same)
		}
		if quoted := Quote(text); Unescape(quoted[1:len(quoted)-1]) != text {
			t.Errorf("quoting gave %s", quoted)
		}
	})
}
