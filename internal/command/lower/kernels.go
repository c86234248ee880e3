package lower

import (
	"cmp"
	"fmt"

	"github.com/cuasync/cuasync/internal/command/lower/collectives"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// outlineKernels moves all device code into gpu.module operations, and flattens
// its loops so that the passes for the host's parallel loops leave it alone.
func (j *Job) outlineKernels() error {
	m := j.Module
	inline := m.Has("gpu.launch")
	j.Chip = cmp.Or(j.Chip, oldestChip(m))

	var p plan
	// This also converts the host's tensor maps, and must precede outlining so
	// that kernels receive them as pointers.
	p.add(m.Has("nvgpu."), "convert-nvgpu-to-nvvm")
	p.add(inline, "gpu-launch-sink-index-computations", "gpu-kernel-outlining")
	// Outlining copies the functions that a kernel calls, and the host may need them no more.
	calls := j.holds(func(op *mlirtext.Op) bool { return op.Is("func.call") && op.Inside("gpu.launch") != nil })
	p.add(calls, "symbol-dce")
	j.queue(p)
	// Later stages look into the tokens of launches, and into what nvgpu became.
	if calls || m.Has("nvgpu.") || inline && j.mentions(gpuToken) {
		if err := j.flush(); err != nil {
			return err
		}
	}
	if err := j.rewrite("operations of whole warps and blocks become shuffles and barriers", collectives.Expand); err != nil {
		return err
	}
	if inline || m.Has("gpu.func") {
		j.queue(plan{onKernels("convert-scf-to-cf")})
	}
	return nil
}

// lowerKernels converts device code to the LLVM and NVVM dialects.
func (j *Job) lowerKernels() error {
	var p plan
	p.add(j.holds(func(op *mlirtext.Op) bool {
		return op.Is("gpu.launch") || op.Is("gpu.module") && !op.Mentions("targets = [")
	}),
		fmt.Sprintf("nvvm-attach-target{chip=%s features=%s O=3}", j.Chip, ptxVersion(j.Chip)))
	if j.holds(func(op *mlirtext.Op) bool { return op.OnDevice() && isUnlowered(op) }) {
		p = append(p, j.simplifyIndexing()...)
		p.add(j.has("nvvm."), "convert-nvvm-to-llvm")
		p.add(j.has("vector."), onKernels("convert-vector-to-llvm"))
		// MLIR 19 converts gpu.global_id through a dialect that only this pass loads.
		p.add(j.mlir.Major < 22 && j.has("gpu.global_id"), "test-gpu-rewrite")
		p.add(true, onKernels("convert-gpu-to-nvvm"), onKernels("convert-to-llvm"), onKernels("reconcile-unrealized-casts"))
	}
	j.queue(p)
	return nil
}

// compileKernels replaces each gpu.module with its PTX.
func (j *Job) compileKernels() error {
	if !j.Module.Has("gpu.module") {
		return nil
	}
	library, err := j.libdeviceOption()
	if err != nil {
		return err
	}
	if err := j.run("gpu-module-to-binary{format=isa" + library + "}"); err != nil {
		return err
	}
	return j.lowerVersions()
}
