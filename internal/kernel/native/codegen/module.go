package codegen

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"text/template"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

//go:embed module.ll.tmpl
var moduleText string

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		// field stands for a pointer to a field of a Go struct, until expand computes that.
		"field": func(base, name string) string {
			return fmt.Sprintf("FIELD(%s,%d)", base, native.Offset(name))
		},
		"frameBytes": func() int { return native.FrameBytes },
		"pageShift":  func() int { return native.PageShift },
		"previous":   func(i int) int { return i - 1 },
		"following":  func(i int) int { return i + 1 },
		"upto":       func(chunk int) int { return ir.WarpSize - (chunk+1)*chunkLanes },
	}).Parse(moduleText))
})

var fieldUse = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(.*)FIELD\((%\w+),(\d+)\)`) })

// expand fills in a template, and gives each use of a field the instruction that finds it.
func (w *writer) expand(name string, data any) string {
	var text strings.Builder
	if err := templates().ExecuteTemplate(&text, name, data); err != nil {
		panic(err)
	}
	return fieldUse().ReplaceAllStringFunc(text.String(), func(line string) string {
		parts, pointer := fieldUse().FindStringSubmatch(line), "%"+w.newLabel()
		return fmt.Sprintf("  %s = getelementptr i8, ptr %s, i64 %s\n%s%[1]s", pointer, parts[2], parts[3], parts[1])
	})
}

// module returns the text that LLVM compiles.
func (pl *plan) module() string {
	w := &writer{plan: pl, defined: map[string]bool{"ctlz.i64": true}} // The template declares that.
	var cases strings.Builder
	for id, s := range pl.segments {
		if s.Reached {
			w.segment(int32(id))
			fmt.Fprintf(&cases, " i32 %d, label %%%s", id, segmentLabel(int32(id)))
		}
	}
	const segments = "; segments"
	frame := w.expand("module", struct {
		Cases, Segments, Arrivals, Prelude string
		Declined, Paused, Finished         native.Reason
	}{cases.String(), segments, strings.Join(w.arrivals, ", "), strings.Join(w.prelude, "\n"), native.Declined, native.Paused, native.Finished})
	return strings.Replace(frame, segments, w.code.String(), 1)
}

// callHelper calls a function of the template that reports whether to go on.
func (w *writer) callHelper(name, format string, args ...any) string {
	w.define(name, func() string { return w.expand(name, nil) })
	if name == "admitSpread" {
		w.define("admitLanes", func() string { return w.expand("admitLanes", nil) })
	}
	if name != "fits" {
		w.define("track", func() string { return w.expand("track", nil) })
	}
	return w.let("call i1 @"+name+"("+format+")", args...)
}

// scatterHelper returns the name of the function that stores or reduces for an access.
func (w *writer) scatterHelper(x *access) string {
	a := x.op.Access
	t := integerOf(a.Bytes)
	helper := struct {
		Name, Lines, Combine, Atomic string
		Type                         typ
		Bytes, Elements              int
		Shared                       bool
	}{Name: fmt.Sprintf("scatter.%d%v", len(a.Elements), t), Type: t, Bytes: a.Bytes, Elements: len(a.Elements), Shared: x.space == ir.Shared}
	switch {
	case x.code == ir.Reduce:
		helper.Name = fmt.Sprintf("reduce.%v.%v.%t", a.Combine, x.op.Type, x.space == ir.Shared)
		helper.Combine, helper.Atomic = w.combination(a.Combine, x.op.Type, x.space == ir.Shared)
	case len(a.Elements) == 1 && x.space != ir.Local:
		helper.Lines = literals(i64, chunkLanes, func(i int) uint64 { return uint64(i * a.Bytes) })
	}
	w.define(helper.Name, func() string { return w.expand("scatter", helper) })
	return helper.Name
}

// combination returns the code that makes %new of %old and %value.0, and the name of
// LLVM's atomic operation that does the same, if there is one.
func (w *writer) combination(code ir.Code, t ptx.Type, shared bool) (text, atomic string) {
	sub := &writer{plan: w.plan, defined: w.defined, prelude: w.prelude}
	s := &segmentWriter{writer: sub, b: w.lower(&segment{kind: jump}), written: map[place]string{}}
	operands := make([]value, 2)
	for i, name := range []string{"%old", "%value.0"} {
		n := s.b.leaf(name, integerOf(t.Size()), uniform, 0)
		operands[i], s.written[place{n: n}] = s.b.valueOf(n), name
	}
	k := ir.Kind{Code: code, Type: t, From: t}
	if t == ptx.F32 && !shared {
		k.Flush = ir.FlushRounded
	}
	sub.names = 1 << 30 // apart from the names that expand makes
	result := s.b.nodeOf(s.b.apply(k, operands...))
	sub.do("%%new = add %v %s, 0", result.typ, s.scalar(result, 0))
	w.prelude = sub.prelude
	if code == ir.Add && !t.IsFloat() {
		atomic = "add"
	}
	return sub.code.String(), atomic
}
