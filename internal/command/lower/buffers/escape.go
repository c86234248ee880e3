package buffers

import (
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// startsWork reports whether what op does may go on after the next operation starts.
func startsWork(op *mlirtext.Op) bool {
	return op.Is("async.execute", "async.call") ||
		op.Is("gpu.", "func.call") && slices.ContainsFunc(op.Parts().ResultTypes, isPending)
}

// startsWork leaves out the calls whose buffers the flow follows, since it sees the callee's own
// work. It does not see that of a function which the module lacks.
func (f *flow) startsWork(op *mlirtext.Op) bool {
	if !op.Is("func.call") || !startsWork(op) {
		return startsWork(op)
	}
	if f.reachOutside == nil {
		f.reachOutside = reach(f.givenOutside(), f.backward)
	}
	return f.callee(op) == nil || f.reachOutside.holdsAny(f.operands(op))
}

// givenOutside returns the buffers that are passed to code which the module lacks.
func (f *flow) givenOutside() (given []value) {
	for call := range f.Ops("func.call", "func.call_indirect") {
		if f.callee(call) == nil {
			given = append(given, f.operands(call)...)
		}
	}
	return given
}

func isPending(kind string) bool {
	return strings.HasPrefix(kind, "!async.") || kind == "!gpu.async.token"
}

// awaitOf returns an operation behind which the work that op starts has ended, or nil. It
// follows tokens to the tasks, streams and groups that take them. It looks in the block of
// op and, for a group, in those around it in which a value exists, if one is given.
func awaitOf(m *mlirtext.Module, op *mlirtext.Op, used value) *mlirtext.Op {
	var pending, groups []string
	for pending = op.Results(); ; op, pending = op.Parent, groups {
		for seen := map[*mlirtext.Op]bool{}; len(pending) > 0; pending = pending[1:] {
			token := m.Value(pending[0])
			if !isPending(token.Type()) {
				continue
			}
			for _, user := range token.Users {
				if user.Block != op.Block || !op.Precedes(user) || seen[user] {
					continue
				}
				switch seen[user] = true; {
				case user.Is("async.await", "async.await_all"), user.Is("gpu.wait") && len(user.Results()) == 0:
					return user
				case user.Is("async.add_to_group") && user.Operands()[0] == token.Name:
					groups, pending = append(groups, user.Operands()[1]), append(pending, user.Operands()[1])
				case user.Is("async.execute", "gpu."):
					pending = append(pending, user.Results()...)
				default:
					seen[user] = false
				}
			}
		}
		if len(groups) == 0 || used == nil || used.DefinedIn(op.Parent) {
			return nil
		}
	}
}

// storedValue returns the buffer whose address op writes to memory, if any.
func (f *flow) storedValue(op *mlirtext.Op) []value {
	if operands := f.operands(op); op.Is("memref.store", "llvm.store") && len(operands) == 2 {
		return operands[:1]
	}
	return nil
}

// kept returns the buffers that op frees, or to which it may keep a reference that
// the flow does not show.
func (o *Owner) kept(f *flow, op *mlirtext.Op) []value {
	switch {
	case op.Is("memref.dealloc", "memref.realloc", "memref.extract_aligned_pointer_as_index") && !isSnapshotFree(op):
		return f.operands(op)
	case op.Is("memref.store"):
		return f.storedValue(op)
	case op.Is("func.return") && !o.fresh[op.Parent.Symbol()]:
		return f.operands(op)
	case op.Is("func.call") && f.callee(op) == nil && !o.receives(op) && len(f.results(op)) > 0:
		return f.operands(op)
	case op.OnDevice(), op.Is("memref.", "vector.", "arith.", "scf.", "cf.", "func.call", "func.return"),
		op.Is("async.execute", "async.call", "gpu.launch", "gpu.launch_func", "gpu.memcpy", "gpu.memset"):
		return nil
	}
	return f.operands(op)
}

func isSnapshotFree(op *mlirtext.Op) bool {
	return op.Is("memref.dealloc") && op.Mentions(snapshotMark)
}

// escaped returns the buffers that may be used after the block that owns them ends, or
// that the program frees itself.
func (o *Owner) escaped(f *flow) values {
	kept, inTasks := o.escapes(f)
	return reach(append(kept, inTasks...), f.backward)
}

// escapes returns the values through which buffers escape. Those that only a task takes,
// which is not seen to be awaited, are listed apart.
func (o *Owner) escapes(f *flow) (kept, inTasks []value) {
	for op := range f.Ops() {
		// A kernel's buffers are managed memory, and a free of that waits for the kernel.
		if kept = append(kept, o.kept(f, op)...); !f.startsWork(op) || op.Is("gpu.launch", "gpu.launch_func") {
			continue
		}
		var freed []value
		if op.Is("async.execute") {
			for _, inner := range op.Blocks[0].Ops {
				if isSnapshotFree(inner) {
					freed = append(freed, f.operands(inner)...)
				}
			}
		}
		snapshots := reach(freed, f.forward)
		for _, v := range o.held(f, op) {
			switch {
			case snapshots[v] || awaitOf(f.Module, op, v) != nil:
			case op.Is("async.execute"):
				inTasks = append(inTasks, v)
			default:
				kept = append(kept, v)
			}
		}
	}
	return kept, inTasks
}

// held returns the buffers that the work which op starts may use. An async.func has copied
// its tensors when the call returns.
func (o *Owner) held(f *flow, op *mlirtext.Op) []value {
	p, wasTensor := op.Parts(), o.tensorInputs[op.Callee()]
	if !op.Is("async.call") || len(wasTensor) != len(p.Operands) {
		return f.captured(op)
	}
	for i, copied := range wasTensor {
		if copied {
			p.OperandTypes[i] = ""
		}
	}
	return f.buffers(p.Operands, p.OperandTypes)
}
