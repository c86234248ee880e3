package lower

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// lowerHost converts everything outside the kernels to the LLVM dialect.
func (j *job) lowerHost() error {
	if !j.holds(isUnlowered) && !j.holds(isUnloweredLaunch) {
		return nil
	}
	m := j.Module
	p := j.simplifyIndexing()
	p.add(m.Has("math."), "convert-math-to-llvm", "convert-math-to-libm")
	p.add(m.Has("vector.", "math."), "convert-vector-to-llvm")
	p.add(m.Has("gpu."), "gpu-to-llvm")
	p.add(true, "convert-to-llvm", "reconcile-unrealized-casts")
	if err := j.run(p...); err != nil {
		return err
	}
	j.repair("launches that may repeat give their stack space back", restoreStack)
	return nil
}

// restoreStack brackets a lowered launch with a save and a restore of the stack.
// A launch allocates its arguments there, so a loop would overflow it.
func restoreStack(op *mlirtext.Op, number int) string {
	if !op.Is("gpu.launch_func") || op.InEntryBlock {
		return op.Head
	}
	return fmt.Sprintf(`%%stack%[1]d = "llvm.intr.stacksave"() : () -> !llvm.ptr
%[2]s
"llvm.intr.stackrestore"(%%stack%[1]d) : (!llvm.ptr) -> ()`, number, op.Head)
}

// simplifyIndexing returns the passes that conversion to LLVM expects first.
func (j *job) simplifyIndexing() plan {
	var p plan
	p.add(j.Module.Has("memref."), "expand-strided-metadata")
	p.add(j.Module.Has("memref.", "affine."), "lower-affine")
	p.add(j.Module.Has("arith.ceildivsi", "arith.ceildivui", "arith.floordivsi"), "arith-expand")
	return p
}

func isUnlowered(op *mlirtext.Op) bool {
	return !op.Is("llvm.", "nvvm.", "builtin.module", "gpu.module", "gpu.module_end", "gpu.binary", "gpu.launch_func")
}

func isUnloweredLaunch(op *mlirtext.Op) bool {
	return op.Is("gpu.launch_func") && (op.Mentions("(index") || op.Mentions(gpuToken))
}
