package lower

import (
	"errors"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/lower/buffers"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
	"github.com/cuasync/cuasync/internal/command/source"
)

// sparsifiers are the options of the pass for sparse tensors, and the passes behind it,
// for each value of [Options.Sparse].
var sparsifiers = map[string]plan{
	"":        {"sparsification-and-bufferization"},
	"library": {"sparsification-and-bufferization{enable-gpu-libgen}"},
	"kernels": {"sparsification-and-bufferization{parallelization-strategy=dense-outer-loop}", "sparse-gpu-codegen"},
}

// preSparsification crashes unless dialects are loaded that it does not ask for. The second
// pass asks for them, and never runs, since the program has no such module.
const preSparsification = "pre-sparsification-rewrite,spirv.module(builtin.module(sparsification-and-bufferization))"

// prepareBranches leaves no branch of cf that passes a sparse tensor, since MLIR cannot lower one.
// Its pass for sparse tensors is also slow on a function of many blocks.
func (j *Job) prepareBranches() error {
	if j.holds(func(op *mlirtext.Op) bool { return op.Is("cf.") && op.Mentions("#sparse") || hasManyPaths(op) }) {
		j.queue(plan{"lift-cf-to-scf"})
	}
	if err := j.flush(); err != nil {
		return err
	}
	return j.rewrite("blocks that use sparse tensors are kept apart", buffers.KeepBlocksApart)
}

// exposeTemporaries runs, ahead of MLIR's pass for sparse tensors, those of its steps that
// make temporary tensors. They are then freed like any other.
func (j *Job) exposeTemporaries() error {
	const remap = "sparse-reinterpret-map"
	before, stage := j.Result, onFunctions("stage-sparse-ops")
	first := plan{"convert-elementwise-to-linalg", onFunctions("linalg-generalize-named-ops"), preSparsification, stage}
	if j.Sparse == "library" { // it matches the operations as they were written
		return j.run(first...)
	}
	p := append(slices.Clone(first), remap, stage)
	p.add(j.holds(func(op *mlirtext.Op) bool {
		return op.Is("sparse_tensor.new", "tensor.reshape", "tensor.expand_shape", "tensor.collapse_shape") && op.Mentions("#sparse")
	}), "lower-sparse-ops-to-foreach{enable-runtime-library=false enable-convert=false}", stage, remap, onFunctions("lower-sparse-foreach-to-scf"))
	if err := j.run(p...); err != nil || !buffers.RemapsProgramsTensor(j.Module, j.whole) {
		return err
	}
	j.Result = before
	return j.run(first...)
}

// sparsify bufferizes a module that has sparse tensors, and frees those.
func (j *Job) sparsify() error {
	const freed = "sparse tensors are freed after their last use"
	return runStages(
		j.prepareBranches,
		j.exposeTemporaries,
		func() error { return j.edit(freed, func(e *mlirtext.Editor) { buffers.FreeSparse(e, j.whole) }) },
		j.runSparsifier,
		func() error { return j.edit(freed, buffers.ExpandStandIns) },
	)
}

// runSparsifier runs MLIR's pass. Only the pass knows which loops it takes to replace their
// tensor, so each one that it refuses is edited, and the pass runs again.
func (j *Job) runSparsifier() error {
	for {
		err := j.run(slices.Concat(sparsifiers[j.Sparse], plan{"sparse-storage-specifier-to-llvm"})...)
		e, ok := errors.AsType[*source.Error](err)
		if !ok || !strings.Contains(e.Message, "is not equivalent to the corresponding iter bbArg") {
			return err
		}
		if err := j.runWith(nil); err != nil { // the stand-ins are not in generic form
			return err
		}
		update := func(editor *mlirtext.Editor) { buffers.UpdateInPlace(editor, e.At) }
		if changed, _ := j.change("a loop copies its new tensor over the one that it carries", withEditor(update)); !changed {
			return err
		}
	}
}
