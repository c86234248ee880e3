package lower

import (
	"fmt"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// MLIR's pass for gpu.warp_execute_on_lane_0 enters only a func.func. The globals that
// it declares in the top module, unseen by a gpu.module, are replaced in exchange.go.

func isWarpRegion(op *mlirtext.Op) bool {
	return op.Is("gpu.warp_execute_on_lane_0", "vector.warp_execute_on_lane_0")
}

func isKernelsWarpRegion(op *mlirtext.Op) bool {
	return isWarpRegion(op) && op.Inside("gpu.func") != nil
}

// lowerWarpRegions turns the regions that lane 0 runs into branches.
func (j *job) lowerWarpRegions() error {
	if !j.holds(isWarpRegion) {
		return nil
	}
	var p plan
	// This lowers gpu.all_reduce while it is still in a gpu.func, as it must be.
	p.add(j.holds(isKernelsWarpRegion) && j.Module.Has("gpu.all_reduce"), "test-gpu-rewrite")
	if err := j.run(p...); err != nil {
		return err
	}
	j.moveBodies()
	widths := j.regionWidths()
	const distribute = "test-vector-warp-distribute{rewrite-warp-ops-to-scf-if}"
	// Threads would race to declare the globals.
	flags := []string{"--verify-each=false", "--mlir-disable-threading"}
	if err := j.runWith(flags, onFunctions(distribute), onKernels(onFunctions(distribute))); err != nil {
		return err
	}
	j.separateBuffers(widths)
	return j.run("canonicalize")
}

// moveBodies makes each gpu.func with a warp region call a func.func that has its body.
func (j *job) moveBodies() {
	m := j.Module
	for number := 0; ; number++ {
		region := m.Find(isKernelsWarpRegion)
		if region == nil {
			j.adopt("the body of a gpu.func with a warp region moves to a func.func", m)
			return
		}
		function := region.Inside("gpu.func")
		m = m.ReplaceOp(function, callBody(function, fmt.Sprint("cuasync_body", number)))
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
