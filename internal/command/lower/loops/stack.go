package loops

import (
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/lower/buffers"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// In MLIR an alloca lasts until the end of its loop's iteration, but in LLVM until its
// function returns, and the conversion leaves it where it is. An alloca of a constant size
// therefore moves to the start of its function, once every pass has added its own. A loop
// with one of another size restores the stack in each iteration.

// Lasting holds the locations of allocas that must stay; see [buffers.LastingAllocas].
type Lasting map[mlirtext.Location]bool

// RestoreStack goes before structured loops become branches.
func (l Lasting) RestoreStack(e *mlirtext.Editor) {
	done := map[*mlirtext.Block]bool{}
	for op := range e.Ops() {
		loop := op.Inside("scf.for", "scf.while", "scf.parallel", "async.execute")
		if loop == nil || loop.Is("async.execute") || !hasDynamicSize(e.Module, op) {
			continue
		}
		for _, block := range loop.Blocks {
			if op.In(block) == nil || done[block] {
				continue
			}
			if done[block] = true; !slices.ContainsFunc(loop.Nested(), l.outlivesRestore) {
				saved := e.Code("stack", loop).Fresh()
				e.Before(block.Last(), restore(saved, loop.Loc()))
				e.Before(block.Ops[0], save(saved, loop.Loc()))
			}
		}
	}
}

func hasDynamicSize(m *mlirtext.Module, op *mlirtext.Op) bool {
	switch {
	case op.Is("llvm.alloca"):
		_, constant := m.Constant(op.Operands()[0])
		return !constant
	case op.Is("memref.alloca"):
		return len(op.Operands()) > 0
	}
	return !op.Is("memref.cast") && buffers.AllocatesOnStack(op)
}

// outlivesRestore reports whether op keeps a loop around it from restoring the stack. A
// coroutine that suspends goes on with another stack, which is empty anyway.
func (l Lasting) outlivesRestore(op *mlirtext.Op) bool {
	return buffers.AllocatesOnStack(op) && l[op.Location()] ||
		op.Is("async.await", "async.await_all") && op.Inside("async.execute", "async.func") != nil ||
		op.Is("async.coro.suspend") ||
		op.Is("scf.condition") && strings.Contains(op.Head, "memref<*")
}

func save(name, location string) string {
	return mlirtext.Parts{Results: []string{name}, Name: "llvm.intr.stacksave", ResultTypes: []string{"!llvm.ptr"}, Location: location}.String()
}

func restore(name, location string) string {
	return mlirtext.Parts{Name: "llvm.intr.stackrestore", Operands: []string{name}, OperandTypes: []string{"!llvm.ptr"}, Location: location}.String()
}

// HoistAllocas goes after the conversion to LLVM. A launch makes its allocas only in the
// translation to LLVM IR, so the stack is restored behind it.
func (l Lasting) HoistAllocas(e *mlirtext.Editor) {
	for function := range e.Ops("llvm.func") {
		for _, block := range repeatingBlocks(function) {
			for _, op := range block.Ops {
				if op.Is("gpu.launch_func") {
					saved := e.Code("stack", op).Fresh()
					e.Before(op, save(saved, op.Loc()))
					e.After(op, restore(saved, op.Loc()))
				} else if op.Is("llvm.alloca") && !hasDynamicSize(e.Module, op) && !l[op.Location()] {
					alloca, count := op.Parts(), e.Value(op.Operands()[0]).Op.Parts()
					count.Results = []string{e.Code("count", op).Fresh()}
					alloca.Operands = count.Results
					e.Set(op, "")
					e.Before(function.Blocks[0].Ops[0], count.String()+"\n"+alloca.String())
				}
			}
		}
	}
}

// repeatingBlocks returns the blocks that a backward branch spans, which include all that
// are in a loop.
func repeatingBlocks(function *mlirtext.Op) (blocks []*mlirtext.Block) {
	numbers := map[string]int{}
	for i, block := range function.Blocks {
		numbers[block.Name()] = i
	}
	earliest := len(function.Blocks)
	for i, block := range slices.Backward(function.Blocks) {
		for _, name := range block.Last().Successors() {
			earliest = min(earliest, numbers[name])
		}
		if earliest <= i {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// HasBranchLoop reports whether the region of an operation loops through branches.
func HasBranchLoop(op *mlirtext.Op) bool { return len(op.Blocks) > 1 && len(repeatingBlocks(op)) > 0 }
