package buffers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// A kernel cannot reach what malloc returns, nor the host's constants. So a buffer of
// ours that a kernel may touch is managed memory, which both sides reach. One free may
// serve several allocations, so every buffer that may meet such a one in a value is
// managed too. A tensor that enters or leaves a public function is always host memory,
// since the caller may be in another language.

// touched returns the buffers that kernels get.
func (f *flow) touched() (list []value) {
	for launch := range f.Ops("gpu.launch", "gpu.launch_func") {
		list = append(list, f.captured(launch)...)
	}
	return list
}

// registered returns the buffers that the program itself makes reachable.
func (f *flow) registered() values {
	var list []value
	for op := range f.Ops("gpu.host_register") {
		list = append(list, f.operands(op)...)
	}
	return reach(list, f.backward)
}

// CopyForKernels puts a copy of our own in the place of each constant, argument or result
// that was a tensor, lies in host memory and may be touched by a kernel.
func (o *Owner) CopyForKernels(e *mlirtext.Editor) {
	if !e.Has("gpu.launch", "gpu.launch_func") {
		return
	}
	f := newFlow(e.Module, nil)
	read, met, registered := reach(f.touched(), f.backward), reach(f.touched(), f.backward, f.forward), f.registered()
	among := func(set values, list []value) []value {
		return slices.DeleteFunc(list, func(v value) bool { return !set[v] || registered[v] })
	}
	crossesBoundary := func(function *mlirtext.Op) bool { return function == nil || !function.IsPrivate() }
	for op := range e.Ops("memref.get_global", "func.func", "func.call", "func.return") {
		switch {
		case op.OnDevice():
		case op.Is("memref.get_global"):
			if name, _ := op.Parts().Attribute("name"); !o.globals[mlirtext.SymbolName(name)] {
				for _, v := range among(read, f.results(op)) {
					copyConstant(e, v)
				}
			}
		case op.Is("func.func") && op.HasBody() && crossesBoundary(op):
			names, _ := op.Arguments()
			wasTensor := o.tensorInputs[op.Symbol()]
			for _, v := range among(read, f.arguments(op.Blocks[0])) {
				if len(wasTensor) == len(names) && wasTensor[slices.Index(names, v.Name)] {
					e.Before(op.Blocks[0].Ops[0], copyFor(e, v, v.Users))
				}
			}
		case o.receives(op) && crossesBoundary(f.callee(op)):
			for _, v := range among(met, f.results(op)) {
				e.After(op, copyFor(e, v, v.Users))
			}
		}
	}
	// Last, since a function may return one of the copies above.
	for op := range e.Ops("func.return") {
		if o.fresh[op.Parent.Symbol()] && crossesBoundary(op.Parent) && len(among(met, f.operands(op))) > 0 {
			returnCopies(e, op)
		}
	}
}

// copyConstant copies a constant once for its function and once for each task that
// uses it, so that each can free its own.
func copyConstant(e *mlirtext.Editor, v value) {
	var places []*mlirtext.Op
	users := map[*mlirtext.Op][]*mlirtext.Op{}
	for _, user := range v.Users {
		task := user.Inside("async.execute")
		if task == nil || task.Holds(v.Op) {
			task = v.Op
		}
		if users[task] = append(users[task], user); len(users[task]) == 1 {
			places = append(places, task)
		}
	}
	for _, place := range places {
		if text := copyFor(e, v, users[place]); place == v.Op {
			e.After(place, text)
		} else {
			e.Before(place.Blocks[0].Ops[0], text)
		}
	}
}

// copyFor returns code that copies a buffer, and makes the users take the copy.
func copyFor(e *mlirtext.Editor, v value, users []*mlirtext.Op) string {
	c := e.Code("reachable", v.Op)
	name := copyOf(c, v.Name, v.Type())
	for _, user := range users {
		e.Use(user, v.Name, name)
	}
	return c.String()
}

// canCopy reports whether a plain buffer can be cast to the type of a memref, as [copyOf] does.
func canCopy(kind string) bool {
	return !strings.ContainsAny(strings.Join(mlirtext.ParseShaped(kind).Extras, ""), "0123456789#")
}

func copyOf(c *mlirtext.Code, name, kind string) string {
	shaped := mlirtext.ParseShaped(kind)
	if shaped.Kind != "memref" || shaped.Unranked() {
		return name
	}
	buffer := allocateLike(c, name, shaped, "")
	c.Do("memref.copy %s, %s : %s to %s", name, buffer, kind, shaped.Buffer())
	return c.Let("memref.cast %s : %s to %s", buffer, shaped.Buffer(), kind)
}

func returnCopies(e *mlirtext.Editor, op *mlirtext.Op) {
	c, p := e.Code("returned", op), e.Parts(op)
	for i, operand := range p.Operands {
		p.Operands[i] = copyOf(c, operand, p.OperandTypes[i])
	}
	c.Add("%s", p)
	e.Set(op, c.String())
}

// Place goes after the passes that add frees. It turns the buffers that kernels may touch
// into managed memory.
func (o *Owner) Place(e *mlirtext.Editor) {
	if !e.Has("gpu.launch", "gpu.launch_func") {
		return
	}
	f := newFlow(e.Module, nil)
	managed := o.managed(f)
	derived := reach(managed, f.forward)
	for _, v := range managed {
		p := v.Op.Parts()
		p.Name = "gpu.alloc"
		p.Attributes = fmt.Sprintf(" <{hostShared, operandSegmentSizes = array<i32: 0, %d, 0>}>", len(p.Operands))
		e.Set(v.Op, p.String())
	}
	for op := range e.Ops("memref.dealloc") {
		if p := op.Parts(); derived.holdsAny(f.operands(op)) && !op.OnDevice() {
			p.Name, p.Attributes = "gpu.dealloc", ""
			e.Set(op, p.String())
		}
	}
}

// managed returns the allocations that become managed memory. One stays on the host if
// the program registers it, or frees it where it also frees memory of its own.
func (o *Owner) managed(f *flow) (list []value) {
	var written, sharedFrees []value
	for op := range f.Ops("memref.alloc") {
		if !o.allocates(op) {
			written = append(written, f.results(op)...)
		}
	}
	programs := reach(written, f.forward)
	for op := range f.Ops("memref.dealloc") {
		if op.Mentions(keptMark) && programs.holdsAny(f.operands(op)) {
			sharedFrees = append(sharedFrees, f.operands(op)...)
		}
	}
	met, registered, freed := reach(f.touched(), f.backward, f.forward), f.registered(), reach(sharedFrees, f.backward)
	for op := range f.Ops("memref.alloc") {
		if v := f.results(op)[0]; o.allocates(op) && !op.OnDevice() && met[v] && !registered[v] && !freed[v] && len(mlirtext.ParseShaped(v.Type()).Extras) == 0 {
			list = append(list, v)
		}
	}
	return list
}
