package simt

import (
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// address decodes "[base+offset]" as an address in a space.
func (d *decoder) address(op *ptx.Operand, s space.Space) access.Operand {
	if op.Kind != ptx.AddressOperand {
		d.Refuse("an address in brackets is expected")
	}
	base := &op.Elements[0]
	switch {
	case base.Kind == ptx.VariableOperand:
		a, home := d.variable(base.Variable)
		if s == space.Generic {
			a = d.widened(a)
			a.Offset += home.Window()
		} else if s != home && (s != space.Cluster || home != space.Shared) {
			d.Refuse("%s is in the %v space, not the %v space", base.Name, home, s)
		}
		a.Offset += base.Value + op.Value
		return a
	case base.Kind == ptx.RegisterOperand && d.function.Registers[base.Index].Type.Size() == 4:
		return access.Operand{Base: d.Source(base, ptx.B32), Narrow: true, Offset: op.Value}
	default:
		return access.Operand{Base: d.Source(base, ptx.B64), Offset: op.Value}
	}
}

// widened returns the same address with a base of 64 bits, to which a window can be added.
func (d *decoder) widened(a access.Operand) access.Operand {
	if a.Narrow {
		wide := d.Temporary(ptx.B64)
		d.Resize(wide, ptx.B64, a.Base, ptx.B32)
		a.Base, a.Narrow = wide, false
	}
	return a
}

// variable returns a variable's address in its own space. Parameters other than a
// kernel's own are local.
func (d *decoder) variable(v *ptx.Variable) (access.Operand, space.Space) {
	if offset, ok := d.arguments[v]; ok {
		return access.Operand{Base: d.Constant(0, ptx.B64), Offset: offset}, space.Param
	}
	if offset, ok := d.locals[v]; ok {
		return access.Operand{Base: d.fn.framePointer, Narrow: true, Offset: offset}, space.Local
	}
	if v.Space == ptx.Shared {
		return access.Operand{Base: d.intern(constant{Slot: ir.Slot{Bytes: ir.NarrowRowBytes}, shared: v}), Narrow: true}, space.Shared
	}
	region := d.loaded.regions[v]
	if region == nil {
		d.Refuse("%v variable %s is not defined in this module", v.Space, v.Name)
	}
	a := access.Operand{Base: d.intern(constant{Slot: ir.Slot{Bytes: ir.WideRowBytes}, value: region.Base, global: true})}
	if v.Space == ptx.Const {
		return a, space.Const
	}
	return a, space.Global
}

// addressValue returns a register that holds the address of a variable.
func (d *decoder) addressValue(op *ptx.Operand, t ptx.Type) ir.Reg {
	if t.Size() != 4 && t.Size() != 8 || t.IsFloat() {
		d.Refuse("the address of %s is no value of type .%v", op.Name, t)
	}
	if op.Variable.Space == ptx.Shared {
		return d.intern(constant{Slot: ir.Slot{Bytes: ir.RowBytes(t)}, shared: op.Variable, value: op.Value})
	}
	a, home := d.variable(op.Variable)
	if home.Window() == 0 && t.Size() == 4 {
		d.Refuse("the address of %s needs 64 bits", op.Name)
	}
	if t.Size() == 8 {
		a = d.widened(a)
	} else if !a.Narrow {
		return d.Constant(a.Offset+op.Value, t) // of a kernel's parameter
	}
	result := d.Temporary(t)
	d.Offset(result, a.Base, t, a.Offset+op.Value)
	return result
}

func init() {
	define(decodeConvertAddress, "cvta")
	define(decodeIsSpace, "isspacep")
}

func decodeConvertAddress(d *decoder) {
	to, s, t := d.Take("to"), d.takeSpace(), d.TakeType(ptx.U64)
	if s == space.Generic {
		d.Refuse("a state space is required")
	}
	d.Arity(2)
	delta := s.Window()
	if s == space.Param && !d.fn.kernel {
		delta = space.Local.Window()
	}
	if to {
		delta = -delta
	}
	if op := d.Operand(1); op.Kind == ptx.VariableOperand {
		if _, home := d.variable(op.Variable); home.Window() != delta {
			d.Refuse("%s is in the %v space", op.Name, home)
		}
	}
	a := d.Src(1, t)
	d.Offset(d.Dst(0, t), a, t, delta)
}

func decodeIsSpace(d *decoder) {
	s := d.takeSpace()
	if s == space.Generic {
		d.Refuse("a state space is required")
	}
	d.Arity(2)
	a, p := d.Src(1, ptx.U64), d.Dst(0, ptx.Pred)
	d.emit(func(w *warp, m ir.Mask) {
		var inside ir.Mask
		for lane := range m.Lanes() {
			if w.pointsInto(s, w.U64(a)[lane]) {
				inside |= 1 << lane
			}
		}
		w.SetPred(p, m, inside)
	})
}

func (w *warp) pointsInto(s space.Space, generic uint64) bool {
	actual, address := space.Resolve(space.Generic, generic)
	switch actual {
	case space.Global:
		if w.Checker.IsConstant(address) {
			return s == space.Const
		}
	case space.Shared:
		return s == space.Shared || s == space.Cluster
	case space.Cluster:
		return s == space.Cluster || s == space.Shared && int(address>>space.RankShift) == w.block.rank+1
	case space.Param:
		// The parameter window lies inside the global one.
		return s == space.Param || s == space.Global
	default:
	}
	return s == actual
}

func typed(a *access.Spec, elements []ir.Reg, bytes int) *ir.Access {
	typed := &ir.Access{Base: ir.Slot{Reg: a.Base, Bytes: ir.WideRowBytes}, Offset: a.Offset, Elements: elements, Bytes: bytes, Site: a.Site}
	if a.Narrow {
		typed.Base.Bytes = ir.NarrowRowBytes
	}
	return typed
}

// describeAccess tells the compiler of the last step's access, if it can reach the space.
func (d *decoder) describeAccess(code ir.Code, t ptx.Type, in space.Space, a *ir.Access) {
	switch in {
	case space.Generic:
		a.Space = ir.Generic
	case space.Global, space.Const:
		a.Space = ir.Global
	case space.Shared:
		a.Space = ir.Shared
	case space.Local:
		a.Space = ir.Local
	case space.Param:
		a.Space = ir.Param
	default:
		return
	}
	d.describe(code, t, 0, &ir.Extra{Access: a})
}

var (
	spaceModifiers = []string{"global", "shared", "shared::cta", "shared::cluster", "local", "const", "param", "param::entry", "param::func"}
	modifierSpaces = []space.Space{space.Global, space.Shared, space.Shared, space.Cluster, space.Local, space.Const, space.Param, space.Param, space.Local}
)

// takeSpace consumes the first modifier that names a space, if there is one.
func (d *decoder) takeSpace() space.Space {
	for _, name := range d.Modifiers() {
		if i := slices.Index(spaceModifiers, name); i >= 0 {
			d.Take(name)
			return modifierSpaces[i]
		}
	}
	return space.Generic
}

// takeSpaceOf consumes the first state space, which must be among those allowed.
func (d *decoder) takeSpaceOf(allowed ...space.Space) space.Space {
	s := d.takeSpace()
	if !slices.Contains(allowed, s) {
		d.Refuse("a state space is missing or not allowed here")
	}
	return s
}
