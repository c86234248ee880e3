package lower

import (
	"strings"

	"github.com/cuasync/cuasync/internal/mlirtext"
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
	p.add(m.Has("linalg."), "convert-linalg-to-loops")
	p.add(m.Has("affine."), "lower-affine")
	p.add(m.Has("scf.forall"), "scf-forall-to-parallel")
	return j.run(p...)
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
	p.add(m.Has("vector.transfer_read", "vector.transfer_write", "vector.print"), "convert-vector-to-scf")
	return j.run(p...)
}
