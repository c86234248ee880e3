package lower

import (
	"errors"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/lower/buffers"
	"github.com/cuasync/cuasync/internal/command/lower/loops"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
	"github.com/cuasync/cuasync/internal/command/source"
)

// holdsTensor reports whether op takes or gives a tensor. On a global or a constant of
// LLVM's, a tensor type only describes the literal.
func holdsTensor(op *mlirtext.Op) bool {
	return op.Mentions("tensor<") && !op.Is("memref.global", "llvm.", "gpu.", "transform.")
}

// surveyBuffers takes note of the program's own memory, before any pass adds to it.
func (j *Job) surveyBuffers() error {
	if j.memory == nil && j.holds(holdsTensor) {
		j.memory = buffers.Survey(j.Module)
	}
	return nil
}

// tosaPasses are those of MLIR's tosa-to-linalg-pipeline, and those for the operations that
// it leaves. Its check against a profile is left out, since that refuses f64 and i64.
var tosaPasses = []string{
	"tosa-to-scf", "tosa-optional-decompositions", "canonicalize", "tosa-infer-shapes", "tosa-make-broadcastable",
	"tosa-to-linalg-named", "canonicalize", "tosa-layerwise-constant-fold", "tosa-make-broadcastable", "tosa-to-linalg",
	"tosa-to-arith{include-apply-rescale}", "tosa-to-tensor", "canonicalize",
}

// lowerTOSA leaves linalg on tensors in place of TOSA.
func (j *Job) lowerTOSA() error {
	if !j.Module.Has("tosa.") {
		return nil
	}
	var p plan
	for _, pass := range tosaPasses {
		p = append(p, onFunctions(pass))
	}
	if err := j.run(p...); err != nil {
		return err
	}
	return j.edit("the module loses its TOSA target, which mlir-translate cannot read", func(e *mlirtext.Editor) {
		if top := e.Top(); top.Mentions("tosa.target_env") {
			e.Set(top, top.Parts().Without("tosa.target_env").Around(top.Body()))
		}
	})
}

// isolateTensors keeps code that runs concurrently from sharing a tensor's buffer. It goes
// before a bufferization, which is direct if no pass that simplifies comes between.
func (j *Job) isolateTensors(direct bool) error {
	isolation := buffers.Isolation{ToBuffer: "bufferization.to_buffer", Share: direct}
	if j.mlir.Major < 21 {
		isolation.ToBuffer = "bufferization.to_memref"
	}
	if err := j.handOverTensors(isolation.ToBuffer); err != nil {
		return err
	}
	return j.rewrite("tasks, parallel loops and kernels get views or copies of their tensors", isolation.Apply)
}

// handOverTensors goes before the first bufferization.
func (j *Job) handOverTensors(toBuffer string) error {
	if j.memory == nil || j.handedOver {
		return nil
	}
	j.handedOver = true
	const description = "tensors pass as buffers through async values, async calls and mixed results"
	if changed, err := j.change(description, func(m *mlirtext.Module) *mlirtext.Module { return j.memory.HandOver(m, toBuffer) }); !changed {
		return err
	}
	return j.runWith(nil)
}

// bufferize leaves memrefs in place of tensors.
func (j *Job) bufferize() error {
	if !j.holds(holdsTensor) {
		return nil
	}
	// Bufferization knows the loops and branches of scf, and not those of affine.
	if j.holds(func(op *mlirtext.Op) bool { return op.Is("affine.") && holdsTensor(op) }) {
		if err := j.run("lower-affine"); err != nil {
			return err
		}
	}
	sparse := j.holds(func(op *mlirtext.Op) bool { return op.Mentions("#sparse") || op.Is("sparse_tensor.") })
	if err := j.isolateTensors(!sparse); err != nil {
		return err
	}
	p := plan{
		"convert-elementwise-to-linalg",
		"one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map allow-return-allocs-from-loops}",
	}
	if sparse {
		if err := j.sparsify(); err != nil {
			return err
		}
		p = nil
	}
	// A tile's copy onto itself folds only once its two views are the same value.
	return j.run(append(p, "canonicalize", "cse", "canonicalize", "convert-bufferization-to-memref")...)
}

// manageBuffers frees the buffers that the command made, and lets kernels reach them.
func (j *Job) manageBuffers() error {
	if j.memory == nil {
		return nil
	}
	if err := j.flush(); err != nil {
		return err
	}
	if err := j.rewrite("the result of a loop or a branch is copied if it escapes", j.memory.CopyEscapingResults); err != nil {
		return err
	}
	if err := j.rewrite("a tensor that a function returns twice is copied", j.memory.SeparateResults); err != nil {
		return err
	}
	j.memory.Adopt(j.Module)
	if err := j.rewrite("tensors that a kernel reads are copied to memory that it can reach", j.memory.CopyForKernels); err != nil {
		return err
	}
	if !j.memory.HasWork(j.Module) {
		return nil
	}
	if err := j.addFrees(j.memory); err != nil {
		if e, ok := errors.AsType[*source.Error](err); ok && e.Cause == "" {
			e.Cause = "MLIR cannot find where the buffers of tensors are freed; write this function's control flow with scf.for, scf.while and scf.if"
		}
		return err
	}
	return j.edit("the buffers that a kernel touches are managed memory", j.memory.Place)
}

