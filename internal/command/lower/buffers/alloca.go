package buffers

import (
	"maps"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// LastingAllocas returns the locations of the stack allocations in loops that may be
// used after their iteration, and so cannot share their memory with the next one.
// The descriptor of an unranked memref is such an allocation too.
func LastingAllocas(m *mlirtext.Module) map[mlirtext.Location]bool {
	var allocas []*mlirtext.Op
	for op := range m.Ops() {
		if AllocatesOnStack(op) && (!op.InEntryBlock || op.Inside("scf.", "affine.") != nil) {
			allocas = append(allocas, op)
		}
	}
	if len(allocas) == 0 {
		return nil
	}
	f := newFlow(m, nil)
	var held []value
	for op := range m.Ops() {
		held = append(held, f.storedValue(op)...)
		if startsWork(op) && awaitOf(m, op, nil) == nil {
			held = append(held, f.captured(op)...)
		}
	}
	lasting, outliving := map[mlirtext.Location]bool{}, reach(held, f.backward)
	for _, op := range allocas {
		carries := func(v value) bool {
			return v.IsArgument() && v.Op.Holds(op) && !op.Precedes(v.Block.Ops[0]) && (v.Op != op.Function() || !v.Block.Ops[0].InEntryBlock)
		}
		if made := f.results(op); outliving.holdsAny(made) || slices.ContainsFunc(slices.Collect(maps.Keys(reach(made, f.forward))), carries) {
			lasting[op.Location()] = true
		}
	}
	return lasting
}

// AllocatesOnStack reports whether op is an alloca, or makes the descriptor of an unranked memref.
func AllocatesOnStack(op *mlirtext.Op) bool {
	return op.Is("memref.alloca", "llvm.alloca") || op.Tail == "" && op.Mentions("memref<*") &&
		slices.ContainsFunc(op.Parts().ResultTypes, func(kind string) bool { return strings.HasPrefix(kind, "memref<*") })
}

// MoveToHeap turns each lasting memref.alloca into a buffer of ours, if that can be freed.
// The others stay on the stack until their function returns. So does one that a kernel is
// given, since a free of host memory does not wait for kernels.
func (o *Owner) MoveToHeap(e *mlirtext.Editor, lasting map[mlirtext.Location]bool) {
	f := newFlow(e.Module, o.fresh)
	escaped, touched, lifeOf := o.escaped(f), reach(f.touched(), f.backward), o.lives(f)
	for op := range e.Ops("memref.alloca") {
		if !lasting[op.Location()] || o.written[op.Location()] || op.OnDevice() || !op.Function().Is("func.func") {
			continue
		}
		if p, v := op.Parts(), f.results(op)[0]; len(mlirtext.ParseShaped(v.Type()).Extras) == 0 && !touched[v] && (!escaped[v] || lifeOf(v) != nil) {
			p.Name = "memref.alloc"
			e.Set(op, p.String())
		}
	}
}
