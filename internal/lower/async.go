package lower

import "github.com/cuasync/cuasync/internal/mlirtext"

// lowerTasks turns parallel loops, tasks and async functions into coroutines.
// Until it has run, control flow on the host must stay structured: a task's body
// may have only one block.
func (j *job) lowerTasks() error {
	m := j.Module
	parallel := j.holds(isParallelLoop)
	if parallel {
		if err := j.run("async-parallel-for{num-workers=-1}"); err != nil {
			return err
		}
	}
	var p plan
	// A suspension splits the loop around it. The async passes can do that to
	// scf.while, but reject the arithmetic that splitting an scf.for needs.
	p.add(j.holds(isInLoopOfTask), "scf-for-to-while")
	p.add(m.Has("async.func"), "async-func-to-async-runtime")
	p.add(parallel || m.Has("async."), "async-to-async-runtime")
	return j.run(p...)
}

func isParallelLoop(op *mlirtext.Op) bool { return op.Is("scf.parallel") && !onDevice(op) }

// isInLoopOfTask reports whether op is an async operation in a loop of a task.
func isInLoopOfTask(op *mlirtext.Op) bool {
	loop := op.Inside("scf.for")
	return op.Is("async.") && loop != nil && loop.Inside("async.execute", "async.func") != nil
}

// lowerAsyncRuntime turns coroutines into calls to the runtime. It must precede
// gpu-to-llvm, which cannot convert async types.
func (j *job) lowerAsyncRuntime() error {
	async := j.mentions("!async.")
	countedByHand := j.Module.Has("async.runtime.add_ref", "async.runtime.drop_ref")

	var p plan
	p.add(j.Module.Has("scf."), "convert-scf-to-cf")
	p.add(async && !countedByHand, "async-runtime-ref-counting")
	p.add(async || j.Module.Has("async."), "convert-async-to-llvm")
	return j.run(p...)
}
