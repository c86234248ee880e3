package ptx

import (
	"math"
	"slices"
)

func (p *parser) functionDeclaration(linkage Linkage) {
	f := &Function{Linkage: linkage, Kernel: p.next().text == ".entry"}
	if p.accept(".attribute") {
		p.attributes()
	}
	if !f.Kernel {
		f.Results = p.parameters()
	}
	name := p.identifier()
	f.Name, f.Pos = name.text, name.pos
	f.Params = p.parameters()
	for p.functionDirective(f) {
	}
	f.Defined = p.text == "{"
	if f.Defined && p.function != nil {
		fail(f.Pos, "%v is defined inside another function", name)
	}
	if !f.Defined && p.kind != directiveToken {
		p.expect(";")
	}
	if !f.Defined {
		f.Linkage = Extern
	}
	if merged := p.declareFunction(f); f.Defined {
		p.functionBody(merged)
	}
}

// declareFunction returns the module's one entry for the name of f.
func (p *parser) declareFunction(f *Function) *Function {
	s := p.globals[f.Name]
	switch {
	case s == nil:
		f.Index = len(p.module.Functions)
		p.module.Functions = append(p.module.Functions, f)
		p.globals[f.Name] = &symbol{name: f.Name, pos: f.Pos, function: f}
		return f
	case s.function == nil || f.Defined && s.function.Defined:
		failRedeclared(f.Name, f.Pos, s.pos)
	case !sameSignature(f, s.function):
		fail(f.Pos, "%s does not match its declaration on line %d", quote(f.Name), s.pos.Line)
	case f.Defined:
		f.Index = s.function.Index
		*s.function = *f
	}
	return s.function
}

func sameSignature(f, g *Function) bool {
	same := func(a, b *Variable) bool { return a.Size == b.Size }
	return f.Kernel == g.Kernel && slices.EqualFunc(f.Params, g.Params, same) && slices.EqualFunc(f.Results, g.Results, same)
}

// parameters parses a list in parentheses, if there is one.
func (p *parser) parameters() (params []*Variable) {
	if p.accept("(") {
		p.list(")", func() {
			if p.text != ".param" && p.text != ".reg" {
				p.unexpected(`".param" or ".reg"`)
			}
			v, _ := p.declarator(p.qualifiers(Internal))
			params = append(params, v)
		})
	}
	return params
}

// functionDirective parses one directive after the parameters, if there is one.
func (p *parser) functionDirective(f *Function) bool {
	switch {
	case p.accept(".maxntid"):
		f.Tuning.MaxThreads = p.extent()
	case p.accept(".reqntid"):
		f.Tuning.RequiredThreads = p.extent()
	case p.accept(".reqnctapercluster"):
		f.Tuning.RequiredCluster = p.extent()
	case p.accept(".maxclusterrank"):
		f.Tuning.MaxClusterRank = uint32(p.count("a cluster size", math.MaxUint32))
	case p.accept(".maxnreg"):
		f.Tuning.MaxRegisters = uint32(p.count("a register count", math.MaxUint32))
	case p.accept(".explicitcluster"):
		f.Tuning.ExplicitCluster = true
	case p.accept(".noreturn"):
		f.NoReturn = true
	case p.accept(".minnctapersm"), p.accept(".maxnctapersm"), p.accept(".abi_preserve"), p.accept(".abi_preserve_control"):
		p.count("a count", math.MaxUint32)
	case p.accept(".pragma"):
		p.pragma()
	default:
		return false
	}
	return true
}

func (p *parser) extent() [3]uint32 {
	extent := [3]uint32{1, 1, 1}
	for i := 0; i == 0 || i < len(extent) && p.accept(","); i++ {
		extent[i] = uint32(p.count("an extent", math.MaxUint32))
	}
	return extent
}

func (p *parser) functionBody(f *Function) {
	p.function, p.location, p.body = f, Location{}, p.body[:0]
	p.openScope()
	for _, v := range slices.Concat(f.Results, f.Params) {
		if v.Name == "_" {
			continue
		}
		s := &symbol{name: v.Name, pos: v.Pos, variable: v}
		if v.Space == Reg {
			p.placeRegisters(s)
			v.Register = s.register
		}
		p.declare(s)
	}
	p.block()
	p.closeScope()
	if len(p.pending) > 0 {
		use := p.pending[0]
		fail(use.pos, "%s is not declared", quote(use.operand.Name))
	}
	f.Body = slices.Clone(p.body)
	p.function = nil
}

func (p *parser) block() {
	p.enter()
	p.expect("{")
	p.openScope()
	for !p.accept("}") {
		switch {
		case p.kind == nameToken || p.text == "@":
			p.labelOrInstruction()
		case p.text == "{":
			p.block()
		case p.annotation():
		case p.kind == directiveToken:
			p.declaration()
		default:
			p.unexpected(`an instruction, a declaration or "}"`)
		}
	}
	p.closeScope()
	p.leave()
}

func (p *parser) alias() {
	name := p.identifier()
	alias := p.functionNamed(name)
	p.expect(",")
	aliasee := p.functionNamed(p.identifier())
	p.expect(";")
	if alias.Defined || alias.Kernel || !sameSignature(alias, aliasee) {
		fail(name.pos, "the alias %v must be a function with no body, and match %s", name, quote(aliasee.Name))
	}
	p.aliases[alias] = aliasee
}

func (p *parser) functionNamed(name token) *Function {
	s := p.globals[name.text]
	if s == nil || s.function == nil {
		fail(name.pos, "%v is not a declared function", name)
	}
	return s.function
}

// redirectAliases runs last, since ".alias" may follow the uses of the alias.
func (p *parser) redirectAliases() {
	if len(p.aliases) == 0 {
		return
	}
	for _, use := range p.functionUses {
		if f := p.aliases[p.module.Functions[use.Index]]; f != nil {
			use.Index = int32(f.Index)
		}
	}
	redirect := func(variables []*Variable) {
		for _, v := range variables {
			for i, r := range v.Relocations {
				if f := p.aliases[r.Function]; f != nil {
					v.Relocations[i].Function = f
				}
			}
		}
	}
	redirect(p.module.Variables)
	for _, f := range p.module.Functions {
		redirect(f.Variables)
	}
}