// moveAllocasToHeap keeps the allocas that outlive their iteration from growing the stack. If
// MLIR cannot place their frees they stay as they are, since the program is still right.
func (j *Job) moveAllocasToHeap() error {
	if len(j.lasting) == 0 {
		return nil
	}
	if err := j.flush(); err != nil {
		return err
	}
	before, owner := j.Result, buffers.Survey(j.Module)
	move := func(e *mlirtext.Editor) { owner.MoveToHeap(e, j.lasting) }
	if changed, err := j.change("allocas that outlive their iteration move to the heap", withEditor(move)); !changed {
		return err
	}
	err := j.addFrees(owner)
	if _, ok := errors.AsType[*source.Error](err); ok {
		j.Result, err = before, nil
	}
	return err
}

// addFrees frees the buffers that the owner counts as ours.
func (j *Job) addFrees(owner *buffers.Owner) error {
	const hidden = "what the pass that frees buffers must leave alone is hidden from it"
	var p plan
	p.add(j.holds(func(op *mlirtext.Op) bool {
		return op.Is("cf.switch") || op.Is("gpu.launch") && len(op.Blocks) > 1 || givesBufferToOtherBlock(j.Module, op) ||
			!op.Is("llvm.func") && loops.HasBranchLoop(op) || hasManyPaths(op)
	}), "lift-cf-to-scf")
	return runStages(
		func() error { return j.rewrite("the last task that uses a buffer frees it", owner.FreeAfterTasks) },
		func() error { return j.edit("buffers are freed after their last use", owner.FreeEarly) },
		func() error { return j.run(p...) },
		func() error { return j.edit(hidden, owner.Disguise) },
		func() error { return j.run("ownership-based-buffer-deallocation") },
		func() error { return j.edit(hidden, owner.Reveal) },
		func() error {
			return j.run("canonicalize", "buffer-deallocation-simplification", "bufferization-lower-deallocations",
				"cse", "canonicalize", "convert-bufferization-to-memref")
		},
	)
}

// hasManyPaths reports whether too many paths lead through the blocks of op, without counting loops.
// MLIR's pass for frees walks every one, and each further cf.cond_br in a row doubles them.
func hasManyPaths(op *mlirtext.Op) bool {
	const most = 1024
	if len(op.Blocks) < 2 || op.Is("llvm.func") {
		return false
	}
	paths := map[string]int{}
	for _, block := range op.Blocks {
		reaching := max(1, paths[block.Name()])
		if reaching > most {
			return true
		}
		for _, next := range block.Last().Successors() {
			paths[next] += reaching
		}
	}
	return false
}

// givesBufferToOtherBlock reports whether op is a loop or a branch of scf that gives a memref to another
// block of its region. MLIR's pass for frees replaces such an operation, and crashes on the old result.
func givesBufferToOtherBlock(m *mlirtext.Module, op *mlirtext.Op) bool {
	return op.Is("scf.") && op.Mentions("memref<") && slices.ContainsFunc(op.Results(), func(name string) bool {
		return slices.ContainsFunc(m.Value(name).Users, func(user *mlirtext.Op) bool { return user.In(op.Block) == nil })
	})
}

// keepsSpace reports whether a kernel needs a memory space: workgroup memory, constant
// memory, and those of newer chips. The others are reached through plain pointers.
func keepsSpace(space string) bool {
	number, _, _ := strings.Cut(space, " : ")
	return slices.Contains([]string{"3", "4", "6", "7", "#gpu.address_space<workgroup>", "#gpu.address_space<constant>"}, number) ||
		strings.HasPrefix(space, "#nvvm.")
}

// dropMemorySpaces takes from every memref a space that makes no difference, since many
// of MLIR's conversions fail on one. It leaves a program that casts memrefs to LLVM's types.
func (j *Job) dropMemorySpaces() error {
	if j.holds(func(op *mlirtext.Op) bool {
		return op.Is(mlirtext.CastName, "ptr.") && op.Mentions("memref<") && op.Mentions("ptr<")
	}) {
		return nil
	}
	kernels := j.Module.Has("gpu.", "nvgpu.")
	_, err := j.change("memrefs lose the memory spaces that make no difference", func(m *mlirtext.Module) *mlirtext.Module {
		return m.MapMemrefs(func(kind mlirtext.Shaped) mlirtext.Shaped {
			kind.Extras = slices.DeleteFunc(kind.Extras, func(extra string) bool {
				isLayout := strings.HasPrefix(extra, "strided<") || strings.HasPrefix(extra, "affine_map<") || strings.HasPrefix(extra, "#map")
				return !isLayout && (!kernels || !keepsSpace(extra))
			})
			return kind
		})
	})
	return err
}
