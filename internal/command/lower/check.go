package lower

import (
	"regexp"
	"runtime"

	"github.com/cuasync/cuasync/internal/command/lower/loops"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// checkSource refuses what no pass lowers, where a pass would not say why.
func (j *Job) checkSource() error {
	for op := range j.Module.Ops("async.") {
		what, remedy := "an unranked", "give it a rank with tensor.cast"
		if op.Mentions("#sparse") {
			what, remedy = "a sparse", "make it dense with sparse_tensor.convert"
		} else if !op.Mentions("tensor<*") {
			continue
		}
		e := j.Source.Errorf(op.Location(), "'%s' takes or gives %s tensor", op.Name, what)
		e.Cause = "an async value and an async.func pass a tensor as one buffer of a known rank; " +
			remedy + " first, or let an async.execute use the tensor from outside its body"
		return e
	}
	return nil
}

var scalableVector = regexp.MustCompile(`vector<[\dx]*\[`)

// checkKernels refuses what the passes would accept, and turn into wrong code or into
// code that LLVM cannot compile.
func (j *Job) checkKernels() error {
	scalable := j.Module.Find(func(op *mlirtext.Op) bool {
		return (op.Is("vector.vscale") || op.Mentions("]x") && scalableVector.MatchString(op.Bare())) && (op.OnDevice() || runtime.GOARCH == "amd64")
	})
	if scalable != nil {
		e := j.Source.Errorf(scalable.Location(), "'%s' needs scalable vectors", scalable.Name)
		e.Cause = "neither GPUs nor x86 have those; use vectors of a fixed size"
		return e
	}
	for op := range j.Module.Ops("scf.forall") {
		if op.OnDevice() && loops.MappedTo(op) != "" {
			e := j.Source.Errorf(op.Location(), "'%s' in a kernel has a mapping that nothing applied", op.Name)
			e.Cause = "every thread would run the whole loop; add a transform script with transform.gpu.map_nested_forall_to_threads, or use gpu.thread_id"
			return e
		}
	}
	return nil
}

// checkLowered finds what the passes left behind without complaint. A leftover
// cast is usually the shadow of another operation, so it is blamed last.
func (j *Job) checkLowered() error {
	op := j.Module.Find(func(op *mlirtext.Op) bool { return isUnlowered(op) && !op.Is(mlirtext.CastName) })
	if op == nil {
		op = j.Module.Find(isUnlowered)
	}
	if op == nil {
		return nil
	}
	return j.explain().Unlowered(op)
}
