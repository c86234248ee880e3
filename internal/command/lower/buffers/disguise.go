package buffers

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// MLIR's pass frees every buffer that a function allocates or gets from a call. It
// refuses operations whose effects it does not know, tasks among them, and programs
// that free anything themselves. So it sees a module in which those are casts, which
// it takes to do nothing, and in which only the buffers that are ours to free are
// allocated. An operation with a region becomes a memref.alloca_scope and such a cast.

const (
	nameMark       = "cuasync.name"
	propertiesMark = "cuasync.properties"
	attributesMark = "cuasync.attributes"
	voidMark       = "cuasync.void"      // the cast's result is only there because it needs one
	regionMark     = "cuasync.region"    // numbers a region, and the cast that it belongs to
	argumentsMark  = "cuasync.arguments" // the cast stands for its region's arguments
	keptMark       = "cuasync.kept"      // on a memref.dealloc that the pass did not add
	endMark        = "cuasync.end"       // the cast stands for its block's terminator
)

// Disguise prepares a module for ownership-based-buffer-deallocation.
func (o *Owner) Disguise(e *mlirtext.Editor) {
	f := newFlow(e.Module, o.fresh)
	escaped, unavailable := o.escaped(f), o.notOursToFree(f)
	for number, op := range e.InnerFirst() {
		if function := op.Function(); function == nil || !function.Is("func.func") {
			continue
		}
		c, p := e.Code("disguised", op), op.Parts()
		switch results := f.results(op); {
		case isSnapshotFree(op) && escaped.holdsAny(f.operands(op)):
			e.Set(op, "")
		case op.Is("memref.dealloc"):
			e.Set(op, disguised(c, p.With(keptMark)).String())
		case op.EndsBlock, op.Is("scf.", "arith.", "memref.alloca_scope"), op.Is("vector.") && !op.HasBody():
		case op.HasBody():
			disguiseRegion(e, c, op, number)
		case o.obtains(op) && !unavailable.holdsAny(results):
		case op.Is("memref.") && len(results) > 0 && !op.Is("memref.alloc", "memref.realloc"): // a view
		case op.Tail != "": // its region is empty
			e.Set(op, disguised(c, p).With(regionMark).String())
		default:
			e.Set(op, disguised(c, p).String())
		}
	}
}

func disguised(c *mlirtext.Code, p mlirtext.Parts) mlirtext.Parts {
	properties, attributes := p.Dictionaries()
	cast := mlirtext.Cast(p.Results, p.Operands, p.OperandTypes, p.ResultTypes, p.Location)
	cast.Attributes = fmt.Sprintf(" {%s = %q, %s = {%s}, %s = {%s}}", nameMark, p.Name, propertiesMark, properties, attributesMark, attributes)
	if len(p.Results) == 0 {
		cast.Results, cast.ResultTypes = []string{c.Fresh()}, []string{"i1"}
		return cast.With(voidMark)
	}
	return cast
}

func disguiseRegion(e *mlirtext.Editor, c *mlirtext.Code, op *mlirtext.Op, number int) {
	if len(op.Blocks) > 1 {
		return // the pass says whether it knows the operation
	}
	mark, ops := fmt.Sprint(regionMark, " = ", number), op.Blocks[0].Ops
	c.Add(`"memref.alloca_scope"() ({`)
	if names, types := op.Arguments(); len(names) > 0 {
		c.Add("%s", mlirtext.Cast(names, nil, nil, types, c.Location).With(argumentsMark))
	}
	c.Add("%s\n%s", e.Text(ops[:len(ops)-1]...), disguised(c, op.Blocks[0].Last().Parts()).With(endMark))
	c.Do(`"memref.alloca_scope.return"() : () -> ()`)
	c.Do("}) {%s} : () -> ()", mark)
	c.Add("%s", disguised(c, op.Parts()).With(mark))
	e.Set(op, c.String())
}

// Reveal undoes [Owner.Disguise]. The pass also copies a buffer that a function returns
// and does not own; where the source returns a memref, that copy is taken out again.
func (o *Owner) Reveal(e *mlirtext.Editor) {
	owners := map[string]*mlirtext.Op{} // of each numbered region; they come first here
	for _, op := range e.InnerFirst(mlirtext.CastName, "memref.alloca_scope", "bufferization.clone") {
		p := op.Parts()
		number, hasRegion := p.Attribute(regionMark)
		switch {
		case op.Is("bufferization.clone"):
			if function := op.Function(); function.Is("func.func") && !o.fresh[function.Symbol()] {
				e.Set(op, mlirtext.Cast(p.Results, p.Operands, p.OperandTypes, p.ResultTypes, p.Location).String())
			}
		case op.Is("memref.alloca_scope"):
			if hasRegion {
				e.Set(owners[number], revealed(owners[number]).Around(revealRegion(e, op)))
				e.Set(op, "")
			}
		case number != "":
			owners[number] = op
		case hasRegion:
			e.Set(op, revealed(op).Around(""))
		case op.Mentions(nameMark):
			e.Set(op, revealed(op).String())
		}
	}
}

func revealed(cast *mlirtext.Op) mlirtext.Parts {
	p := cast.Parts()
	inside := func(mark string) string {
		value, _ := p.Attribute(mark)
		return value[1 : len(value)-1]
	}
	if _, void := p.Attribute(voidMark); void {
		p.Results, p.ResultTypes = nil, nil
	}
	p.Name, p.Attributes = inside(nameMark), mlirtext.JoinDictionaries(inside(propertiesMark), inside(attributesMark))
	return p
}

// revealRegion returns the block of a disguised region. Its own terminator goes behind the
// frees that the pass added.
func revealRegion(e *mlirtext.Editor, region *mlirtext.Op) string {
	var label, terminator string
	var ops []*mlirtext.Op
	for _, op := range region.Blocks[0].Ops {
		switch {
		case op.Mentions(argumentsMark):
			// A block's arguments cannot have the names that results have.
			p := op.Parts()
			names := e.Code("argument", region).Names(len(p.Results))
			label = mlirtext.Label(names, p.ResultTypes) + "\n" + mlirtext.Cast(p.Results, names, p.ResultTypes, p.ResultTypes, p.Location).String()
		case op.Mentions(endMark):
			terminator = e.Text(op)
		case op.EndsBlock:
		// Some regions may not hold even the idle operations that the pass adds to every block.
		case op.Is("bufferization.dealloc") && len(op.Operands()) == 0, op.Is("arith.constant") && len(e.Value(op.Results()[0]).Users) == 0:
		default:
			ops = append(ops, op)
		}
	}
	return label + "\n" + e.Text(ops...) + "\n" + terminator
}
