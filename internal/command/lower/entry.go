package lower

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// AwaitedSuffix ends the name of a function that calls the async function with the
// rest of the name, blocks until it ends and returns what its values hold.
const AwaitedSuffix = ".awaited"

var valueType = regexp.MustCompile(`^!async\.value<(.*)>$`)

// awaitEntries adds such a function for each async function that may be the entry.
// Once lowered, its tokens and values could not be told from other pointers.
func (j *job) awaitEntries() error {
	j.repair("an async function that may be the entry gets a caller that awaits it", func(op *mlirtext.Op, _ int) string {
		if !j.mayBeAsyncEntry(op) {
			return op.Head
		}
		return awaitingCaller(op) + "\n" + op.Head
	})
	return nil
}

// mayBeAsyncEntry reports whether op defines an async function that has an entry's
// arguments, and that the program does not call.
func (j *job) mayBeAsyncEntry(op *mlirtext.Op) bool {
	if !op.Is("async.func") || strings.TrimSpace(op.Body()) == "" {
		return false
	}
	inputs, _ := op.Signature()
	return (len(inputs) == 0 || slices.Equal(inputs, []string{"i32", pointer})) &&
		!j.holds(func(call *mlirtext.Op) bool { return call.Is("async.call") && call.Callee() == op.Symbol() })
}

func awaitingCaller(function *mlirtext.Op) string {
	inputs, results := function.Signature()
	call := mlirtext.Parts{
		Results: valueNames("pending", len(results)), Name: "async.call", Operands: valueNames("input", len(inputs)),
		Attributes:   " <{callee = @" + mlirtext.Quote(function.Symbol()) + "}>",
		OperandTypes: inputs, ResultTypes: results, Location: function.Loc(),
	}
	lines := []string{mlirtext.Label(call.Operands, inputs), call.String()}
	leave := mlirtext.Parts{Name: "func.return", Location: call.Location}
	for i, kind := range results {
		await := mlirtext.Parts{Name: "async.await", Operands: call.Results[i : i+1], OperandTypes: []string{kind}, Location: call.Location}
		if match := valueType.FindStringSubmatch(kind); match != nil {
			await.Results, await.ResultTypes = []string{fmt.Sprint("%ready", i)}, match[1:]
		}
		lines = append(lines, await.String())
		leave.Operands, leave.OperandTypes = append(leave.Operands, await.Results...), append(leave.OperandTypes, await.ResultTypes...)
	}
	body := strings.Join(append(lines, leave.String()), "\n")
	return defineFunction(function.Symbol()+AwaitedSuffix, function.IsPrivate(), inputs, leave.OperandTypes, body, call.Location)
}
