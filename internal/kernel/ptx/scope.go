package ptx

import (
	"strconv"
	"strings"
)

// symbol is a declared variable, register or function, or a numbered range of
// variables or registers such as %r<100>.
type symbol struct {
	name     string
	pos      Pos
	function *Function
	variable *Variable // the registers of a range share one
	placed   bool      // a register that has its place in Function.Registers
	register int32     // that place

	count   uint64             // of a range
	members map[uint64]*symbol // of a range, made at first use

	depth  int
	hidden *symbol // the one of this name in an outer scope
}

// scopes resolves names. One table serves all the blocks of a body, so that a
// look-up costs the same at any depth.
type scopes struct {
	globals map[string]*symbol
	locals  map[string]*symbol
	ranges  map[string]*symbol // by prefix
	open    []scope
	// pending holds the names that can only be labels. A label may follow its
	// uses, so they are resolved as blocks close.
	pending []labelUse
}

type scope struct {
	symbols      []*symbol
	labels       map[string]label
	firstPending int
}

// label is what a name before a colon stands for.
type label struct {
	operand Operand
	pos     Pos
}

type labelUse struct {
	operand *Operand
	pos     Pos
}

func newScopes() scopes {
	return scopes{globals: map[string]*symbol{}, locals: map[string]*symbol{}, ranges: map[string]*symbol{}}
}

func (s *scopes) openScope() { s.open = append(s.open, scope{firstPending: len(s.pending)}) }

func (s *scopes) closeScope() {
	closing := s.open[len(s.open)-1]
	s.open = s.open[:len(s.open)-1]
	for _, sym := range closing.symbols {
		if table := s.table(sym); sym.hidden != nil {
			table[sym.name] = sym.hidden
		} else {
			delete(table, sym.name)
		}
	}
	if closing.labels == nil {
		return
	}
	unresolved := s.pending[:closing.firstPending]
	for _, use := range s.pending[closing.firstPending:] {
		target, ok := closing.labels[use.operand.Name]
		switch {
		case !ok:
			unresolved = append(unresolved, use)
		case use.operand.Kind == LabelOperand && target.operand.Kind != LabelOperand:
			fail(use.pos, "%s is not a place to branch to", quote(use.operand.Name))
		default:
			*use.operand = target.operand
		}
	}
	s.pending = unresolved
}

func (s *scopes) table(sym *symbol) map[string]*symbol {
	switch {
	case sym.members != nil:
		return s.ranges
	case sym.depth == 0:
		return s.globals
	}
	return s.locals
}

func (s *scopes) declare(sym *symbol) {
	sym.depth = len(s.open)
	table := s.table(sym)
	if sym.hidden = table[sym.name]; sym.hidden != nil && sym.hidden.depth == sym.depth {
		failRedeclared(sym.name, sym.pos, sym.hidden.pos)
	}
	table[sym.name] = sym
	if sym.depth > 0 {
		current := &s.open[sym.depth-1]
		current.symbols = append(current.symbols, sym)
	}
}

func (s *scopes) declareLabel(name token, meaning Operand) {
	current := &s.open[len(s.open)-1]
	if earlier, ok := current.labels[name.text]; ok {
		failRedeclared(name.text, name.pos, earlier.pos)
	}
	if current.labels == nil {
		current.labels = map[string]label{}
	}
	meaning.Name = name.text
	current.labels[name.text] = label{meaning, name.pos}
}

func failRedeclared(name string, pos, earlier Pos) {
	fail(pos, "%s is already declared on line %d", quote(name), earlier.Line)
}

// lookUp returns the innermost symbol of a name, or nil.
func (p *parser) lookUp(name string) *symbol {
	exact := p.locals[name]
	prefix := name
	for prefix != "" && isDigit(prefix[len(prefix)-1]) {
		prefix = prefix[:len(prefix)-1]
	}
	if r := p.ranges[prefix]; r != nil && prefix != name {
		n, err := strconv.ParseUint(name[len(prefix):], 10, 32)
		for r != nil && (err != nil || n >= r.count) {
			r = r.hidden
		}
		if r != nil && (exact == nil || r.depth > exact.depth) {
			return p.member(r, n, name)
		}
	}
	if exact != nil {
		return exact
	}
	return p.globals[name]
}

func (p *parser) member(r *symbol, n uint64, name string) *symbol {
	m := r.members[n]
	if m == nil {
		m = &symbol{name: name, variable: r.variable}
		if r.variable.Space != Reg {
			m.variable = new(*r.variable)
			m.variable.Name = name
			p.keep(m.variable, r.depth)
		}
		r.members[n] = m
	}
	return m
}

// keep lists a variable in the module or function that declares it.
func (p *parser) keep(v *Variable, depth int) {
	switch {
	case v.Space == Reg:
	case depth == 0:
		p.module.Variables = append(p.module.Variables, v)
	default:
		p.function.Variables = append(p.function.Variables, v)
	}
}

// placeRegisters gives a scalar or vector register its place in the function.
func (p *parser) placeRegisters(s *symbol) {
	f, v := p.function, s.variable
	s.placed, s.register = true, int32(len(f.Registers))
	if n := v.elements(); n == 1 {
		f.Registers = append(f.Registers, Register{s.name, v.Type})
	} else {
		for i := range n {
			f.Registers = append(f.Registers, Register{s.name + "[" + strconv.Itoa(i) + "]", v.Type})
		}
	}
	if len(f.Registers) > MaxRegisters {
		fail(p.pos, "%s uses more than the limit of %d registers", quote(f.Name), MaxRegisters)
	}
}

func (v *Variable) elements() int { return int(v.Size) / v.Type.Size() }

// isSpecial reports whether an undeclared name should be taken for a special
// register. A number past the end of a declared range is not.
func (s *scopes) isSpecial(name string) bool {
	return name[0] == '%' && s.ranges[strings.TrimRight(name, "0123456789")] == nil
}
