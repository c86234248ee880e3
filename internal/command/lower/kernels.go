package lower

import (
	"cmp"
	"fmt"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// outlineKernels moves all device code into gpu.module operations, and flattens
// its loops so that the passes for the host's parallel loops leave it alone.
func (j *job) outlineKernels() error {
	m := j.Module
	mapped := j.holds(func(op *mlirtext.Op) bool { return op.Is("scf.parallel") && op.Mentions("#gpu.loop_dim_map") })
	inline := mapped || m.Has("gpu.launch")
	j.Chip = cmp.Or(j.Chip, oldestChip(m))

	var p plan
	p.add(mapped, "convert-parallel-loops-to-gpu")
	// This also converts the host's tensor maps, and must precede outlining so
	// that kernels receive them as pointers.
	p.add(m.Has("nvgpu."), "convert-nvgpu-to-nvvm")
	p.add(inline, "gpu-launch-sink-index-computations", "gpu-kernel-outlining")
	p.add(m.Has("gpu.subgroup_reduce"), "test-gpu-subgroup-reduce-lowering{expand-to-shuffles}")
	p.add(inline || m.Has("gpu.func"), onKernels("convert-scf-to-cf"))
	return j.run(p...)
}

// lowerKernels converts device code to the LLVM and NVVM dialects.
func (j *job) lowerKernels() error {
	m := j.Module
	var p plan
	p.add(j.holds(func(op *mlirtext.Op) bool { return op.Is("gpu.module") && !op.Mentions("targets = [") }),
		fmt.Sprintf("nvvm-attach-target{chip=%s features=%s O=3}", j.Chip, ptxVersion(j.Chip)))
	if !j.holds(func(op *mlirtext.Op) bool { return onDevice(op) && isUnlowered(op) }) {
		return j.run(p...)
	}
	p = append(p, j.simplifyIndexing()...)
	p.add(m.Has("nvvm."), "convert-nvvm-to-llvm")
	p.add(m.Has("vector."), onKernels("convert-vector-to-llvm"))
	// MLIR 19 converts gpu.global_id through a dialect that only this pass loads.
	p.add(j.mlir.Major < 22 && m.Has("gpu.global_id"), "test-gpu-rewrite")
	p.add(true, onKernels("convert-gpu-to-nvvm"), onKernels("convert-to-llvm"), onKernels("reconcile-unrealized-casts"))
	return j.run(p...)
}

// compileKernels replaces each gpu.module with its PTX.
func (j *job) compileKernels() error {
	if !j.Module.Has("gpu.module") {
		return nil
	}
	library, err := j.libdeviceOption()
	if err != nil {
		return err
	}
	var p plan
	// Line directives let the emulator name the source of a fault. MLIR 19 can
	// emit only full line tables, which mark the PTX as a debug build.
	if j.mlir.Major >= 22 {
		// The pass crashes at a global that an inlined operation brought.
		j.adopt("locations lose their call sites", j.Module.WithoutCallSites())
		p = plan{"ensure-debug-info-scope-on-llvm-func{emission-kind=DebugDirectivesOnly}"}
	}
	p.add(true, "gpu-module-to-binary{format=isa"+library+"}")
	return j.run(p...)
}
