package buffers

import (
	"maps"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// FreeEarly frees each buffer that stays in its block right after its last use. MLIR's
// pass would keep every layer of a model until the block ends; it gets the other buffers.
func (o *Owner) FreeEarly(e *mlirtext.Editor) {
	f := newFlow(e.Module, o.fresh)
	unavailable := o.notOursToFree(f)
	for op := range e.Ops("memref.alloc", "func.call") {
		if !o.allocates(op) && !o.receives(op) || unavailable.holdsAny(f.results(op)) {
			continue
		}
		// The results of a call are freed together or not at all, as the pass does.
		lastUses := map[value]*mlirtext.Op{}
		for _, buffer := range f.results(op) {
			if last := f.lastUse(buffer); last != nil {
				lastUses[buffer] = last
			}
		}
		if len(lastUses) < len(f.results(op)) {
			continue
		}
		for _, buffer := range f.results(op) {
			free := mlirtext.Parts{Name: "memref.dealloc", Operands: []string{buffer.Name}, OperandTypes: []string{buffer.Type()}, Location: op.Loc()}
			e.After(lastUses[buffer], free.String())
		}
	}
}

// lastUse returns the operation of a buffer's block after which nothing uses the buffer.
// It returns nil if the buffer leaves the block, or if work that goes on uses it.
func (f *flow) lastUse(buffer value) *mlirtext.Op {
	if kind := mlirtext.ParseShaped(buffer.Type()); kind.Kind != "memref" || kind.Unranked() || len(kind.Extras) > 0 {
		return nil
	}
	last, function := buffer.Op, buffer.Op.Function()
	for v := range reach([]value{buffer}, f.forward) {
		for _, user := range v.Users {
			if user.Function() != function {
				continue // a callee is done with it when it returns, unless it escapes
			}
			here := user.In(buffer.Block)
			if here == nil || here.EndsBlock {
				return nil
			}
			for outer := user; outer != here.Parent; outer = outer.Parent {
				if startsWork(outer) {
					return nil
				}
			}
			if last.Precedes(here) {
				last = here
			}
		}
	}
	return last
}

// notOursToFree returns the buffers that escape, and those that something already frees.
func (o *Owner) notOursToFree(f *flow) values {
	var freed []value
	for op := range f.Ops("memref.dealloc") {
		freed = append(freed, f.operands(op)...)
	}
	set := reach(freed, f.backward)
	maps.Copy(set, o.escaped(f))
	return set
}
