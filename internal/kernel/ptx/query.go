package ptx

import (
	"math"
	"strings"
)

// Kernels returns the kernels that the module defines.
func (m *Module) Kernels() (kernels []*Function) {
	for _, f := range m.Functions {
		if f.Kernel && f.Defined {
			kernels = append(kernels, f)
		}
	}
	return kernels
}

// Mnemonic is the instruction's name as written, such as "ld.global.f32".
func (in *Instruction) Mnemonic() string {
	return strings.Join(append([]string{in.Opcode}, in.Modifiers...), ".")
}

// Constant returns the bits of a constant operand where a value of type t is
// expected. It reports false if o is no constant, or not one of that type: PTX
// converts between the two sizes of floating-point constant, but not between
// those and integers. An integer is not truncated to the size of t.
func (o *Operand) Constant(t Type) (bits uint64, ok bool) {
	switch {
	case o.Kind == IntegerOperand && t == Pred:
		return min(o.Value, 1), true
	case o.Kind == IntegerOperand:
		return o.Value, !t.IsFloat()
	case o.Kind == Float32Operand && (t == F32 || t == B32),
		o.Kind == Float64Operand && (t == F64 || t == B64):
		return o.Value, true
	case o.Kind == Float32Operand && t == F64:
		return math.Float64bits(float64(math.Float32frombits(uint32(o.Value)))), true
	case o.Kind == Float64Operand && t == F32:
		return uint64(math.Float32bits(float32(math.Float64frombits(o.Value)))), true
	}
	return 0, false
}

// Layout places variables one after another, each at its alignment, as a
// kernel's parameters are. It returns their offsets and the end of the last.
func Layout(variables []*Variable) (offsets []uint64, size uint64) {
	offsets = make([]uint64, len(variables))
	for i, v := range variables {
		offsets[i] = (size + v.Align - 1) &^ (v.Align - 1)
		size = offsets[i] + v.Size
	}
	return offsets, size
}
