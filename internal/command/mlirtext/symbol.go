package mlirtext

import "regexp"

var (
	symbolName = regexp.MustCompile(`\bsym_name = "([^"]*)"`)
	calleeName = regexp.MustCompile(`\bcallee = @(?:"([^"]*)"|([\w$.]+))`)
)

// Symbol returns the name that the operation defines, if any.
func (op *Op) Symbol() string {
	if match := symbolName.FindStringSubmatch(op.Head + op.Tail); match != nil {
		return unescape(match[1])
	}
	return ""
}

// IsPrivate reports whether the operation defines a private symbol.
func (op *Op) IsPrivate() bool { return op.Mentions(`sym_visibility = "private"`) }

// Callee returns the name of the function that the operation calls, if any.
func (op *Op) Callee() string {
	if match := calleeName.FindStringSubmatch(op.Head); match != nil {
		return unescape(match[1] + match[2])
	}
	return ""
}
