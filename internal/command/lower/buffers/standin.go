package buffers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// MLIR's pass for sparse tensors erases each bufferization.dealloc_tensor of one, and cannot
// copy one whose levels are permuted. So frees and copies cross it as calls, whose tensors it
// replaces by their buffers. The bodies of the callees only tell its analysis what is read.

const (
	standInPrefix = "cuasync.sparse."
	freePrefix    = standInPrefix + "free."
	clonePrefix   = standInPrefix + "clone."
)

// standIn returns a new name for a function.
func (s *sparseUse) standIn(prefix string) string {
	name := fmt.Sprint(prefix, len(s.functions))
	s.functions[name] = nil
	return name
}

// clone adds a copy of a sparse tensor, and returns its name.
func (s *sparseUse) clone(e *mlirtext.Editor, c *mlirtext.Code, at *mlirtext.Op, tensor, kind string) string {
	name, results := s.standIn(clonePrefix), c.Names(2)
	e.Before(at.Function(), fmt.Sprintf(`func.func private @%s.new() -> %s
		func.func private @%[1]s(%%old: %[2]s) -> (%[2]s, index) {
		%%new = func.call @%[1]s.new() : () -> %[2]s
		%%read = sparse_tensor.number_of_entries %%old : %[2]s
		func.return %%new, %%read : %[2]s, index }`, name, kind))
	c.Do("%sfunc.call @%s(%s) : (%s) -> (%[4]s, index)", mlirtext.Assignment(results), name, tensor, kind)
	return results[0]
}

// HideSparseFrees turns the frees of sparse tensors into calls.
func HideSparseFrees(e *mlirtext.Editor) {
	s, assembles := newSparseUse(e.Module), e.Has("sparse_tensor.assemble")
	for op := range e.Ops("bufferization.dealloc_tensor") {
		p := op.Parts()
		// An assembled tensor only borrows its buffers.
		if !isSparseTensor(p.OperandTypes[0]) || assembles && !op.Mentions(ownFreeMark) {
			continue
		}
		name := s.standIn(freePrefix)
		p.Name, p.Attributes = "func.call", " <{callee = @"+name+"}>"
		e.Set(op, p.String())
		e.Before(op.Function(), fmt.Sprintf("func.func private @%s(%%old: %s) { func.return }", name, p.OperandTypes[0]))
	}
}

// ExpandStandIns turns the calls that stand for frees and copies into those of their buffers.
func ExpandStandIns(e *mlirtext.Editor) {
	for op := range e.Ops("func.call", "func.func") {
		if !strings.HasPrefix(op.Callee()+op.Symbol(), standInPrefix) {
			continue
		}
		c, p := e.Code("buffers", op), op.Parts()
		isClone := strings.HasPrefix(op.Callee(), clonePrefix) && len(p.Operands) > 0
		for i, kind := range p.OperandTypes {
			if isClone {
				p.Operands[i] = copyOf(c, p.Operands[i], kind)
			} else if strings.HasPrefix(kind, "memref<") {
				c.Do("memref.dealloc %s : %s", p.Operands[i], kind)
			}
		}
		if isClone {
			c.Add("%s", mlirtext.Cast(p.Results, append(slices.Clip(p.Operands), c.Index(0)), p.ResultTypes, p.ResultTypes, p.Location))
		}
		e.Set(op, c.String())
	}
}
