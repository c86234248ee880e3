package buffers

import (
	"maps"
	"slices"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// The result of a loop or a branch is one of several buffers. If it escapes, or if the
// program frees it, none of them could be freed, since any might be that one. A loop that
// makes a tensor in each iteration would then lose them all. Likewise the results of one call are
// freed together or not at all.

// tensorMerges returns the locations of the loops, branches and selects whose results were
// dense tensors. A copy of such a result is as good as the result, which is not so for a memref.
func tensorMerges(m *mlirtext.Module) map[mlirtext.Location]bool {
	// MLIR may join two choices of a function into one, which has the location of either.
	choosesMemref := map[*mlirtext.Op]bool{}
	for op := range m.Ops("scf.if", "arith.select") {
		choosesMemref[op.Function()] = choosesMemref[op.Function()] || op.Mentions("memref<")
	}
	merges, others := map[mlirtext.Location]bool{}, map[mlirtext.Location]bool{}
	for op := range m.Ops() {
		merge := op.Is("scf.", "affine.", "arith.select")
		if op.Mentions("#sparse") || merge && op.Mentions("memref<") || op.Is("scf.if", "arith.select") && choosesMemref[op.Function()] {
			others[op.Location()] = true
		} else if merge && op.Mentions("tensor<") {
			merges[op.Location()] = true
		}
	}
	maps.DeleteFunc(merges, func(at mlirtext.Location, _ bool) bool { return others[at] })
	return merges
}

// CopyEscapingResults goes after bufferization. It lets a copy escape in the place of such a result.
func (o *Owner) CopyEscapingResults(e *mlirtext.Editor) {
	f := newFlow(e.Module, o.fresh)
	var results []value
	upToResults := maps.Clone(f.backward)
	for op := range e.Ops("scf.", "arith.select", "func.call") {
		if (o.receives(op) && len(op.Results()) > 1 || !op.Is("func.call") && o.merges[op.Location()]) && !op.OnDevice() {
			for _, v := range f.results(op) {
				results = append(results, v)
				delete(upToResults, v)
			}
		}
	}
	if len(results) == 0 {
		return
	}
	kept, inTasks := o.escapes(f)
	escaping := reach(append(kept, inTasks...), upToResults)
	for _, v := range results {
		if !escaping[v] || !canCopy(v.Type()) {
			continue
		}
		saved := func(source value) bool {
			return o.obtains(source.Op) && !escaping[source] && source.Op.In(v.Block) != nil
		}
		others := slices.Collect(maps.Keys(reach([]value{v}, f.backward)))
		if o.receives(v.Op) {
			others = f.results(v.Op)
		}
		if slices.ContainsFunc(others, saved) {
			e.After(v.Op, copyFor(e, v, v.Users))
		}
	}
}
