package decode

import (
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// registerFile places a function's registers.
//
// Compilers give nearly every value a virtual register of its own, and a row for
// each would push a block out of the cache. So a register whose whole life is one
// stretch of code without a label hands its row on when the stretch ends. Lanes
// are written only by their own instructions, so this holds under divergence.
type registerFile struct {
	lives     []life // by index in ptx.Function.Registers
	free      map[uint32][]ir.Reg
	expiring  map[int32][]ir.Slot // by the index of the instruction that uses them last
	scratch   []ir.Slot           // of the current instruction
	constants map[simt.Constant]ir.Reg
	carry     ir.Reg // CC.CF; zero until it is needed
	predicate ir.Reg // the next one in the cache line being filled
}

// life is where a register is mentioned, and its row once it has one.
type life struct {
	first, last int32
	seen        bool
	lasting     bool // its value may have to survive a label
	placed      bool
	reg         ir.Reg
}

func (d *Decoder) planRegisters() {
	d.file = registerFile{
		lives:     make([]life, len(d.Function.Registers)),
		free:      map[uint32][]ir.Reg{},
		expiring:  map[int32][]ir.Slot{},
		constants: map[simt.Constant]ir.Reg{},
	}
	d.Constant(1, ptx.Pred) // ir.AlwaysTrue
	body := d.Function.Body
	labeled := make([]bool, len(body)+1)
	for i := range body {
		visit(body[i].Operands, func(op *ptx.Operand) {
			if op.Kind == ptx.LabelOperand {
				labeled[op.Index] = true
			}
		})
	}
	var stretch int32
	for i := range body {
		in, index := &body[i], int32(i)
		if labeled[i] {
			stretch = index
		}
		mention := func(register int32) {
			l := &d.file.lives[register]
			// The destinations of wgmma are also its sources.
			l.lasting = l.lasting || in.Opcode == "wgmma" || l.seen && (l.first < stretch || l.first == index)
			if !l.seen {
				l.seen, l.first = true, index
			}
			l.last = index
		}
		if in.Guard != ptx.NoGuard {
			mention(in.Guard)
		}
		visit(in.Operands, func(op *ptx.Operand) {
			if op.Kind == ptx.RegisterOperand {
				mention(op.Index)
			}
		})
	}
}

func visit(operands []ptx.Operand, f func(*ptx.Operand)) {
	for i := range operands {
		f(&operands[i])
		visit(operands[i].Elements, f)
	}
}

// place returns the row of a declared register, which the current instruction
// reads or overwrites.
func (d *Decoder) place(register int32, overwritten bool) ir.Reg {
	l := &d.file.lives[register]
	if !l.placed {
		bytes := ir.RowBytes(d.Function.Registers[register].Type)
		if overwritten && !l.lasting && d.In.Guard == ptx.NoGuard {
			l.reg = d.recycle(bytes)
			d.file.expiring[l.last] = append(d.file.expiring[l.last], ir.Slot{Reg: l.reg, Bytes: bytes})
		} else {
			l.reg = d.newRegister(bytes)
		}
		l.placed = true
	}
	d.touched = ir.AppendSlots(d.touched, l.reg, ir.RowBytes(d.Function.Registers[register].Type))
	return l.reg
}

// IsUnused reports whether an operand is a sink, or a register that no other
// instruction mentions.
func (d *Decoder) IsUnused(op *ptx.Operand) bool {
	if op.Kind != ptx.RegisterOperand {
		return op.Kind == ptx.SinkOperand
	}
	l := &d.file.lives[op.Index]
	return l.first == l.last && !l.lasting
}

// Temporary returns a register that lives as long as the current instruction.
func (d *Decoder) Temporary(t ptx.Type) ir.Reg {
	s := ir.SlotOf(d.recycle(ir.RowBytes(t)), t)
	d.file.scratch = append(d.file.scratch, s)
	d.touched = ir.AppendSlots(d.touched, s.Reg, s.Bytes)
	return s.Reg
}

// Constant returns a register that holds bits in every lane.
func (d *Decoder) Constant(bits uint64, t ptx.Type) ir.Reg {
	if t != ptx.Pred && t.Size() <= 4 {
		bits = uint64(uint32(bits))
	}
	return d.intern(simt.Constant{Slot: ir.Slot{Bytes: ir.RowBytes(t)}, Value: bits})
}

// Carry returns the predicate that is the carry flag.
func (d *Decoder) Carry() ir.Reg {
	if d.file.carry == 0 {
		d.file.carry = d.newRegister(ir.PredicateBytes)
	}
	return d.file.carry
}

func (d *Decoder) intern(key simt.Constant) ir.Reg {
	r, ok := d.file.constants[key]
	if !ok {
		r = d.grow(key.Bytes)
		d.file.constants[key] = r
		key.Reg = r
		d.Out.Constants = append(d.Out.Constants, key) // The high half of a b128 stays zero.
		if key.Shared != nil {
			d.Out.SharedVariables = append(d.Out.SharedVariables, key.Shared)
		}
	}
	return r
}

// releaseRegisters frees the rows that an instruction of the body is the last to use.
func (d *Decoder) releaseRegisters(index int32) {
	d.file.release(d.file.expiring[index])
	delete(d.file.expiring, index)
}

func (f *registerFile) release(slots []ir.Slot) {
	for _, s := range slots {
		f.free[s.Bytes] = append(f.free[s.Bytes], s.Reg)
	}
}

func (d *Decoder) recycle(bytes uint32) ir.Reg {
	free := d.file.free[bytes]
	if len(free) == 0 {
		return d.newRegister(bytes)
	}
	d.file.free[bytes] = free[:len(free)-1]
	return free[len(free)-1]
}

func (d *Decoder) newRegister(bytes uint32) ir.Reg {
	r := d.grow(bytes)
	d.Out.State = ir.AppendSlots(d.Out.State, r, bytes)
	return r
}

func (d *Decoder) grow(bytes uint32) ir.Reg {
	if bytes == ir.PredicateBytes {
		if d.file.predicate%raw.CacheLineBytes == 0 {
			d.file.predicate = d.grow(raw.CacheLineBytes)
		}
		d.file.predicate += ir.PredicateBytes
		return d.file.predicate - ir.PredicateBytes
	}
	r := ir.Reg(d.Out.RegisterBytes)
	if d.Out.RegisterBytes += bytes; d.Out.RegisterBytes > simt.MaxRegisterBytes {
		d.Refuse("the registers and constants of %s exceed %d bytes for each warp", d.Out.Name, simt.MaxRegisterBytes)
	}
	return r
}
