package mlirtext

import (
	"regexp"
	"strconv"
)

// In generic form no two values of a module have the same name.

// Value is a result of an operation, or an argument of one of its blocks.
type Value struct {
	Name  string
	Op    *Op
	Block *Block // in which the value is defined
	Users []*Op  // in order
	index int
}

// IsArgument reports whether the value is an argument of a block.
func (v *Value) IsArgument() bool { return v.Block != v.Op.Block }

// Type returns the value's type.
func (v *Value) Type() string {
	if v.IsArgument() {
		_, types := v.Block.Arguments()
		return types[v.index]
	}
	return v.Op.Parts().ResultTypes[v.index]
}

// DefinedIn reports whether the value is defined in one of an operation's regions.
func (v *Value) DefinedIn(op *Op) bool { return op.Holds(v.Op) || v.Op == op && v.IsArgument() }

// Value returns the value with a name, or nil.
func (m *Module) Value(name string) *Value {
	if m.values != nil {
		return m.values[name]
	}
	m.values = map[string]*Value{}
	define := func(op *Op, block *Block, names []string) {
		for i, name := range names {
			m.values[name] = &Value{Name: name, Op: op, Block: block, index: i}
		}
	}
	for _, op := range m.ops {
		define(op, op.Block, op.Results())
		for _, block := range op.Blocks {
			names, _ := block.Arguments()
			define(op, block, names)
		}
	}
	for _, op := range m.ops {
		for _, operand := range op.Operands() {
			if v := m.values[operand]; v != nil {
				v.Users = append(v.Users, op)
			}
		}
	}
	return m.values[name]
}

// Captured returns the values that an operation's regions use and do not define.
func (op *Op) Captured() (values []*Value) {
	seen := map[*Value]bool{nil: true}
	for _, inner := range op.Nested() {
		for _, name := range inner.Operands() {
			if v := op.module.Value(name); !seen[v] {
				if seen[v] = true; !v.DefinedIn(op) {
					values = append(values, v)
				}
			}
		}
	}
	return values
}

var integerValue = regexp.MustCompile(`\bvalue = (-?\d+) : `)

// Constant returns a value if it is a constant integer.
func (m *Module) Constant(name string) (n int, ok bool) {
	v := m.Value(name)
	if v == nil || !v.Op.Is("arith.constant", "index.constant", "llvm.mlir.constant") {
		return 0, false
	}
	match := integerValue.FindStringSubmatch(v.Op.Head)
	if match == nil {
		return 0, false
	}
	n, err := strconv.Atoi(match[1])
	return n, err == nil
}
