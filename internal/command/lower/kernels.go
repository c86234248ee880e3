package lower

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/lower/buffers"
	"github.com/cuasync/cuasync/internal/command/lower/collectives"
	"github.com/cuasync/cuasync/internal/command/lower/streams"
	"github.com/cuasync/cuasync/internal/command/lower/target"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

// outlineKernels moves all device code into gpu.module operations, and flattens
// its loops so that the passes for the host's parallel loops leave it alone.
func (j *Job) outlineKernels() error {
	m := j.Module
	inline := m.Has("gpu.launch")
	j.Chip = cmp.Or(j.Chip, target.OldestChip(m))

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
	if calls || m.Has("nvgpu.") || inline && j.Module.Mentions(streams.Token) {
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
		fmt.Sprintf("nvvm-attach-target{chip=%s features=%s O=3}", j.Chip, target.Features(j.Chip)))
	if j.holds(func(op *mlirtext.Op) bool { return op.OnDevice() && isUnlowered(op) }) {
		p = append(p, j.simplifyIndexing()...)
		p.add(j.has("nvvm."), "convert-nvvm-to-llvm")
		p.add(j.holds(func(op *mlirtext.Op) bool { return op.OnDevice() && op.Is("vector.") }), onKernels("convert-vector-to-llvm"))
		// MLIR 19 converts gpu.global_id through a dialect that only this pass loads.
		p.add(j.mlir.Major < 22 && j.has("gpu.global_id"), "test-gpu-rewrite")
		p.add(true, onKernels("convert-gpu-to-nvvm"), onKernels("convert-to-llvm"), onKernels("reconcile-unrealized-casts"))
	}
	j.queue(p)
	return nil
}

const toPTX = "gpu-module-to-binary{format=isa"

// compileSimpleKernels saves a start of mlir-opt if the kernels need no edit before they are
// compiled: they have no alloca, and call nothing in libdevice. It reports whether it ran
// the queued passes. If anything fails, the usual way says what.
func (j *Job) compileSimpleKernels() bool {
	needsLook := func(op *mlirtext.Op) bool {
		isCall := op.Is("arith.remf") || op.Is("arith.") && (strings.Contains(op.Name, ".max") || strings.Contains(op.Name, ".min")) && strings.HasSuffix(op.Name, "f")
		return op.OnDevice() &&
			(isCall || buffers.AllocatesOnStack(op) || op.Is("gpu.printf") || !op.Is("arith.", "index.", "affine.", "scf.", "cf.", "memref.", "gpu."))
	}
	if j.holds(needsLook) {
		return false
	}
	passes := append(slices.Clone(j.queued), toPTX+"}")
	text, err := j.mlir.RunBefore(j.ctx, j.last, j.Module.String(), "mlir-opt", append([]string{"--pass-pipeline=" + toolchain.Pipeline(passes...)}, mlirtext.PrintFlags...)...)
	if err != nil || strings.Contains(text, "__nv_") {
		return false
	}
	j.Module, j.Passes, j.queued, j.expected = mlirtext.Parse(text), append(j.Passes, passes...), nil, nil
	return true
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
	j.next = j.last
	if err := j.run(toPTX + library + "}"); err != nil {
		return err
	}
	j.lowerVersions()
	return nil
}

// lowerVersions is not among the edits of the result, since the passes alone give the same program.
func (j *Job) lowerVersions() { j.Module = target.WithLowestVersions(j.Module, j.Chip) }
