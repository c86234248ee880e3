package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// MLIR's pass for gpu.warp_execute_on_lane_0 enters only a func.func. The globals that
// it declares in the top module, unseen by a gpu.module, are replaced in exchange.go.

func isWarpRegion(op *mlirtext.Op) bool {
	return op.Is("gpu.warp_execute_on_lane_0", "vector.warp_execute_on_lane_0")
}

// lowerWarpRegions turns the regions that lane 0 runs into branches.
func (j *Job) lowerWarpRegions() error {
	if !j.holds(isWarpRegion) {
		return nil
	}
	if err := j.edit("the body of a gpu.func with a warp region moves to a func.func", moveBodies); err != nil {
		return err
	}
	widths := j.regionWidths()
	const distribute = "test-vector-warp-distribute{rewrite-warp-ops-to-scf-if}"
	// Threads would race to declare the globals.
	flags := []string{"--verify-each=false", "--mlir-disable-threading"}
	if err := j.runWith(flags, onFunctions(distribute), onKernels(onFunctions(distribute))); err != nil {
		return err
	}
	return j.separateBuffers(widths)
}

// moveBodies makes each gpu.func with a warp region call a func.func that has its body.
func moveBodies(e *mlirtext.Editor) {
	for number, function := range e.InnerFirst("gpu.func") {
		if slices.ContainsFunc(function.Nested(), isWarpRegion) {
			e.Set(function, callBody(function, fmt.Sprint("cuasync_body", number)))
		}
	}
}

// callBody returns a gpu.func that only calls the named function, and that function.
func callBody(function *mlirtext.Op, name string) string {
	arguments, types := function.Arguments() // with the workgroup and private buffers
	_, results := function.Signature()
	call := mlirtext.Parts{
		Results: valueNames("result", len(results)), Name: "func.call", Operands: arguments, Attributes: " <{callee = @" + name + "}>",
		OperandTypes: types, ResultTypes: results, Location: function.Loc(),
	}
	leave := mlirtext.Parts{Name: "gpu.return", Operands: call.Results, OperandTypes: results, Location: call.Location}
	return strings.Join([]string{
		function.Head, mlirtext.Label(arguments, types), call.String(), leave.String(), function.Tail,
		defineFunction(name, true, types, results, strings.ReplaceAll(function.Body(), `"gpu.return"(`, `"func.return"(`), call.Location),
	}, "\n")
}
