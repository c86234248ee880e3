package mlirtext

import (
	"regexp"
	"strings"
)

var symbolName = regexp.MustCompile(`\bsym_name = "([^"]*)"`)

// Symbol returns the name that the operation defines, if any.
func (op *Op) Symbol() string {
	if !op.Mentions("sym_name") {
		return ""
	}
	if match := symbolName.FindStringSubmatch(op.Head + op.Tail); match != nil {
		return Unescape(match[1])
	}
	return ""
}

// IsPrivate reports whether the operation defines a private symbol.
func (op *Op) IsPrivate() bool {
	return strings.Contains(op.Head+op.Tail, `sym_visibility = "private"`)
}

// Callee returns the name of the function that the operation calls, if any.
func (op *Op) Callee() string {
	if !op.Mentions("callee = @") {
		return ""
	}
	name, _ := op.Parts().Attribute("callee")
	return SymbolName(name)
}

// SymbolName returns the name in a reference such as @f or @"a b".
func SymbolName(reference string) string {
	return Unescape(strings.Trim(strings.TrimPrefix(reference, "@"), `"`))
}
