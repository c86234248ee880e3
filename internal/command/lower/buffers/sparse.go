package buffers

import (
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// A sparse tensor becomes several buffers that move as they grow, which the pass for frees
// cannot follow. So it is freed while it is still a tensor, with bufferization.dealloc_tensor.

func isSparseTensor(kind string) bool { return isTensor(kind) && !isDenseTensor(kind) }

// sparseUse says what becomes of the sparse tensors of a module.
type sparseUse struct {
	*mlirtext.Module
	functions map[string]*mlirtext.Op
	// Each holds false while its answer is being found, which ends a recursion.
	onlyRead, owned map[value]bool
	unordered       bool // a conversion may sort a tensor in place
}

func newSparseUse(m *mlirtext.Module) *sparseUse {
	s := &sparseUse{
		Module: m, functions: map[string]*mlirtext.Op{}, onlyRead: map[value]bool{}, owned: map[value]bool{},
		unordered: strings.Contains(m.String(), "nonordered"),
	}
	for function := range m.Ops("func.func") {
		if function.HasBody() {
			s.functions[function.Symbol()] = function
		}
	}
	return s
}

func givesView(op *mlirtext.Op) bool {
	return op.Is("sparse_tensor.values", "sparse_tensor.positions", "sparse_tensor.coordinates", "sparse_tensor.coordinates_buffer",
		"memref.cast", "memref.subview")
}

// converts reports whether op is a conversion whose result has memory of its own.
func (s *sparseUse) converts(op *mlirtext.Op) bool {
	if !op.Is("sparse_tensor.convert") {
		return false
	}
	p := op.Parts()
	from, to := mlirtext.ParseShaped(p.OperandTypes[0]).Extras, mlirtext.ParseShaped(p.ResultTypes[0]).Extras
	return !slices.Equal(from, to) && (len(from) == 0 || len(to) == 0 || !s.unordered)
}

// reads reports whether op leaves a sparse tensor, or a view of one, as it is, and keeps no part of it.
func (s *sparseUse) reads(op *mlirtext.Op, v value) bool {
	operands := op.Operands()
	switch {
	case givesView(op):
		return s.isOnlyRead(s.Value(op.Results()[0]))
	case op.Is("linalg."):
		segments := op.Parts().Integers("operandSegmentSizes")
		return len(segments) == 2 && !slices.Contains(operands[segments[0]:], v.Name)
	case op.Is("sparse_tensor.foreach"):
		return !slices.Contains(operands[1:], v.Name)
	case op.Is("func.call"):
		callee := s.functions[op.Callee()]
		if callee == nil {
			return false
		}
		arguments, _ := callee.Arguments()
		for i, operand := range operands {
			if operand == v.Name && !s.isOnlyRead(s.Value(arguments[i])) {
				return false
			}
		}
		return true
	}
	return s.converts(op) || op.Is("sparse_tensor.number_of_entries", "sparse_tensor.print", "sparse_tensor.out", "sparse_tensor.lvl",
		"sparse_tensor.concatenate", "tensor.dim", "bufferization.alloc_tensor", "memref.load", "memref.dim", "vector.load", "vector.transfer_read")
}

// isOnlyRead reports whether all users of v read it, and are done when its function returns.
func (s *sparseUse) isOnlyRead(v value) bool {
	if _, known := s.onlyRead[v]; !known {
		s.onlyRead[v] = false
		s.onlyRead[v] = !slices.ContainsFunc(v.Users, func(user *mlirtext.Op) bool { return !s.reads(user, v) || s.endOf(user, v) == nil })
	}
	return s.onlyRead[v]
}

// endOf returns the operation behind which a user of v is done with it, or nil.
func (s *sparseUse) endOf(user *mlirtext.Op, v value) *mlirtext.Op {
	end := user
	for outer := user; outer != nil && !v.DefinedIn(outer); outer = outer.Parent {
		if startsWork(outer) {
			if end = awaitOf(s.Module, outer, v); end == nil {
				return nil
			}
		}
	}
	return end
}

// lastRead returns the operation of a block behind which nothing uses v or a view of it, or nil.
func (s *sparseUse) lastRead(v value, block *mlirtext.Block) *mlirtext.Op {
	last := v.Op.In(block)
	for _, user := range v.Users {
		end := s.endOf(user, v).In(block)
		if end != nil && givesView(user) {
			end = s.lastRead(s.Value(user.Results()[0]), block)
		}
		if end == nil || end.EndsBlock {
			return nil
		}
		if last.Precedes(end) {
			last = end
		}
	}
	return last
}

// takesOver reports whether all other users of v read it, and are done before op.
func (s *sparseUse) takesOver(op *mlirtext.Op, v value) bool {
	others := slices.DeleteFunc(slices.Clone(v.Users), func(user *mlirtext.Op) bool {
		return user.Precedes(op) && !givesView(user) && s.reads(user, v)
	})
	return len(others) == 1
}

// origin follows v back through insertions and loops, as long as each takes over the
// tensor that it changes, and returns the first tensor. That is in the same block as v.
func (s *sparseUse) origin(v value) value {
	op, from := v.Op, -1
	index := slices.Index(op.Results(), v.Name)
	switch {
	case v.IsArgument():
	case op.Is("sparse_tensor.load"):
		from = 0
	case op.Is("tensor.insert"):
		from = 1
	case op.Is("linalg."):
		from = len(op.Operands()) - len(op.Results()) + index
	case op.Is("scf.for"):
		arguments, _ := op.Arguments()
		yielded := s.Value(op.Blocks[0].Last().Operands()[index])
		if len(yielded.Users) == 1 && s.origin(yielded).Name == arguments[1+index] {
			from = 3 + index
		}
	}
	if from >= 0 {
		if before := s.Value(op.Operands()[from]); before.Block == v.Block && s.takesOver(op, before) {
			return s.origin(before)
		}
	}
	return v
}

// isOwned reports whether v has memory that its block made and that no other tensor has.
func (s *sparseUse) isOwned(v value) bool {
	if _, known := s.owned[v]; !known {
		s.owned[v] = false
		s.owned[v] = s.isNew(s.origin(v))
	}
	return s.owned[v]
}

func (s *sparseUse) isNew(v value) bool {
	switch op := v.Op; {
	case v.IsArgument():
		return false
	case op.Is("func.call"):
		return strings.HasPrefix(op.Callee(), clonePrefix) || s.returnsNew(s.functions[op.Callee()], slices.Index(op.Results(), v.Name))
	case op.Is("sparse_tensor.new"), s.converts(op) && isSparseTensor(op.Parts().OperandTypes[0]):
		// MLIR may move these out of a loop, which would then free one tensor many times.
		loop := op.Inside("scf.for", "scf.while", "scf.parallel", "scf.forall", "affine.for", "affine.parallel")
		return loop == nil || s.Value(op.Operands()[0]).DefinedIn(loop) && s.isOwned(s.Value(op.Operands()[0]))
	default:
		return s.converts(op) || op.Is("tensor.empty", "bufferization.alloc_tensor", "sparse_tensor.concatenate")
	}
}

// returnsNew reports whether a result of a function is always a tensor that only the caller has.
func (s *sparseUse) returnsNew(function *mlirtext.Op, index int) bool {
	return function != nil && !slices.ContainsFunc(function.Blocks, func(block *mlirtext.Block) bool {
		end := block.Last()
		if !end.Is("func.return") {
			return false
		}
		v := s.Value(end.Operands()[index])
		others := slices.DeleteFunc(slices.Clone(v.Users), func(user *mlirtext.Op) bool { return s.reads(user, v) && s.endOf(user, v) != nil })
		return len(others) != 1 || !s.isOwned(v)
	})
}

// FreeSparse frees each sparse tensor that a block makes, and then only reads.
func FreeSparse(e *mlirtext.Editor) {
	s := newSparseUse(e.Module)
	for op := range e.Ops() {
		if !op.Mentions("#sparse") || op.OnDevice() {
			continue
		}
		for _, name := range op.Results() {
			v := e.Value(name)
			// A tensor that nothing uses is removed, unless a function makes it.
			if !isSparseTensor(v.Type()) || len(v.Users) == 0 && !op.Is("func.call") || !s.isOwned(v) || !s.isOnlyRead(v) {
				continue
			}
			if last := s.lastRead(v, v.Block); last != nil {
				e.After(last, freeTensor(name, v.Type(), op))
			}
		}
	}
}

// ownFreeMark is on each bufferization.dealloc_tensor that the source does not hold.
const ownFreeMark = "cuasync.own"

func freeTensor(name, kind string, at *mlirtext.Op) string {
	return mlirtext.Parts{Name: "bufferization.dealloc_tensor", Operands: []string{name}, OperandTypes: []string{kind}, Location: at.Loc()}.With(ownFreeMark).String()
}

// copyForTask gives a task its own copy of a sparse tensor, and returns the name of that. It
// returns "" if the task may use the tensor itself: nothing changes it and the task is awaited,
// or the task manages its memory.
func (s *sparseUse) copyForTask(e *mlirtext.Editor, task *mlirtext.Op, v value, outside, inside *mlirtext.Code) string {
	writers := slices.DeleteFunc(slices.Clone(v.Users), func(user *mlirtext.Op) bool { return !task.Holds(user) || s.reads(user, v) })
	if s.isOnlyRead(v) || slices.ContainsFunc(writers, func(op *mlirtext.Op) bool { return givesView(op) || op.Is("bufferization.dealloc_tensor") }) {
		return ""
	}
	snapshot := s.clone(e, outside, task, v.Name, v.Type())
	// The second copy belongs to the task's block, as any tensor that is made there.
	name := s.clone(e, inside, task, snapshot, v.Type())
	inside.Add("%s", freeTensor(snapshot, v.Type(), task))
	return name
}
