package lower

import "github.com/cuasync/cuasync/internal/mlirtext"

// A suspension splits the block that holds it, so the control flow around it must
// become branches. Yet the body of async.execute may have only one block, so the
// host's control flow cannot simply be flattened first.

// splitParallelLoops turns the host's parallel loops into tasks.
func (j *job) splitParallelLoops() error {
	var p plan
	p.add(j.Module.Has("scf.parallel"), "async-parallel-for{num-workers=-1}")
	return j.run(p...)
}

// lowerAsyncFunctions turns async functions into coroutines.
func (j *job) lowerAsyncFunctions() error {
	var p plan
	p.add(j.holds(func(op *mlirtext.Op) bool { return splitsControlFlow(op, "async.func") }), "async.func(convert-scf-to-cf)")
	p.add(j.Module.Has("async.func"), "async-func-to-async-runtime")
	return j.run(p...)
}

// lowerTasks turns async.execute into coroutines. The pass flattens control flow
// where it must, but rejects the arithmetic that an scf.for needs.
func (j *job) lowerTasks() error {
	var p plan
	p.add(j.holds(func(op *mlirtext.Op) bool { return splitsControlFlow(op, "async.execute") }), "scf-for-to-while")
	p.add(j.Module.Has("async."), "async-to-async-runtime")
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
	return j.run(p...)
}
