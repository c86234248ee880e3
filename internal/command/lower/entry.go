package lower

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/lower/buffers"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// AwaitedSuffix ends the name of a function that calls the async function with the
// rest of the name, blocks until it ends and returns what its values hold.
const AwaitedSuffix = ".awaited"

var valueType = regexp.MustCompile(`^!async\.value<(.*)>$`)

// TakesCommandLine reports whether the types are those of the arguments of C's main.
func TakesCommandLine(inputs []string) bool { return slices.Equal(inputs, []string{"i32", pointer}) }

// AwaitedSignature returns what a function takes, and what it gives once its tokens
// and values are awaited.
func AwaitedSignature(function *mlirtext.Op) (inputs, results []string) {
	inputs, pending := function.Signature()
	for _, kind := range pending {
		if match := valueType.FindStringSubmatch(kind); match != nil {
			results = append(results, match[1])
		} else if kind != "!async.token" {
			results = append(results, kind)
		}
	}
	return inputs, results
}

// CallAndAwait adds a call of a func.func or an async.func, and returns the results
// that [AwaitedSignature] describes.
func CallAndAwait(c *mlirtext.Code, function *mlirtext.Op, arguments []string) (results []string) {
	inputs, pending := function.Signature()
	call := mlirtext.Parts{
		Results: c.Names(len(pending)), Name: strings.TrimSuffix(function.Name, "func") + "call", Operands: arguments,
		Attributes: " <{callee = @" + mlirtext.Quote(function.Symbol()) + "}>", OperandTypes: inputs, ResultTypes: pending, Location: c.Location,
	}
	c.Add("%s", call)
	for i, kind := range pending {
		await := mlirtext.Parts{Name: "async.await", Operands: call.Results[i : i+1], OperandTypes: []string{kind}, Location: c.Location}
		if match := valueType.FindStringSubmatch(kind); match != nil {
			await.Results, await.ResultTypes = c.Names(1), match[1:]
		} else if kind != "!async.token" {
			results = append(results, call.Results[i])
			continue
		}
		c.Add("%s", await)
		results = append(results, await.Results...)
	}
	return results
}

// StartAt returns the symbol that starts the program at a function. That is the function's
// own, unless its results must be awaited.
func (j *Job) StartAt(function *mlirtext.Op) (string, error) {
	j.whole = true
	_, pending := function.Signature()
	if _, results := AwaitedSignature(function); slices.Equal(pending, results) {
		return function.Symbol(), nil
	}
	return function.Symbol() + AwaitedSuffix, j.addAwaitingCallers(func(op *mlirtext.Op) bool { return op == function })
}

// AwaitEntries prepares for a start at any async function that has an entry's arguments,
// and that the program does not call. Once lowered, its tokens and values could not be
// told from other pointers.
func (j *Job) AwaitEntries() error {
	called := map[string]bool{}
	for call := range j.Module.Ops("async.call") {
		called[call.Callee()] = true
	}
	return j.addAwaitingCallers(func(op *mlirtext.Op) bool {
		inputs, _ := op.Signature()
		return op.Is("async.func") && op.HasBody() && !called[op.Symbol()] && (len(inputs) == 0 || TakesCommandLine(inputs))
	})
}

func (j *Job) addAwaitingCallers(wanted func(*mlirtext.Op) bool) error {
	return j.edit("an async function that may be the entry gets a caller that awaits it", func(e *mlirtext.Editor) {
		for function := range e.Ops("async.func", "func.func") {
			if !wanted(function) {
				continue
			}
			inputs, results := AwaitedSignature(function)
			c := e.Code("awaited", function)
			arguments := c.Names(len(inputs))
			c.Add("%s", mlirtext.Label(arguments, inputs))
			c.Add("%s", mlirtext.Parts{Name: "func.return", Operands: CallAndAwait(c, function, arguments), OperandTypes: results, Location: c.Location})
			e.Before(function, defineFunction(function.Symbol()+AwaitedSuffix, function.IsPrivate(), inputs, results, c.String(), c.Location))
		}
	})
}

// CallWith adds the functions that caller returns for the named one. It does so once a
// transform script has run, which would not expect them, and may change the function's types.
// What they allocate is managed like the buffers of tensors.
func (j *Job) CallWith(name string, caller func(function *mlirtext.Op) (string, error)) {
	j.memory, j.whole = buffers.Survey(j.Module), true
	j.addCaller = func() error {
		function := j.Module.Find(func(op *mlirtext.Op) bool { return op.Parent == j.Module.Top() && op.Symbol() == name })
		if function == nil {
			return j.Source.Errorf(mlirtext.Location{}, "the transform script has removed @%s", name)
		}
		text, err := caller(function)
		if err != nil {
			return err
		}
		return j.rewrite("a function is added that passes the data", func(e *mlirtext.Editor) { appendToModule(e, text) })
	}
}

// Export makes a library of the module. Each public function also gets MLIR's interface
// for C.
func (j *Job) Export() error {
	j.Exported = true
	return j.edit("public functions get an interface for C", func(e *mlirtext.Editor) {
		for op := range e.Ops("func.func", "async.func") {
			if op.HasBody() && !op.IsPrivate() && !op.OnDevice() && !op.Mentions("llvm.emit_c_interface") {
				e.Set(op, op.Parts().With("llvm.emit_c_interface").Around(op.Body()))
			}
		}
	})
}
