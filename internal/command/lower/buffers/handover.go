package buffers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// Bufferization cannot follow a tensor through an async value or into an async.func, and
// the pass for frees cannot treat the results of one function in two ways. At those places
// one side hands over a plain buffer, and the other copies it to a tensor of its own.
//
// An async value holds a box: the descriptor of a buffer, with an empty field that marks it.
// Any number of tasks may await the value, so the runtime frees the buffer with the value.

const (
	boxMark  = `struct<"cuasync.tensor", ()>`
	ownsName = "cuasyncFreeMemrefWithValue"
)

func descriptorOf(kind mlirtext.Shaped) string {
	if len(kind.Sizes) == 0 {
		return "struct<(ptr, ptr, i64)>"
	}
	return fmt.Sprintf("struct<(ptr, ptr, i64, array<%d x i64>, array<%[1]d x i64>)>", len(kind.Sizes))
}

func boxOf(kind mlirtext.Shaped) string {
	return "!llvm.struct<(" + descriptorOf(kind) + ", " + boxMark + ")>"
}

func isOneBuffer(kind string) bool {
	return isDenseTensor(kind) && !mlirtext.ParseShaped(kind).Unranked()
}

// HandOver takes the tensors out of async values and out of the arguments of async
// functions, and has the callers of a function with mixed results free its tensors.
func (o *Owner) HandOver(m *mlirtext.Module, toBuffer string) *mlirtext.Module {
	h := handover{m.Edit(), toBuffer}
	for call := range m.Ops("func.call") {
		if o.mixed[call.Callee()] {
			h.takeMixedResults(call)
		}
	}
	h.copyForTasks()
	for _, op := range m.InnerFirst("async.", "func.") {
		switch {
		case op.Is("async.execute"):
			h.takeOperands(op)
		case !op.Mentions("tensor<"):
		case op.Is("async.yield", "async.runtime.store"), op.Is("func.return") && isBody(op.Parent):
			h.give(op, h.box)
		case op.Is("async.call"):
			h.give(op, h.view)
		case op.Is("async.await", "async.runtime.load"):
			h.takeResult(op)
		case op.Is("async.func"), isBody(op):
			h.takeArguments(op)
		case op.Is("func.return") && o.mixed[op.Parent.Symbol()]:
			h.give(op, func(c *mlirtext.Code, name, kind string) (string, string) {
				return h.copyToTensor(c, c.Fresh(), kind, h.viewOnly(c, name, kind)), kind
			})
		}
	}
	return h.Result().MapTypes("!async.value<", func(kind, held string) string {
		if isOneBuffer(held) {
			return "!async.value<" + boxOf(mlirtext.ParseShaped(held)) + ">"
		}
		return kind
	})
}

func isBody(function *mlirtext.Op) bool { return strings.HasSuffix(function.Symbol(), BodySuffix) }

type handover struct {
	*mlirtext.Editor
	toBuffer string
}

func (h handover) view(c *mlirtext.Code, tensor, kind string) (name, buffer string) {
	return h.viewOnly(c, tensor, kind), mlirtext.ParseShaped(kind).Buffer()
}

func (h handover) viewOnly(c *mlirtext.Code, tensor, kind string) string {
	return viewOf(c, h.toBuffer, tensor, kind)
}

// copyToTensor defines a tensor that is a copy of a buffer, and returns its name.
func (handover) copyToTensor(c *mlirtext.Code, name, kind, from string) string {
	buffer := mlirtext.ParseShaped(kind).Buffer()
	c.Do(`%s = "bufferization.to_tensor"(%s) <{restrict, writable}> : (%s) -> %s`, name, copyOf(c, from, buffer), buffer, kind)
	return name
}

func (h handover) box(c *mlirtext.Code, tensor, kind string) (name, box string) {
	shaped := mlirtext.ParseShaped(kind)
	buffer, box := copyOf(c, h.viewOnly(c, tensor, kind), shaped.Buffer()), boxOf(shaped)
	descriptor := c.Let("%s %s : %s to !llvm.%s", mlirtext.CastName, buffer, shaped.Buffer(), descriptorOf(shaped))
	return c.Let("llvm.insertvalue %s, %s[0] : %s", descriptor, c.Let("llvm.mlir.undef : %s", box), box), box
}

