package mlirtext

import (
	"fmt"
	"regexp"
	"strings"
)

// Parts is the text of an operation without regions, split up for editing.
type Parts struct {
	Results                   []string
	Name                      string
	Operands                  []string
	Attributes                string
	OperandTypes, ResultTypes []string
	Location                  string
}

var parts = regexp.MustCompile(`^(?:(%[^"]*) = )?"[^"]*"\(([^)]*)\)(.*) : \((.*)\) -> \(?(.*?)\)? (loc\(.*\))$`)

// Parts splits the operation, whose types must not be function types. One with
// regions has only a name.
func (op *Op) Parts() Parts {
	match := parts.FindStringSubmatch(op.Head)
	if match == nil {
		return Parts{Name: op.Name}
	}
	values := func(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }
	return Parts{
		Results: values(match[1]), Name: op.Name, Operands: values(match[2]), Attributes: match[3],
		OperandTypes: splitTypes(match[4]), ResultTypes: splitTypes(match[5]), Location: match[6],
	}
}

// splitTypes splits a list at the commas that are outside every type.
func splitTypes(list string) []string { return splitOutside(list, ",") }

// splitOutside splits text at each separator that is outside all brackets.
func splitOutside(text, separator string) (pieces []string) {
	depth, start := 0, 0
	for i, c := range text {
		switch {
		case c == '<' || c == '(':
			depth++
		case c == ')' || c == '>' && !strings.HasSuffix(text[:i], "-"):
			depth--
		case depth == 0 && i >= start && strings.HasPrefix(text[i:], separator):
			pieces, start = append(pieces, strings.TrimSpace(text[start:i])), i+len(separator)
		}
	}
	if last := strings.TrimSpace(text[start:]); last != "" {
		pieces = append(pieces, last)
	}
	return pieces
}

// String returns the operation in generic form.
func (p Parts) String() string {
	return fmt.Sprintf("%s%q(%s)%s : %s %s", Assignment(p.Results),
		p.Name, strings.Join(p.Operands, ", "), p.Attributes, FunctionType(p.OperandTypes, p.ResultTypes), p.Location)
}

// Assignment returns what precedes the name of an operation with the results.
func Assignment(results []string) string {
	if len(results) == 0 {
		return ""
	}
	return strings.Join(results, ", ") + " = "
}
