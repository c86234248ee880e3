// Package isa gives their meaning to the PTX instructions that only compute, by translating each to
// the primitives of package ir. There is one file for each family. The packages below this one have
// the instructions that need memory or other threads.
//
// To add an instruction, name it in its family's init, take its modifiers and operands
// from the [Decoder], and emit primitives. Both engines then run it. A rare one may
// instead be a Go function of one lane, which compiled code leaves to the interpreter.
package isa

import (
	"fmt"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// Builder is the function being translated. It places registers and collects operations.
type Builder interface {
	// Source returns a register that holds an operand as a type.
	Source(op *ptx.Operand, t ptx.Type) ir.Reg
	// Destination returns the register to which a result is to be written. It may be one
	// of the instruction's sources.
	Destination(op *ptx.Operand, t ptx.Type) ir.Reg
	// Temporary returns a register that lives as long as the instruction.
	Temporary(t ptx.Type) ir.Reg
	// Constant returns a register that holds bits in every lane.
	Constant(bits uint64, t ptx.Type) ir.Reg
	// Carry returns the predicate that is the carry flag.
	Carry() ir.Reg
	// Emit appends an operation under the instruction's guard.
	Emit(op *ir.Op)
}

// Decoder hands out the modifiers and operands of one instruction after another.
type Decoder struct {
	In      *ptx.Instruction
	Builder Builder
	rest    []string // modifiers not yet taken
}

// Refusal is the panic of a Decoder that meets an instruction that it cannot run.
type Refusal struct{ Err error }

var families = map[string]func(*Decoder){}

func define(translate func(*Decoder), opcodes ...string) {
	for _, opcode := range opcodes {
		families[opcode] = translate
	}
}

// Start turns to an instruction.
func (d *Decoder) Start(in *ptx.Instruction) { d.In, d.rest = in, append(d.rest[:0], in.Modifiers...) }

// Translate emits the instruction's operations, or refuses it.
func (d *Decoder) Translate() {
	translate := families[d.In.Opcode]
	if translate == nil {
		d.Refuse("unsupported instruction")
	}
	translate(d)
}

// Refuse fails the load at the current instruction. It does not return.
func (d *Decoder) Refuse(format string, args ...any) {
	panic(Refusal{d.In.Pos.Errorf("%s: %s", d.In.Mnemonic(), fmt.Sprintf(format, args...))})
}

// RefuseType is Refuse for a type that the instruction does not take.
func (d *Decoder) RefuseType(t ptx.Type) { d.Refuse("it does not take the type .%v", t) }

// Modifiers returns those not yet taken. The result is valid until the next one is.
func (d *Decoder) Modifiers() []string { return d.rest }

// Take consumes a modifier, if it is present.
func (d *Decoder) Take(name string) bool {
	i := slices.Index(d.rest, name)
	if i >= 0 {
		d.rest = slices.Delete(d.rest, i, i+1)
	}
	return i >= 0
}

// Choice consumes one of several modifiers and returns its index, or -1.
func (d *Decoder) Choice(names ...string) int { return slices.IndexFunc(names, d.Take) }

// OneOf is Choice for a modifier that must be there.
func (d *Decoder) OneOf(names ...string) int {
	i := d.Choice(names...)
	if i < 0 {
		d.Refuse("one of the modifiers %v is required", names)
	}
	return i
}

// Require consumes one of several modifiers and returns it.
func (d *Decoder) Require(names ...string) string { return names[d.OneOf(names...)] }

// TakeType consumes the first type modifier, which must be among those allowed
// if any are given.
func (d *Decoder) TakeType(allowed ...ptx.Type) ptx.Type {
	i := slices.IndexFunc(d.rest, func(name string) bool { return ptx.TypeNamed(name) != 0 })
	if i < 0 {
		d.Refuse("a type is missing or not supported")
	}
	t := ptx.TypeNamed(d.rest[i])
	if len(allowed) > 0 && !slices.Contains(allowed, t) {
		d.Refuse("type .%v is not supported here", t)
	}
	d.rest = slices.Delete(d.rest, i, i+1)
	return t
}

// TakeVector consumes a vector modifier, and returns the number of elements.
func (d *Decoder) TakeVector() int { return 1 << (1 + d.Choice("v2", "v4", "v8")) }
