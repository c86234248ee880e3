package ptx

import "slices"

// NumberKind says what a kernel takes a parameter to be.
type NumberKind uint8

// The kinds of number.
const (
	UnknownNumber NumberKind = 0 // an aggregate, or bits that are not used as just one kind
	IntegerNumber NumberKind = 1 // addresses too
	FloatNumber   NumberKind = 2

	eitherNumber = IntegerNumber | FloatNumber
)

// ParamKinds returns the kind of each parameter of each kernel in an image, for a
// device of architecture sm. The declared type decides. LLVM 22 declares
// every number as untyped bits, and then the instructions that use it decide. The
// result lacks what cannot be read, so for a cubin without PTX it is empty.
func ParamKinds(image []byte, sm int) map[string][]NumberKind {
	kinds := map[string][]NumberKind{}
	units, _ := unitsOf(image, sm)
	untyped := false
	for _, u := range units {
		_ = eachSignature(u.text, func(name token, params []*Variable) { // The kernels before an error are still right.
			kinds[name.text] = make([]NumberKind, len(params))
			for i, p := range params {
				kinds[name.text][i] = declaredKind(p)
				untyped = untyped || isUntypedNumber(p)
			}
		})
	}
	if !untyped {
		return kinds
	}
	if m, err := Load(image, sm); err == nil {
		for _, f := range m.Functions {
			if f.Kernel && f.Defined && len(kinds[f.Name]) == len(f.Params) {
				inferKinds(f, kinds[f.Name])
			}
		}
	}
	return kinds
}

func declaredKind(p *Variable) NumberKind {
	if p.Size != uint64(p.Type.Size()) {
		return UnknownNumber
	}
	return kindOf(p.Type)
}

// kindOf leaves out pairs of numbers, which Go can only pass as an integer's bits.
func kindOf(t Type) NumberKind {
	switch {
	case t.IsUnsigned() || t.IsSigned():
		return IntegerNumber
	case t == F16 || t == BF16 || t == F32 || t == F64:
		return FloatNumber
	default:
		return UnknownNumber
	}
}

func isUntypedNumber(p *Variable) bool {
	return (p.Type == B32 || p.Type == B64) && p.Size == uint64(p.Type.Size())
}

// inferKinds gives a kind to each untyped parameter that is used as that kind alone.
func inferKinds(f *Function, kinds []NumberKind) {
	used := registerUses(f)
	seen := make([]NumberKind, len(f.Params))
	for _, in := range f.Body {
		if in.Opcode != "ld" || len(in.Operands) != 2 || in.Operands[0].Kind != RegisterOperand || len(in.Operands[1].Elements) != 1 {
			continue
		}
		if i := slices.Index(f.Params, in.Operands[1].Elements[0].Variable); i >= 0 {
			seen[i] |= used[in.Operands[0].Index]
		}
	}
	for i, p := range f.Params {
		if isUntypedNumber(p) && seen[i] != eitherNumber {
			kinds[i] = seen[i]
		}
	}
}

// arithmetic lists the opcodes whose last type modifier says what all their sources
// mean. Moves, stores and operations on bits treat both kinds alike.
var arithmetic = []string{"add", "sub", "mul", "mad", "fma", "div", "rem", "min", "max", "abs", "neg", "setp", "cvt", "cvta",
	"rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2", "tanh", "atom", "red"}

// registerUses returns the kinds that each register is read as. One that is written
// more than once may hold anything, and counts as both.
func registerUses(f *Function) []NumberKind {
	used, written := make([]NumberKind, len(f.Registers)), make([]bool, len(f.Registers))
	for _, in := range f.Body {
		kind := UnknownNumber
		if slices.Contains(arithmetic, in.Opcode) {
			for _, modifier := range in.Modifiers {
				if t := TypeNamed(modifier); t != 0 {
					kind = kindOf(t)
				}
			}
		}
		for i, o := range in.Operands {
			switch {
			case o.Kind == AddressOperand && o.Elements[0].Kind == RegisterOperand:
				used[o.Elements[0].Index] |= IntegerNumber
			case o.Kind != RegisterOperand:
			case i > 0:
				used[o.Index] |= kind
			case written[o.Index]:
				used[o.Index] = eitherNumber
			default:
				written[o.Index] = true
			}
		}
	}
	return used
}
