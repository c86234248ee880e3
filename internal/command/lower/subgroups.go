package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

const warpSize = 32

// expandSubgroups computes a warp's size, index and count from the thread's place
// in its block, which is cut into warps in the order x, y, z. PTX's own %warpid
// names a slot of the multiprocessor, and may change.
func (j *job) expandSubgroups() error {
	j.repair("the size, index and count of subgroups are computed from the thread's place in its block", func(op *mlirtext.Op, number int) string {
		if !op.Is("gpu.subgroup_size", "gpu.subgroup_id", "gpu.num_subgroups") || !onDevice(op) {
			return op.Head
		}
		p := op.Parts()
		c := indexCode{stem: fmt.Sprintf("%%subgroup%d", number), location: p.Location}
		p.Name, p.Attributes = "arith.constant", indexValue(warpSize)
		if op.Is("gpu.subgroup_size") {
			return p.String()
		}
		size := c.constant(warpSize)
		p.Attributes, p.OperandTypes = "", []string{"index", "index"}
		if op.Is("gpu.subgroup_id") {
			p.Name, p.Operands = "arith.divui", []string{c.threadIndex(), size}
		} else {
			p.Name, p.Operands = "arith.ceildivui", []string{c.threadCount(), size}
		}
		return strings.Join(append(c.lines, p.String()), "\n")
	})
	return nil
}

// indexCode collects operations on indices. Its methods return a result's name.
type indexCode struct {
	stem, location string
	lines          []string
}

func (c *indexCode) emit(name, attributes string, operands ...string) string {
	result, index := fmt.Sprint(c.stem, "_", len(c.lines)), []string{"index"}
	c.lines = append(c.lines, mlirtext.Parts{
		Results: []string{result}, Name: name, Operands: operands, Attributes: attributes,
		OperandTypes: slices.Repeat(index, len(operands)), ResultTypes: index, Location: c.location,
	}.String())
	return result
}

func indexValue(n int) string { return fmt.Sprintf(" <{value = %d : index}>", n) }

func (c *indexCode) constant(n int) string { return c.emit("arith.constant", indexValue(n)) }

func (c *indexCode) along(name, dimension string) string {
	return c.emit(name, " <{dimension = #gpu<dim "+dimension+">}>")
}

func (c *indexCode) timesBlock(value, dimension string) string {
	return c.emit("arith.muli", "", value, c.along("gpu.block_dim", dimension))
}

func (c *indexCode) threadIndex() string {
	index := c.along("gpu.thread_id", "z")
	for _, dimension := range []string{"y", "x"} {
		index = c.emit("arith.addi", "", c.timesBlock(index, dimension), c.along("gpu.thread_id", dimension))
	}
	return index
}

func (c *indexCode) threadCount() string {
	return c.timesBlock(c.timesBlock(c.along("gpu.block_dim", "z"), "y"), "x")
}
