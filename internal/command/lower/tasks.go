package lower

import (
	"fmt"
	"regexp"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// The body of async.execute may have only one block, and MLIR's pass for tasks can
// flatten only some of the control flow in it. So convert-scf-to-cf does that first,
// inside a wrapper that it does not know. The wrapper then becomes an
// scf.execute_region, which the pass for tasks flattens if it holds an async
// operation; the marker is one, and is erased afterwards.

const (
	// With just one region, the wrapper would be taken for a symbol table.
	wrapperHead  = `"` + mlirtext.HiddenDialect + `body"() ({` + "\n}, {"
	wrapperYield = mlirtext.HiddenDialect + "yield"
	marker       = `"async.runtime.num_worker_threads"() {cuasync.marker} : () -> index`

	wrappedTasks = "the bodies of tasks are wrapped, so that their control flow can become branches"
)

var printedWrapperHead = regexp.MustCompile(`"hidden\.body"\(\) \(\{\s*\}, \{`)

// flattenTasks turns all control flow into branches, if the async passes cannot.
func (j *Job) flattenTasks() error {
	awaitsInFunction := j.holds(func(op *mlirtext.Op) bool { return splitsControlFlow(op, "async.func") })
	if !awaitsInFunction && !j.holds(defeatsTaskPass) {
		return nil
	}
	if err := j.flush(); err != nil {
		return err
	}
	inFunction := awaitsInFunction && j.holds(func(op *mlirtext.Op) bool {
		return op.Is("scf.") && op.Parent.Is("async.execute") && op.Inside("async.func") != nil
	})
	if !inFunction && !j.holds(defeatsTaskPass) {
		return nil
	}
	if err := j.editLines(wrappedTasks, j.wrapBodies()); err != nil {
		return err
	}
	if err := j.runWith([]string{mlirtext.AllowHidden}, "convert-scf-to-cf"); err != nil {
		return err
	}
	unwrapped := printedWrapperHead.ReplaceAllLiteralString(j.Module.String(), `"scf.execute_region"() ({`+"\n"+marker)
	j.Module = mlirtext.Parse(unwrapped).Replace(func(op *mlirtext.Op) string {
		if !op.Is(wrapperYield) {
			return op.Head
		}
		p := op.Parts()
		p.Name = "scf.yield"
		return p.String()
	})
	return nil
}

// defeatsTaskPass reports whether op may suspend or fail a task from inside control
// flow that MLIR's pass for tasks does not flatten.
func defeatsTaskPass(op *mlirtext.Op) bool {
	if !splitsControlFlow(op, "async.execute") {
		return false
	}
	unsupported := op.Inside("scf.index_switch", "scf.parallel")
	return op.Is("cf.assert") || unsupported != nil && unsupported.Inside("async.execute") != nil
}

// wrapBodies returns the edit that puts the body of each task with control flow in a wrapper.
func (j *Job) wrapBodies() lineEdit {
	yields, results := map[*mlirtext.Op]mlirtext.Parts{}, map[*mlirtext.Op][]string{}
	branches := map[*mlirtext.Op]bool{}
	for op := range j.Module.Ops("scf.", "async.yield") {
		if op.Is("scf.") {
			branches[op.Inside("async.execute")] = true
		} else if branches[op.Parent] {
			yields[op.Parent] = op.Parts()
		}
	}
	return func(op *mlirtext.Op, number int) string {
		yield, inTask := yields[op.Parent]
		if !inTask {
			return op.Head
		}
		text := ""
		if _, opened := results[op.Parent]; !opened {
			results[op.Parent] = valueNames(fmt.Sprint("yielded", number, "_"), len(yield.Operands))
			text = mlirtext.Assignment(results[op.Parent]) + wrapperHead + "\n"
		}
		if !op.Is("async.yield") {
			return text + op.Head
		}
		inner := yield
		inner.Name, yield.Operands = wrapperYield, results[op.Parent]
		return fmt.Sprintf("%s%s\n}) : %s %s\n%s", text, inner, mlirtext.FunctionType(nil, yield.OperandTypes), yield.Location, yield)
	}
}

// lowerTasks turns async.execute into coroutines. The pass flattens control flow
// where it must, but rejects the arithmetic that an scf.for needs.
func (j *Job) lowerTasks() error {
	var p plan
	p.add(j.holds(func(op *mlirtext.Op) bool { return splitsControlFlow(op, "async.execute") }), "scf-for-to-while")
	p.add(j.Module.Has("async."), "async-to-async-runtime")
	j.queue(p)
	return j.editLines(wrappedTasks, func(op *mlirtext.Op, _ int) string {
		if op.Is("async.runtime.num_worker_threads") && op.Mentions("cuasync.marker") {
			return ""
		}
		return op.Head
	})
}
