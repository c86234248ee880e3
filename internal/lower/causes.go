package lower

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/cuasync/cuasync/internal/mlirtext"
	"github.com/cuasync/cuasync/internal/toolchain"
)

// knownCause returns why a pass is known to fail as it did, and the operation to
// blame if the tool's own message does not point at it.
func (j *job) knownCause(pass string, failure *toolchain.Failure) (string, *mlirtext.Op) {
	said := func(text string) bool { return strings.Contains(failure.Output, text) }
	switch {
	case said("does not refer to a registered pass"):
		return fmt.Sprintf("MLIR %s in %s lacks this pass; those named test-* need a build with MLIR's tests, as Debian's is", j.mlir.Version, j.mlir.Prefix), nil
	case said("can't handle terminators that are not ReturnLike"):
		return "MLIR cannot count references to an async token or value that a loop carries or a branch yields; collect tokens in an async.group, or pass the value to a recursive function", nil
	case pass == "async-to-async-runtime" && said("to have 0 or 1 blocks"):
		return "MLIR cannot lower an assertion inside a loop or branch of async.execute; move the task's body into an async.func",
			j.Module.Find(func(op *mlirtext.Op) bool { return op.Is("cf.assert") && splitsControlFlow(op, "async.execute") })
	case said("'async.execute' op expects region"):
		return "MLIR cannot lower an async.func that awaits inside a loop or branch and also holds a task with one; move the task into a function of its own", nil
	case pass == "convert-async-to-llvm" && j.mentions("!async.value<"+gpuToken):
		return "MLIR cannot pass a GPU token into or out of an async.func in a value; use async.execute, or make an async token with cuasyncStreamToken", nil
	case said("is not supported on sm_"), pass == "gpu-module-to-binary" && said("Cannot select"):
		return "the kernel uses an instruction that " + j.Chip + " lacks; name a newer chip with --chip", j.blamedFunction(failure)
	}
	if op := j.Module.Find(func(op *mlirtext.Op) bool { return whyMisplaced(op) != "" }); op != nil {
		return whyMisplaced(op), op
	}
	return "", nil
}

var inFunction = regexp.MustCompile(`(?m)^In function: (.*)$`)

// blamedFunction returns the function that LLVM was compiling when it gave up.
func (j *job) blamedFunction(failure *toolchain.Failure) *mlirtext.Op {
	match := inFunction.FindStringSubmatch(failure.Output)
	return j.Module.Find(func(op *mlirtext.Op) bool { return match != nil && op.Is("llvm.func") && op.Symbol() == match[1] })
}

// whyMisplaced returns why op cannot be in the kernel that holds it, if so.
func whyMisplaced(op *mlirtext.Op) string {
	switch {
	case op.Is("vector.print") && onDevice(op):
		return "vector.print calls a library on the host; in a kernel, use gpu.printf"
	case op.Is("async.") && onDevice(op):
		return "async operations run on the host; move this one out of the kernel"
	}
	return ""
}

// whyUnlowered returns why an operation is known to be left behind.
func whyUnlowered(op *mlirtext.Op) string {
	dialect, _, _ := strings.Cut(op.Name, ".")
	switch {
	case op.Is("gpu.memset"):
		return "MLIR lowers gpu.memset only for contiguous memrefs of 16- or 32-bit elements; fill the buffer in a kernel"
	case op.Is("gpu.memcpy", "gpu.alloc"):
		return "MLIR lowers this operation only for memrefs with the identity layout; copy a view through a contiguous buffer"
	case op.Is("gpu.warp_execute_on_lane_0"):
		return "MLIR lowers this operation only inside a func.func; write the kernel as a gpu.launch"
	case op.Is(cast):
		return "two passes converted a type differently, or none converts it"
	case op.Is("gpu.", "nvgpu.") && !onDevice(op):
		return "this operation has no meaning on the host; move it into a kernel"
	case !op.Is("arith.", "async.", "cf.", "func.", "gpu.", "index.", "math.", "memref.", "nvgpu.", "scf.", "vector."):
		return "cuasync has no passes for the " + dialect + " dialect; lower it with mlir-opt first, and pipe the result in"
	}
	return whyMisplaced(op)
}
