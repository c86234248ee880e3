// Package loops edits a program's loops: it cuts parallel loops into chunks for the
// workers, turns loops that are mapped to a GPU into kernels, and keeps loops from
// growing the stack.
package loops

import (
	"slices"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// dimension is one induction variable of a loop. Its fields are names of values.
type dimension struct {
	variable, lower, step string
	trips                 string
}

func newDimension(c *mlirtext.Code, variable, lower, upper, step string) dimension {
	span := c.Arith("maxsi", c.Arith("subi", upper, lower), c.Index(0))
	trips := c.Arith("divui", c.Arith("addi", span, c.Arith("subi", step, c.Index(1))), step)
	return dimension{variable, lower, step, trips}
}

// space is the iterations of a loop, numbered so that the last dimension varies fastest.
type space []dimension

func (s space) size(c *mlirtext.Code) string {
	size := c.Index(1)
	for _, d := range s {
		size = c.Arith("muli", size, d.trips)
	}
	return size
}

// bind defines the induction variables of the iteration with a number.
func (s space) bind(c *mlirtext.Code, number string) {
	for i, d := range slices.Backward(s) {
		trip := number
		if i > 0 {
			trip, number = c.Arith("remui", number, d.trips), c.Arith("divui", number, d.trips)
		}
		c.Do("%s = arith.addi %s, %s : index", d.variable, d.lower, c.Arith("muli", trip, d.step))
	}
}

// body returns the operations of a loop, less its terminator.
func body(loop *mlirtext.Op) []*mlirtext.Op {
	ops := loop.Blocks[0].Ops
	return ops[:len(ops)-1]
}
