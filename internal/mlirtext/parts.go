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
func splitTypes(list string) (types []string) {
	depth, start := 0, 0
	for i, c := range list {
		switch {
		case c == '<' || c == '(':
			depth++
		case c == ')' || c == '>' && !strings.HasSuffix(list[:i], "-"):
			depth--
		case c == ',' && depth == 0:
			types, start = append(types, strings.TrimSpace(list[start:i])), i+1
		}
	}
	if last := strings.TrimSpace(list[start:]); last != "" {
		types = append(types, last)
	}
	return types
}

// String returns the operation in generic form.
func (p Parts) String() string {
	text := fmt.Sprintf("%q(%s)%s : (%s) -> (%s) %s",
		p.Name, strings.Join(p.Operands, ", "), p.Attributes,
		strings.Join(p.OperandTypes, ", "), strings.Join(p.ResultTypes, ", "), p.Location)
	if len(p.Results) == 0 {
		return text
	}
	return strings.Join(p.Results, ", ") + " = " + text
}
