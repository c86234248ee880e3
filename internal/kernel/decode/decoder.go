package decode

import (
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/isa"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// Decoder translates one function. A function of the [Families] takes the modifiers and
// operands of In, and emits the steps that execute it. Errors leave by Refuse, which panics.
type Decoder struct {
	isa.Decoder
	*unit
	Function *ptx.Function
	Index    int            // of the instruction, in the function's body
	polls    *check.Polling // nil until needed
	retries  *check.Retries // likewise

	Out  *simt.Function // the one being made
	file registerFile
	// The offsets of a kernel's parameters among its arguments, and those of other
	// param and local variables in the stack frame.
	arguments, locals map[*ptx.Variable]uint64
	ArgumentBytes     uint64
	// starts holds the first pc of each instruction of the body. It is complete
	// only when the whole body has been decoded.
	starts       []int32
	branchTables map[int32][]int32 // the labels of each brx.idx, by its pc

	// About the current instruction.
	guard            ir.Reg
	flip             ir.Mask
	touched, changed []ir.Slot  // the registers that it names, and those that it may write
	widening         []widening // steps that follow it
}

func (u *unit) decodeFunction(source *ptx.Function, firstSite int) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case isa.Refusal:
			err = r.Err
		default:
			panic(r)
		}
	}()
	head := &ptx.Instruction{Opcode: source.Name, Guard: ptx.NoGuard, Pos: source.Pos}
	d := &Decoder{unit: u, Function: source, Out: u.Functions[source.Index]}
	d.In, d.Builder = head, d
	d.Out.SitesEnd = firstSite
	d.Out.Steps = make([]simt.Step, 0, len(source.Body)+1)
	d.starts = make([]int32, len(source.Body)+1)
	d.branchTables = map[int32][]int32{}
	d.planRegisters()
	d.layOutFrame()
	d.decodeBody()
	d.reorder()
	if o := d.Out.Origins; o != nil {
		o.Registers = make([]ir.Reg, len(d.file.lives))
		for i := range o.Registers {
			o.Registers[i] = d.file.lives[i].reg
		}
	}
	return nil
}

// KeepOrigins makes the function keep its PTX, through which undefined values are followed.
func (d *Decoder) KeepOrigins() { d.Out.Origins = &simt.Origins{Source: d.Function} }

func (d *Decoder) decodeBody() {
	body, hoisted := d.Function.Body, d.findInvariants()
	for i := range body {
		if hoisted[i] {
			d.decode(&body[i])
		}
	}
	end := ptx.Instruction{Opcode: "ret", Guard: ptx.NoGuard, Pos: d.Function.Pos}
	for i := range body {
		d.starts[i] = int32(len(d.Out.Steps))
		if d.Index = i; !hoisted[i] {
			d.decode(&body[i])
		}
		if int(d.starts[i]) < len(d.Out.Steps) {
			d.Out.Steps[d.starts[i]].Origin = int32(i) + 1
		}
		d.releaseRegisters(int32(i))
		end.Pos, end.Source = body[i].Pos, body[i].Source
	}
	d.starts[len(body)] = int32(len(d.Out.Steps))
	d.decode(&end)
}

func (d *Decoder) decode(in *ptx.Instruction) {
	start := len(d.Out.Steps)
	d.Start(in)
	d.touched, d.changed, d.widening = d.touched[:0], d.changed[:0], d.widening[:0]
	d.decodeGuard()
	if decode := d.family(); decode != nil {
		decode(d)
	} else if d.movesSpecial() {
		d.readSpecial(d.Operand(1), d.Result(d.TakeType()))
	} else {
		d.Translate()
	}
	if rest := d.Modifiers(); len(rest) > 0 {
		d.Refuse("modifier .%s is not supported here", rest[0])
	}
	if err := d.target.Allows(in.Opcode, in.Modifiers); err != nil {
		d.Refuse("%v", err)
	}
	for _, w := range d.widening {
		d.Resize(w.to, w.toType, w.from, w.fromType)
	}
	d.describeRest(d.Out.Steps[start:])
	d.file.release(d.file.scratch)
	d.file.scratch = d.file.scratch[:0]
}

func (d *Decoder) decodeGuard() {
	in := d.In
	if d.guard, d.flip = ir.AlwaysTrue, 0; in.Guard == ptx.NoGuard {
		return
	}
	guard := d.Source(&ptx.Operand{Kind: ptx.RegisterOperand, Index: in.Guard}, ptx.Pred)
	if len(in.Operands) > 0 && (in.Operands[0].Kind == ptx.PairOperand || in.Operands[0].Kind == ptx.VectorOperand) && d.writesRegister(in.Guard) {
		// Its later steps need the guard as it was.
		saved := d.Temporary(ptx.Pred)
		d.Move(ir.Slot{Reg: saved, Bytes: ir.PredicateBytes}, guard)
		guard = saved
	}
	if d.guard = guard; in.GuardNegated {
		d.flip = ir.AllLanes
	}
}

func (d *Decoder) writesRegister(index int32) bool {
	return slices.ContainsFunc(d.Operand(0).Elements, func(op ptx.Operand) bool { return op.Kind == ptx.RegisterOperand && op.Index == index })
}

// family returns nil for an instruction that is package isa's to translate.
func (d *Decoder) family() func(*Decoder) {
	if rest := d.Modifiers(); len(rest) > 0 {
		if decode := d.families[d.In.Opcode+"."+rest[0]]; decode != nil {
			d.Take(rest[0])
			return decode
		}
	}
	return d.families[d.In.Opcode]
}
