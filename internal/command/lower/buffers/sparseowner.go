package buffers

import (
	"slices"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// sparseOwners says who frees each sparse tensor of a module. Most values own their memory.
// The rest are borrowed, or belong to the program.
type sparseOwners struct {
	*sparseUse
	whole   bool    // see [FreeSparse]
	tensors []value // every sparse value, in the order of the text
	// taken holds the values that something takes or frees, under any of their names. A
	// function owns such an argument, and so does the result of a renaming.
	taken values
	// programs holds the values whose memory may be used where the command cannot follow
	// it. They are left as the program wrote them, with its own frees.
	programs values
	// assembled holds those that may be the result of a sparse_tensor.assemble, which
	// only borrows the buffers of dense tensors.
	assembled values
}

func newSparseOwners(m *mlirtext.Module, whole bool) *sparseOwners {
	s := &sparseOwners{sparseUse: newSparseUse(m), whole: whole}
	for op := range m.Ops() {
		if function := op.Function(); !isStandIn(op.Symbol()) && (function == nil || !isStandIn(function.Symbol())) {
			s.tensors = append(s.tensors, s.definedBy(op)...)
		}
	}
	var taken []value
	earlier := edges{}
	for _, v := range s.tensors {
		for _, use := range usesOf(v) {
			if e, next := s.effectOf(use, v); e == takes || e == frees {
				taken = append(taken, v)
			} else if next != nil {
				earlier[next] = append(earlier[next], v)
			}
		}
	}
	s.taken = reach(taken, earlier)
	shared, lost := s.follow()
	s.programs = reach(lost, shared)
	s.assembled = reach(slices.DeleteFunc(slices.Clone(s.tensors), func(v value) bool { return !v.Op.Is("sparse_tensor.assemble") }), shared)
	return s
}

// definedBy returns the sparse tensors among the results of op and the arguments of its blocks.
func (s *sparseOwners) definedBy(op *mlirtext.Op) (list []value) {
	names := op.Results()
	for _, block := range op.Blocks {
		arguments, _ := block.Arguments()
		names = append(names, arguments...)
	}
	for _, name := range names {
		if v := s.Value(name); (v.IsArgument() || op.Mentions("#sparse")) && isSparseTensor(v.Type()) {
			list = append(list, v)
		}
	}
	return list
}

// follow returns the values whose memory the command loses sight of, and edges from each
// value to those that belong to the program if it does.
func (s *sparseOwners) follow() (shared edges, lost []value) {
	shared = edges{}
	join := func(a, b value) { shared[a], shared[b] = append(shared[a], b), append(shared[b], a) }
	calls := map[*mlirtext.Op][]*mlirtext.Op{}
	for call := range s.Ops("func.call") {
		calls[s.functions[call.Callee()]] = append(calls[s.functions[call.Callee()]], call)
	}
	explained, seen := values{}, values{}
	for pending := slices.Clone(s.tensors); len(pending) > 0; pending = pending[1:] {
		v := pending[0]
		if seen[v] {
			continue
		}
		seen[v] = true
		for _, use := range usesOf(v) {
			e, next := s.effectOf(use, v)
			if e == unknown || e != ignores && s.endOf(use.op, v) == nil {
				lost = append(lost, v)
			}
			var later []value
			switch {
			case e == passes && !s.taken[next]:
				shared[next], pending = append(shared[next], v), append(pending, next)
			case next != nil:
				later, pending = []value{next}, append(pending, next)
			case e == takes && use.op.Is("func.return"):
				// A function that takes no tensor over makes a new one for each caller.
				function := use.op.Parent
				for _, call := range calls[function] {
					if result := s.Value(call.Results()[use.index]); s.taken.holdsAny(s.definedBy(function)) {
						join(v, result)
					} else {
						shared[v] = append(shared[v], result)
					}
				}
			case e == takes && use.op.EndsBlock:
				later = s.definedBy(use.op.Parent)
			case e == takes:
				later = s.definedBy(use.op)
			}
			for _, other := range later {
				join(v, other)
				explained[other] = true
			}
		}
	}
	for _, v := range s.tensors {
		switch op := v.Op; {
		case op.OnDevice(), v.IsArgument() && !v.Block.Ops[0].InEntryBlock:
			lost = append(lost, v)
		case op.Is("func.func"):
			// A caller outside the module does not know that it gives its tensor away.
			if s.taken[v] && (!s.whole && !op.IsPrivate() || op.Mentions("llvm.emit_c_interface")) {
				lost = append(lost, v)
			}
		case !explained[v] && !makesSparse(op) && !op.Is("sparse_tensor.assemble") && (!op.Is("func.call") || s.functions[op.Callee()] == nil):
			lost = append(lost, v)
		}
	}
	return shared, lost
}

// owns reports whether the command must see to it that v is either taken or freed.
func (s *sparseOwners) owns(v value) bool {
	if s.programs[v] || v.Op.Is("sparse_tensor.assemble") {
		return false
	}
	renamed := !v.IsArgument() && len(v.Op.Operands()) > 0 && !v.Op.Is("func.call") && effectOnTensor(operand{v.Op, 0}) == renames
	return s.taken[v] || !renamed && !v.Op.Is("func.func")
}

// isTaking reports whether a use needs a tensor of its own.
func (s *sparseOwners) isTaking(use operand, v value) bool {
	e, next := s.effectOf(use, v)
	return e == takes || s.taken[next]
}
