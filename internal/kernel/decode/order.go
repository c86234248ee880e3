package decode

import (
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// A warp runs its lowest pc first, which makes lanes reconverge only if every join
// comes after the code that leads to it, and every loop's exits after its body.
// Compilers lay code out by other rules, so the decoder puts it in that order.

// basicBlock is a run of instructions that is entered only at its start.
type basicBlock struct {
	start, end   int32
	next         *basicBlock // that it falls through to, or nil
	successors   []*basicBlock
	predecessors []*basicBlock
	rank         int // in reverse postorder
	visited      bool
	outer        *basicBlock   // the header of a loop around it, as far out as is known
	members      []*basicBlock // of its loop, if it heads one; inner loops by their headers
}

// reorder lays out the function's code anew, and moves its labels along.
func (d *Decoder) reorder() {
	old := d.Out.Steps
	blocks := nestLoops(reversePostorder(d.basicBlocks()))
	code, moved := make([]simt.Step, 0, len(old)+len(blocks)+1), make([]int32, len(old))
	for i, b := range blocks {
		moved[b.start] = int32(len(code))
		code = append(code, old[b.start:b.end]...)
		code[len(code)-1].FollowsWork = b.end-b.start > 1 && old[b.end-1].Guard == ir.AlwaysTrue
		follows := func(pc int32) bool { return i+1 < len(blocks) && blocks[i+1].start == pc }
		switch last := old[b.end-1]; {
		case last.Flow == simt.FlowBranch && last.Guard == ir.AlwaysTrue && follows(last.Target):
			code = code[:len(code)-1]
		case b.next != nil && !follows(b.next.start):
			code = append(code, simt.Step{Exec: (*simt.Warp).Branch, Op: branchOp, Flow: simt.FlowBranch, Target: b.next.start, Line: last.Line, Source: last.Source})
		}
	}
	code = append(code, old[len(old)-1]) // Every function ends with a ret, reachable or not.
	for pc := range code {
		in := &code[pc]
		in.Target = moved[in.Target]
		in.FinishShortcut(int32(pc))
	}
	for label, pc := range d.starts {
		d.starts[label] = moved[pc]
	}
	d.Out.Steps, d.Out.AfterPrologue = code, d.starts[0]
}

// basicBlocks returns the function's entry, linked to the rest. It turns the labels
// of branches into pcs.
func (d *Decoder) basicBlocks() *basicBlock {
	code := d.Out.Steps
	startingAt := make([]*basicBlock, len(code)+1)
	blockAt := func(pc int32) *basicBlock {
		if startingAt[pc] == nil {
			startingAt[pc] = &basicBlock{start: pc}
		}
		return startingAt[pc]
	}
	blockAt(d.starts[0]) // after the prologue
	targets := map[int32][]*basicBlock{}
	for pc := range int32(len(code)) {
		in := &code[pc]
		if in.Flow == simt.FlowNext {
			continue
		}
		blockAt(pc + 1)
		if in.Flow == simt.FlowBranch {
			in.Target = d.starts[in.Target]
			targets[pc] = append(targets[pc], blockAt(in.Target))
		}
		for _, label := range d.branchTables[pc] {
			targets[pc] = append(targets[pc], blockAt(d.starts[label]))
		}
	}
	b := blockAt(0)
	for pc := range int32(len(code)) {
		if next := startingAt[pc+1]; next != nil {
			b.end, b.successors = pc+1, targets[pc]
			if code[pc].Flow == simt.FlowNext || code[pc].Guard != ir.AlwaysTrue {
				b.next, b.successors = next, append(b.successors, next)
			}
			b = next
		}
	}
	return startingAt[0]
}

// reversePostorder ranks the reachable blocks. The successor visited last, which is
// the one fallen through to, comes first.
func reversePostorder(entry *basicBlock) (order []*basicBlock) {
	entry.visited = true
	for path := []*basicBlock{entry}; len(path) > 0; {
		b := path[len(path)-1]
		if len(b.successors) == 0 {
			order, path = append(order, b), path[:len(path)-1]
			continue
		}
		next := b.successors[0]
		b.successors, next.predecessors = b.successors[1:], append(next.predecessors, b)
		if !next.visited {
			next.visited, path = true, append(path, next)
		}
	}
	slices.Reverse(order)
	for i, b := range order {
		b.rank = i
	}
	return order
}

// nestLoops moves the blocks of each loop up behind its header.
func nestLoops(order []*basicBlock) []*basicBlock {
	for _, header := range slices.Backward(order) {
		header.findLoop()
	}
	nested := make([]*basicBlock, 0, len(order))
	pending := slices.DeleteFunc(slices.Clone(order), func(b *basicBlock) bool { return b.outer != nil })
	slices.Reverse(pending)
	for len(pending) > 0 {
		b := pending[len(pending)-1]
		slices.SortFunc(b.members, func(x, y *basicBlock) int { return y.rank - x.rank })
		nested, pending = append(nested, b), append(pending[:len(pending)-1], b.members...)
	}
	return nested
}

// findLoop walks back from the branches to a block. Inner loops must have been found.
func (b *basicBlock) findLoop() {
	for pending := slices.Clone(b.predecessors); len(pending) > 0; {
		member := pending[len(pending)-1].outermost()
		if pending = pending[:len(pending)-1]; member.rank > b.rank {
			member.outer, b.members = b, append(b.members, member)
			pending = append(pending, member.predecessors...)
		}
	}
}

func (b *basicBlock) outermost() *basicBlock {
	for b.outer != nil {
		if b.outer.outer != nil {
			b.outer = b.outer.outer
		}
		b = b.outer
	}
	return b
}
