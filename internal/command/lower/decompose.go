package lower

import (
	"fmt"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// decompositions holds the transform steps for operations that no pass lowers.
var decompositions = []struct {
	op      string
	hasPass bool // MLIR has a pass, but it does not enter a gpu.module
	steps   string
}{
	{"linalg.softmax", false, `
		%softmax = transform.structured.match ops{["linalg.softmax"]} in %root : (!transform.any_op) -> !transform.any_op
		transform.structured.decompose_interface %softmax : (!transform.any_op) -> !transform.any_op`},
	{"linalg.pack", false, `
		%pack = transform.structured.match ops{["linalg.pack"]} in %root : (!transform.any_op) -> !transform.op<"linalg.pack">
		transform.structured.lower_pack %pack : (!transform.op<"linalg.pack">)
			-> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transform.op<"linalg.transpose">)`},
	{"linalg.unpack", false, `
		%unpack = transform.structured.match ops{["linalg.unpack"]} in %root : (!transform.any_op) -> !transform.op<"linalg.unpack">
		transform.structured.lower_unpack %unpack : (!transform.op<"linalg.unpack">)
			-> (!transform.op<"tensor.empty">, !transform.op<"linalg.transpose">,
				!transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">)`},
	{"vector.scan", false, vectorPatterns("scan", "lower_scan")},
	{"vector.multi_reduction", true, vectorPatterns("multi_reduction", "lower_multi_reduction")},
	{"vector.mask", true, vectorPatterns("mask", "lower_masked_transfers")},
}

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
			return op.Is(d.op) && (!d.hasPass || op.Inside("gpu.module") != nil)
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
