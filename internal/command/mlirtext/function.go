package mlirtext

import (
	"regexp"
	"strings"
)

// Signature returns the types that a func.func, an async.func or a gpu.func takes
// and returns.
func (op *Op) Signature() (inputs, results []string) {
	_, properties, _ := strings.Cut(strings.TrimSuffix(op.Head, "}> ({"), "function_type = ")
	first := splitTypes(properties)
	if len(first) == 0 {
		return nil, nil
	}
	sides := splitOutside(first[0], " -> ")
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

var argument = regexp.MustCompile(`(%\w+): (.*?) loc\(`)

// Arguments returns the names and types of the arguments of the operation's first block.
func (op *Op) Arguments() (names, types []string) {
	label, _, _ := strings.Cut(strings.TrimSpace(op.Body()), "\n")
	if !strings.HasPrefix(label, "^") {
		return nil, nil
	}
	for _, match := range argument.FindAllStringSubmatch(label, -1) {
		names, types = append(names, match[1]), append(types, match[2])
	}
	return names, types
}

// Label returns the first line of an entry block with the arguments.
func Label(names, types []string) string {
	arguments := make([]string, len(names))
	for i, name := range names {
		arguments[i] = name + ": " + types[i]
	}
	return "^bb0(" + strings.Join(arguments, ", ") + "):"
}

// FunctionType returns the type of a function.
func FunctionType(inputs, results []string) string {
	return "(" + strings.Join(inputs, ", ") + ") -> (" + strings.Join(results, ", ") + ")"
}
