package ptx

import (
	"math"
	"math/bits"
)

var spaces = map[string]Space{
	".reg": Reg, ".const": Const, ".global": Global, ".local": Local, ".param": Param, ".shared": Shared,
}

// qualifiers parses what comes before the names of a declaration. The result's
// Size is that of one scalar or vector.
func (p *parser) qualifiers(linkage Linkage) Variable {
	v := Variable{Linkage: linkage}
	pos, width := p.pos, uint64(1)
	for p.kind == directiveToken {
		switch t := p.next(); t.text {
		case ".align":
			v.Align = p.alignment()
		case ".v2", ".v4", ".v8":
			width = uint64(t.text[2] - '0')
		case ".attribute":
			v.Managed = p.attributes()
		case ".ptr": // what follows describes the memory pointed to
			if spaces[p.text] != Generic {
				p.next()
			}
			if p.accept(".align") {
				p.alignment()
			}
		case ".tex", ".texref", ".samplerref", ".surfref":
			fail(t.pos, "textures and surfaces (%s) are not supported", t.text)
		default:
			if space := spaces[t.text]; space != Generic && v.Space == Generic {
				v.Space = space
			} else if typ := TypeNamed(t.text[1:]); typ != 0 && v.Type == 0 {
				v.Type = typ
			} else {
				fail(t.pos, "unexpected directive %v", t)
			}
		}
	}
	switch {
	case pos == p.pos:
		p.unexpected("a declaration")
	case v.Space == Generic || v.Type == 0:
		fail(pos, "the declaration needs a state space and a type")
	case v.Type == Pred && v.Space != Reg:
		fail(pos, "a predicate must be a register")
	}
	v.Size = width * uint64(v.Type.Size())
	v.Align = max(v.Align, v.Size)
	return v
}

func (p *parser) alignment() uint64 {
	pos := p.pos
	align := p.count("an alignment", MaxVariableBytes)
	if bits.OnesCount64(align) != 1 {
		fail(pos, "the alignment %d is not a power of two", align)
	}
	return align
}

// attributes parses the list after ".attribute".
func (p *parser) attributes() (managed bool) {
	p.expect("(")
	p.list(")", func() {
		if p.accept(".managed") {
			managed = true
			return
		}
		p.expect(".unified")
		p.expect("(")
		p.list(")", func() { p.integer() })
	})
	return managed
}

// declarator parses a name and its dimensions. It also returns the size of each
// level of the variable, from the whole down to one scalar.
func (p *parser) declarator(v Variable) (*Variable, []uint64) {
	p.countItems(1)
	name := p.identifier()
	v.Name, v.Pos = name.text, name.pos
	var sizes []uint64
	for p.accept("[") {
		if v.Space == Reg || len(sizes) == MaxNesting {
			fail(v.Pos, "%v cannot have this dimension", name)
		}
		n := uint64(0)
		if p.text != "]" {
			n = p.integer()
		}
		if n == 0 && sizes != nil {
			fail(p.pos, "only the first dimension of %v may be left open", name)
		}
		v.Array, v.Unsized = true, v.Unsized || n == 0
		sizes = append(sizes, n)
		p.expect("]")
	}
	element := v.Size
	for i := len(sizes) - 1; i >= 0; i-- {
		if sizes[i] > MaxVariableBytes/v.Size {
			fail(v.Pos, "%v is larger than the limit of %d bytes", name, uint64(MaxVariableBytes))
		}
		v.Size *= sizes[i]
		sizes[i] = v.Size
	}
	if scalar := uint64(v.Type.Size()); element != scalar {
		return &v, append(sizes, element, scalar)
	}
	return &v, append(sizes, element)
}

func (p *parser) variables(linkage Linkage) {
	common := p.qualifiers(linkage)
	if p.function == nil && (common.Space == Reg || common.Space == Param || common.Space == Local) {
		fail(p.pos, "a .%v variable must be declared in a function", common.Space)
	}
	for more := true; more; more = p.accept(",") {
		v, sizes := p.declarator(common)
		s := &symbol{name: v.Name, pos: v.Pos, variable: v}
		if p.accept("<") {
			s.count, s.members = p.count("a number of variables", math.MaxUint32), map[uint64]*symbol{}
			p.expect(">")
			p.declare(s)
			continue
		}
		v = p.declareVariable(s)
		if p.accept("=") {
			p.initializer(v, sizes)
		}
	}
	p.expect(";")
}

// declareVariable returns the one entry for a variable, which in a module may be
// declared extern before or after its definition.
func (p *parser) declareVariable(s *symbol) *Variable {
	v := s.variable
	if earlier := p.globals[v.Name]; p.function == nil && earlier != nil && earlier.variable != nil && earlier.variable.Space == v.Space {
		switch {
		case v.Linkage == Extern:
			return v
		case earlier.variable.Linkage == Extern:
			*earlier.variable = *v
			return earlier.variable
		}
	}
	p.declare(s)
	p.keep(v, s.depth)
	return v
}
