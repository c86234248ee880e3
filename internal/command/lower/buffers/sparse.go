package buffers

import (
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// This file says what each operation does with a sparse tensor, or with a view: a memref
// or a dense tensor that shows one of the sparse tensor's buffers.

func isSparseTensor(kind string) bool { return isTensor(kind) && !isDenseTensor(kind) }

// effect is what an operation does with one of its operands.
type effect int

const (
	unknown effect = iota // it may keep the memory, or free it
	ignores               // it needs only the sizes, which are not in memory
	reads
	writes  // through a view
	renames // its result shows the same memory
	passes  // to a function of the module
	takes   // it changes the tensor or hands it on, so the tensor lives on under another name
	frees
)

// operand is one use of a value.
type operand struct {
	op    *mlirtext.Op
	index int
}

// usesOf returns the places where a value is an operand.
func usesOf(v value) (uses []operand) {
	for _, user := range slices.Compact(slices.Clone(v.Users)) {
		for i, name := range user.Operands() {
			if name == v.Name {
				uses = append(uses, operand{user, i})
			}
		}
	}
	return uses
}

// sparseUse follows the sparse tensors of a module.
type sparseUse struct {
	*mlirtext.Module
	functions map[string]*mlirtext.Op // that have a body
	onlyRead  map[value]bool          // false while the answer is being found, which ends a recursion
	unordered bool                    // a conversion may sort a tensor in place
}

func newSparseUse(m *mlirtext.Module) *sparseUse {
	s := &sparseUse{Module: m, functions: map[string]*mlirtext.Op{}, onlyRead: map[value]bool{}, unordered: strings.Contains(m.String(), "nonordered")}
	for function := range m.Ops("func.func") {
		if function.HasBody() && !isStandIn(function.Symbol()) {
			s.functions[function.Symbol()] = function
		}
	}
	return s
}

// controlFlow holds the operations that pass tensors into and out of their regions.
var controlFlow = []string{"scf.for", "scf.while", "scf.if", "scf.index_switch", "scf.execute_region", "sparse_tensor.foreach"}

func givesView(op *mlirtext.Op) bool {
	return op.Is("sparse_tensor.values", "sparse_tensor.positions", "sparse_tensor.coordinates", "sparse_tensor.coordinates_buffer")
}

// makesSparse reports whether a sparse result of op has memory of its own.
func makesSparse(op *mlirtext.Op) bool {
	if !op.Is("sparse_tensor.convert") {
		return isStandIn(op.Callee()) || op.Is("tensor.empty", "bufferization.alloc_tensor", "sparse_tensor.new", "sparse_tensor.concatenate")
	}
	p := op.Parts()
	from, to := mlirtext.ParseShaped(p.OperandTypes[0]), mlirtext.ParseShaped(p.ResultTypes[0])
	return !slices.Equal(from.Extras, to.Extras) || from.Element != to.Element
}

// isOutput reports whether an operand of a linalg operation is among its outs.
func isOutput(use operand) bool {
	segments := use.op.Parts().Integers("operandSegmentSizes")
	return len(segments) != 2 || use.index >= segments[0]
}

// effectOf returns what a use does with a sparse tensor or a view. If it renames or passes
// the value, next is the new name.
func (s *sparseUse) effectOf(use operand, v value) (e effect, next value) {
	switch callee := s.functions[use.op.Callee()]; {
	case use.op.OnDevice():
	case use.op.Is("func.call") && callee != nil:
		arguments, _ := callee.Arguments()
		return passes, s.Value(arguments[use.index])
	case isSparseTensor(v.Type()):
		e = effectOnTensor(use)
	default:
		e = effectOnView(use)
	}
	if e == renames {
		next = s.Value(use.op.Results()[0])
	}
	return e, next
}

func effectOnTensor(use operand) effect {
	switch op := use.op; {
	case op.Is("tensor.dim"):
		return ignores
	case op.Is("bufferization.dealloc_tensor"):
		return frees
	case op.Is("linalg.") && !isOutput(use), op.Is("sparse_tensor.foreach") && use.index == 0, makesSparse(op),
		op.Is("sparse_tensor.number_of_entries", "sparse_tensor.print", "sparse_tensor.out", "sparse_tensor.lvl", "sparse_tensor.disassemble",
			"sparse_tensor.expand", "sparse_tensor.slice.offset", "sparse_tensor.slice.stride", "tensor.reshape", "tensor.expand_shape", "tensor.collapse_shape"):
		return reads
	case givesView(op), op.Is("sparse_tensor.load") && !op.Mentions("hasInserts"),
		op.Is("sparse_tensor.convert", "sparse_tensor.reinterpret_map", "tensor.cast", "tensor.extract_slice", "tensor.pad"):
		return renames
	case op.EndsBlock && len(op.Successors()) == 0 && (op.Parent.Is(controlFlow...) || op.Is("func.return")), op.Is(controlFlow...),
		op.Is("linalg.", "tensor.insert", "sparse_tensor.load", "sparse_tensor.compress", "sparse_tensor.reorder_coo"):
		return takes
	}
	return unknown
}

func effectOnView(use operand) effect {
	switch op := use.op; {
	case op.Is("memref.cast", "memref.subview", "memref.reinterpret_cast", "memref.expand_shape", "memref.collapse_shape",
		"bufferization.to_tensor", "tensor.cast", "tensor.extract_slice"):
		return renames
	case op.Is("memref.load", "memref.dim", "affine.load", "vector.load", "vector.transfer_read", "tensor.extract", "tensor.dim"),
		op.Is("linalg.") && !isOutput(use), op.Is("memref.copy") && use.index == 0, strings.HasPrefix(op.Callee(), "printMemref"):
		return reads
	case op.Is("memref.store", "affine.store") && use.index > 0, op.Is("memref.copy", "linalg.", "vector.") && len(op.Results()) == 0 && !op.EndsBlock:
		return writes
	}
	return unknown
}

// endOf returns the operation behind which a user of v is done with it: the user itself, or
// the await of the tasks around it. It returns nil if one of those is not seen to be awaited.
func (s *sparseUse) endOf(user *mlirtext.Op, v value) *mlirtext.Op {
	end := user
	for outer := user.Parent; outer != nil && !v.DefinedIn(outer); outer = outer.Parent {
		if startsWork(outer) {
			if end = awaitOf(s.Module, outer, v); end == nil {
				return nil
			}
		}
	}
	return end
}

// isOnlyRead reports whether all users of v read it, and are done when its function returns.
func (s *sparseUse) isOnlyRead(v value) bool {
	if _, known := s.onlyRead[v]; !known {
		s.onlyRead[v] = false
		s.onlyRead[v] = !slices.ContainsFunc(usesOf(v), func(use operand) bool {
			e, next := s.effectOf(use, v)
			read := e == ignores || e == reads || next != nil && s.isOnlyRead(next)
			return !read || s.endOf(use.op, v) == nil || s.unordered && use.op.Is("sparse_tensor.convert")
		})
	}
	return s.onlyRead[v]
}

func freeTensor(name, kind string, at *mlirtext.Op) string {
	return mlirtext.Parts{Name: "bufferization.dealloc_tensor", Operands: []string{name}, OperandTypes: []string{kind}, Location: at.Loc()}.String()
}

// copyForTask gives a task its own copy of a sparse tensor, and returns the name of that. It
// returns "" if the task may use the tensor itself: nothing changes it and the task is awaited,
// or the task manages its memory.
func (s *sparseUse) copyForTask(calls *standIns, task *mlirtext.Op, v value, outside, inside *mlirtext.Code) string {
	manages := func(use operand) bool {
		e, next := s.effectOf(use, v)
		return task.Holds(use.op) && (e == frees || givesView(use.op) && next != nil && !s.isOnlyRead(next))
	}
	if s.isOnlyRead(v) || slices.ContainsFunc(usesOf(v), manages) {
		return ""
	}
	snapshot := calls.add(cloneStandIn, outside, task, v.Type(), v.Name)
	// The second copy belongs to the task's block, as any tensor that is made there.
	name := calls.add(cloneStandIn, inside, task, v.Type(), snapshot)
	inside.Add("%s", freeTensor(snapshot, v.Type(), task))
	return name
}
