package ptx

import (
	"strconv"
	"strings"
)

func (p *parser) labelOrInstruction() {
	in := Instruction{Guard: NoGuard, Source: p.location}
	if p.accept("@") {
		pos := p.pos
		guard := p.simpleOperand()
		if guard.Kind == SpecialOperand {
			negated := guard.Not
			guard.Not = false
			guard = p.compute("mov.pred", Pred, guard)
			guard.Not = negated
		}
		if guard.Kind != RegisterOperand || guard.Minus || p.function.Registers[guard.Index].Type != Pred {
			fail(pos, "a guard must be a declared predicate register")
		}
		in.Guard, in.GuardNegated = guard.Index, guard.Not
	}
	name := p.expectKind(nameToken, "an instruction")
	if in.Guard == NoGuard && p.accept(":") {
		p.declareLabel(name, p.labelled())
		return
	}
	in.Pos = name.pos
	in.Opcode, in.Modifiers = p.mnemonic(name.text)
	in.Operands = p.operands(";", func() Operand { return p.operand(&in) })
	for i := range in.Operands {
		p.noteUse(&in.Operands[i], in.Pos)
	}
	p.countItems(1)
	p.body = append(p.body, in)
}

// mnemonic splits an instruction's name, which may go on after a space.
func (p *parser) mnemonic(text string) (opcode string, modifiers []string) {
	if p.kind == directiveToken {
		var joined strings.Builder
		for joined.WriteString(text); p.kind == directiveToken; {
			joined.WriteString(p.next().text)
		}
		text = joined.String()
	}
	parts := p.spellings[text]
	if parts == nil {
		parts = strings.Split(text, ".")
		p.spellings[text] = parts
	}
	return parts[0], parts[1:]
}

// noteUse remembers an operand that cannot be resolved yet.
func (p *parser) noteUse(o *Operand, pos Pos) {
	switch o.Kind {
	case unresolvedOperand, LabelOperand:
		p.pending = append(p.pending, labelUse{o, pos})
	case FunctionOperand:
		p.functionUses = append(p.functionUses, o)
	}
}

// labelled parses what follows a label's colon, if that belongs to the label.
func (p *parser) labelled() Operand {
	pos := p.pos
	var targets []Operand
	switch {
	case p.accept(".callprototype"):
		return p.prototype()
	case p.accept(".branchtargets"):
		p.list(";", func() { targets = p.appendBranchTargets(targets) })
	case p.accept(".calltargets"):
		p.list(";", func() { targets = append(targets, functionOperand(p.functionNamed(p.identifier()))) })
	default:
		return Operand{Kind: LabelOperand, Index: int32(len(p.body))}
	}
	for i := range targets {
		p.noteUse(&targets[i], pos)
	}
	return Operand{Kind: TargetsOperand, Elements: targets}
}

// appendBranchTargets parses a label, or a range such as "L<4>".
func (p *parser) appendBranchTargets(targets []Operand) []Operand {
	name := p.identifier()
	if !p.accept("<") {
		return append(targets, Operand{Kind: LabelOperand, Name: name.text})
	}
	// Each label must be written out somewhere, which bounds the ranges.
	n := int(p.count("a number of labels", MaxTextBytes))
	if p.listed += n * (len(name.text) + len("0:")); p.listed > len(p.source) {
		fail(name.pos, "the range %v names more labels than the module has", name)
	}
	p.countItems(n)
	p.expect(">")
	for i := range n {
		targets = append(targets, Operand{Kind: LabelOperand, Name: name.text + strconv.Itoa(i)})
	}
	return targets
}

func (p *parser) prototype() Operand {
	signature := func() Operand {
		list := Operand{Kind: ListOperand}
		for _, v := range p.parameters() {
			list.Elements = append(list.Elements, Operand{Kind: VariableOperand, Name: v.Name, Variable: v})
		}
		return list
	}
	results := signature()
	p.expect("_")
	params := signature()
	for p.functionDirective(&Function{}) {
	}
	p.expect(";")
	return Operand{Kind: PrototypeOperand, Elements: []Operand{results, params}}
}
