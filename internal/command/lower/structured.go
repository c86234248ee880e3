package lower

import (
	"fmt"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

const (
	interpretSchedule = "transform-interpreter"
	eraseSchedule     = "test-transform-dialect-erase-schedule"
)

// applySchedule runs a transform script that the module carries.
func (j *job) applySchedule() error {
	var p plan
	p.add(j.mentions(`"__transform_main"`), interpretSchedule)
	p.add(j.Module.Has("transform."), eraseSchedule)
	return j.run(p...)
}

// bufferize leaves memrefs in place of tensors.
func (j *job) bufferize() error {
	sparse := strings.Contains(j.Module.String(), "#sparse_tensor.")
	// On a global or a constant of LLVM's, a tensor type only describes the literal.
	tensors := j.holds(func(op *mlirtext.Op) bool { return op.Mentions("tensor<") && !op.Is("memref.global", "llvm.") })

	var p plan
	p.add(tensors, "convert-elementwise-to-linalg")
	p.add(sparse, onFunctions("linalg-generalize-named-ops"), "sparsification-and-bufferization", "sparse-storage-specifier-to-llvm")
	p.add(tensors && !sparse, "one-shot-bufferize{bufferize-function-boundaries}")
	p.add(tensors, "canonicalize", "convert-bufferization-to-memref")
	return j.run(p...)
}

// lowerToLoops leaves the loops of scf in place of linalg and affine operations.
func (j *job) lowerToLoops() error {
	m := j.Module
	var p plan
	p.add(m.Has("linalg.") || j.holds(copiesViewOnDevice), "convert-linalg-to-loops")
	p.add(m.Has("affine."), "lower-affine")
	p.add(m.Has("scf.forall"), "scf-forall-to-parallel")
	j.repair("a kernel's copy of a view becomes a loop", func(op *mlirtext.Op, _ int) string {
		if !copiesViewOnDevice(op) {
			return op.Head
		}
		c := op.Parts()
		return fmt.Sprintf("linalg.copy ins(%s : %s) outs(%s : %s) %s", c.Operands[0], c.OperandTypes[0], c.Operands[1], c.OperandTypes[1], c.Location)
	})
	return j.run(p...)
}

// copiesViewOnDevice reports whether op is a copy in a kernel for which MLIR may
// call a library on the host.
func copiesViewOnDevice(op *mlirtext.Op) bool {
	return op.Is("memref.copy") && op.Mentions("strided<") && onDevice(op)
}

// expand rewrites the operations that have no direct conversion to LLVM, and
// whose expansion may hold loops.
func (j *job) expand() error {
	m := j.Module
	var p plan
	p.add(m.Has("memref.realloc"), "expand-realloc")
	p.add(m.Has("memref.reshape", "memref.atomic_rmw"), "memref-expand")
	p.add(m.Has("complex."), "convert-complex-to-standard")
	p.add(m.Has("math.ipowi"), "convert-math-to-funcs")
	p.add(m.Has("vector.multi_reduction"), onFunctions("lower-vector-multi-reduction"))
	p.add(m.Has("vector.mask"), onFunctions("lower-vector-mask"))
	// Loops need a buffer on the stack, and the pass crashes if it must put one in an async.func.
	unroll := j.holds(func(op *mlirtext.Op) bool { return isTransfer(op) && op.Inside("async.func") != nil })
	p.add(unroll, "convert-vector-to-scf{full-unroll}")
	p.add(!unroll && (j.holds(isTransfer) || m.Has("vector.print")), "convert-vector-to-scf")
	return j.run(p...)
}

func isTransfer(op *mlirtext.Op) bool { return op.Is("vector.transfer_read", "vector.transfer_write") }
