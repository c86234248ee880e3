package decode

import (
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// Much of a short kernel computes the same values in every block: it loads
// arguments, and makes addresses of them and of thread indices. Such instructions
// move to a prologue, which a warp runs only for its first block of a launch.

// pureOpcodes cannot fault, and depend on nothing but their operands.
var pureOpcodes = []string{
	"mov", "cvta", "cvt", "add", "sub", "mul", "mad", "div", "rem", "neg", "min", "max",
	"shl", "shr", "and", "or", "xor", "not", "bfe", "setp", "selp",
}

var launchSpecials = []string{
	"%tid.x", "%tid.y", "%tid.z", "%ntid.x", "%ntid.y", "%ntid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z", "%laneid",
}

// findInvariants marks the instructions of a kernel that belong in its prologue. Each
// is the only one to write its register, so that may as well hold the value all along.
func (d *Decoder) findInvariants() (hoisted []bool) {
	body := d.Function.Body
	hoisted = make([]bool, len(body))
	if !d.Out.Kernel {
		return hoisted
	}
	writers := make([]int32, len(d.Function.Registers))
	for i := range body {
		if first := body[i].Operands[:min(1, len(body[i].Operands))]; len(first) > 0 && first[0].Kind != ptx.AddressOperand {
			visit(first, func(op *ptx.Operand) {
				if op.Kind == ptx.RegisterOperand {
					writers[op.Index]++
				}
			})
		}
	}
	invariant := make([]bool, len(writers))
	for i := range body {
		in := &body[i]
		if in.Guard != ptx.NoGuard || len(in.Operands) < 2 || in.Operands[0].Kind != ptx.RegisterOperand {
			continue
		}
		if result := in.Operands[0].Index; writers[result] == 1 && (d.loadsArgument(in) || isInvariant(in, invariant)) {
			hoisted[i], invariant[result], d.file.lives[result].lasting = true, true, true
		}
	}
	return hoisted
}

func (d *Decoder) loadsArgument(in *ptx.Instruction) bool {
	op := &in.Operands[1]
	return in.Opcode == "ld" && op.Kind == ptx.AddressOperand && op.Elements[0].Kind == ptx.VariableOperand &&
		d.IsArgument(op) && op.Value < op.Elements[0].Variable.Size
}

func isInvariant(in *ptx.Instruction, registers []bool) bool {
	invariant := slices.Contains(pureOpcodes, in.Opcode) && !slices.Contains(in.Modifiers, "cc")
	visit(in.Operands[1:], func(op *ptx.Operand) {
		if op.Kind == ptx.RegisterOperand && !registers[op.Index] || op.Kind == ptx.SpecialOperand && !slices.Contains(launchSpecials, op.Name) {
			invariant = false
		}
	})
	return invariant
}
