package mlirtext

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Parts is the text of an operation, less its regions, split up for editing.
type Parts struct {
	Results  []string // one name for each result, as its users spell it
	Name     string
	Operands []string
	// Attributes is all between the operands and the types: successors, properties
	// and other attributes.
	Attributes                string
	OperandTypes, ResultTypes []string
	Location                  string
}

// Parts splits the operation.
func (op *Op) Parts() Parts {
	p := Parts{Name: op.Name, Results: op.Results(), Operands: op.Operands(), Location: op.Loc()}
	_, rest, _ := strings.Cut(op.Head, ")")
	if op.Tail != "" {
		rest = strings.TrimSuffix(rest, " ({") + strings.TrimPrefix(op.Tail, "})")
	}
	rest = strings.TrimSuffix(rest, p.Location)
	if i := indexOutside(rest, " : "); i >= 0 {
		p.Attributes = rest[:i]
		p.OperandTypes, p.ResultTypes = splitFunctionType(rest[i+len(" : "):])
	}
	return p
}

// Results returns the names of the operation's results. %0:2 defines %0#0 and %0#1.
func (op *Op) Results() (names []string) {
	list, _, found := strings.Cut(op.Head, ` = "`)
	if !found || !strings.HasPrefix(list, "%") {
		return nil
	}
	for name := range strings.SplitSeq(list, ", ") {
		stem, count, _ := strings.Cut(name, ":")
		n, err := strconv.ParseUint(count, 10, 16)
		if err != nil {
			names = append(names, name)
		}
		for i := uint64(0); err == nil && i < n; i++ {
			names = append(names, fmt.Sprint(stem, "#", i))
		}
	}
	return names
}

// Operands returns the names of the operation's operands.
func (op *Op) Operands() []string {
	_, rest, _ := strings.Cut(op.Head, `"(`)
	if list, _, _ := strings.Cut(rest, ")"); list != "" {
		return strings.Split(list, ", ")
	}
	return nil
}

// Successors returns the labels of the blocks that a branch may go to.
func (op *Op) Successors() []string {
	_, rest, _ := strings.Cut(op.Head, ")")
	if !strings.HasPrefix(rest, "[^") {
		return nil
	}
	list, _, _ := strings.Cut(rest[1:], "]")
	return strings.Split(list, ", ")
}

// Targets returns the blocks that [Op.Successors] names.
func (op *Op) Targets() (blocks []*Block) {
	for _, name := range op.Successors() {
		for _, block := range op.Parent.Blocks {
			if block.Region == op.Block.Region && block.Name() == name {
				blocks = append(blocks, block)
			}
		}
	}
	return blocks
}

// Dictionaries returns what the operation's properties and its other attributes hold,
// without their brackets.
func (p Parts) Dictionaries() (properties, attributes string) {
	for _, piece := range splitOutside(p.Attributes, " ") {
		if inner, ok := strings.CutPrefix(piece, "<{"); ok {
			properties = strings.TrimSuffix(inner, "}>")
		} else if inner, ok := strings.CutPrefix(piece, "{"); ok {
			attributes = strings.TrimSuffix(inner, "}")
		}
	}
	return properties, attributes
}

// Attribute returns the text of a property or an attribute, and whether there is one.
func (p Parts) Attribute(name string) (value string, ok bool) {
	properties, attributes := p.Dictionaries()
	for _, entry := range splitOutside(properties+","+attributes, ",") {
		if key, value, _ := strings.Cut(entry, " = "); key == name {
			return value, true
		}
	}
	return "", false
}

// Integers returns the numbers of an attribute such as array<i32: 1, 0>.
func (p Parts) Integers(name string) (numbers []int) {
	value, _ := p.Attribute(name)
	_, list, _ := strings.Cut(strings.TrimSuffix(value, ">"), ":")
	for _, word := range splitOutside(list, ",") {
		n, _ := strconv.Atoi(word)
		numbers = append(numbers, n)
	}
	return numbers
}

// With returns the operation, which has no successors, with one more attribute.
func (p Parts) With(attribute string) Parts {
	properties, attributes := p.Dictionaries()
	if attributes != "" {
		attribute = attributes + ", " + attribute
	}
	p.Attributes = JoinDictionaries(properties, attribute)
	return p
}

// Without returns the operation, which has no successors, less an attribute.
func (p Parts) Without(name string) Parts {
	properties, attributes := p.Dictionaries()
	others := slices.DeleteFunc(splitOutside(attributes, ","), func(entry string) bool { return strings.HasPrefix(entry+" ", name+" ") })
	p.Attributes = JoinDictionaries(properties, strings.Join(others, ", "))
	return p
}

// JoinDictionaries is the reverse of [Parts.Dictionaries].
func JoinDictionaries(properties, attributes string) (text string) {
	if properties != "" {
		text = " <{" + properties + "}>"
	}
	if attributes != "" {
		text += " {" + attributes + "}"
	}
	return text
}

// String returns the operation in generic form.
func (p Parts) String() string { return p.start() + p.Attributes + p.end() }

// Around returns the operation in generic form, with the body as its regions.
func (p Parts) Around(body string) string {
	properties, attributes := p.Dictionaries()
	return p.start() + JoinDictionaries(properties, "") + " ({\n" + body + "\n})" + JoinDictionaries("", attributes) + p.end()
}

func (p Parts) start() string {
	return fmt.Sprintf("%s%q(%s)", Assignment(p.Results), p.Name, strings.Join(p.Operands, ", "))
}

func (p Parts) end() string {
	return " : " + FunctionType(p.OperandTypes, p.ResultTypes) + " " + p.Location
}

// Assignment returns what precedes the name of an operation with the results.
func Assignment(results []string) string {
	var groups []string
	for _, name := range results {
		stem, number, grouped := strings.Cut(name, "#")
		if n, _ := strconv.Atoi(number); grouped {
			if name = fmt.Sprint(stem, ":", n+1); n > 0 && len(groups) > 0 {
				groups = groups[:len(groups)-1]
			}
		}
		groups = append(groups, name)
	}
	if len(groups) == 0 {
		return ""
	}
	return strings.Join(groups, ", ") + " = "
}
