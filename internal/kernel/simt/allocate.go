package simt

import (
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// registerFile places a function's registers.
//
// Compilers give nearly every value a virtual register of its own, and a row for
// each would push a block out of the cache. So a register whose whole life is one
// stretch of code without a label hands its row on when the stretch ends. Lanes
// are written only by their own instructions, so this holds under divergence.
type registerFile struct {
	lives     []life // by index in ptx.Function.Registers
	free      map[uint32][]reg
	expiring  map[int32][]slot // by the index of the instruction that uses them last
	scratch   []slot           // of the current instruction
	constants map[constant]reg
	carry     reg // CC.CF; zero until it is needed
	predicate reg // the next one in the cache line being filled
}

// life is where a register is mentioned, and its row once it has one.
type life struct {
	first, last int32
	seen        bool
	lasting     bool // its value may have to survive a label
	placed      bool
	reg         reg
}

func (d *decoder) planRegisters() {
	d.file = registerFile{
		lives:     make([]life, len(d.function.Registers)),
		free:      map[uint32][]reg{},
		expiring:  map[int32][]slot{},
		constants: map[constant]reg{},
	}
	d.Constant(1, ptx.Pred) // alwaysTrue
	body := d.function.Body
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
func (d *decoder) place(register int32, overwritten bool) reg {
	l := &d.file.lives[register]
	if !l.placed {
		bytes := ir.RowBytes(d.function.Registers[register].Type)
		if overwritten && !l.lasting && d.In.Guard == ptx.NoGuard {
			l.reg = d.recycle(bytes)
			d.file.expiring[l.last] = append(d.file.expiring[l.last], slot{l.reg, bytes})
		} else {
			l.reg = d.newRegister(bytes)
		}
		l.placed = true
	}
	d.touched = appendTyped(d.touched, l.reg, ir.RowBytes(d.function.Registers[register].Type))
	return l.reg
}

// isUnused reports whether an operand is a sink, or a register that no other
// instruction mentions.
func (d *decoder) isUnused(op *ptx.Operand) bool {
	if op.Kind != ptx.RegisterOperand {
		return op.Kind == ptx.SinkOperand
	}
	l := &d.file.lives[op.Index]
	return l.first == l.last && !l.lasting
}

// Temporary returns a register that lives as long as the current instruction.
func (d *decoder) Temporary(t ptx.Type) reg {
	s := slot{d.recycle(ir.RowBytes(t)), ir.RowBytes(t)}
	d.file.scratch = append(d.file.scratch, s)
	d.touched = appendTyped(d.touched, s.reg, s.bytes)
	return s.reg
}

// Constant returns a register that holds bits in every lane.
func (d *decoder) Constant(bits uint64, t ptx.Type) reg {
	if t != ptx.Pred && t.Size() <= 4 {
		bits = uint64(uint32(bits))
	}
	return d.intern(constant{slot: slot{bytes: ir.RowBytes(t)}, value: bits})
}

// Carry returns the predicate that is the carry flag.
func (d *decoder) Carry() reg {
	if d.file.carry == 0 {
		d.file.carry = d.newRegister(predicateBytes)
	}
	return d.file.carry
}

func (d *decoder) intern(key constant) reg {
	r, ok := d.file.constants[key]
	if !ok {
		r = d.grow(key.bytes)
		d.file.constants[key] = r
		key.reg = r
		d.fn.constants = append(d.fn.constants, key) // The high half of a b128 stays zero.
		if key.shared != nil {
			d.fn.sharedVariables = append(d.fn.sharedVariables, key.shared)
		}
	}
	return r
}

// releaseRegisters frees the rows that an instruction of the body is the last to use.
func (d *decoder) releaseRegisters(index int32) {
	d.file.release(d.file.expiring[index])
	delete(d.file.expiring, index)
}

func (f *registerFile) release(slots []slot) {
	for _, s := range slots {
		f.free[s.bytes] = append(f.free[s.bytes], s.reg)
	}
}

func (d *decoder) recycle(bytes uint32) reg {
	free := d.file.free[bytes]
	if len(free) == 0 {
		return d.newRegister(bytes)
	}
	d.file.free[bytes] = free[:len(free)-1]
	return free[len(free)-1]
}

func (d *decoder) newRegister(bytes uint32) reg {
	r := d.grow(bytes)
	d.fn.state = appendSlots(d.fn.state, r, bytes)
	return r
}

// appendSlots appends a register, or the halves of a b128.
func appendSlots(slots []slot, r reg, bytes uint32) []slot {
	if bytes > wideRowBytes {
		return append(slots, slot{r, wideRowBytes}, slot{r.High(), wideRowBytes})
	}
	return append(slots, slot{r, bytes})
}

func appendTyped(slots []ir.Slot, r reg, bytes uint32) []ir.Slot {
	if bytes > wideRowBytes {
		return append(slots, ir.Slot{Reg: r, Bytes: wideRowBytes}, ir.Slot{Reg: r.High(), Bytes: wideRowBytes})
	}
	return append(slots, ir.Slot{Reg: r, Bytes: bytes})
}

func (d *decoder) grow(bytes uint32) reg {
	if bytes == predicateBytes {
		if d.file.predicate%cacheLineBytes == 0 {
			d.file.predicate = d.grow(cacheLineBytes)
		}
		d.file.predicate += predicateBytes
		return d.file.predicate - predicateBytes
	}
	r := reg(d.fn.registerBytes)
	if d.fn.registerBytes += bytes; d.fn.registerBytes > maxRegisterBytes {
		d.Refuse("the registers and constants of %s exceed %d bytes for each warp", d.fn.name, maxRegisterBytes)
	}
	return r
}
