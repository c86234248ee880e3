package decode

import (
	"strings"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/isa"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// layOutFrame places the function's parameters and variables. Local variables come
// last, so that an overrun of one leaves the frame. Only variable arguments follow.
func (d *Decoder) layOutFrame() {
	f, fn := d.Function, d.Out
	d.arguments, d.locals = map[*ptx.Variable]uint64{}, map[*ptx.Variable]uint64{}
	candidates := [][]*ptx.Variable{f.Variables, f.Params, f.Results}
	if f.Kernel {
		var offsets []uint64
		offsets, d.ArgumentBytes = ptx.Layout(f.Params)
		for i, v := range f.Params {
			d.arguments[v] = offsets[i]
		}
		candidates = candidates[:1]
	}
	var variables []*ptx.Variable
	fn.StackAlign = 16
	for _, in := range []ptx.Space{ptx.Param, ptx.Local} {
		for _, list := range candidates {
			for _, v := range list {
				if v.Space == in && !v.Unsized {
					variables = append(variables, v)
					fn.StackAlign = max(fn.StackAlign, uint32(min(v.Align, space.MaxStackBytes)))
				}
			}
		}
	}
	if fn.Variadic = isVariadic(f); fn.Variadic {
		variables = append(variables, f.Params[len(f.Params)-1])
	}
	offsets, size := ptx.Layout(variables)
	if size > space.MaxStackBytes {
		panic(isa.Refusal{Err: f.Pos.Errorf("the stack frame of %s has %d bytes; the limit is %d", f.Name, size, space.MaxStackBytes)})
	}
	for i, v := range variables {
		d.locals[v] = offsets[i]
	}
	fn.StackBytes, fn.UsesStack = uint32(size), size > 0
	if f.Kernel {
		fn.FramePointer = d.Constant(0, ptx.U32)
		return
	}
	fn.FramePointer = d.newRegister(ir.NarrowRowBytes)
	fn.Params, fn.Results = d.formalPlaces(f.Params), d.formalPlaces(f.Results)
}

func isVariadic(f *ptx.Function) bool {
	return !f.Kernel && len(f.Params) > 0 && f.Params[len(f.Params)-1].Unsized
}

func (d *Decoder) formalPlaces(variables []*ptx.Variable) (ps simt.Places) {
	for _, v := range variables {
		if v.Space != ptx.Reg {
			ps = append(ps, simt.Place{Offset: uint32(d.locals[v]), Size: uint32(v.Size)})
			continue
		}
		for i := range int32(v.Size) / int32(v.Type.Size()) {
			ps = ps.WithRegister(d.place(v.Register+i, false), v.Type)
		}
	}
	return ps
}

// ActualPlaces decodes a call's list of arguments or results. Constants take their
// types from the formal ones.
func (d *Decoder) ActualPlaces(list []ptx.Operand, formals []*ptx.Variable, decode func(*ptx.Operand, ptx.Type) ir.Reg) (ps simt.Places) {
	if n := len(list); n != len(formals) && (n+1 != len(formals) || !formals[n].Unsized) {
		d.Refuse("the call has %d arguments or results where the function has %d", len(list), len(formals))
	}
	for i := range list {
		op, formal, before := &list[i], formals[i], len(ps)
		if offset, ok := d.locals[op.Variable]; ok && op.Variable.Space == ptx.Param {
			ps = append(ps, simt.Place{Offset: uint32(offset), Size: uint32(op.Variable.Size)})
		} else if op.Kind == ptx.VectorOperand {
			for j := range op.Elements {
				ps = ps.WithRegister(decode(&op.Elements[j], formal.Type), formal.Type)
			}
		} else {
			ps = ps.WithRegister(decode(op, formal.Type), formal.Type)
		}
		if formal.Unsized && i+1 < len(formals) {
			d.Refuse("only the last parameter can be an array without a size")
		}
		if size := ps[before:].Size(); uint64(size) != formal.Size && !formal.Unsized {
			d.Refuse("%d bytes are passed for %s, which has %d", size, formal.Name, formal.Size)
		}
	}
	return ps
}

// RequireDefinition refuses a function that the module only declares.
func (d *Decoder) RequireDefinition(f *ptx.Function) {
	switch {
	case f.Defined:
	case strings.HasPrefix(f.Name, "__nv_"):
		d.Refuse("function %s is not defined in this module: link libdevice into it", f.Name)
	case strings.HasPrefix(strings.TrimLeft(f.Name, "_"), "cuda"):
		d.Refuse("function %s belongs to the device runtime, and device-side launch is not supported", f.Name)
	default:
		d.Refuse("function %s is not defined in this module", f.Name)
	}
}
