package lower

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// A suspension splits the block that holds it, so the control flow around it must
// become branches. Yet the body of async.execute may have only one block, so the
// host's control flow cannot simply be flattened first; see flattenTasks.

// splitParallelLoops turns the host's parallel loops into tasks.
func (j *job) splitParallelLoops() error {
	var p plan
	p.add(j.Module.Has("scf.parallel"), "async-parallel-for{num-workers=-1}")
	return j.run(p...)
}

// groupTokens adds to a group, in place of a value, the token of a task that waits
// for it. The runtime's groups hold only tokens.
func (j *job) groupTokens() error {
	j.repair("a value that is added to a group gets a task that waits for it", func(op *mlirtext.Op, number int) string {
		if !op.Is("async.add_to_group") || !op.Mentions("(!async.value<") {
			return op.Head
		}
		p := op.Parts()
		token := fmt.Sprint("%member", number)
		task := fmt.Sprintf(`%s = "async.execute"(%s) <{operandSegmentSizes = array<i32: 0, 1>}> ({
			%s
			"async.yield"() : () -> () %[5]s
			}) : (%[4]s) -> !async.token %[5]s`,
			token, p.Operands[0], mlirtext.Label([]string{token + "_held"}, valueType.FindStringSubmatch(p.OperandTypes[0])[1:]), p.OperandTypes[0], p.Location)
		p.Operands[0], p.OperandTypes[0] = token, "!async.token"
		return task + "\n" + p.String()
	})
	return nil
}

// lowerAsyncFunctions turns async functions into coroutines.
func (j *job) lowerAsyncFunctions() error {
	var p plan
	p.add(j.holds(func(op *mlirtext.Op) bool { return splitsControlFlow(op, "async.func") }), "async.func(convert-scf-to-cf)")
	p.add(j.Module.Has("async.func"), "async-func-to-async-runtime")
	return j.run(p...)
}

// splitsControlFlow reports whether op may suspend or fail a coroutine of the
// given kind from inside structured control flow.
func splitsControlFlow(op *mlirtext.Op, kind string) bool {
	if !op.Is("async.", "cf.assert") {
		return false
	}
	coroutine := op.Inside("async.execute", "async.func")
	return coroutine != nil && coroutine.Is(kind) && op.Parent.Is("scf.")
}

// flattenHost turns the control flow that remains into branches.
func (j *job) flattenHost() error {
	var p plan
	p.add(j.Module.Has("scf."), "convert-scf-to-cf")
	return j.run(p...)
}

// lowerAsyncRuntime turns coroutines into calls to the runtime. It must precede
// gpu-to-llvm, which cannot convert async types.
func (j *job) lowerAsyncRuntime() error {
	async := j.mentions("!async.")
	count := async && !j.Module.Has("async.runtime.add_ref", "async.runtime.drop_ref")
	if count {
		j.passReferences()
	}
	var p plan
	p.add(count, "async-runtime-ref-counting")
	p.add(async || j.Module.Has("async."), "convert-async-to-llvm")
	if err := j.run(p...); err != nil || !j.Module.Has("async.coro.") {
		return err
	}
	// A coroutine that never suspends has unreachable blocks, which were not converted.
	return j.run("canonicalize")
}
