package lower

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/cuasync/cuasync/internal/mlirtext"
	"github.com/cuasync/cuasync/internal/toolchain"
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
	p.add(m.Has("gpu.subgroup_reduce"), onKernels("test-gpu-subgroup-reduce-lowering{expand-to-shuffles}"))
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
	// MLIR 19 converts this through the index dialect, which only this pass loads.
	p.add(j.mlir.Major < 22 && m.Has("gpu.global_id"), "test-gpu-rewrite")
	p.add(j.Libdevice == "" && !j.holds(needsLibdevice), onKernels("convert-math-to-llvm"), onKernels("convert-arith-to-llvm"))
	p.add(true, onKernels("convert-gpu-to-nvvm"), onKernels("convert-to-llvm"), onKernels("reconcile-unrealized-casts"))
	return j.run(p...)
}

// needsLibdevice reports whether op is device math that is not one instruction.
// MLIR calls libdevice for the rest too, unless they are converted first.
func needsLibdevice(op *mlirtext.Op) bool {
	return onDevice(op) && op.Is("math.", "arith.remf") && !op.Is(
		"math.absf", "math.absi", "math.ceil", "math.copysign", "math.ctlz", "math.ctpop", "math.cttz",
		"math.floor", "math.fma", "math.round", "math.roundeven", "math.rsqrt", "math.sqrt", "math.trunc")
}

var libdeviceCall = regexp.MustCompile(`callee = @(__nv_\w+)`)

// compileKernels replaces each gpu.module with its PTX.
func (j *job) compileKernels() error {
	if !j.Module.Has("gpu.module") {
		return nil
	}
	options := "format=isa"
	if call := j.Module.Find(func(op *mlirtext.Op) bool { return libdeviceCall.MatchString(op.Head) }); call != nil {
		if j.Libdevice == "" {
			// MLIR would succeed, and leave the call in the PTX.
			e := j.Source.Errorf(call.Location(), "this operation needs %s from NVIDIA's libdevice", libdeviceCall.FindStringSubmatch(call.Head)[1])
			e.Cause = toolchain.ErrNoLibdevice.Error()
			return e
		}
		options += ` l="` + j.Libdevice + `"`
	}
	var p plan
	// Line directives let the emulator name the source of a fault. MLIR 19 can
	// emit only full line tables, which mark the PTX as a debug build.
	p.add(j.mlir.Major >= 22, "ensure-debug-info-scope-on-llvm-func{emission-kind=DebugDirectivesOnly}")
	p.add(true, "gpu-module-to-binary{"+options+"}")
	return j.run(p...)
}

// chips lists, newest first, the words in device operations that call for a chip.
var chips = []struct {
	name  string
	words *regexp.Regexp
}{
	{"sm_90a", regexp.MustCompile(`wgmma|nvgpu\.warpgroup|setmaxreg|setmaxnreg`)},
	{"sm_90", regexp.MustCompile(`nvgpu\.tma|\.async\.bulk|mbarrier|[."%]n?cluster|elect\.sync|stmatrix|fence\.proxy|griddepcontrol|mapa\b`)},
	{"sm_89", regexp.MustCompile(`f8E[45]|e4m3|e5m2`)},
	{"sm_80", regexp.MustCompile(`\bmma\.s|cp\.async|device_async|redux|bf16|tf32|mma_matrix<\w*f64`)},
}

// baseChip is the oldest chip that current CUDA toolkits support.
const baseChip = "sm_75"

// oldestChip returns the oldest chip that has the module's device operations.
// The driver compiles its PTX for any newer GPU, except that sm_90a stands alone.
func oldestChip(m *mlirtext.Module) string {
	var device strings.Builder
	for op := range m.Ops() {
		if onDevice(op) && !op.Is("gpu.printf", "cf.assert") && op.Symbol() == "" {
			device.WriteString(op.Head + "\n")
		}
	}
	for _, chip := range chips {
		if chip.words.MatchString(device.String()) {
			return chip.name
		}
	}
	return baseChip
}

// ptxVersion returns a PTX version that has the chip and its usual instructions.
func ptxVersion(chip string) string {
	var number int
	_, _ = fmt.Sscanf(chip, "sm_%d", &number) // the command has checked the form
	switch {
	case number >= 100:
		return "+ptx88"
	case number >= 89:
		return "+ptx83"
	default:
		return "+ptx78"
	}
}
