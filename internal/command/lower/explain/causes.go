package explain

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/lower/loops"
	"github.com/cuasync/cuasync/internal/command/lower/streams"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

// knownCause returns why a pass is known to fail as it did, and the operation to
// blame if the tool's own message does not point at it.
func (l Lowering) knownCause(ctx context.Context, pass string, failure *toolchain.Failure) (string, *mlirtext.Op) {
	name := passName(pass)
	said := func(text string) bool { return strings.Contains(failure.Output, text) }
	switch {
	case said("does not refer to a registered pass"):
		return fmt.Sprintf("MLIR %s in %s lacks this pass; those named test-* need a build with MLIR's tests, as Debian's is", l.MLIR.Version, l.MLIR.Prefix), nil
	case name == "gpu-to-llvm" && l.Module.Mentions(streams.TokenInValue):
		return "MLIR cannot lower a GPU token in an async value if any function takes or returns async types; make an async token with cuasyncStreamToken", nil
	case name == "gpu-to-llvm" && l.Module.Find(allocatesInSpace) != nil:
		op := l.Module.Find(allocatesInSpace)
		return whyUnsupported(op), op
	case name == "convert-math-to-funcs" && said("does not reference a valid function"):
		return "MLIR cannot lower math.ipowi beside powers in a gpu.module; write the kernel as a gpu.launch", nil
	case name == "sparsification-and-bufferization" && l.Module.Find(choosesSparse) != nil, said("'sparse_tensor.binary'") && said("arith.select"):
		return "MLIR cannot pass a sparse tensor through arith.select or around a loop of branches; use scf.if, scf.for or scf.while", nil
	case name == "sparsification-and-bufferization" && said("is not equivalent to the corresponding iter bbArg"):
		return "in a module with sparse tensors, a loop can replace the dense tensor that it carries only if its shape is constant; make that tensor the outs of the last operation, or keep it in a memref", nil
	case said("op was not bufferized"):
		return "MLIR cannot turn the tensors of this operation into buffers; give it memrefs, or call the function directly if it is an indirect call", nil
	case said("'llvm.cmpxchg' op operand"):
		return "MLIR lowers memref.generic_atomic_rmw only for integers; use memref.atomic_rmw, or keep the float's bits in an integer", nil
	case said("is not supported on sm_"), name == "gpu-module-to-binary" && said("Cannot select"):
		return "the kernel uses an instruction that " + l.Chip + " lacks; name a newer chip with --chip", l.unselectedOp(failure)
	}
	if op := l.Module.Find(func(op *mlirtext.Op) bool { return whyMisplaced(op) != "" }); op != nil {
		return whyMisplaced(op), op
	}
	if failure.Signal != 0 {
		if op := l.crashingOp(ctx, pass); op != nil {
			return whyUnsupported(op), op
		}
	}
	return "", nil
}

// choosesSparse reports whether op is a branch with a sparse tensor, or what is left of one.
func choosesSparse(op *mlirtext.Op) bool { return op.Is("cf.", "ub.poison") && op.Mentions("#sparse") }

var memorySpace = regexp.MustCompile(`, (\d+( : i\d+)?|#gpu\.address_space<\w+>)>$`)

func allocatesInSpace(op *mlirtext.Op) bool {
	return op.Is("gpu.alloc") && slices.ContainsFunc(op.Parts().ResultTypes, memorySpace.MatchString)
}

var unselected = regexp.MustCompile(`Cannot select: intrinsic %llvm\.(nvvm\.\w+)`)

// unselectedOp returns the first operation of the family that LLVM could not compile.
func (l Lowering) unselectedOp(failure *toolchain.Failure) *mlirtext.Op {
	match := unselected.FindStringSubmatch(failure.Output)
	return l.Module.Find(func(op *mlirtext.Op) bool { return match != nil && op.Is(match[1], match[1]+".") })
}

// whyMisplaced returns why op cannot be where it is, if so.
func whyMisplaced(op *mlirtext.Op) string {
	switch {
	case op.Is("vector.print") && op.OnDevice():
		return "vector.print calls a library on the host; in a kernel, use gpu.printf"
	case loops.IsWorkgroupAllocation(op) && !op.OnDevice():
		return "only a kernel has workgroup memory; leave the space out on the host"
	case op.Is("gpu.printf") && !op.OnDevice():
		return "gpu.printf works only in a kernel; on the host, use vector.print"
	case op.OnDevice() && (streams.IsQueued(op) || op.Is("async.", "gpu.launch", "gpu.host_register", "gpu.host_unregister", "gpu.set_default_device")):
		return "only the host can run this operation; move it out of the kernel"
	case op.Is("gpu.subgroup_mma_extract_thread_local", "gpu.subgroup_mma_insert_thread_local"):
		return "MLIR lowers this operation only for SPIR-V; store the matrix to workgroup memory, or use nvgpu.mma.sync, whose fragments are vectors"
	}
	return ""
}

// whyUnsupported returns the limit that MLIR is known to put on an operation.
func whyUnsupported(op *mlirtext.Op) string {
	switch {
	case op.Is("gpu.memset"):
		return "MLIR lowers gpu.memset only for contiguous memrefs of 16- or 32-bit integers or floats; fill the buffer in a kernel"
	case op.Is("gpu.memcpy", "gpu.alloc", "gpu.dealloc"):
		return "MLIR lowers this operation only for memrefs with the identity layout and no memory space; copy a view through a plain buffer"
	case op.Is("vector.extract", "vector.insert"):
		return "MLIR lowers a dynamic position only in a vector's last dimension; flatten the vector with vector.shape_cast, or go through a memref"
	case op.Is("vector.scatter", "vector.expandload", "vector.compressstore"):
		return "MLIR lowers this operation only for one dimension and a contiguous memref; flatten the vectors with vector.shape_cast"
	case op.Is("vector.contract"):
		return "MLIR lowers a kind other than add only for a product of matrices; multiply with arith, and use vector.multi_reduction"
	case op.Is("vector.load", "vector.store", "vector.maskedload", "vector.maskedstore", "vector.gather"):
		return "MLIR lowers this operation only for a memref whose last stride is 1; use vector.transfer_read or vector.transfer_write"
	case op.Is("vector.mask"):
		return "MLIR lowers a mask only around a transfer, a gather, a contraction or a reduction; use arith.select"
	case op.Is("async.runtime.create", "async.runtime.load", "async.runtime.store"):
		return "an async value can hold only a type that converts to LLVM, such as a number, a vector or a memref"
	}
	return ""
}

var tinyFloat = regexp.MustCompile(`f[468]E\d`)

// whyUnlowered returns why an operation is known to be left behind.
func whyUnlowered(op *mlirtext.Op) string {
	if why := cmp.Or(whyMisplaced(op), whyUnsupported(op)); why != "" {
		return why
	}
	switch dialect, _, _ := strings.Cut(op.Name, "."); {
	case op.Is(mlirtext.CastName):
		return "two passes converted a type differently, or none converts it"
	case op.Is("arith.", "math.") && tinyFloat.MatchString(op.Head):
		return "MLIR's conversion to LLVM has no arithmetic on floats of 8 bits or fewer; use f16 or bf16"
	case op.Is("gpu.", "nvgpu.") && !op.OnDevice():
		return "this operation has no meaning on the host; make its function private if only kernels call it, or move it into a kernel"
	case !op.Is("arith.", "async.", "cf.", "func.", "gpu.", "index.", "linalg.", "math.", "memref.", "nvgpu.", "scf.", "vector."):
		return "cuasync has no passes for the " + dialect + " dialect; lower it with mlir-opt first, and pipe the result in"
	}
	return ""
}
