package ptx

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

type parser struct {
	lexer
	scopes
	module *Module
	depth  int // of nesting, of all kinds

	function *Function // whose body is being read, or nil
	location Location
	callers  map[sourcePlace]int32 // what each place was last inlined at
	body     []Instruction         // reused from one function to the next
	stack    []Operand             // operands of the lists that are still open
	slab     []Operand             // from which finished lists are cut

	spellings    map[string][]string // mnemonics, split at their dots
	functionUses []*Operand          // to be redirected if they name an alias
	aliases      map[*Function]*Function
	initialized  uint64 // bytes in all initializers
	items        int
	listed       int // labels in all ".branchtargets" ranges
}

// Parse reads PTX text, up to a NUL if there is one. Errors are of type [*Error].
// The result does not refer to text.
func Parse(text []byte) (m *Module, err error) {
	defer catch(&err)
	p := newParser(text)
	p.header()
	for p.kind != endToken {
		p.moduleStatement()
	}
	p.redirectAliases()
	return p.module, nil
}

const byteOrderMark = "\ufeff"

func newParser(text []byte) *parser {
	text, _, _ = bytes.Cut(text[:min(len(text), MaxTextBytes+1)], []byte{0})
	if len(text) > MaxTextBytes {
		fail(Pos{1, 1}, "the text is larger than the limit of %d MiB", MaxTextBytes>>20)
	}
	p := &parser{
		lexer:     lexer{source: strings.TrimPrefix(string(text), byteOrderMark), line: 1},
		scopes:    newScopes(),
		callers:   map[sourcePlace]int32{},
		module:    &Module{AddressSize: 32, Files: map[int32]string{}},
		spellings: map[string][]string{},
		aliases:   map[*Function]*Function{},
	}
	p.next()
	return p
}

func (p *parser) enter() {
	if p.depth++; p.depth > MaxNesting {
		fail(p.pos, "nesting is deeper than the limit of %d", MaxNesting)
	}
}

func (p *parser) leave() { p.depth-- }

// countItems keeps text that is denser than any compiler's from using up memory.
func (p *parser) countItems(n int) {
	if p.items += n; p.items > MaxItems {
		fail(p.pos, "the module has more than the limit of %d instructions, operands and variables", MaxItems)
	}
}

func (p *parser) header() {
	p.expect(".version")
	version := p.expectKind(numberToken, "a version")
	before, after, _ := strings.Cut(version.text, ".")
	major, err := strconv.ParseUint(before, 10, 16)
	if err != nil || len(after) != 1 || !isDigit(after[0]) {
		fail(version.pos, "%v is not a version such as 8.0", version)
	}
	p.module.Version = int(major)*10 + int(after[0]-'0')
	p.expect(".target")
	p.target()
}

func (p *parser) target() {
	pos := p.pos
	for more := true; more; more = p.accept(",") {
		t := p.identifier()
		switch kind, number, _ := strings.Cut(t.text, "_"); {
		case t.text == "debug", t.text == "texmode_unified", t.text == "texmode_independent":
		case kind == "sm" || kind == "compute":
			sm, err := strconv.ParseUint(strings.TrimRight(number, "af"), 10, 16)
			if err != nil {
				fail(t.pos, "unknown target %v", t)
			}
			p.module.SM, p.module.Target = int(sm), t.text
		default:
			fail(t.pos, "unsupported target %v", t)
		}
	}
	if p.module.Target == "" {
		fail(pos, "the target names no architecture, such as sm_75")
	}
}

var linkages = map[string]Linkage{".visible": Visible, ".extern": Extern, ".weak": Weak, ".common": Common}

func (p *parser) moduleStatement() {
	switch pos := p.pos; {
	case p.accept(".address_size"):
		p.module.AddressSize = int(p.count("an address size", 64))
		if size := p.module.AddressSize; size != 32 && size != 64 {
			fail(pos, "the address size is %d, not 32 or 64", size)
		}
	case p.accept(".target"):
		p.target()
	case p.accept(".alias"):
		p.alias()
	case p.accept(".section"):
		p.section()
	case p.annotation():
	default:
		p.declaration()
	}
}

// declaration parses a function or variables, in the module or in a body.
func (p *parser) declaration() {
	linkage := linkages[p.text]
	if linkage != Internal {
		p.next()
	}
	if p.text == ".entry" || p.text == ".func" {
		p.functionDeclaration(linkage)
	} else {
		p.variables(linkage)
	}
}

// annotation parses a statement that may stand anywhere and declares nothing.
func (p *parser) annotation() bool {
	switch {
	case p.accept(";"):
	case p.accept(".pragma"):
		p.pragma()
	case p.accept(".file"):
		p.file()
	case p.accept(".loc"):
		p.loc()
	default:
		return false
	}
	return true
}

func (p *parser) pragma() {
	p.list(";", func() { p.expectKind(stringToken, "a string") })
}

// file parses `1 "path"`, to which LLVM may add a folder in front, and nvcc a
// time and a size behind.
func (p *parser) file() {
	number := int32(p.count("a file number", math.MaxInt32))
	path := unquote(p.expectKind(stringToken, "a path").text)
	if p.kind == stringToken {
		folder := path
		if path = unquote(p.next().text); folder != "" && !strings.HasPrefix(path, "/") {
			path = folder + "/" + path
		}
	}
	for p.accept(",") {
		p.count("a time or size", math.MaxUint64)
	}
	p.module.Files[number] = path
}

// unquote takes a string with escapes that it does not know, such as a Windows
// path, as it stands.
func unquote(text string) string {
	if s, err := strconv.Unquote(text); err == nil {
		return s
	}
	return text[1 : len(text)-1]
}

// sourcePlace is what a ".loc" names.
type sourcePlace struct{ file, line, column int32 }

func (p *parser) loc() {
	place := p.sourcePlace()
	p.location = Location{File: place.file, Line: place.line}
	if !p.accept(",") {
		delete(p.callers, place)
		return
	}
	p.expect("function_name")
	p.next() // a label, or a section
	if p.accept("+") {
		p.count("an offset", math.MaxUint64)
	}
	p.expect(",")
	p.expect("inlined_at")
	// A call that is itself inlined has had a ".loc" of its own.
	call := p.sourcePlace()
	if p.location.Caller = p.callers[call]; p.location.Caller == 0 {
		p.module.Callers = append(p.module.Callers, Location{File: call.file, Line: call.line})
		p.location.Caller = int32(len(p.module.Callers))
	}
	p.callers[place] = p.location.Caller
}

func (p *parser) sourcePlace() sourcePlace {
	return sourcePlace{
		file:   int32(p.count("a file number", math.MaxInt32)),
		line:   int32(p.count("a line number", math.MaxUint32)),
		column: int32(p.count("a column number", math.MaxUint32)),
	}
}

// section skips debugging data.
func (p *parser) section() {
	p.expectKind(directiveToken, "a section name")
	p.expect("{")
	for p.kind != endToken && p.text != "}" {
		p.next()
	}
	p.expect("}")
}
