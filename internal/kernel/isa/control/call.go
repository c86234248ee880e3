package control

import (
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

func init() { Families.Define(decodeCall, "call") }

func decodeCall(d *decode.Decoder) {
	d.Take("uni")
	var args, results []ptx.Operand
	next := 0
	list := func() (elements []ptx.Operand) {
		if next < len(d.In.Operands) && d.Operand(next).Kind == ptx.ListOperand {
			elements = d.Operand(next).Elements
			next++
		}
		return elements
	}
	results = list()
	target := d.Operand(next)
	next++
	args = list()
	var signature *ptx.Function
	if target.Kind == ptx.FunctionOperand {
		d.Arity(next)
		signature = d.PTX.Functions[target.Index]
	} else {
		d.Arity(next + 1)
		signature = indirectSignature(d, d.Operand(next))
	}
	if slices.ContainsFunc(signature.Results, func(v *ptx.Variable) bool { return v.Unsized }) {
		d.Refuse("a result cannot be an array without a size")
	}
	site := &simt.CallSite{
		Args:    d.ActualPlaces(args, signature.Params, d.Source),
		Results: d.ActualPlaces(results, signature.Results, d.Destination),
	}
	d.Out.UsesStack = true
	switch {
	case target.Kind != ptx.FunctionOperand:
		emitIndirectCall(d, site, d.Source(target, ptx.U64))
	case !signature.Defined && builtins[signature.Name].run != nil:
		emitBuiltin(d, site, signature.Name)
	default:
		d.RequireDefinition(signature)
		if signature.Kernel {
			d.Refuse("%s is a kernel, and device-side launch is not supported", signature.Name)
		}
		callee := d.Functions[signature.Index]
		d.Out.Callees = append(d.Out.Callees, callee)
		d.EmitStep(func(w *simt.Warp, m ir.Mask) { w.Call(site, callee, m) })
	}
}

// indirectSignature takes it from a prototype, a list of targets or a table.
func indirectSignature(d *decode.Decoder, op *ptx.Operand) *ptx.Function {
	switch {
	case op.Kind == ptx.PrototypeOperand:
		var lists [2][]*ptx.Variable
		for i := range lists {
			for _, e := range op.Elements[i].Elements {
				lists[i] = append(lists[i], e.Variable)
			}
		}
		return &ptx.Function{Results: lists[0], Params: lists[1]}
	case op.Kind == ptx.TargetsOperand && len(op.Elements) > 0 && op.Elements[0].Kind == ptx.FunctionOperand:
		return d.PTX.Functions[op.Elements[0].Index]
	case op.Kind == ptx.VariableOperand && len(op.Variable.Relocations) > 0 && op.Variable.Relocations[0].Function != nil:
		return op.Variable.Relocations[0].Function
	}
	d.Refuse("an indirect call needs a prototype or a list of targets")
	return nil
}

func emitIndirectCall(d *decode.Decoder, site *simt.CallSite, pointer ir.Reg) {
	d.Out.CallsIndirectly = true
	functions := d.Functions
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		for m != 0 {
			address := w.U64(pointer)[m.First()]
			index, ok := space.FunctionAt(address, len(functions))
			if !ok || functions[index].Steps == nil || functions[index].Kernel {
				w.Fail(m.First(), driver.ErrInvalidPC, "indirect call to %#x, which is no device function of this module", address)
			}
			callee := functions[index]
			if extra := site.Args.Size() - callee.Params.Size(); extra < 0 || extra > 0 && !callee.Variadic || callee.Results.Size() != site.Results.Size() {
				w.Fail(m.First(), driver.ErrInvalidPC, "indirect call to %s, which does not match the call's prototype", callee.Name)
			}
			alike := raw.LanesEqual(w.U64(pointer), m, address)
			w.Call(site, callee, alike)
			m &^= alike
		}
	})
}
