package lower

import (
	"regexp"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

var forallMapping = regexp.MustCompile(`mapping = \[#gpu\.`)

// checkKernels refuses what the passes would accept and turn into a wrong kernel.
func (j *job) checkKernels() error {
	for op := range j.Module.Ops("scf.forall") {
		if onDevice(op) && forallMapping.MatchString(op.Head+op.Tail) {
			e := j.Source.Errorf(op.Location(), "'%s' in a kernel has a mapping that nothing applied", op.Name)
			e.Cause = "every thread would run the whole loop; add a transform script with transform.gpu.map_nested_forall_to_threads, or use gpu.thread_id"
			return e
		}
	}
	return nil
}

// checkLowered finds what the passes left behind without complaint. A leftover
// cast is usually the shadow of another operation, so it is blamed last.
func (j *job) checkLowered() error {
	op := j.Module.Find(func(op *mlirtext.Op) bool { return isUnlowered(op) && !op.Is(cast) })
	if op == nil {
		op = j.Module.Find(isUnlowered)
	}
	if op == nil {
		return nil
	}
	last := "convert-to-llvm"
	if onDevice(op) {
		last = "convert-gpu-to-nvvm"
	}
	e := j.Source.Errorf(op.Location(), "pass %s left '%s' unlowered", last, op.Name)
	e.Cause = whyUnlowered(op)
	return e
}

const cast = "builtin.unrealized_conversion_cast"
