package collectives

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// combiner writes the reduction of two values, and returns its result.
type combiner func(a, b string) string

// named returns the combiner that the op attribute names.
func (c Code) named(p mlirtext.Parts) combiner {
	attribute, _ := p.Attribute("op")
	name, kind := enumCase(attribute), p.ResultTypes[0]
	switch {
	case (name == "add" || name == "mul") && mlirtext.IsFloat(mlirtext.ParseShaped(kind).Element):
		name += "f"
	case name == "add" || name == "mul" || name == "and" || name == "or" || name == "xor":
		name += "i"
	}
	return func(a, b string) string { return c.Let("arith.%s %s, %s : %s", name, a, b, kind) }
}

// fromRegion returns the combiner that an operation's region holds.
func (c Code) fromRegion(e *mlirtext.Editor, op *mlirtext.Op) combiner {
	names, types := op.Arguments()
	for _, block := range op.Blocks {
		if yield := block.Last().Parts(); yield.Name == "gpu.yield" {
			yield.Name = "scf.yield"
			e.Set(block.Last(), yield.String())
		}
	}
	return func(a, b string) string {
		result := c.Fresh()
		c.Add("%s = scf.execute_region -> %s {", result, types[0])
		c.Alias(names[0], a, types[0])
		c.Alias(names[1], b, types[1])
		for i, block := range op.Blocks {
			if i > 0 {
				c.Add("%s", block.Label)
			}
			c.Add("%s", e.Text(block.Ops...))
		}
		c.Do("}")
		return result
	}
}

// towardsFirst reduces each cluster of size lanes, stride apart, into its first lane. In a
// whole warp every lane gets the result, but in a short one some lack a partner.
func (c Code) towardsFirst(value, kind string, size, stride int, combine combiner) string {
	lanes := c.lanes()
	for offset := stride; offset < min(size*stride, warpSize); offset *= 2 {
		other, next := c.shuffle("xor", value, kind, c.i32(offset), lanes), c.Fresh()
		c.Add("%s = scf.if %s -> (%s) {", next, other[1], kind)
		c.Yield([]string{combine(value, other[0])}, []string{kind})
		c.Add("} else {")
		c.Yield([]string{value}, []string{kind})
		c.Do("}")
		value = next
	}
	return value
}

func (c Code) subgroupReduce(p mlirtext.Parts) string {
	kind, size, stride := p.ResultTypes[0], integer(p, "cluster_size", warpSize), integer(p, "cluster_stride", 1)
	total := c.towardsFirst(p.Operands[0], kind, size, stride, c.named(p))
	first := c.Let("arith.andi %s, %s : i32", c.lane(), c.i32(^((size - 1) * stride)))
	return c.shuffle("idx", total, kind, first, c.lanes())[0]
}

// allReduce has each warp store its total, and then each thread combine those. The second
// barrier keeps a loop's next pass from overwriting what is being read.
func (c Code) allReduce(e *mlirtext.Editor, op *mlirtext.Op) string {
	p := op.Parts()
	kind, combine := p.ResultTypes[0], c.named(p)
	if op.HasBody() {
		combine = c.fromRegion(e, op)
	}
	buffer := fmt.Sprintf("memref<%dx%s, 3>", warpSize, kind)
	totals, total := c.Let("memref.alloc() : %s", buffer), c.towardsFirst(p.Operands[0], kind, warpSize, 1, combine)
	c.Add("scf.if %s {", c.Let("arith.cmpi eq, %s, %s : i32", c.lane(), c.i32(0)))
	c.Do("memref.store %s, %s[%s] : %s", total, totals, c.warp(), buffer)
	c.Do("}")
	c.Do("gpu.barrier")
	load := func(warp string) string { return c.Let("memref.load %s[%s] : %s", totals, warp, buffer) }
	result := c.For(c.Index(1), c.warps(), []string{load(c.Index(0))}, p.ResultTypes, func(warp string, total []string) []string {
		return []string{combine(total[0], load(warp))}
	})
	c.Do("gpu.barrier")
	return result[0]
}
