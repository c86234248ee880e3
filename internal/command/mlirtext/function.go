package mlirtext

import (
	"slices"
	"strings"
)

// Signature returns the types that a func.func, an async.func, a gpu.func or an
// llvm.func takes and returns.
func (op *Op) Signature() (inputs, results []string) {
	text, _ := op.Parts().Attribute("function_type")
	inner, lowered := strings.CutPrefix(text, "!llvm.func<")
	if !lowered {
		return splitFunctionType(text)
	}
	// LLVM's form has the result first, and leaves out the prefix of its own types.
	sides := splitOutside(strings.TrimSuffix(inner, ">"), " ")
	if len(sides) != 2 {
		return nil, nil
	}
	inputs = typeList(sides[1])
	for i, input := range inputs {
		if input == "ptr" {
			inputs[i] = "!llvm.ptr"
		}
	}
	return inputs, slices.DeleteFunc(sides[:1], func(result string) bool { return result == "void" })
}

func splitFunctionType(text string) (inputs, results []string) {
	sides := splitOutside(text, " -> ")
	if len(sides) != 2 {
		return nil, nil
	}
	return typeList(sides[0]), typeList(sides[1])
}

// typeList splits a list in parentheses, which a single type may lack.
func typeList(text string) []string {
	if inner, ok := strings.CutPrefix(text, "("); ok {
		text = strings.TrimSuffix(inner, ")")
	}
	return splitTypes(text)
}

// HasBody reports whether a function is defined, and not only declared.
func (op *Op) HasBody() bool { return len(op.Blocks) > 0 }

// Arguments returns the names and types of the arguments of the operation's first block.
func (op *Op) Arguments() (names, types []string) {
	if !op.HasBody() {
		return nil, nil
	}
	return op.Blocks[0].Arguments()
}

// FunctionType returns the type of a function.
func FunctionType(inputs, results []string) string {
	return "(" + strings.Join(inputs, ", ") + ") -> (" + strings.Join(results, ", ") + ")"
}
