// Package streams puts the host's GPU operations into the form that MLIR's gpu-to-llvm
// accepts, in which each takes exactly one GPU token and gives one. That token becomes
// the operation's stream.
package streams

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

const (
	// Token is the type of a GPU token.
	Token = "!gpu.async.token"
	// TokenInValue is the type in which a GPU token passes between tasks.
	TokenInValue = "!async.value<" + Token + ">"
)

// IsSharedAlloc reports whether op allocates host_shared memory, which needs no stream.
func IsSharedAlloc(op *mlirtext.Op) bool { return op.Is("gpu.alloc") && op.Mentions("hostShared") }

// queued holds the operations that are queued on a stream. From the sixth on they call cuSPARSE.
var queued = []string{
	"gpu.alloc", "gpu.dealloc", "gpu.memcpy", "gpu.memset", "gpu.launch_func",
	"gpu.create_dn_tensor", "gpu.destroy_dn_tensor", "gpu.create_coo", "gpu.create_coo_aos", "gpu.create_csr", "gpu.create_csc",
	"gpu.create_bsr", "gpu.create_2to4_spmat", "gpu.destroy_sp_mat", "gpu.spmat_get_size", "gpu.set_csr_pointers",
	"gpu.spmv_buffer_size", "gpu.spmv", "gpu.spmm_buffer_size", "gpu.spmm", "gpu.sddmm_buffer_size", "gpu.sddmm",
	"gpu.spgemm_create_descr", "gpu.spgemm_destroy_descr", "gpu.spgemm_work_estimation_or_compute", "gpu.spgemm_copy",
}

// IsQueued reports whether op is a GPU operation that the host queues on a stream.
func IsQueued(op *mlirtext.Op) bool { return op.Is(queued...) }

// IsLacking reports whether op needs a stream, and does not take one token and give one.
func IsLacking(op *mlirtext.Op) bool {
	if !IsQueued(op) || IsSharedAlloc(op) {
		return false
	}
	taken, gives := tokensOf(op.Parts())
	if op.Is("gpu.launch_func") && taken == 0 {
		return false // it makes its own stream
	}
	return taken != 1 || !gives
}

// tokensOf returns how many tokens a GPU operation takes, which lead its operands,
// and whether it gives one.
func tokensOf(op mlirtext.Parts) (taken int, gives bool) {
	for taken < len(op.OperandTypes) && op.OperandTypes[taken] == Token {
		taken++
	}
	return taken, slices.Contains(op.ResultTypes, Token)
}

var firstSegment = regexp.MustCompile(`(operandSegmentSizes = array<i32: )\d+`)

// Give joins an operation's tokens into a new one for it to take. If the
// operation was synchronous, the host then waits for it. The result replaces the
// operation's first line, and the number makes its new names unique.
func Give(op *mlirtext.Op, number int) string {
	if !IsLacking(op) {
		return op.Head
	}
	p := op.Parts()
	taken, gives := tokensOf(p)
	token := []string{Token}
	join := mlirtext.Parts{
		Results: []string{fmt.Sprintf("%%stream%d", number)}, Name: "gpu.wait", Operands: p.Operands[:taken],
		OperandTypes: p.OperandTypes[:taken], ResultTypes: token, Location: p.Location,
	}
	p.Operands = slices.Concat(join.Results, p.Operands[taken:])
	p.OperandTypes = slices.Concat(token, p.OperandTypes[taken:])
	p.Attributes = firstSegment.ReplaceAllString(p.Attributes, "${1}1")
	if gives {
		return fmt.Sprint(join, "\n", p)
	}
	wait := mlirtext.Parts{Name: "gpu.wait", Operands: []string{fmt.Sprintf("%%done%d", number)}, OperandTypes: token, Location: p.Location}
	p.Results, p.ResultTypes = append(p.Results, wait.Operands...), append(p.ResultTypes, Token)
	return fmt.Sprint(join, "\n", p, "\n", wait)
}
