package lower

import (
	"regexp"

	"github.com/cuasync/cuasync/internal/mlirtext"
)

var (
	workgroupBuffer = regexp.MustCompile(`, (3( : i\d+)?|#gpu\.address_space<workgroup>)> loc\(`)
	forallMapping   = regexp.MustCompile(`mapping = \[#gpu\.`)
)

// checkKernels refuses what the passes would accept and turn into a wrong kernel.
func (j *job) checkKernels() error {
	for op := range j.Module.Ops("memref.alloc", "memref.alloca", "scf.forall") {
		if problem, remedy := miscompiled(op); problem != "" && onDevice(op) {
			e := j.Source.Errorf(op.Location(), "'%s' in a kernel %s", op.Name, problem)
			e.Cause = remedy
			return e
		}
	}
	return nil
}

func miscompiled(op *mlirtext.Op) (problem, remedy string) {
	switch {
	case op.Is("memref.") && workgroupBuffer.MatchString(op.Head):
		return "cannot allocate workgroup memory",
			"each thread would get a buffer of its own; use the kernel's workgroup(...) list, a memref.global or gpu.dynamic_shared_memory"
	case op.Is("scf.forall") && forallMapping.MatchString(op.Head+op.Tail):
		return "has a mapping that nothing applied",
			"every thread would run the whole loop; add a transform script with transform.gpu.map_nested_forall_to_threads, or use gpu.thread_id"
	}
	return "", ""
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
