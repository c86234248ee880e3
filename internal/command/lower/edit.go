package lower

import (
	"fmt"
	"slices"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// change goes on with an edited module, and records the edit if it changed anything.
// It reports whether it did. The edit must return its argument if it has nothing to do.
func (j *Job) change(description string, edit func(*mlirtext.Module) *mlirtext.Module) (bool, error) {
	edited := edit(j.Module)
	if edited != j.Module && len(j.queued) > 0 {
		if err := j.flush(); err != nil {
			return false, err
		}
		edited = edit(j.Module)
	}
	if edited == j.Module {
		return false, nil
	}
	if j.Module = edited; !slices.Contains(j.Edits, description) {
		j.Edits = append(j.Edits, description)
	}
	return true, nil
}

// withEditor adapts an edit of whole operations for [Job.change].
func withEditor(edit func(*mlirtext.Editor)) func(*mlirtext.Module) *mlirtext.Module {
	return func(m *mlirtext.Module) *mlirtext.Module {
		e := m.Edit()
		edit(e)
		return e.Result()
	}
}

// edit applies an edit that writes generic form.
func (j *Job) edit(description string, edit func(*mlirtext.Editor)) error {
	_, err := j.change(description, withEditor(edit))
	return err
}

// rewrite applies an edit that writes any form. If it changed anything, the passes run.
func (j *Job) rewrite(description string, edit func(*mlirtext.Editor), passes ...string) error {
	if changed, err := j.change(description, withEditor(edit)); !changed {
		return err
	}
	return j.runWith(nil, passes...)
}

// lineEdit returns the text that takes the place of an operation's first line. The
// number is unique, for naming new values.
type lineEdit func(op *mlirtext.Op, number int) string

func numbered(e lineEdit) func(*mlirtext.Op) string {
	number := 0
	return func(op *mlirtext.Op) string {
		number++
		return e(op, number)
	}
}

// editLines edits the first line of every operation.
func (j *Job) editLines(description string, e lineEdit) error {
	_, err := j.change(description, func(m *mlirtext.Module) *mlirtext.Module { return m.Replace(numbered(e)) })
	return err
}

// valueNames returns names for new values.
func valueNames(stem string, count int) []string {
	return (&mlirtext.Code{Stem: "%" + stem}).Names(count)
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

// appendToModule adds text behind the operations of the top module, which has some.
func appendToModule(e *mlirtext.Editor, text string) {
	e.After(e.Top().Blocks[0].Last(), text)
}
