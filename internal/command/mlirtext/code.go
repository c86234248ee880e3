package mlirtext

import (
	"fmt"
	"strings"
)

// Code collects new operations. They may be in any form that mlir-opt reads, but
// [Parse] sees only those in generic form.
type Code struct {
	Stem, Location string
	lines          []string
	names          int
}

// Fresh returns a new name for a value.
func (c *Code) Fresh() string {
	c.names++
	return fmt.Sprint(c.Stem, "_", c.names)
}

// Names returns new names for values.
func (c *Code) Names(count int) (names []string) {
	for range count {
		names = append(names, c.Fresh())
	}
	return names
}

// Add adds text as it is, such as a line that opens a region.
func (c *Code) Add(format string, args ...any) {
	c.lines = append(c.lines, fmt.Sprintf(format, args...))
}

// Do adds an operation, or the line that ends one, with the location.
func (c *Code) Do(format string, args ...any) {
	c.Add("%s %s", fmt.Sprintf(format, args...), c.Location)
}

// Let adds an operation with one result, and returns that result's name.
func (c *Code) Let(format string, args ...any) string {
	name := c.Fresh()
	c.Do("%s = %s", name, fmt.Sprintf(format, args...))
	return name
}

// Index returns a constant index.
func (c *Code) Index(n int) string { return c.Let("arith.constant %d : index", n) }

// Arith returns the result of an operation such as addi on two indices.
func (c *Code) Arith(name, a, b string) string { return c.Let("arith.%s %s, %s : index", name, a, b) }

// Yield ends a region of an scf operation.
func (c *Code) Yield(values, types []string) {
	c.Add("%s", Parts{Name: "scf.yield", Operands: values, OperandTypes: types, Location: c.Location})
}

// For adds a loop with a step of one that carries values, and returns their last ones.
// The function adds the body, and returns the values for the next iteration.
func (c *Code) For(from, to string, initial, types []string, body func(i string, carried []string) []string) []string {
	results, arguments, argumentTypes := c.Names(len(types)), c.Names(1+len(types)), append([]string{"index"}, types...)
	c.Add(`%s"scf.for"(%s) ({`, Assignment(results), strings.Join(append([]string{from, to, c.Index(1)}, initial...), ", "))
	c.Add("%s", Label(arguments, argumentTypes))
	c.Yield(body(arguments[0], arguments[1:]), types)
	c.Do("}) : %s", FunctionType(append([]string{"index", "index"}, argumentTypes...), types))
	return results
}

// Alias gives a value a second name, through a cast that later folds away.
func (c *Code) Alias(name, value, kind string) {
	c.Add("%s", Cast([]string{name}, []string{value}, []string{kind}, []string{kind}, c.Location))
}

// Cast returns the operation that turns any values into any others.
func Cast(results, operands, from, to []string, location string) Parts {
	return Parts{Results: results, Name: CastName, Operands: operands, OperandTypes: from, ResultTypes: to, Location: location}
}

// CastName is the name of what [Cast] returns.
const CastName = "builtin.unrealized_conversion_cast"

func (c *Code) String() string { return strings.Join(c.lines, "\n") }
