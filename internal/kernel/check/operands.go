package check

import (
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// split returns the operands that an instruction writes, and those that it reads.
func split(in *ptx.Instruction) (results, sources []ptx.Operand) {
	hasResult := len(in.Operands) > 0 && in.Operands[0].Kind != ptx.AddressOperand
	switch in.Opcode {
	case "bra", "brx", "nanosleep", "stackrestore":
		hasResult = false
	case "bar", "barrier":
		hasResult = hasResult && has(in, "red")
	case "call":
		hasResult = hasResult && in.Operands[0].Kind == ptx.ListOperand
	}
	if !hasResult {
		return nil, in.Operands
	}
	return in.Operands[:1], in.Operands[1:]
}

// eachRegister visits the registers of some operands, also inside vectors and addresses.
func eachRegister(operands []ptx.Operand, visit func(register int32)) {
	for i := range operands {
		if op := &operands[i]; op.Kind == ptx.RegisterOperand {
			visit(op.Index)
		} else {
			eachRegister(op.Elements, visit)
		}
	}
}

// has reports whether an instruction has any of some modifiers.
func has(in *ptx.Instruction, modifiers ...string) bool {
	return slices.ContainsFunc(in.Modifiers, func(m string) bool { return slices.Contains(modifiers, m) })
}

// addressOf returns an instruction's first address operand, or nil.
func addressOf(in *ptx.Instruction) *ptx.Operand {
	if i := slices.IndexFunc(in.Operands, func(op ptx.Operand) bool { return op.Kind == ptx.AddressOperand }); i >= 0 {
		return &in.Operands[i]
	}
	return nil
}

// isPrivate reports whether an instruction names memory that only its thread sees.
func isPrivate(in *ptx.Instruction) bool {
	return has(in, "local", "param", "param::entry", "param::func")
}

// isControl reports whether an instruction may send its thread elsewhere, or make it wait.
func isControl(in *ptx.Instruction) bool {
	switch in.Opcode {
	case "bra", "brx", "call", "ret", "exit", "trap", "bar", "barrier", "mbarrier":
		return true
	}
	return false
}

// skipsTo returns the target of a guarded branch, and otherwise none.
func skipsTo(in *ptx.Instruction) int32 {
	if in.Opcode != "bra" || in.Guard == ptx.NoGuard || len(in.Operands) != 1 || in.Operands[0].Kind != ptx.LabelOperand {
		return none
	}
	return in.Operands[0].Index
}
