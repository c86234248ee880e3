// Package collectives expands the operations in which the threads of a warp or a block
// work together, into shuffles of 32 bits, barriers and workgroup memory.
//
// MLIR's own patterns for them take only some types, assume whole warps, and in
// gpu.all_reduce read workgroup memory while another warp writes it.
package collectives

import (
	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

const warpSize = 32

// IsExpanded reports whether [Expand] replaces an operation.
func IsExpanded(op *mlirtext.Op) bool {
	if op.Is("gpu.shuffle") {
		kind := op.Parts().ResultTypes[0]
		return kind != "i32" && kind != "f32"
	}
	return op.Is("gpu.subgroup_size", "gpu.subgroup_id", "gpu.num_subgroups",
		"gpu.subgroup_reduce", "gpu.all_reduce", "gpu.rotate", "gpu.subgroup_broadcast")
}

// Expand replaces those operations in every kernel.
func Expand(e *mlirtext.Editor) {
	for _, op := range e.InnerFirst("gpu.") {
		if !IsExpanded(op) || !op.OnDevice() {
			continue
		}
		c, p := Code{e.Code("warp", op)}, op.Parts()
		var results []string
		switch op.Name {
		case "gpu.subgroup_size":
			results = []string{c.Index(warpSize)}
		case "gpu.subgroup_id":
			results = []string{c.warp()}
		case "gpu.num_subgroups":
			results = []string{c.warps()}
		case "gpu.subgroup_reduce":
			results = []string{c.subgroupReduce(p)}
		case "gpu.all_reduce":
			results = []string{c.allReduce(e, op)}
		case "gpu.subgroup_broadcast":
			results = []string{c.broadcast(p)}
		case "gpu.rotate":
			results = c.rotate(p)
		default:
			mode, _ := p.Attribute("mode")
			results = c.shuffle(enumCase(mode), p.Operands[0], p.ResultTypes[0], p.Operands[1], p.Operands[2])
		}
		c.Add("%s", mlirtext.Cast(p.Results, results, p.ResultTypes, p.ResultTypes, p.Location))
		e.Set(op, c.String())
	}
}

// Code collects a kernel's operations. Its methods return a result's name.
type Code struct{ *mlirtext.Code }

// Thread returns the thread's place in its block, which is cut into warps in the order
// x, y, z. PTX's own %warpid names a slot of the multiprocessor, and may change.
func (c Code) Thread() string {
	index := c.Let("gpu.thread_id z")
	for _, axis := range []string{"y", "x"} {
		index = c.Arith("addi", c.Arith("muli", index, c.Let("gpu.block_dim %s", axis)), c.Let("gpu.thread_id %s", axis))
	}
	return index
}

func (c Code) threads() string {
	return c.Arith("muli", c.Arith("muli", c.Let("gpu.block_dim z"), c.Let("gpu.block_dim y")), c.Let("gpu.block_dim x"))
}

func (c Code) warp() string { return c.Arith("divui", c.Thread(), c.Index(warpSize)) }

func (c Code) warps() string {
	return c.Arith("divui", c.Arith("addi", c.threads(), c.Index(warpSize-1)), c.Index(warpSize))
}

func (c Code) i32(n int) string { return c.Let("arith.constant %d : i32", n) }

func (c Code) narrow(index string) string { return c.Let("arith.index_cast %s : index to i32", index) }

// lane returns the thread's place in its warp, as an i32.
func (c Code) lane() string { return c.narrow(c.Arith("remui", c.Thread(), c.Index(warpSize))) }

// lanes returns the size of the thread's warp, as an i32. A block's last warp may be short.
func (c Code) lanes() string {
	return c.narrow(c.Arith("minui", c.Arith("subi", c.threads(), c.Arith("muli", c.warp(), c.Index(warpSize))), c.Index(warpSize)))
}
