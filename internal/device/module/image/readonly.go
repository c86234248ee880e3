package image

import (
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// A kernel can write a global variable only through its address. This file follows such
// addresses through a function, whatever the order of its instructions. Any use that it does
// not know to be harmless counts as a write.

// addressArithmetic has the instructions that may pass an address on to their first operand.
var addressArithmetic = []string{"mov", "cvta", "cvt", "add", "sub", "mad", "selp"}

// readers are the driver's functions that only read through their arguments.
var readers = []string{"vprintf", "__assertfail"}

// pointsToGlobal reports whether a variable's initial value has the address of a global one.
func pointsToGlobal(v *ptx.Variable) bool {
	return slices.ContainsFunc(v.Relocations, func(r ptx.Relocation) bool { return r.Variable != nil && r.Variable.Space == ptx.Global })
}

// addresses has the places in a function that may hold the address of a global variable.
type addresses struct {
	registers []bool
	arguments map[*ptx.Variable]bool // of calls
	grew      bool
}

func mayWriteGlobals(f *ptx.Function) bool {
	a := addresses{registers: make([]bool, len(f.Registers)), arguments: map[*ptx.Variable]bool{}, grew: true}
	for a.grew {
		a.grew = false
		for _, in := range f.Body {
			if slices.ContainsFunc(in.Operands, a.in) && !a.follow(&in) {
				return true
			}
		}
	}
	return slices.ContainsFunc(f.Results, func(v *ptx.Variable) bool {
		return a.arguments[v] || v.Space == ptx.Reg && slices.Contains(a.registers, true)
	})
}

// in reports whether an operand involves such an address.
func (a *addresses) in(o ptx.Operand) bool {
	switch o.Kind {
	case ptx.RegisterOperand:
		return a.registers[o.Index]
	case ptx.VariableOperand:
		return o.Variable.Space == ptx.Global || a.arguments[o.Variable]
	default:
		return slices.ContainsFunc(o.Elements, a.in)
	}
}

// follow notes where an instruction puts the address that it involves, and reports whether
// that is all that it does with it.
func (a *addresses) follow(in *ptx.Instruction) bool {
	first, ofArguments := in.Operands[0], slices.ContainsFunc(in.Operands, a.namesArgument)
	switch {
	case in.Opcode == "call":
		return slices.ContainsFunc(in.Operands, func(o ptx.Operand) bool {
			return o.Kind == ptx.FunctionOperand && slices.Contains(readers, o.Name)
		})
	case in.Opcode == "st" && first.Kind == ptx.AddressOperand:
		argument := first.Elements[0].Variable
		if argument == nil || argument.Space != ptx.Param {
			return false
		}
		a.grew = a.grew || !a.arguments[argument]
		a.arguments[argument] = true
		return true
	case ofArguments:
		return false
	case slices.Contains(addressArithmetic, in.Opcode) && first.Kind == ptx.RegisterOperand:
		a.grew = a.grew || !a.registers[first.Index]
		a.registers[first.Index] = true
		return true
	default:
		return in.Opcode == "ld" || in.Opcode == "ldu" || in.Opcode == "setp"
	}
}

func (a *addresses) namesArgument(o ptx.Operand) bool {
	return o.Kind == ptx.VariableOperand && a.arguments[o.Variable] || slices.ContainsFunc(o.Elements, a.namesArgument)
}
