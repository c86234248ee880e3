package buffers

import (
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// BodySuffix ends the name of a func.func that holds the body of an async.func while
// the passes that enter only a func.func run.
const BodySuffix = ".body"

type (
	value  = *mlirtext.Value
	values map[value]bool
	edges  map[value][]value
)

// flow says which values may refer to the same memory as which others. An edge leads
// from a value to one that is derived from it: a view, a loop's or a callee's argument,
// a result. It may have edges that no run takes, but lacks none.
type flow struct {
	*mlirtext.Module
	forward, backward edges
	functions         map[string]*mlirtext.Op
	reachOutside      values // the buffers that may be among [flow.givenOutside]; made on first use
}

// newFlow follows buffers through the module. It stops at the results of the named functions.
func newFlow(m *mlirtext.Module, stopAt map[string]bool) *flow {
	f := &flow{Module: m, forward: edges{}, backward: edges{}, functions: map[string]*mlirtext.Op{}}
	for function := range m.Ops("func.func", "async.func") {
		if !function.OnDevice() && function.HasBody() {
			f.functions[function.Symbol()] = function
		}
	}
	for op := range m.Ops() {
		operands := f.operands(op)
		switch {
		case op.Is("func.call", "async.call"):
			f.linkCall(op, operands, stopAt)
		case len(operands) == 0 || op.Is("func.return", "async.return"):
		case len(op.Successors()) > 0:
			f.link(operands, f.targets(op))
		case op.EndsBlock:
			f.link(operands, f.results(op.Parent))
			if op.Parent.Is("scf.while") {
				f.link(operands, f.arguments(op.Parent.Blocks[1-op.Block.Region]))
			} else if op.Parent.Is("scf.for", "affine.for") {
				f.link(operands, f.arguments(op.Block))
			}
		default:
			f.link(operands, f.results(op))
			if op.HasBody() {
				f.link(operands, f.arguments(op.Blocks[0]))
			}
		}
	}
	return f
}

// callee returns the function with the body that a call runs, or nil.
func (f *flow) callee(call *mlirtext.Op) *mlirtext.Op {
	if body := f.functions[call.Callee()+BodySuffix]; body != nil {
		return body
	}
	return f.functions[call.Callee()]
}

func (f *flow) linkCall(call *mlirtext.Op, operands []value, stopAt map[string]bool) {
	callee := f.callee(call)
	if callee == nil {
		return
	}
	f.link(operands, f.arguments(callee.Blocks[0]))
	if stopAt[callee.Symbol()] {
		return
	}
	for _, block := range callee.Blocks {
		if block.Last().Is("func.return", "async.return") {
			f.link(f.operands(block.Last()), f.results(call))
		}
	}
}

// targets returns the buffers that the blocks after a branch take.
func (f *flow) targets(branch *mlirtext.Op) (list []value) {
	for _, block := range branch.Targets() {
		list = append(list, f.arguments(block)...)
	}
	return list
}

// link joins two lists in order if they are equally long, and otherwise each with each.
func (f *flow) link(sources, targets []value) {
	for i, source := range sources {
		for k, target := range targets {
			if i == k || len(sources) != len(targets) {
				f.forward[source], f.backward[target] = append(f.forward[source], target), append(f.backward[target], source)
			}
		}
	}
}

func mayPoint(kind string) bool {
	return strings.Contains(kind, "memref<") || strings.Contains(kind, "ptr")
}

// buffers returns those of the values whose types may refer to memory.
func (f *flow) buffers(names, types []string) (list []value) {
	for i, kind := range types[:min(len(names), len(types))] {
		if v := f.Value(names[i]); v != nil && mayPoint(kind) {
			list = append(list, v)
		}
	}
	return list
}

func (f *flow) operands(op *mlirtext.Op) []value {
	if !mayPoint(op.Head) && !mayPoint(op.Tail) {
		return nil
	}
	p := op.Parts()
	return f.buffers(p.Operands, p.OperandTypes)
}

func (f *flow) results(op *mlirtext.Op) []value {
	p := op.Parts()
	return f.buffers(p.Results, p.ResultTypes)
}

func (f *flow) arguments(block *mlirtext.Block) []value { return f.buffers(block.Arguments()) }

// captured returns the buffers that an operation takes, or that its regions use from outside.
func (f *flow) captured(op *mlirtext.Op) []value {
	return append(f.operands(op), slices.DeleteFunc(op.Captured(), func(v value) bool { return !mayPoint(v.Type()) })...)
}

// reach returns the values, and all to which the edges lead from them.
func reach(start []value, graphs ...edges) values {
	found := values{}
	for pending := slices.Clone(start); len(pending) > 0; {
		v := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; !found[v] {
			found[v] = true
			for _, graph := range graphs {
				pending = append(pending, graph[v]...)
			}
		}
	}
	return found
}

func (set values) holdsAny(list []value) bool {
	return slices.ContainsFunc(list, func(v value) bool { return set[v] })
}
