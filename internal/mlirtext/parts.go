package mlirtext

import (
	"fmt"
	"regexp"
	"strings"
)

// Parts is the text of an operation without regions, split up for editing. The
// types are lists with commas, since a type may itself hold one.
type Parts struct {
	Results                   []string
	Name                      string
	Operands                  []string
	Attributes                string
	OperandTypes, ResultTypes string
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
		OperandTypes: match[4], ResultTypes: match[5], Location: match[6],
	}
}

// String returns the operation in generic form.
func (p Parts) String() string {
	text := fmt.Sprintf("%q(%s)%s : (%s) -> (%s) %s",
		p.Name, strings.Join(p.Operands, ", "), p.Attributes, p.OperandTypes, p.ResultTypes, p.Location)
	if len(p.Results) == 0 {
		return text
	}
	return strings.Join(p.Results, ", ") + " = " + text
}
