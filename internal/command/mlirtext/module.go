// Package mlirtext reads the outline of a module that mlir-opt printed in generic
// form with locations: which operations it holds, how they nest and where they
// came from. In that form every operation starts a line, so no grammar is needed.
// It also edits such text, one operation at a time.
package mlirtext

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

// PrintFlags make mlir-opt print what [Parse] reads.
var PrintFlags = []string{"--mlir-print-op-generic", "--mlir-print-debuginfo"}

// StdinName is the file name in the locations of a module that mlir-opt read from standard input.
const StdinName = "<stdin>"

// To hide an operation from every pass, put HiddenDialect in front of its name. No pass
// knows that dialect, and mlir-opt accepts it only with the flag AllowHidden.
const (
	HiddenDialect = "hidden."
	AllowHidden   = "--allow-unregistered-dialect"
)

// Module is a printed module. Its text does not change after Parse. Goroutines must
// not share it.
type Module struct {
	text      string
	ops       []*Op
	aliases   map[string]string // of locations, such as #loc3
	resources map[string]string // the blobs at the end of the text, as printed
	values    map[string]*Value // made on first use
}

// Op is one operation.
type Op struct {
	Name   string
	Parent *Op      // nil for the top module
	Block  *Block   // that holds it; nil for the top module
	Blocks []*Block // of its own regions
	// Head is the operation's first line. Tail is the line that closes its
	// regions, and empty if it has none.
	Head, Tail string
	// InEntryBlock is false once a branch may lead to the operation.
	InEntryBlock bool
	EndsBlock    bool

	module *Module
	// The offsets in the text of Head and of Tail.
	offset, tailOffset int
	// Its place in the module's operations, and that of the last one inside it.
	index, lastIndex int
	region           int // that Parse is in
}

// Parse reads the output of mlir-opt under [PrintFlags].
func Parse(text string) *Module {
	m := &Module{text: text, aliases: map[string]string{}, resources: map[string]string{}}
	var open, last *Op // the innermost with an open region, and the one just ended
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
		case open == nil && len(m.ops) > 0:
			if name, blob, ok := strings.Cut(line, `: "0x`); ok {
				m.resources[name] = strings.TrimRight(blob, `",`)
			}
		case strings.HasPrefix(line, "^") && open != nil:
			open.Blocks = append(open.Blocks, &Block{Region: open.region, Label: line})
		case line == "}, {" && open != nil:
			open.region++
		case strings.HasPrefix(line, "})") && open != nil:
			open.Tail, open.tailOffset, open.lastIndex = line, offset+strings.Index(whole, line), len(m.ops)-1
			open, last = open.Parent, open
		case strings.HasPrefix(line, "%") || strings.HasPrefix(line, `"`):
			_, rest, _ := strings.Cut(line, `"`)
			name, rest, _ := strings.Cut(rest, `"`)
			if !strings.HasPrefix(rest, "(") {
				continue // not in generic form
			}
			op := &Op{
				Name: name, Parent: open, Head: line, InEntryBlock: true,
				module: m, offset: offset + strings.Index(whole, line), index: len(m.ops), lastIndex: len(m.ops),
			}
			m.ops = append(m.ops, op)
			if open != nil {
				open.add(op)
			}
			if strings.HasSuffix(line, "({") {
				open = op
			} else {
				last = op
			}
		}
	}
	return m
}

// add puts an operation in the last block of the region that is being read.
func (op *Op) add(inner *Op) {
	if len(op.Blocks) == 0 || op.Blocks[len(op.Blocks)-1].Region != op.region {
		op.Blocks = append(op.Blocks, &Block{Region: op.region})
	}
	last := len(op.Blocks) - 1
	inner.Block, inner.InEntryBlock = op.Blocks[last], last == 0 || op.Blocks[last-1].Region != op.region
	inner.Block.Ops = append(inner.Block.Ops, inner)
}

// String returns the module's text.
func (m *Module) String() string { return m.text }

// Resource returns the hexadecimal digits of a dense_resource's data, or "". The name is
// as it is printed.
func (m *Module) Resource(name string) string {
	const alignmentDigits = 8
	blob := m.resources[name]
	return blob[min(alignmentDigits, len(blob)):]
}

// Top returns the operation that holds all others.
func (m *Module) Top() *Op { return m.ops[0] }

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

// InnerFirst returns the operations that match any of the names, each after those inside it.
func (m *Module) InnerFirst(names ...string) []*Op {
	ops := slices.Collect(m.Ops(names...))
	slices.Reverse(ops)
	return ops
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

// Mentions reports whether any operation mentions the text. See [Op.Mentions].
func (m *Module) Mentions(text string) bool {
	return m.Find(func(op *Op) bool { return op.Mentions(text) }) != nil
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

// end returns the offset in the text at which the operation ends.
func (op *Op) end() int {
	if op.Tail == "" {
		return op.offset + len(op.Head)
	}
	return op.tailOffset + len(op.Tail)
}

// Nested returns all the operations inside this one, in order.
func (op *Op) Nested() []*Op { return op.module.ops[op.index+1 : op.lastIndex+1] }

// Holds reports whether the other operation is inside this one.
func (op *Op) Holds(other *Op) bool { return op.index < other.index && other.index <= op.lastIndex }

// Precedes reports whether the operation starts before the other one in the text.
func (op *Op) Precedes(other *Op) bool { return op.index < other.index }

// Compare orders operations as [Op.Precedes] does, for sorting.
func (op *Op) Compare(other *Op) int { return op.index - other.index }

// In returns the operation of a block that is this one or holds it, or nil.
func (op *Op) In(block *Block) *Op {
	for op != nil && op.Block != block {
		op = op.Parent
	}
	return op
}

// Function returns the function that holds the operation, or nil.
func (op *Op) Function() *Op { return op.Inside("func.func", "async.func", "gpu.func", "llvm.func") }

// OnDevice reports whether the operation is part of a kernel.
func (op *Op) OnDevice() bool { return op.Inside("gpu.module", "gpu.launch") != nil }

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

// Mentions reports whether the operation's own attributes or types hold the text,
// outside their strings.
func (op *Op) Mentions(text string) bool {
	return (strings.Contains(op.Head, text) || strings.Contains(op.Tail, text)) && strings.Contains(op.Bare(), text)
}

// Bare returns the operation's Head and Tail with every string emptied.
func (op *Op) Bare() string { return withoutStrings(op.Head + op.Tail) }
