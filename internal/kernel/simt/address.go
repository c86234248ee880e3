package simt

import (
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// address is a decoded address operand: a register plus a constant.
type address struct {
	base   reg
	narrow bool // the register has 32 bits, and the sum wraps at that
	offset uint64
}

func (a address) at(w *warp, lane int) uint64 {
	if a.narrow {
		return uint64(w.u32(a.base)[lane] + uint32(a.offset))
	}
	return w.u64(a.base)[lane] + a.offset
}

// address decodes "[base+offset]" as an address in a space.
func (d *decoder) address(op *ptx.Operand, s space) address {
	if op.Kind != ptx.AddressOperand {
		d.Refuse("an address in brackets is expected")
	}
	base := &op.Elements[0]
	switch {
	case base.Kind == ptx.VariableOperand:
		a, home := d.variable(base.Variable)
		if s == spaceGeneric {
			a = d.widened(a)
			a.offset += home.window()
		} else if s != home && (s != spaceCluster || home != spaceShared) {
			d.Refuse("%s is in the %v space, not the %v space", base.Name, home, s)
		}
		a.offset += base.Value + op.Value
		return a
	case base.Kind == ptx.RegisterOperand && d.function.Registers[base.Index].Type.Size() == 4:
		return address{base: d.Source(base, ptx.B32), narrow: true, offset: op.Value}
	default:
		return address{base: d.Source(base, ptx.B64), offset: op.Value}
	}
}

// widened returns the same address with a base of 64 bits, to which a window can be added.
func (d *decoder) widened(a address) address {
	if a.narrow {
		wide := d.Temporary(ptx.B64)
		d.Resize(wide, ptx.B64, a.base, ptx.B32)
		a.base, a.narrow = wide, false
	}
	return a
}

// variable returns a variable's address in its own space. Parameters other than a
// kernel's own are local.
func (d *decoder) variable(v *ptx.Variable) (address, space) {
	if offset, ok := d.arguments[v]; ok {
		return address{base: d.Constant(0, ptx.B64), offset: offset}, spaceParam
	}
	if offset, ok := d.locals[v]; ok {
		return address{base: d.fn.framePointer, narrow: true, offset: offset}, spaceLocal
	}
	if v.Space == ptx.Shared {
		return address{base: d.intern(constant{slot: slot{bytes: narrowRowBytes}, shared: v}), narrow: true}, spaceShared
	}
	region := d.loaded.regions[v]
	if region == nil {
		d.Refuse("%v variable %s is not defined in this module", v.Space, v.Name)
	}
	a := address{base: d.intern(constant{slot: slot{bytes: wideRowBytes}, value: region.Base, global: true})}
	if v.Space == ptx.Const {
		return a, spaceConst
	}
	return a, spaceGlobal
}

// addressValue returns a register that holds the address of a variable.
func (d *decoder) addressValue(op *ptx.Operand, t ptx.Type) reg {
	if t.Size() != 4 && t.Size() != 8 || t.IsFloat() {
		d.Refuse("the address of %s is no value of type .%v", op.Name, t)
	}
	if op.Variable.Space == ptx.Shared {
		return d.intern(constant{slot: slot{bytes: ir.RowBytes(t)}, shared: op.Variable, value: op.Value})
	}
	a, home := d.variable(op.Variable)
	if home.window() == 0 && t.Size() == 4 {
		d.Refuse("the address of %s needs 64 bits", op.Name)
	}
	if t.Size() == 8 {
		a = d.widened(a)
	} else if !a.narrow {
		return d.Constant(a.offset+op.Value, t) // of a kernel's parameter
	}
	result := d.Temporary(t)
	d.Offset(result, a.base, t, a.offset+op.Value)
	return result
}

func init() {
	define(decodeConvertAddress, "cvta")
	define(decodeIsSpace, "isspacep")
}

func decodeConvertAddress(d *decoder) {
	to, s, t := d.Take("to"), d.takeSpace(), d.TakeType(ptx.U64)
	if s == spaceGeneric {
		d.Refuse("a state space is required")
	}
	d.Arity(2)
	delta := s.window()
	if s == spaceParam && !d.fn.kernel {
		delta = localWindow
	}
	if to {
		delta = -delta
	}
	if op := d.Operand(1); op.Kind == ptx.VariableOperand {
		if _, home := d.variable(op.Variable); home.window() != delta {
			d.Refuse("%s is in the %v space", op.Name, home)
		}
	}
	a := d.Src(1, t)
	d.Offset(d.Dst(0, t), a, t, delta)
}

func decodeIsSpace(d *decoder) {
	s := d.takeSpace()
	if s == spaceGeneric {
		d.Refuse("a state space is required")
	}
	d.Arity(2)
	a, p := d.Src(1, ptx.U64), d.Dst(0, ptx.Pred)
	d.emit(func(w *warp, m mask) {
		var inside mask
		for lane := range m.Lanes() {
			if w.pointsInto(s, w.u64(a)[lane]) {
				inside |= 1 << lane
			}
		}
		w.setPred(p, m, inside)
	})
}

func (w *warp) pointsInto(s space, generic uint64) bool {
	actual, address := w.resolve(spaceGeneric, generic)
	switch actual {
	case spaceGlobal:
		if r, err := w.worker.launch.Memory.Find(address); err == nil && r.ReadOnly {
			return s == spaceConst
		}
	case spaceShared:
		return s == spaceShared || s == spaceCluster
	case spaceCluster:
		return s == spaceCluster || s == spaceShared && int(address>>rankShift) == w.block.rank+1
	case spaceParam:
		// The parameter window lies inside the global one.
		return s == spaceParam || s == spaceGlobal
	default:
	}
	return s == actual
}

func (a *access) typed(elements []reg, bytes int) *ir.Access {
	typed := &ir.Access{Base: ir.Slot{Reg: a.base, Bytes: wideRowBytes}, Offset: a.offset, Elements: elements, Bytes: bytes, Site: a.site}
	if a.narrow {
		typed.Base.Bytes = narrowRowBytes
	}
	return typed
}

// describeAccess tells the compiler of the last step's access, if it can reach the space.
func (d *decoder) describeAccess(code ir.Code, t ptx.Type, in space, a *ir.Access) {
	switch in {
	case spaceGeneric:
		a.Space = ir.Generic
	case spaceGlobal, spaceConst:
		a.Space = ir.Global
	case spaceShared:
		a.Space = ir.Shared
	case spaceLocal:
		a.Space = ir.Local
	case spaceParam:
		a.Space = ir.Param
	default:
		return
	}
	d.describe(code, t, 0, &ir.Extra{Access: a})
}
