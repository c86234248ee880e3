package lower

import (
	"fmt"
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
	case pass == "gpu-module-to-binary" && (said("Cannot select") || said("not a recognized processor")):
		return "the kernel uses an instruction that " + j.Chip + " lacks; name a newer chip with --chip", nil
	}
	return "", nil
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
	case op.Is("async.") && onDevice(op):
		return "a kernel cannot hold async operations"
	case !op.Is("arith.", "async.", "cf.", "func.", "gpu.", "index.", "math.", "memref.", "nvgpu.", "scf.", "vector."):
		return "cuasync has no passes for the " + dialect + " dialect; lower it with mlir-opt first, and pipe the result in"
	}
	return ""
}
