package ptx

import (
	"slices"
	"strings"
)

// unresolvedOperand is a name that may yet turn out to be a label. None is left
// in a parsed module.
const unresolvedOperand OperandKind = 0

// operands parses a list that closes with end.
func (p *parser) operands(end string, item func() Operand) []Operand {
	base := len(p.stack)
	p.list(end, func() {
		if len(p.stack)-base == MaxOperands {
			fail(p.pos, "there are more operands than the limit of %d", MaxOperands)
		}
		o := item()
		p.stack = append(p.stack, o)
	})
	list := p.retain(p.stack[base:]...)
	p.stack = p.stack[:base]
	return list
}

// retain copies operands to a place where they will not move. Slabs grow with the
// module, so that a small one stays small.
func (p *parser) retain(list ...Operand) []Operand {
	p.countItems(len(list))
	if len(list) > cap(p.slab)-len(p.slab) {
		p.slab = make([]Operand, 0, len(list)+min(2*cap(p.slab)+16, 1024))
	}
	start := len(p.slab)
	p.slab = append(p.slab, list...)
	return slices.Clip(p.slab[start:])
}

func (p *parser) operand(in *Instruction) Operand {
	var o Operand
	switch {
	case in.Opcode == "bra":
		return Operand{Kind: LabelOperand, Name: p.identifier().text}
	case in.Opcode == "call" && p.accept("("):
		return Operand{Kind: ListOperand, Elements: p.operands(")", p.element)}
	case p.accept("["):
		return p.address()
	case p.accept("{"):
		o = p.vector()
	default:
		o = p.simpleOperand()
	}
	if o.Kind == VariableOperand && p.accept("[") {
		o = p.arrayElement(o, in)
	} else if o.Kind == RegisterOperand && p.text == "+" && len(p.stack) > 0 { // never the destination
		o = p.registerSum(o)
	}
	if p.accept("|") {
		second := p.element()
		return Operand{Kind: PairOperand, Elements: p.retain(o, second)}
	}
	return o
}

func (p *parser) vector() Operand {
	return Operand{Kind: VectorOperand, Elements: p.operands("}", p.element)}
}

// element parses a part of a compound operand, which cannot be a label.
func (p *parser) element() Operand {
	pos := p.pos
	o := p.simpleOperand()
	if o.Kind == unresolvedOperand {
		fail(pos, "%s is not declared", quote(o.Name))
	}
	return o
}

// address parses what follows an opening bracket.
func (p *parser) address() Operand {
	pos := p.pos
	a := Operand{Kind: AddressOperand}
	first := true
	a.Elements = p.operands("]", func() Operand {
		if !first && p.accept("{") {
			return p.vector()
		}
		o := p.element()
		if first {
			first = false
			if a.Value = p.displacement(); o.Kind == VariableOperand {
				a.Value, o.Value = o.Value, 0
			}
		}
		return o
	})
	if first || !isAddressBase(a.Elements[0]) {
		fail(pos, "an address must start with a declared register, a variable or an integer")
	}
	p.accept(".unified")
	return a
}

func isAddressBase(o Operand) bool {
	return o.Kind == VariableOperand || o.Kind == IntegerOperand || o.Kind == RegisterOperand && !o.Not && !o.Minus
}

// simpleOperand parses a name or a constant.
func (p *parser) simpleOperand() Operand {
	if p.text == "!" || p.text == "-" {
		if name := p.peek(); name.kind == nameToken && name.text != warpSize {
			sign := p.next()
			o := p.namedOperand()
			if o.Kind != RegisterOperand && o.Kind != SpecialOperand {
				fail(name.pos, "%v is not a declared register", name)
			}
			o.Not, o.Minus = sign.text == "!", sign.text == "-"
			return o
		}
	}
	if p.kind == nameToken && p.text != warpSize {
		return p.namedOperand()
	}
	return p.expression().operand()
}

func (p *parser) namedOperand() Operand {
	t := p.next()
	name, suffix, _ := strings.Cut(t.text, ".")
	s := p.lookUp(name)
	switch {
	case t.text == "_":
		return Operand{Kind: SinkOperand}
	case s == nil && p.isSpecial(name):
		return p.special(t.text)
	case s == nil:
		return Operand{Kind: unresolvedOperand, Name: t.text}
	case s.variable != nil && s.variable.Space == Reg:
		if !s.placed {
			p.placeRegisters(s)
		}
		return p.register(s, suffix, t.pos)
	case suffix != "":
		fail(t.pos, "%s is not a register, so it cannot take a suffix", quote(name))
	case s.function != nil:
		return functionOperand(s.function)
	}
	return Operand{Kind: VariableOperand, Name: name, Variable: s.variable, Value: p.displacement()}
}

func functionOperand(f *Function) Operand {
	return Operand{Kind: FunctionOperand, Name: f.Name, Index: int32(f.Index)}
}

// special spells out a special register that is a whole vector, whose fourth
// element is always zero.
func (p *parser) special(name string) Operand {
	switch name {
	case "%tid", "%ntid", "%ctaid", "%nctaid", "%clusterid", "%nclusterid", "%cluster_ctaid", "%cluster_nctaid":
		x, y, z := p.special(name+".x"), p.special(name+".y"), p.special(name+".z")
		return Operand{Kind: VectorOperand, Elements: p.retain(x, y, z, Operand{Kind: IntegerOperand})}
	}
	return Operand{Kind: SpecialOperand, Name: name}
}

func (p *parser) register(s *symbol, suffix string, pos Pos) Operand {
	o := Operand{Kind: RegisterOperand, Index: s.register}
	switch n := s.variable.elements(); {
	case n == 1:
		if o.Name = suffix; suffix != "" && !isSelector(suffix) {
			fail(pos, "the scalar register %s has no part %s", quote(s.name), quote(suffix))
		}
	case suffix == "":
		var elements [8]Operand
		for i := range n {
			elements[i] = Operand{Kind: RegisterOperand, Index: s.register + int32(i)}
		}
		return Operand{Kind: VectorOperand, Elements: p.retain(elements[:n]...)}
	default:
		i := strings.Index("xyzwrgba", suffix) % 4
		if len(suffix) != 1 || i < 0 || i >= n {
			fail(pos, "the vector register %s has no element %s", quote(s.name), quote(suffix))
		}
		o.Index += int32(i)
	}
	return o
}

func isSelector(suffix string) bool {
	return len(suffix) > 1 && (suffix[0] == 'b' || suffix[0] == 'h') && strings.Trim(suffix[1:], "01234567") == ""
}
