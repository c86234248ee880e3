package lower

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

const (
	gpuToken    = "!gpu.async.token"
	sharedToken = "!async.value<" + gpuToken + ">"
)

// orderStreams gives each GPU operation the form that gpu-to-llvm accepts, in
// which it takes one token and gives one.
//
// gpu-async-region does that for a synchronous program. It breaks hand-written
// token graphs and host_shared allocations, so there the operations are edited
// one by one.
func (j *Job) orderStreams() error {
	if !j.holds(lacksStream) {
		return nil
	}
	if !j.mentions(gpuToken) && !j.holds(isSharedAlloc) {
		j.queue(plan{onFunctions("gpu-async-region")})
		return nil
	}
	return j.repair("GPU operations without exactly one token get a stream of their own", giveStream)
}

func isSharedAlloc(op *mlirtext.Op) bool { return op.Is("gpu.alloc") && op.Mentions("hostShared") }

// streamOperations are queued on a stream. From the sixth on they call cuSPARSE.
var streamOperations = []string{
	"gpu.alloc", "gpu.dealloc", "gpu.memcpy", "gpu.memset", "gpu.launch_func",
	"gpu.create_dn_tensor", "gpu.destroy_dn_tensor", "gpu.create_coo", "gpu.create_coo_aos", "gpu.create_csr", "gpu.create_csc",
	"gpu.create_bsr", "gpu.create_2to4_spmat", "gpu.destroy_sp_mat", "gpu.spmat_get_size", "gpu.set_csr_pointers",
	"gpu.spmv_buffer_size", "gpu.spmv", "gpu.spmm_buffer_size", "gpu.spmm", "gpu.sddmm_buffer_size", "gpu.sddmm",
	"gpu.spgemm_create_descr", "gpu.spgemm_destroy_descr", "gpu.spgemm_work_estimation_or_compute", "gpu.spgemm_copy",
}

func lacksStream(op *mlirtext.Op) bool {
	if !op.Is(streamOperations...) || isSharedAlloc(op) {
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
	for taken < len(op.OperandTypes) && op.OperandTypes[taken] == gpuToken {
		taken++
	}
	return taken, slices.Contains(op.ResultTypes, gpuToken)
}

var firstSegment = regexp.MustCompile(`(operandSegmentSizes = array<i32: )\d+`)

// giveStream joins an operation's tokens into a new one for it to take. If the
// operation was synchronous, the host then waits for it.
func giveStream(op *mlirtext.Op, number int) string {
	if !lacksStream(op) {
		return op.Head
	}
	p := op.Parts()
	taken, gives := tokensOf(p)
	token := []string{gpuToken}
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
	p.Results, p.ResultTypes = append(p.Results, wait.Operands...), append(p.ResultTypes, gpuToken)
	return fmt.Sprint(join, "\n", p, "\n", wait)
}

// convertSharedTokens lowers the GPU operations ahead of the tasks if GPU tokens
// travel between tasks in values. Only gpu-to-llvm can convert those, and only
// while async.execute still stands.
func (j *Job) convertSharedTokens() error {
	if !j.mentions(sharedToken) {
		return nil
	}
	if err := runStages(j.orderStreams, j.lowerKernels); err != nil {
		return err
	}
	return j.run(append(j.simplifyIndexing(), "gpu-to-llvm")...)
}