// unbox defines a tensor as a copy of what an async value held. It uses the value
// behind the copy, so that the last reference is not dropped before.
func (h handover) unbox(c *mlirtext.Code, name, kind, box, asyncValue string) {
	shaped := mlirtext.ParseShaped(kind)
	descriptor := c.Let("llvm.extractvalue %s[0] : %s", box, boxOf(shaped))
	h.copyToTensor(c, name, kind, c.Let("%s %s : !llvm.%s to %s", mlirtext.CastName, descriptor, descriptorOf(shaped), shaped.Buffer()))
	c.Let("async.runtime.is_error %s : !async.value<%s>", asyncValue, kind)
}

// give replaces each tensor among the operands by what convert makes of it.
func (h handover) give(op *mlirtext.Op, convert func(c *mlirtext.Code, name, kind string) (string, string)) {
	c, p := h.Code("given", op), h.Parts(op)
	if !slices.ContainsFunc(p.OperandTypes, isOneBuffer) {
		return
	}
	for i, kind := range p.OperandTypes {
		if isOneBuffer(kind) {
			p.Operands[i], p.OperandTypes[i] = convert(c, p.Operands[i], kind)
		}
	}
	h.Set(op, c.String()+"\n"+p.String())
}

func (h handover) takeResult(op *mlirtext.Op) {
	c, p := h.Code("taken", op), op.Parts()
	name, kind := p.Results[0], p.ResultTypes[0]
	if !isOneBuffer(kind) {
		return
	}
	p.Results, p.ResultTypes = c.Names(1), []string{boxOf(mlirtext.ParseShaped(kind))}
	c.Add("%s", p)
	h.unbox(c, name, kind, p.Results[0], p.Operands[0])
	h.Set(op, c.String())
}

// takeOperands unboxes the values that a task gets as its arguments.
func (h handover) takeOperands(task *mlirtext.Op) {
	names, types := task.Arguments()
	if !slices.ContainsFunc(types, isOneBuffer) {
		return
	}
	c, operands := h.Code("taken", task), task.Operands()
	for i, kind := range types {
		if name := names[i]; isOneBuffer(kind) {
			names[i], types[i] = c.Fresh(), boxOf(mlirtext.ParseShaped(kind))
			h.unbox(c, name, kind, names[i], operands[len(operands)-len(names)+i])
		}
	}
	h.Set(task, task.Head+h.bodyWith(task, names, types, c)+task.Tail)
}

// takeArguments makes an async.func, or its body, take buffers. It runs on its caller until
// it first suspends, so it has copied them by the time that the call returns.
func (h handover) takeArguments(function *mlirtext.Op) {
	c := h.Code("taken", function)
	names, _ := function.Arguments()
	inputs, results := function.Signature()
	for i, kind := range inputs {
		if !isOneBuffer(kind) {
			continue
		}
		if inputs[i] = mlirtext.ParseShaped(kind).Buffer(); isBody(function) {
			name := names[i]
			names[i] = c.Fresh()
			h.copyToTensor(c, name, kind, names[i])
		}
	}
	for i, kind := range results {
		if isOneBuffer(kind) {
			results[i] = boxOf(mlirtext.ParseShaped(kind))
		}
	}
	old, _ := function.Parts().Attribute("function_type")
	head := strings.Replace(function.Head, "function_type = "+old, "function_type = "+mlirtext.FunctionType(inputs, results), 1)
	h.Set(function, head+h.bodyWith(function, names, inputs, c)+function.Tail)
}

// bodyWith returns the body of op with other arguments, and with code at its start.
func (h handover) bodyWith(op *mlirtext.Op, names, types []string, start *mlirtext.Code) string {
	if len(names) == 0 {
		return h.Body(op)
	}
	label := op.Blocks[0].Name() + strings.TrimPrefix(mlirtext.Label(names, types), "^bb0")
	return strings.Replace(h.Body(op), op.Blocks[0].Label, label+"\n"+start.String(), 1)
}

