package buffers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// MLIR's pass for sparse tensors erases each bufferization.dealloc_tensor of one, cannot copy
// one whose levels are permuted, and never frees a copy that it makes. So frees and copies
// cross that pass as calls of stand-in functions. The pass replaces the tensors of a call by
// their buffers, and [ExpandStandIns] then replaces the call. A stand-in's body never runs:
// it only tells the pass's analysis what is read, and which result is which argument.

const standInPrefix = "cuasync.sparse."

// standIn is a kind of such function. In its definition, NAME is its name and TYPE that of its arguments.
type standIn struct {
	name, definition string
	results          []string
}

const readsAndGivesNew = `func.func private @NAME.new() -> TYPE
	func.func private @NAME(%old: TYPE) -> (TYPE, index) {
	%new = func.call @NAME.new() : () -> TYPE
	%read = sparse_tensor.number_of_entries %old : TYPE
	func.return %new, %read : TYPE, index }`

var (
	freeStandIn  = standIn{"free", "func.func private @NAME(%old: TYPE) { func.return }", nil}
	cloneStandIn = standIn{"clone", readsAndGivesNew, []string{"TYPE", "index"}}
	// moveStandIn gives its argument, which the analysis takes for a new tensor.
	moveStandIn = standIn{"move", readsAndGivesNew, []string{"TYPE", "index"}}
	// replaceStandIn gives its second argument, which the analysis takes for the first.
	replaceStandIn = standIn{"replace", "func.func private @NAME(%old: TYPE, %new: TYPE) -> TYPE { func.return %old : TYPE }", []string{"TYPE"}}
	// anchorStandIn gives its argument, which is no tensor. No pass moves a call out of a loop.
	anchorStandIn = standIn{"anchor", "func.func private @NAME(TYPE) -> TYPE", []string{"TYPE"}}
	// markStandIn does nothing; see [KeepBlocksApart].
	markStandIn = standIn{"mark", "func.func private @NAME()", nil}
)

func isStandIn(function string) bool { return strings.HasPrefix(function, standInPrefix) }

// standIns adds calls of stand-ins to a module, and defines each stand-in once.
type standIns struct {
	editor  *mlirtext.Editor
	first   int // is above the number of each stand-in that the module already has
	defined map[standInKey]string
}

type standInKey struct {
	module     *mlirtext.Op
	name, kind string
}

func newStandIns(e *mlirtext.Editor) *standIns {
	return &standIns{editor: e, first: len(e.InnerFirst("func.func")), defined: map[standInKey]string{}}
}

// add adds a call to the code, which goes into the same module as at. It returns the first result.
func (s *standIns) add(which standIn, c *mlirtext.Code, at *mlirtext.Op, kind string, operands ...string) string {
	key := standInKey{at.Inside("builtin.module"), which.name, kind}
	if s.defined[key] == "" {
		s.defined[key] = fmt.Sprint(standInPrefix, which.name, ".", s.first+len(s.defined))
		s.editor.Before(key.module.Blocks[0].Ops[0], strings.NewReplacer("NAME", s.defined[key], "TYPE", kind).Replace(which.definition))
	}
	call := mlirtext.Parts{
		Results: c.Names(len(which.results)), Name: "func.call", Operands: operands, Attributes: " <{callee = @" + s.defined[key] + "}>",
		OperandTypes: slices.Repeat([]string{kind}, len(operands)), Location: c.Location,
	}
	for _, result := range which.results {
		call.ResultTypes = append(call.ResultTypes, strings.Replace(result, "TYPE", kind, 1))
	}
	c.Add("%s", call)
	return append(call.Results, "")[0]
}

// mark adds a call that no other block has, since its callee is defined for that code alone.
func (s *standIns) mark(c *mlirtext.Code, at *mlirtext.Op) { s.add(markStandIn, c, at, c.Stem) }

// KeepBlocksApart puts a mark in each block that a branch leads to and that has a sparse tensor. MLIR would merge
// blocks that differ only in their sparse tensors, and then fail on the branches that pass those.
func KeepBlocksApart(e *mlirtext.Editor) {
	calls, marked := newStandIns(e), map[*mlirtext.Block]bool{}
	for user := range e.Ops() {
		if !user.Mentions("#sparse") || user.OnDevice() {
			continue
		}
		for op := user; op != nil; op = op.Parent {
			if !op.InEntryBlock && !marked[op.Block] {
				c := e.Code("mark", op)
				calls.mark(c, op)
				e.Before(op.Block.Ops[0], c.String())
				marked[op.Block] = true
			}
		}
	}
}

// ExpandStandIns goes after the pass for sparse tensors. It removes the stand-ins, and does
// with the buffers of each call what the call stood for.
func ExpandStandIns(e *mlirtext.Editor) {
	for op := range e.Ops("func.call", "func.func") {
		if isStandIn(op.Symbol()) {
			e.Set(op, "")
		}
		if !isStandIn(op.Callee()) || isStandIn(op.Function().Symbol()) {
			continue
		}
		c, p := e.Code("buffers", op), op.Parts()
		which, _, _ := strings.Cut(strings.TrimPrefix(op.Callee(), standInPrefix), ".")
		for i, kind := range p.OperandTypes {
			if which == cloneStandIn.name {
				p.Operands[i] = copyOf(c, p.Operands[i], kind)
			} else if which == freeStandIn.name && strings.HasPrefix(kind, "memref<") {
				c.Do("memref.dealloc %s : %s", p.Operands[i], kind)
			}
		}
		if which == cloneStandIn.name || which == moveStandIn.name {
			p.Operands = append(p.Operands, c.Index(0))
		}
		if len(p.Results) > 0 {
			c.Add("%s", mlirtext.Cast(p.Results, p.Operands[len(p.Operands)-len(p.Results):], p.ResultTypes, p.ResultTypes, p.Location))
		}
		e.Set(op, c.String())
	}
}
