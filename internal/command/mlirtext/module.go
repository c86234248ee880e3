// Package mlirtext reads the outline of a module that mlir-opt printed in generic
// form with locations: which operations it holds, how they nest and where they
// came from. In that form every operation starts a line, so no grammar is needed.
package mlirtext

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

// PrintFlags make mlir-opt print what [Parse] reads.
var PrintFlags = []string{"--mlir-print-op-generic", "--mlir-print-debuginfo"}

// Module is a printed module. It is not modified after Parse.
type Module struct {
	text    string
	ops     []*Op
	aliases map[string]string // of locations, such as #loc3
}

// Op is one operation.
type Op struct {
	Name   string
	Parent *Op // nil for the top module
	// Head is the operation's first line. Tail is the line that closes its
	// regions, and empty if it has none.
	Head, Tail string
	// InEntryBlock is false once a branch may lead to the operation.
	InEntryBlock bool
	EndsBlock    bool

	module *Module
	// The offsets in the text of Head and of Tail.
	offset, tailOffset int
}

// Parse reads the output of mlir-opt under [PrintFlags].
func Parse(text string) *Module {
	m := &Module{text: text, aliases: map[string]string{}}
	var open, last *Op // the innermost with an open region, and the one just ended
	branched := map[*Op]bool{}
	next := 0
	for whole := range strings.Lines(text) {
		offset := next
		next += len(whole)
		line := strings.TrimSpace(whole)
		if last != nil && (strings.HasPrefix(line, "^") || strings.HasPrefix(line, "}")) {
			last.EndsBlock = true
		}
		last = nil
		switch {
		case strings.HasPrefix(line, "#loc"):
			name, value, _ := strings.Cut(line, " = ")
			m.aliases[name] = value
		case strings.HasPrefix(line, "^") && !strings.HasPrefix(line, "^bb0"):
			branched[open] = true
		case strings.HasPrefix(line, "})") && open != nil:
			open.Tail, open.tailOffset = line, offset+strings.Index(whole, line)
			open, last = open.Parent, open
		case strings.HasPrefix(line, "%") || strings.HasPrefix(line, `"`):
			_, rest, _ := strings.Cut(line, `"`)
			name, rest, _ := strings.Cut(rest, `"`)
			if !strings.HasPrefix(rest, "(") {
				continue // a key in the resource section
			}
			op := &Op{
				Name: name, Parent: open, Head: line, InEntryBlock: !branched[open],
				module: m, offset: offset + strings.Index(whole, line),
			}
			m.ops = append(m.ops, op)
			if strings.HasSuffix(line, "({") {
				open = op
			} else {
				last = op
			}
		}
	}
	return m
}

// String returns the module's text.
func (m *Module) String() string { return m.text }

// Ops yields, in order, the operations that match any of the names, or all of
// them if there are no names. See [Op.Is].
func (m *Module) Ops(names ...string) iter.Seq[*Op] {
	return func(yield func(*Op) bool) {
		for _, op := range m.ops {
			if (len(names) == 0 || op.Is(names...)) && !yield(op) {
				return
			}
		}
	}
}

// Find returns the first operation that satisfies match, or nil.
func (m *Module) Find(match func(*Op) bool) *Op {
	if i := slices.IndexFunc(m.ops, match); i >= 0 {
		return m.ops[i]
	}
	return nil
}

// Has reports whether an operation matches any of the names. See [Op.Is].
func (m *Module) Has(names ...string) bool {
	return m.Find(func(op *Op) bool { return op.Is(names...) }) != nil
}

// Replace returns the module with the Head of each operation replaced by what
// edit returns for it. If that changes nothing, the result is m itself.
func (m *Module) Replace(edit func(*Op) string) *Module {
	var text strings.Builder
	copied := 0
	for _, op := range m.ops {
		if edited := edit(op); edited != op.Head {
			text.WriteString(m.text[copied:op.offset])
			text.WriteString(edited)
			copied = op.offset + len(op.Head)
		}
	}
	if copied == 0 {
		return m
	}
	text.WriteString(m.text[copied:])
	return Parse(text.String())
}

// ReplaceOp returns the module with text in the place of an operation that has
// regions, from its Head to its Tail.
func (m *Module) ReplaceOp(op *Op, text string) *Module {
	return Parse(m.text[:op.offset] + text + m.text[op.tailOffset+len(op.Tail):])
}

var branchTarget = regexp.MustCompile(`(?m)^ *\^bb[1-9].*$`)

// ReplaceLabels returns the module with the first line of each block, other than
// entry blocks, replaced by what edit returns for it.
func (m *Module) ReplaceLabels(edit func(label string) string) *Module {
	return Parse(branchTarget.ReplaceAllStringFunc(m.text, edit))
}

// Body returns the text between the operation's Head and its Tail.
func (op *Op) Body() string {
	if op.Tail == "" {
		return ""
	}
	return op.module.text[op.offset+len(op.Head) : op.tailOffset]
}

// Is reports whether the operation has one of the names. A name that ends in a
// dot, such as "async.", matches every name that starts so.
func (op *Op) Is(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return op.Name == name || strings.HasSuffix(name, ".") && strings.HasPrefix(op.Name, name)
	})
}

// Inside returns the nearest enclosing operation with one of the names, or nil.
func (op *Op) Inside(names ...string) *Op {
	parent := op.Parent
	for parent != nil && !parent.Is(names...) {
		parent = parent.Parent
	}
	return parent
}

// Mentions reports whether the operation's own attributes or types hold the text.
func (op *Op) Mentions(text string) bool {
	return strings.Contains(op.Head, text) || strings.Contains(op.Tail, text)
}
