package lower

import (
	"strings"

	"github.com/cuasync/cuasync/internal/mlirtext"
)

// decompositions holds the transform steps for operations that no pass lowers.
var decompositions = []struct{ op, steps string }{
	{"linalg.softmax", `
		%softmax = transform.structured.match ops{["linalg.softmax"]} in %root : (!transform.any_op) -> !transform.any_op
		transform.structured.decompose_interface %softmax : (!transform.any_op) -> !transform.any_op`},
	{"linalg.pack", `
		%pack = transform.structured.match ops{["linalg.pack"]} in %root : (!transform.any_op) -> !transform.op<"linalg.pack">
		transform.structured.lower_pack %pack : (!transform.op<"linalg.pack">)
			-> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transform.op<"linalg.transpose">)`},
	{"linalg.unpack", `
		%unpack = transform.structured.match ops{["linalg.unpack"]} in %root : (!transform.any_op) -> !transform.op<"linalg.unpack">
		transform.structured.lower_unpack %unpack : (!transform.op<"linalg.unpack">)
			-> (!transform.op<"tensor.empty">, !transform.op<"linalg.transpose">,
				!transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">)`},
	{"vector.scan", `
		%scan = transform.structured.match ops{["vector.scan"]} in %root : (!transform.any_op) -> !transform.any_op
		%user = transform.get_parent_op %scan {isolated_from_above, deduplicate} : (!transform.any_op) -> !transform.any_op
		transform.apply_patterns to %user { transform.apply_patterns.vector.lower_scan } : !transform.any_op`},
}

// decompose rewrites those operations through a transform script of its own.
func (j *job) decompose() error {
	var steps strings.Builder
	for _, d := range decompositions {
		if j.Module.Has(d.op) {
			steps.WriteString(d.steps)
		}
	}
	if steps.Len() == 0 {
		return nil
	}
	j.repair("a transform script is added for operations that no pass lowers", func(op *mlirtext.Op, _ int) string {
		if op.Parent != nil {
			return op.Head
		}
		return op.Head + `
			module attributes {transform.with_named_sequence} {
			transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {` + steps.String() + `
			transform.yield } }`
	})
	return j.run(interpretSchedule, eraseSchedule)
}
