package mlirtext

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const task = `"builtin.module"() ({
  %0:2 = "a.pair"() {text = "%1 : (memref<f32, 1>) -> loc("} : () -> (memref<2xmemref<f32, 1>, strided<[1]>, 1>, i1) loc(#loc)
  %1 = "a.task"(%0#1) <{sizes = array<i32: 1, -2>}> ({
  ^bb0(%arg0: i1 loc(unknown)):
    "a.use"(%arg0, %0#0) : (i1, memref<2xmemref<f32, 1>, strided<[1]>, 1>) -> () loc(#loc1)
  }) {late} : (i1) -> i8 loc(#loc2)
}) : () -> () loc(#loc)
#loc = loc("a.mlir":1:1)
#loc1 = loc("a name")
#loc2 = loc(callsite(#loc at #loc1))
`

func find(m *Module, name string) *Op { return m.Find(func(op *Op) bool { return op.Is(name) }) }

func TestValues(t *testing.T) {
	m := Parse(task)
	outer := find(m, "a.task")
	captured, p := outer.Captured(), outer.Parts()
	_, late := p.Attribute("late")
	got := fmt.Sprint(len(captured), captured[0].Name, captured[0].Users[0].Name, m.Value("%arg0").Type(), p.Integers("sizes"), late, p.ResultTypes)
	if want := "1%0#0a.usei1[1 -2] true [i8]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEditorNests(t *testing.T) {
	e := Parse(task).Edit()
	use, outer := find(e.Module, "a.use"), find(e.Module, "a.task")
	e.Use(use, "%0#0", "%new")
	e.After(use, `"a.after"() : () -> () loc(#loc)`)
	e.Set(outer, outer.Parts().Without("late").With("early").Around(e.Body(outer)))
	outer = find(e.Result(), "a.task")
	if inner := outer.Nested(); len(inner) != 2 || !slices.Equal(inner[0].Operands(), []string{"%arg0", "%new"}) || !strings.HasPrefix(outer.Tail, "}) {early} :") {
		t.Errorf("got\n%s", e.Result())
	}
}

func TestStringsAreLeftAlone(t *testing.T) {
	m := Parse(task)
	edited := m.MapMemrefs(func(s Shaped) Shaped {
		s.Extras = s.Extras[:len(s.Extras)-1]
		return s
	})
	if want := strings.ReplaceAll(task, "memref<f32, 1>, strided<[1]>, 1>", "memref<f32>, strided<[1]>>"); edited.String() != want {
		t.Errorf("got\n%s", edited)
	}
	pair := find(m, "a.pair")
	if pair.Mentions("%1") || Rename(pair.Head, map[string]string{"%1": "%2"}) != pair.Head || len(pair.Parts().ResultTypes) != 2 {
		t.Errorf("the string of %s was read as code", pair.Head)
	}
}

func TestPlainLocations(t *testing.T) {
	if got := Parse(task).WithPlainLocations("b").String(); !strings.HasSuffix(got, "#loc1 = loc(\"b\":0:0)\n#loc2 = loc(#loc)\n") {
		t.Errorf("got\n%s", got)
	}
}
