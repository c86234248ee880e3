package mlirtext

import (
	"cmp"
	"fmt"
	"strings"
)

// Editor collects changes to whole operations of a module. To build an operation's
// new text from the text of those inside it, change the inner ones first.
type Editor struct {
	*Module
	replaced, heads, before, after map[*Op]string
	changedInside                  map[*Op]bool
	names                          int
}

// Edit returns an editor that has no changes yet.
func (m *Module) Edit() *Editor {
	return &Editor{
		Module: m, replaced: map[*Op]string{}, heads: map[*Op]string{},
		before: map[*Op]string{}, after: map[*Op]string{}, changedInside: map[*Op]bool{},
	}
}

// Set puts text in the place of an operation and its regions.
func (e *Editor) Set(op *Op, text string) { e.replaced[e.touch(op)] = text }

// Use makes an operation take a new value in the place of an old one.
func (e *Editor) Use(op *Op, old, replacement string) {
	e.heads[e.touch(op)] = Rename(cmp.Or(e.heads[op], op.Head), map[string]string{old: replacement})
}

// SetOperands gives an operation other operands.
func (e *Editor) SetOperands(op *Op, operands []string) {
	start, rest, _ := strings.Cut(op.Head, `"(`)
	_, rest, _ = strings.Cut(rest, ")")
	e.heads[e.touch(op)] = start + `"(` + strings.Join(operands, ", ") + ")" + rest
}

// Parts splits an operation, with the operands that [Editor.Use] gave it.
func (e *Editor) Parts(op *Op) Parts {
	return (&Op{Name: op.Name, Head: cmp.Or(e.heads[op], op.Head), Tail: op.Tail}).Parts()
}

// Before adds lines in front of an operation, and of the lines already added there.
func (e *Editor) Before(op *Op, text string) { e.before[e.touch(op)] = text + "\n" + e.before[op] }

// After adds lines behind an operation.
func (e *Editor) After(op *Op, text string) { e.after[e.touch(op)] += "\n" + text }

func (e *Editor) touch(op *Op) *Op {
	for outer := op.Parent; !e.changedInside[outer]; outer = outer.Parent {
		if e.changedInside[outer] = true; outer == nil {
			break
		}
	}
	return op
}

// Text returns the text of operations, with the changes so far.
func (e *Editor) Text(ops ...*Op) string {
	texts := make([]string, len(ops))
	for i, op := range ops {
		text, ok := e.replaced[op]
		if !ok {
			text = cmp.Or(e.heads[op], op.Head) + e.Body(op) + op.Tail
		}
		texts[i] = e.before[op] + text + e.after[op]
	}
	return strings.Join(texts, "\n")
}

// Body returns the text between an operation's Head and its Tail, with the changes so far.
func (e *Editor) Body(op *Op) string {
	if !e.changedInside[op] {
		return op.Body()
	}
	var text strings.Builder
	copied := op.offset + len(op.Head)
	for _, block := range op.Blocks {
		for _, inner := range block.Ops {
			text.WriteString(e.text[copied:inner.offset])
			text.WriteString(e.Text(inner))
			copied = inner.end()
		}
	}
	return text.String() + e.text[copied:op.tailOffset]
}

// Result returns the changed module. If nothing was changed, that is the module itself.
func (e *Editor) Result() *Module {
	if !e.changedInside[nil] {
		return e.Module
	}
	top := e.Top()
	return Parse(e.text[:top.offset] + e.Text(top) + e.text[top.end():])
}

// Code returns an empty list of operations that have the location of op. The stem
// starts the names of their results.
func (e *Editor) Code(stem string, op *Op) *Code {
	e.names++
	return &Code{Stem: fmt.Sprint("%", stem, e.names), Location: op.Loc()}
}
