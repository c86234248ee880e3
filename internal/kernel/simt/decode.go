package simt

import (
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/isa"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// decoders holds the decoder of each family that package isa leaves to this one, under
// an opcode, or under an opcode and its first modifier.
var decoders = map[string]func(*decoder){}

// define registers the decoder of some opcodes. A name such as "st.async" takes
// precedence over "st", and its modifier counts as taken.
func define(decode func(*decoder), names ...string) {
	for _, name := range names {
		if decoders[name] != nil {
			panic("simt: two decoders for " + name)
		}
		decoders[name] = decode
	}
}

func init() {
	define(func(d *decoder) { d.Refuse("textures and surfaces are not supported") },
		"tex", "tld4", "txq", "suld", "sust", "sured", "suq", "istypep")
}

// decoder translates one function. A family's decoder takes the modifiers and
// operands of d.In and emits what executes them.
type decoder struct {
	isa.Decoder
	module   *ptx.Module
	target   *isa.Target
	function *ptx.Function
	index    int            // of the instruction, in the function's body
	polls    *check.Polling // nil until needed

	loaded *Module
	fn     *function
	file   registerFile
	// The offsets of a kernel's parameters among its arguments, and those of other
	// param and local variables in the stack frame.
	arguments, locals map[*ptx.Variable]uint64
	argumentBytes     uint64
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

func decodeFunction(loaded *Module, module *ptx.Module, target *isa.Target, source *ptx.Function, firstSite int) (err error) {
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
	d := &decoder{module: module, target: target, function: source, loaded: loaded, fn: loaded.functions[source.Index]}
	d.In, d.Builder = head, d
	d.fn.sitesEnd = firstSite
	d.fn.code = make([]instruction, 0, len(source.Body)+1)
	d.starts = make([]int32, len(source.Body)+1)
	d.branchTables = map[int32][]int32{}
	d.planRegisters()
	d.layOutFrame()
	d.decodeBody()
	d.reorder()
	return nil
}

func (d *decoder) decodeBody() {
	body, hoisted := d.function.Body, d.findInvariants()
	for i := range body {
		if hoisted[i] {
			d.decode(&body[i])
		}
	}
	end := ptx.Instruction{Opcode: "ret", Guard: ptx.NoGuard, Pos: d.function.Pos}
	for i := range body {
		d.starts[i] = int32(len(d.fn.code))
		if d.index = i; !hoisted[i] {
			d.decode(&body[i])
		}
		if int(d.starts[i]) < len(d.fn.code) {
			d.fn.code[d.starts[i]].origin = int32(i) + 1
		}
		d.releaseRegisters(int32(i))
		end.Pos, end.Source = body[i].Pos, body[i].Source
	}
	d.starts[len(body)] = int32(len(d.fn.code))
	d.decode(&end)
}

func (d *decoder) decode(in *ptx.Instruction) {
	start := len(d.fn.code)
	d.Start(in)
	d.touched, d.changed, d.widening = d.touched[:0], d.changed[:0], d.widening[:0]
	d.decodeGuard()
	if decode := d.family(); decode != nil {
		decode(d)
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
	d.describeRest(d.fn.code[start:])
	d.file.release(d.file.scratch)
	d.file.scratch = d.file.scratch[:0]
}

func (d *decoder) decodeGuard() {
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

func (d *decoder) writesRegister(index int32) bool {
	return slices.ContainsFunc(d.Operand(0).Elements, func(op ptx.Operand) bool { return op.Kind == ptx.RegisterOperand && op.Index == index })
}

// family returns nil for an instruction that is package isa's to translate.
func (d *decoder) family() func(*decoder) {
	if rest := d.Modifiers(); len(rest) > 0 {
		if decode := decoders[d.In.Opcode+"."+rest[0]]; decode != nil {
			d.Take(rest[0])
			return decode
		}
	}
	return decoders[d.In.Opcode]
}

// emit appends a step that writes only the lanes of its mask.
func (d *decoder) emit(exec execFunc) {
	d.fn.code = append(d.fn.code, instruction{exec: exec, guard: d.guard, flip: d.flip, line: d.In.Pos.Line, source: d.In.Source})
}

// last is the step emitted last.
func (d *decoder) last() *instruction { return &d.fn.code[len(d.fn.code)-1] }

// polling analyses the function when its first volatile or atomic access is decoded.
func (d *decoder) polling() *check.Polling {
	if d.polls == nil {
		d.polls = check.FindPolling(d.function)
	}
	return d.polls
}

func (d *decoder) newSite() int {
	d.fn.sitesEnd++
	return d.fn.sitesEnd - 1
}
