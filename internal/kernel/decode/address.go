package decode

import (
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// Address decodes "[base+offset]" as an address in a space.
func (d *Decoder) Address(op *ptx.Operand, s space.Space) access.Operand {
	if op.Kind != ptx.AddressOperand {
		d.Refuse("an address in brackets is expected")
	}
	base := &op.Elements[0]
	switch {
	case base.Kind == ptx.VariableOperand:
		a, home := d.Variable(base.Variable)
		if s == space.Generic {
			a = d.widened(a)
			a.Offset += home.Window()
		} else if s != home && (s != space.Cluster || home != space.Shared) {
			d.Refuse("%s is in the %v space, not the %v space", base.Name, home, s)
		}
		a.Offset += base.Value + op.Value
		return a
	case base.Kind == ptx.RegisterOperand && d.Function.Registers[base.Index].Type.Size() == 4:
		return access.Operand{Base: d.Source(base, ptx.B32), Narrow: true, Offset: op.Value}
	default:
		return access.Operand{Base: d.Source(base, ptx.B64), Offset: op.Value}
	}
}

// widened returns the same address with a base of 64 bits, to which a window can be added.
func (d *Decoder) widened(a access.Operand) access.Operand {
	if a.Narrow {
		wide := d.Temporary(ptx.B64)
		d.Resize(wide, ptx.B64, a.Base, ptx.B32)
		a.Base, a.Narrow = wide, false
	}
	return a
}

// Variable returns a variable's address in its own space. Parameters other than a
// kernel's own are local.
func (d *Decoder) Variable(v *ptx.Variable) (access.Operand, space.Space) {
	if offset, ok := d.arguments[v]; ok {
		return access.Operand{Base: d.Constant(0, ptx.B64), Offset: offset}, space.Param
	}
	if offset, ok := d.locals[v]; ok {
		return access.Operand{Base: d.Out.FramePointer, Narrow: true, Offset: offset}, space.Local
	}
	if v.Space == ptx.Shared {
		return access.Operand{Base: d.intern(simt.Constant{Slot: ir.Slot{Bytes: ir.NarrowRowBytes}, Shared: v}), Narrow: true}, space.Shared
	}
	region := d.regions[v]
	if region == nil {
		d.Refuse("%v variable %s is not defined in this module", v.Space, v.Name)
	}
	a := access.Operand{Base: d.intern(simt.Constant{Slot: ir.Slot{Bytes: ir.WideRowBytes}, Value: region.Base, Global: true})}
	if v.Space == ptx.Const {
		return a, space.Const
	}
	return a, space.Global
}

// addressValue returns a register that holds the address of a variable.
func (d *Decoder) addressValue(op *ptx.Operand, t ptx.Type) ir.Reg {
	if t.Size() != 4 && t.Size() != 8 || t.IsFloat() {
		d.Refuse("the address of %s is no value of type .%v", op.Name, t)
	}
	if op.Variable.Space == ptx.Shared {
		return d.intern(simt.Constant{Slot: ir.Slot{Bytes: ir.RowBytes(t)}, Shared: op.Variable, Value: op.Value})
	}
	a, home := d.Variable(op.Variable)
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

// IsArgument reports whether a .param address is among the kernel's arguments,
// rather than those of a call.
func (d *Decoder) IsArgument(op *ptx.Operand) bool {
	if op.Kind != ptx.AddressOperand || op.Elements[0].Kind != ptx.VariableOperand {
		return d.Out.Kernel
	}
	_, ok := d.arguments[op.Elements[0].Variable]
	return ok
}

var (
	spaceModifiers = []string{"global", "shared", "shared::cta", "shared::cluster", "local", "const", "param", "param::entry", "param::func"}
	modifierSpaces = []space.Space{space.Global, space.Shared, space.Shared, space.Cluster, space.Local, space.Const, space.Param, space.Param, space.Local}
)

// TakeSpace consumes the first modifier that names a space, if there is one.
func (d *Decoder) TakeSpace() space.Space {
	for _, name := range d.Modifiers() {
		if i := slices.Index(spaceModifiers, name); i >= 0 {
			d.Take(name)
			return modifierSpaces[i]
		}
	}
	return space.Generic
}

// TakeSpaceOf consumes the first state space, which must be among those allowed.
func (d *Decoder) TakeSpaceOf(allowed ...space.Space) space.Space {
	s := d.TakeSpace()
	if !slices.Contains(allowed, s) {
		d.Refuse("a state space is missing or not allowed here")
	}
	return s
}

// TakeCacheHint requires n operands, and then a cache policy if there is a hint.
func (d *Decoder) TakeCacheHint(n int) {
	if d.Take("L2::cache_hint") {
		d.Arity(n, n+1)
	} else {
		d.Arity(n)
	}
}

// TypedAccess returns the typed form of an access that moves registers of so many bytes each.
func TypedAccess(a *access.Spec, elements []ir.Reg, bytes int) *ir.Access {
	typed := &ir.Access{Base: ir.Slot{Reg: a.Base, Bytes: ir.WideRowBytes}, Offset: a.Offset, Elements: elements, Bytes: bytes, Site: a.Site}
	if a.Narrow {
		typed.Base.Bytes = ir.NarrowRowBytes
	}
	return typed
}

// DescribeAccess tells the compiler of the last step's access, if it can reach the space.
func (d *Decoder) DescribeAccess(code ir.Code, t ptx.Type, in space.Space, a *ir.Access) {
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
	d.Describe(code, t, 0, &ir.Extra{Access: a})
}

// NewSite returns the number for a memory instruction's site.
func (d *Decoder) NewSite() int {
	d.Out.SitesEnd++
	return d.Out.SitesEnd - 1
}

// Polling analyses the function when its first volatile or atomic access is decoded.
func (d *Decoder) Polling() *check.Polling {
	if d.polls == nil {
		d.polls = check.FindPolling(d.Function)
	}
	return d.polls
}

// GivesUp is [check.Retries.GivesUp] for the current instruction.
func (d *Decoder) GivesUp() bool {
	if d.retries == nil {
		d.retries = check.FindRetries(d.Function)
	}
	return d.retries.GivesUp(d.Index)
}

// Scopes are the modifiers that say which threads an ordering is among.
var Scopes = []string{"cta", "cluster", "gpu", "sys"}
