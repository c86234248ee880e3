package ptx

import (
	"slices"
	"strconv"
	"strings"
)

// A few operands are computations in disguise. Each becomes an instruction of its
// own, just before the one that uses it, so that package decode meets only plain
// operands.

// compute appends an instruction, and returns the new register that it writes.
func (p *parser) compute(mnemonic string, t Type, sources ...Operand) Operand {
	s := symbol{name: "a temporary", variable: &Variable{Type: t, Size: uint64(t.Size())}}
	p.placeRegisters(&s)
	result := Operand{Kind: RegisterOperand, Index: s.register}
	p.countItems(1)
	parts := strings.Split(mnemonic, ".")
	p.body = append(p.body, Instruction{
		Opcode: parts[0], Modifiers: parts[1:], Operands: p.retain(append([]Operand{result}, sources...)...),
		Guard: NoGuard, Pos: p.pos, Source: p.location,
	})
	return result
}

// integerBits returns the width of an integer register, as text for a mnemonic.
func (p *parser) integerBits(o Operand) string {
	t := p.function.Registers[o.Index].Type
	if t == Pred || t.IsFloat() || o.Not || o.Minus {
		fail(p.pos, "expected an integer register before %v", p.token)
	}
	return strconv.Itoa(8 * t.Size())
}

// registerSum parses the rest of "register+4".
func (p *parser) registerSum(register Operand) Operand {
	return p.compute("add.s"+p.integerBits(register), p.function.Registers[register.Index].Type,
		register, signed(p.displacement()).operand())
}

// arrayElement parses the rest of "array[3]" or "array[register+3]". For the
// instructions that take an address as a value it means the element's address,
// and otherwise the element.
func (p *parser) arrayElement(array Operand, in *Instruction) Operand {
	size := uint64(array.Variable.Type.Size())
	wantsAddress := in.Opcode == "mov" || in.Opcode == "cvta"
	if p.kind == nameToken && p.text != warpSize {
		space := array.Variable.Space.String()
		named := slices.ContainsFunc(in.Modifiers, func(m string) bool { return strings.HasPrefix(m, space) })
		if wantsAddress || named {
			array = p.compute("mov.u64", U64, array)
		} else {
			array = p.compute("cvta."+space+".u64", U64, array)
		}
		array = p.compute("mad.lo.s64", U64, p.index(), signed(size).operand(), array)
	} else {
		array.Value += p.integer() * size
	}
	p.expect("]")
	if wantsAddress {
		return array
	}
	offset := array.Value
	array.Value = 0
	return Operand{Kind: AddressOperand, Value: offset, Elements: p.retain(array)}
}

// index parses "register" or "register+3", and widens it to 64 bits.
func (p *parser) index() Operand {
	pos := p.pos
	o := p.element()
	if o.Kind != RegisterOperand {
		fail(pos, "an index must be a constant or an integer register")
	}
	return p.registerSum(p.compute("cvt.s64.s"+p.integerBits(o), S64, o))
}
