package lower

import (
	"fmt"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// decompositions holds the transform steps for operations that no pass lowers.
var decompositions = []struct {
	op    string
	when  func(*mlirtext.Op) bool // nil for always
	steps string
}{
	{"linalg.softmax", nil, `
		%softmax = transform.structured.match ops{["linalg.softmax"]} in %root : (!transform.any_op) -> !transform.any_op
		transform.structured.decompose_interface %softmax : (!transform.any_op) -> !transform.any_op`},
	{"linalg.pack", nil, `
		%pack = transform.structured.match ops{["linalg.pack"]} in %root : (!transform.any_op) -> !transform.op<"linalg.pack">
		transform.structured.lower_pack %pack : (!transform.op<"linalg.pack">)
			-> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transform.op<"linalg.transpose">)`},
	{"linalg.unpack", nil, `
		%unpack = transform.structured.match ops{["linalg.unpack"]} in %root : (!transform.any_op) -> !transform.op<"linalg.unpack">
		transform.structured.lower_unpack %unpack : (!transform.op<"linalg.unpack">)
			-> (!transform.op<"tensor.empty">, !transform.op<"linalg.transpose">,
				!transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">)`},
	{"vector.scan", nil, vectorPatterns("scan", "lower_scan")},
	{"vector.multi_reduction", inKernelModule, vectorPatterns("multi_reduction", "lower_multi_reduction")},
	{"vector.mask", inKernelModule, vectorPatterns("mask", "lower_masked_transfers")},
	{"vector.contract", contractsOtherwise, vectorPatterns("contract", `lower_contraction lowering_strategy = "outerproduct"`)},
}

// inKernelModule reports whether op is where MLIR's pass for it does not go.
func inKernelModule(op *mlirtext.Op) bool { return op.Inside("gpu.module") != nil }

// contractsOtherwise reports whether a vector.contract combines with something else than a sum.
func contractsOtherwise(op *mlirtext.Op) bool { return !op.Mentions("#vector.kind<add>") }

// vectorPatterns returns steps that apply patterns to the functions that hold an operation.
func vectorPatterns(op, patterns string) string {
	return fmt.Sprintf(`
		%%%[1]s = transform.structured.match ops{["vector.%[1]s"]} in %%root : (!transform.any_op) -> !transform.any_op
		%%%[1]s_users = transform.get_parent_op %%%[1]s {isolated_from_above, deduplicate} : (!transform.any_op) -> !transform.any_op
		transform.apply_patterns to %%%[1]s_users { transform.apply_patterns.vector.%[2]s } : !transform.any_op`, op, patterns)
}

// decompose rewrites those operations through a transform script of its own.
func (j *Job) decompose() error {
	var steps strings.Builder
	for _, d := range decompositions {
		if j.holds(func(op *mlirtext.Op) bool {
			return op.Is(d.op) && (d.when == nil || d.when(op))
		}) {
			steps.WriteString(d.steps)
		}
	}
	if steps.Len() == 0 {
		return nil
	}
	return j.rewrite("a transform script is added for operations that no pass lowers", func(e *mlirtext.Editor) {
		appendToModule(e, `
			module attributes {transform.with_named_sequence} {
			transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {`+steps.String()+`
			transform.yield } }`)
	}, interpretSchedule, eraseSchedule)
}
