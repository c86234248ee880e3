package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/lower/buffers"
	"github.com/cuasync/cuasync/internal/command/lower/loops"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

const (
	interpretSchedule = "transform-interpreter"
	eraseSchedule     = "test-transform-dialect-erase-schedule"
)

// applySchedule runs a transform script that the module carries.
func (j *Job) applySchedule() error {
	var p plan
	p.add(j.holds(func(op *mlirtext.Op) bool { return op.Is("transform.") && op.Symbol() == "__transform_main" }), interpretSchedule)
	p.add(j.Module.Has("transform."), eraseSchedule)
	if len(p) == 0 {
		return nil
	}
	bufferizes := j.holds(func(op *mlirtext.Op) bool {
		return op.Is("transform.") && (strings.Contains(op.Name, "bufferiz") || op.Is("transform.apply_registered_pass"))
	})
	if bufferizes {
		if err := j.isolateTensors(false); err != nil {
			return err
		}
	}
	if err := j.run(p...); err != nil {
		return err
	}
	// A script that bufferizes only the bodies of functions leaves these at their edges.
	return j.edit("tensors that a script left around buffers are marked for the next bufferization", func(e *mlirtext.Editor) {
		for op := range e.Ops("bufferization.to_tensor") {
			if !op.Mentions("restrict") {
				e.Set(op, op.Parts().With("restrict").String())
			}
		}
	})
}

// launchMappedLoops turns the loops that are mapped to a GPU into launches.
func (j *Job) launchMappedLoops() error {
	return j.rewrite("an scf.forall that is mapped to blocks or threads becomes a launch", loops.Launch)
}

// lowerToLoops leaves the loops of scf in place of linalg and affine operations.
func (j *Job) lowerToLoops() error {
	m := j.Module
	var p plan
	p.add(m.Has("linalg.") || j.holds(copiesView), "convert-linalg-to-loops")
	p.add(m.Has("affine."), "lower-affine")
	p.add(m.Has("scf.forall"), "scf-forall-to-parallel")
	p.add(j.holds(func(op *mlirtext.Op) bool { return op.Is("scf.parallel") && op.Mentions("#gpu.loop_dim_map") }), "convert-parallel-loops-to-gpu")
	err := j.editLines("a copy of a view becomes a loop", func(op *mlirtext.Op, _ int) string {
		if !copiesView(op) {
			return op.Head
		}
		c := op.Parts()
		return fmt.Sprintf("linalg.copy ins(%s : %s) outs(%s : %s) %s", c.Operands[0], c.OperandTypes[0], c.Operands[1], c.OperandTypes[1], c.Location)
	})
	if err != nil {
		return err
	}
	return j.run(p...)
}

// copiesView reports whether op is a copy for which MLIR may call a library on the host,
// which moves one element at a time.
func copiesView(op *mlirtext.Op) bool {
	return op.Is("memref.copy") && op.Mentions("strided<") && !op.Mentions("memref<*") &&
		(op.OnDevice() || mlirtext.Bits(mlirtext.ParseShaped(op.Parts().OperandTypes[0]).Element) > 0)
}

// expand rewrites the operations that have no direct conversion to LLVM, and
// whose expansion may hold loops.
func (j *Job) expand() error {
	m := j.Module
	when := func(needed bool, pass string, adds ...string) {
		if needed {
			j.queue(plan{pass}, slices.Concat(adds, []string{"scf.", "memref."})...)
		}
	}
	when(m.Has("memref.realloc"), "expand-realloc")
	when(m.Has("memref.reshape", "memref.atomic_rmw"), "memref-expand")
	when(m.Has("complex."), "convert-complex-to-standard", "math.")
	when(m.Has("math.ipowi"), "convert-math-to-funcs")
	when(m.Has("vector.multi_reduction"), onFunctions("lower-vector-multi-reduction"))
	when(m.Has("vector.mask"), onFunctions("lower-vector-mask"))
	// Loops need a buffer on the stack, and an async.func may not hold an alloca.
	unroll := j.holds(func(op *mlirtext.Op) bool {
		return isTransfer(op) && op.Function() != nil && strings.HasSuffix(op.Function().Symbol(), buffers.BodySuffix)
	})
	when(unroll, "convert-vector-to-scf{full-unroll}")
	when(!unroll && (j.holds(isTransfer) || m.Has("vector.print")), "convert-vector-to-scf")
	return nil
}

func isTransfer(op *mlirtext.Op) bool { return strings.HasPrefix(op.Name, "vector.transfer_") }

// restoreStackInLoops keeps allocas of a dynamic size from growing the stack.
func (j *Job) restoreStackInLoops() error {
	return j.edit("loops with an alloca of a dynamic size give their stack space back", j.lasting.RestoreStack)
}

// splitParallelLoops turns the host's parallel loops into tasks.
func (j *Job) splitParallelLoops() error {
	return j.rewrite("parallel loops are cut into chunks that tasks share", loops.Split, loops.TaskPass)
}
