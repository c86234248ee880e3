package program

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/array"
	"github.com/cuasync/cuasync/internal/command/lower"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// Signature is what a function takes and gives when it is called on data.
type Signature struct {
	Name   string
	Inputs []Value
	// Outputs are the function's results or, if it has none, its memref arguments.
	Outputs []Value
}

// passesLike reports whether two signatures take and give the same data.
func (s *Signature) passesLike(other *Signature) bool {
	same := func(a, b Value) bool { return a.Type.String() == b.Type.String() }
	return slices.EqualFunc(s.Inputs, other.Inputs, same) && slices.EqualFunc(s.Outputs, other.Outputs, same)
}

// Value is one argument or result.
type Value struct {
	Role     string // such as "argument 1", counted from 1
	Declared string // its type in MLIR
	Type     array.Type
}

func (v Value) isTensor() bool { return strings.HasPrefix(v.Declared, "tensor<") }
func (v Value) isMemref() bool { return strings.HasPrefix(v.Declared, "memref<") }

// buffer returns the type of a plain buffer that holds the value.
func (v Value) buffer() string { return "memref<" + v.Type.String() + ">" }

var shapedType = regexp.MustCompile(`^(?:tensor<([^,]*)>|memref<([^,]*)(?:, strided<[^<>]*>)?>)$`)

func (b *builder) signatureOf(function *mlirtext.Op) (*Signature, error) {
	s := &Signature{Name: function.Symbol()}
	if function.Is("llvm.func") {
		e := b.source.Errorf(function.Location(), "the entry function @%s is already lowered, so it cannot be called on data", s.Name)
		e.Cause = "its types no longer say which arguments are arrays; give the command the module before lowering"
		return nil, e
	}
	values := func(role string, types []string) (list []Value, err error) {
		for i, declared := range types {
			v, inner := Value{Role: fmt.Sprint(role, " ", i+1), Declared: declared}, declared
			if match := shapedType.FindStringSubmatch(declared); match != nil {
				inner = match[1] + match[2]
			}
			if v.Type, err = array.ParseType(inner); err != nil {
				e := b.source.Errorf(function.Location(), "%s of @%s is %s, which the command cannot pass", v.Role, s.Name, declared)
				e.Cause = "it passes numbers, and ranked tensors and memrefs of numbers without an encoding or a memory space; call the function from one that has such types"
				return nil, e
			}
			list = append(list, v)
		}
		return list, nil
	}
	inputs, results := lower.AwaitedSignature(function)
	var err error
	if s.Inputs, err = values("argument", inputs); err != nil {
		return nil, err
	}
	if s.Outputs, err = values("result", results); len(results) == 0 {
		s.Outputs = slices.DeleteFunc(slices.Clone(s.Inputs), func(v Value) bool { return !v.isMemref() })
	}
	return s, err
}
