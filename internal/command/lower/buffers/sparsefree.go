package buffers

import (
	"maps"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// A sparse tensor becomes several buffers that move as they grow, which MLIR's pass for frees
// cannot follow. So its frees are placed while it is still a tensor, by one rule: on every
// path, a value that owns its memory is either taken by its last use or freed behind it. Any
// other use that takes a tensor gets a copy.

// FreeSparse places those frees and copies, as stand-ins. The program's own frees go, unless
// the tensor belongs to the program. The module is whole if nothing outside calls its public
// functions, other than its entry and those with an interface for C.
func FreeSparse(e *mlirtext.Editor, whole bool) {
	f := sparseFrees{
		sparseOwners: newSparseOwners(e.Module, whole), editor: e, calls: newStandIns(e),
		moved: map[operand]bool{}, names: map[value]string{}, onEdges: map[*mlirtext.Op]map[*mlirtext.Block][]value{},
	}
	var starts []func()
	for _, v := range f.tensors {
		f.names[v] = v.Name
		// MLIR's analysis must add no copies of its own. It would if it saw a function or a loop write
		// to its argument, or a write to the result of an operation that it does not know.
		if hidden := v.IsArgument() || f.taken[v] && v.Op.Is(unanalysed...); !hidden || f.programs[v] {
			continue
		}
		c := e.Code("own", v.Op)
		if f.names[v] = f.calls.add(moveStandIn, c, v.Op, v.Type(), v.Name); v.IsArgument() {
			starts = append(starts, func() { e.Before(v.Block.Ops[0], c.String()) })
		} else {
			e.After(v.Op, c.String())
		}
	}
	for _, v := range f.tensors {
		if f.owns(v) {
			f.endLife(v)
		}
	}
	for op := range e.Ops() {
		if op.Mentions("#sparse") {
			f.giveOperands(op)
		}
		f.splitEdges(op)
	}
	for _, start := range starts {
		start()
	}
}

// unanalysed holds the operations with a sparse result that bufferization does not know.
var unanalysed = []string{"sparse_tensor.reinterpret_map", "sparse_tensor.reorder_coo", "sparse_tensor.compress"}

// RemapsProgramsTensor reports whether a sparse_tensor.reinterpret_map takes a tensor that
// belongs to the program. [FreeSparse] leaves that to MLIR's analysis, which cannot see through it.
func RemapsProgramsTensor(m *mlirtext.Module, whole bool) bool {
	if !m.Has("sparse_tensor.reinterpret_map") {
		return false
	}
	s := newSparseOwners(m, whole)
	return m.Find(func(op *mlirtext.Op) bool {
		return op.Is("sparse_tensor.reinterpret_map") && s.programs[m.Value(op.Operands()[0])]
	}) != nil
}

type sparseFrees struct {
	*sparseOwners
	editor  *mlirtext.Editor
	calls   *standIns
	moved   map[operand]bool                             // the uses that take a tensor itself, and no copy
	names   map[value]string                             // under which each tensor is used from now on
	onEdges map[*mlirtext.Op]map[*mlirtext.Block][]value // what dies between a branch and each target
}

// need is an operation up to which a tensor must stay alive. If it takes the tensor, use says how.
type need struct {
	until *mlirtext.Op
	use   operand
}

// needsOf returns the needs of v, and of the views and names that borrow from it.
func (f *sparseFrees) needsOf(v value) (needs []need) {
	for _, use := range usesOf(v) {
		switch e, next := f.effectOf(use, v); {
		case e == ignores, e == frees:
		case f.isTaking(use, v):
			needs = append(needs, need{f.endOf(use.op, v), use})
		default:
			if needs = append(needs, need{until: f.endOf(use.op, v)}); e == renames {
				needs = append(needs, f.needsOf(next)...)
			}
		}
	}
	return needs
}

// endLife ends the life of v on each path through the blocks of its region.
func (f *sparseFrees) endLife(v value) {
	needs, region := f.needsOf(v), v.Block.Last().Parent
	live := map[*mlirtext.Block]bool{} // at its start
	for count := -1; count != len(live); {
		count = len(live)
		for _, block := range slices.Backward(region.Blocks) {
			needed := slices.ContainsFunc(needs, func(n need) bool { return n.until.In(block) != nil })
			if block != v.Block && (needed || slices.ContainsFunc(block.Last().Targets(), func(b *mlirtext.Block) bool { return live[b] })) {
				live[block] = true
			}
		}
	}
	for _, block := range region.Blocks {
		if block != v.Block && !live[block] {
			continue
		}
		branch, targets := block.Last(), block.Last().Targets()
		if !slices.ContainsFunc(targets, func(b *mlirtext.Block) bool { return live[b] }) {
			f.endIn(block, v, needs)
			continue
		}
		if f.onEdges[branch] == nil {
			f.onEdges[branch] = map[*mlirtext.Block][]value{}
		}
		for _, target := range targets {
			if !live[target] && !slices.Contains(f.onEdges[branch][target], v) {
				f.onEdges[branch][target] = append(f.onEdges[branch][target], v)
			}
		}
	}
}

// endIn ends the life of v in a block, behind which nothing needs it.
func (f *sparseFrees) endIn(block *mlirtext.Block, v value, needs []need) {
	var last *mlirtext.Op
	if block == v.Block && !v.IsArgument() {
		last = v.Op
	}
	for _, n := range needs {
		if op := n.until.In(block); op != nil && (last == nil || last.Precedes(op)) {
			last = op
		}
	}
	if last == nil {
		f.editor.Before(block.Ops[0], f.free(v, block.Ops[0]))
		return
	}
	needs = slices.DeleteFunc(slices.Clone(needs), func(n need) bool { return n.until.In(block) != last })
	switch {
	case len(needs) > 0 && !slices.ContainsFunc(needs, func(n need) bool { return n.use.op != last }):
		f.moved[needs[0].use] = true
	case last.Is("scf.if", "scf.index_switch") && len(last.Blocks) > 1 &&
		slices.ContainsFunc(needs, func(n need) bool { return n.use.op != nil }):
		for _, branch := range last.Blocks {
			f.endIn(branch, v, needs)
		}
	default:
		f.editor.After(last, f.free(v, last))
	}
}

func (f *sparseFrees) free(v value, at *mlirtext.Op) string {
	c := f.editor.Code("free", at)
	f.calls.add(freeStandIn, c, at, v.Type(), f.names[v])
	return c.String()
}

// giveOperands gives op each of its sparse tensors under its new name, or a copy.
func (f *sparseFrees) giveOperands(op *mlirtext.Op) {
	c, operands := f.editor.Code("given", op), op.Operands()
	// MLIR may move these out of a loop, which would then free one tensor many times.
	movable := op.Is("sparse_tensor.new", "sparse_tensor.convert") && op.Inside("scf.", "affine.", "sparse_tensor.foreach") != nil
	for i, name := range operands {
		v, use := f.Value(name), operand{op, i}
		switch {
		case op.Is("sparse_tensor.new") && movable:
			operands[i] = f.calls.add(anchorStandIn, c, op, v.Type(), name)
		case f.names[v] == "":
		case op.Is("bufferization.dealloc_tensor"):
			// To convert an unordered tensor, MLIR sorts it in place and frees the result as if that were a copy.
			staged := v.Op.Is("sparse_tensor.reorder_coo") && v.Op.Loc() == op.Loc()
			if f.editor.Set(op, ""); f.programs[v] && !f.assembled[v] && !staged {
				f.editor.Set(op, f.free(v, op))
			}
		case !f.programs[v] && f.isTaking(use, v):
			if operands[i] = f.names[v]; !f.moved[use] && isEmpty(v) {
				operands[i] = emptyLike(c, v)
			} else if !f.moved[use] {
				operands[i] = f.calls.add(cloneStandIn, c, op, v.Type(), f.names[v])
			} else if op.In(v.Block) == nil && !isEmpty(v) {
				// The analysis does not know that blocks exclude each other, and would copy it.
				operands[i] = f.calls.add(moveStandIn, c, op, v.Type(), f.names[v])
			}
			if carried := carriedIn(f.Module, use); carried != nil && carried.Type() == v.Type() {
				operands[i] = f.calls.add(replaceStandIn, c, op, v.Type(), carried.Name, operands[i])
			} else if op.EndsBlock && op.Parent.Is("scf.if", "scf.index_switch") {
				// The analysis would take the tensors of all branches for one, and copy them.
				operands[i] = f.calls.add(moveStandIn, c, op, v.Type(), operands[i])
			}
		case movable && makesSparse(op):
			operands[i] = f.calls.add(moveStandIn, c, op, v.Type(), f.names[v])
		default:
			operands[i] = f.names[v]
		}
	}
	if !slices.Equal(operands, op.Operands()) {
		f.editor.Before(op, c.String())
		f.editor.SetOperands(op, operands)
	}
}

// splitEdges puts a block with frees between a branch and each target that needs one.
func (f *sparseFrees) splitEdges(branch *mlirtext.Op) {
	labels := branch.Successors()
	for _, target := range slices.SortedFunc(maps.Keys(f.onEdges[branch]), func(a, b *mlirtext.Block) int { return strings.Compare(a.Name(), b.Name()) }) {
		c := f.editor.Code("edge", branch)
		_, types := target.Arguments()
		label, names := "^"+c.Fresh()[1:], c.Names(len(types))
		c.Add("%s%s", label, strings.TrimPrefix(mlirtext.Label(names, types), "^bb0"))
		f.calls.mark(c, branch)
		for _, v := range f.onEdges[branch][target] {
			c.Add("%s", f.free(v, branch))
		}
		c.Add("%s", mlirtext.Parts{Name: "cf.br", Operands: names, Attributes: "[" + target.Name() + "]", OperandTypes: types, Location: c.Location})
		f.editor.After(branch, c.String())
		for i := range labels {
			if labels[i] == target.Name() {
				labels[i] = label
			}
		}
		f.editor.Set(branch, strings.Replace(branch.Head, strings.Join(branch.Successors(), ", "), strings.Join(labels, ", "), 1))
	}
}
