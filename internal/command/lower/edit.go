package lower

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// edit returns the text that takes an operation's place. The number is unique, for
// naming new values.
type edit func(op *mlirtext.Op, number int) string

func numbered(e edit) func(*mlirtext.Op) string {
	number := 0
	return func(op *mlirtext.Op) string {
		number++
		return e(op, number)
	}
}

// repair edits every operation.
func (j *job) repair(description string, e edit) { j.adopt(description, j.Module.Replace(numbered(e))) }

// adopt goes on with an edited module, and records the edit if it changed anything.
func (j *job) adopt(description string, edited *mlirtext.Module) {
	if edited.String() != j.Module.String() {
		j.Module, j.Repairs = edited, append(j.Repairs, description)
	}
}

// A hidden operation is in a dialect that no pass knows, and that mlir-opt accepts
// only under allowHidden.
const (
	hiddenDialect = "hidden."
	allowHidden   = "--allow-unregistered-dialect"
)

// valueNames returns names for new values.
func valueNames(stem string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("%", stem, i)
	}
	return names
}

// defineFunction returns a func.func.
func defineFunction(name string, private bool, inputs, results []string, body, location string) string {
	visibility := "public"
	if private {
		visibility = "private"
	}
	return fmt.Sprintf("\"func.func\"() <{function_type = %s, sym_name = %s, sym_visibility = %q}> ({\n%s\n}) : () -> () %s",
		mlirtext.FunctionType(inputs, results), mlirtext.Quote(name), visibility, body, location)
}