// copyForTasks makes a copy of each buffer that the program takes out of a tensor for a task
// that is not seen to be awaited. The tensor's own buffer may be a caller's or a loop's,
// but the copy stays in its block, so that [Owner.FreeAfterTasks] can free it. A buffer that
// may be written gets no copy, since the program may read the writes under another name.
func (h handover) copyForTasks() {
	if !h.Has(h.toBuffer) || !h.Has("async.execute") {
		return
	}
	f := newFlow(h.Module, nil)
	var held []value
	for task := range h.Ops("async.execute") {
		held = append(held, slices.DeleteFunc(f.captured(task), func(v value) bool { return awaitOf(h.Module, task, v) != nil })...)
	}
	outlasted := reach(held, f.backward)
	for op := range h.Ops(h.toBuffer) {
		c, p := h.Code("copied", op), h.Parts(op)
		if v := h.Value(p.Results[0]); outlasted[v] && isOneBuffer(p.OperandTypes[0]) && canCopy(v.Type()) && !f.mayWrite(v) && f.lifeOf(v, true) != nil {
			view, buffer := h.view(c, p.Operands[0], p.OperandTypes[0])
			c.Do("%s = memref.cast %s : %s to %s", v.Name, copyOf(c, view, buffer), buffer, v.Type())
			h.Set(op, c.String())
		}
	}
}

// mayWrite reports whether anything may write to a buffer, under one of the names derived from it.
func (f *flow) mayWrite(buffer value) bool {
	for v := range reach([]value{buffer}, f.forward) {
		for _, use := range usesOf(v) {
			followed := use.op.Is("scf.", "arith.select") || use.op.Is("func.call") && f.callee(use.op) != nil
			if e := effectOnView(use); e != reads && e != renames && !followed {
				return true
			}
		}
	}
	return false
}

func (h handover) takeMixedResults(call *mlirtext.Op) {
	c, p := h.Code("taken", call), call.Parts()
	for i, kind := range p.ResultTypes {
		if !isOneBuffer(kind) {
			continue
		}
		name := h.copyToTensor(c, c.Fresh(), kind, h.viewOnly(c, p.Results[i], kind))
		c.Add("%s", freeTensor(p.Results[i], kind, call))
		for _, user := range h.Value(p.Results[i]).Users {
			h.Use(user, p.Results[i], name)
		}
	}
	h.After(call, c.String())
}

// HasBox reports whether op takes or gives an async value that holds a tensor.
func HasBox(op *mlirtext.Op) bool { return strings.Contains(op.Head+op.Tail, boxMark) }

// FreeWithValues tells the runtime of each box that is stored in an async value.
func FreeWithValues(e *mlirtext.Editor) {
	modules := map[*mlirtext.Op]bool{}
	for store := range e.Ops("async.runtime.store") {
		c, p := e.Code("owner", store), store.Parts()
		if !strings.HasPrefix(p.OperandTypes[0], "!llvm.") || !HasBox(store) {
			continue
		}
		handle := c.Let("%q(%s) : (%s) -> !llvm.ptr", mlirtext.CastName, p.Operands[1], p.OperandTypes[1])
		c.Do(`"func.call"(%s) <{callee = @%s}> : (!llvm.ptr) -> ()`, handle, ownsName)
		e.Before(store, c.String())
		modules[store.Inside("builtin.module")] = true
	}
	for module := range modules {
		declaration := mlirtext.Parts{
			Name: "func.func", Location: module.Loc(),
			Attributes: fmt.Sprintf(` <{function_type = (!llvm.ptr) -> (), sym_name = %q, sym_visibility = "private"}>`, ownsName),
		}
		if ops := module.Blocks[0].Ops; !slices.ContainsFunc(ops, func(op *mlirtext.Op) bool { return op.Symbol() == ownsName }) {
			e.Before(ops[0], declaration.Around(""))
		}
	}
}
