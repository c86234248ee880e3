package simt

import (
	"fmt"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// decoders holds each family's decoder under an opcode, or under an opcode and its
// first modifier.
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
	define(func(d *decoder) { d.refuse("textures and surfaces are not supported") },
		"tex", "tld4", "txq", "suld", "sust", "sured", "suq", "istypep")
}

// decoder translates one function. A family's decoder takes the modifiers and
// operands of d.in and emits what executes them.
type decoder struct {
	module   *ptx.Module
	target   *target
	function *ptx.Function
	in       *ptx.Instruction
	index    int            // of in, in the function's body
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
	rest          []string // modifiers not yet taken
	guard         reg
	flip          mask
	operands      [4]reg     // as last returned by src and dst
	plainOperands uint       // a bit for each of those
	outputs       []slot     // the registers that it writes
	widening      []execFunc // steps that follow it
}

// refusal carries a decoder's error up to decodeFunction.
type refusal struct{ error }

func decodeFunction(loaded *Module, module *ptx.Module, target *target, source *ptx.Function, firstSite int) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			err = r.error
		default:
			panic(r)
		}
	}()
	head := &ptx.Instruction{Opcode: source.Name, Guard: ptx.NoGuard, Pos: source.Pos}
	d := &decoder{module: module, target: target, function: source, in: head, loaded: loaded, fn: loaded.functions[source.Index]}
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
	d.in, d.rest = in, append(d.rest[:0], in.Modifiers...)
	d.outputs, d.widening = d.outputs[:0], d.widening[:0]
	d.guard, d.flip, d.plainOperands = alwaysTrue, 0, 0
	if in.Guard != ptx.NoGuard {
		d.guard = d.source(&ptx.Operand{Kind: ptx.RegisterOperand, Index: in.Guard}, ptx.Pred)
		if in.GuardNegated {
			d.flip = allLanes
		}
	}
	d.family()(d)
	if len(d.rest) > 0 {
		d.refuse("modifier .%s is not supported here", d.rest[0])
	}
	if err := d.target.allows(in.Opcode, in.Modifiers); err != nil {
		d.refuse("%v", err)
	}
	if len(d.fn.code) == start+1 && len(d.widening) == 0 {
		d.accelerateArithmetic()
	}
	for _, step := range d.widening {
		d.emit(step)
	}
	d.file.release(d.file.scratch)
	d.file.scratch = d.file.scratch[:0]
}

func (d *decoder) family() func(*decoder) {
	if len(d.rest) > 0 {
		if decode := decoders[d.in.Opcode+"."+d.rest[0]]; decode != nil {
			d.rest = slices.Delete(d.rest, 0, 1)
			return decode
		}
	}
	decode := decoders[d.in.Opcode]
	if decode == nil {
		d.refuse("unsupported instruction")
	}
	return decode
}

// refuse fails the load at the current instruction. It does not return.
func (d *decoder) refuse(format string, args ...any) {
	panic(refusal{d.in.Pos.Errorf("%s: %s", d.in.Mnemonic(), fmt.Sprintf(format, args...))})
}

// modifiers returns those not yet taken. The result is valid until the next one is.
func (d *decoder) modifiers() []string { return d.rest }

// take consumes a modifier, if it is present.
func (d *decoder) take(name string) bool {
	i := slices.Index(d.rest, name)
	if i >= 0 {
		d.rest = slices.Delete(d.rest, i, i+1)
	}
	return i >= 0
}

// choice consumes one of several modifiers and returns its index, or -1.
func (d *decoder) choice(names ...string) int {
	return slices.IndexFunc(names, d.take)
}

// require consumes one of several modifiers and returns it.
func (d *decoder) require(names ...string) string {
	i := d.choice(names...)
	if i < 0 {
		d.refuse("one of the modifiers %v is required", names)
	}
	return names[i]
}

func isTypeName(name string) bool { return ptx.TypeNamed(name) != 0 }

// takeType consumes the first type modifier, which must be among those allowed
// if any are given.
func (d *decoder) takeType(allowed ...ptx.Type) ptx.Type {
	i := slices.IndexFunc(d.rest, isTypeName)
	if i < 0 {
		d.refuse("a type is missing or not supported")
	}
	t := ptx.TypeNamed(d.rest[i])
	if len(allowed) > 0 && !slices.Contains(allowed, t) {
		d.refuse("type .%v is not supported here", t)
	}
	d.rest = slices.Delete(d.rest, i, i+1)
	return t
}

// emit appends a step that writes only the lanes of its mask.
func (d *decoder) emit(exec execFunc) {
	d.fn.code = append(d.fn.code, instruction{exec: exec, guard: d.guard, flip: d.flip, line: d.in.Pos.Line, source: d.in.Source})
}

// last is the step emitted last.
func (d *decoder) last() *instruction { return &d.fn.code[len(d.fn.code)-1] }

// emitWide appends a step that may write all lanes of the destinations decoded so
// far. The lanes outside its mask get their values back.
func (d *decoder) emitWide(exec execFunc) {
	outputs := slices.Clone(d.outputs)
	d.emit(func(w *warp, m mask) {
		idle := w.live &^ m
		if idle == 0 {
			exec(w, m)
			return
		}
		backups := w.worker.backupRows(len(outputs))
		for i, s := range outputs {
			s.save(w, &backups[i])
		}
		exec(w, m)
		for i, s := range outputs {
			s.restore(w, &backups[i], idle)
		}
	})
}
