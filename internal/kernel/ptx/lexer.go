package ptx

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken       tokenKind = iota
	nameToken                // with any dotted suffixes: "ld.shared::cta.f32", "%tid.x"
	directiveToken           // ".reg"
	numberToken
	stringToken // with its quotes
	symbolToken // an operator or punctuation
)

type token struct {
	kind tokenKind
	pos  Pos
	text string
}

func (t token) String() string {
	if t.kind == endToken {
		return "the end of the text"
	}
	return quote(t.text)
}

// quote keeps a message short whatever the length of the text it cites.
func quote(text string) string {
	const most = 200
	if len(text) > most {
		return strconv.Quote(text[:most]) + "..."
	}
	return strconv.Quote(text)
}

// lexer holds the current token. A copy of it looks ahead.
type lexer struct {
	token
	source    string
	offset    int
	line      int32
	lineStart int
}

// fail abandons the parse; catch turns the panic into the parse's result.
func fail(pos Pos, format string, args ...any) { panic(pos.Errorf(format, args...)) }

func catch(err *error) {
	switch e := recover().(type) {
	case nil:
	case *Error:
		*err = e
	default:
		panic(e)
	}
}

var nameBytes = func() (is [256]bool) {
	for c := range is {
		is[c] = c == '_' || c == '$' || isDigit(byte(c)) || 'a' <= c|0x20 && c|0x20 <= 'z'
	}
	return is
}()

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// at returns the byte at i, or zero past the end.
func (l *lexer) at(i int) byte {
	if i < len(l.source) {
		return l.source[i]
	}
	return 0
}

func (l *lexer) here() Pos { return Pos{l.line, int32(l.offset-l.lineStart) + 1} }

// next returns the current token and moves on.
func (l *lexer) next() token {
	current := l.token
	l.skipSpace()
	start := l.offset
	l.pos = l.here()
	switch c, following := l.at(start), l.at(start+1); {
	case start == len(l.source):
		l.kind = endToken
	case isDigit(c) || c == '.' && isDigit(following):
		l.kind, l.offset = numberToken, l.endOfNumber(start)
	case nameBytes[c] || c == '%' && nameBytes[following]:
		l.kind, l.offset = nameToken, l.endOfWord(start+1)
		for l.at(l.offset) == '.' && nameBytes[l.at(l.offset+1)] {
			l.offset = l.endOfSuffix(l.offset)
		}
	case c == '.' && nameBytes[following]:
		l.kind, l.offset = directiveToken, l.endOfSuffix(start)
	case c == '"':
		l.kind, l.offset = stringToken, l.endOfString(start)
	default:
		l.kind, l.offset = symbolToken, start+l.symbolLength(c, following)
	}
	l.text = l.source[start:l.offset]
	return current
}

func (l *lexer) peek() token {
	ahead := *l
	ahead.next()
	return ahead.token
}

func (l *lexer) skipSpace() {
	for {
		switch c := l.at(l.offset); {
		case c == ' ' || c == '\t' || c == '\f' || c == '\v':
			l.offset++
		case c == '\n' || c == '\r':
			l.step()
		case c == '/' && l.at(l.offset+1) == '*':
			l.skipBlockComment()
		case c == '/' && l.at(l.offset+1) == '/', (c == '#' || c == '@') && l.atIgnoredLine():
			for l.offset < len(l.source) && l.source[l.offset] != '\n' && l.source[l.offset] != '\r' {
				l.offset++
			}
		default:
			return
		}
	}
}

// step passes one byte, which may end a line.
func (l *lexer) step() {
	c := l.source[l.offset]
	l.offset++
	if c == '\n' || c == '\r' && l.at(l.offset) != '\n' {
		l.line++
		l.lineStart = l.offset
	}
}

// atIgnoredLine recognizes the C preprocessor's line markers and DWARF data.
func (l *lexer) atIgnoredLine() bool {
	rest := l.source[l.offset:]
	return strings.HasPrefix(rest, "#line") || strings.HasPrefix(rest, "@@DWARF") ||
		strings.HasPrefix(rest, "# ") && isDigit(l.at(l.offset+2))
}

func (l *lexer) skipBlockComment() {
	length := strings.Index(l.source[l.offset+2:], "*/")
	if length < 0 {
		fail(l.here(), "the comment is never closed")
	}
	for end := l.offset + length + 4; l.offset < end; {
		l.step()
	}
}

func (l *lexer) endOfWord(i int) int {
	for i < len(l.source) && nameBytes[l.source[i]] {
		i++
	}
	return i
}

// endOfSuffix passes ".shared" or ".shared::cta".
func (l *lexer) endOfSuffix(dot int) int {
	i := l.endOfWord(dot + 1)
	for l.at(i) == ':' && l.at(i+1) == ':' {
		i = l.endOfWord(i + 2)
	}
	return i
}

func (l *lexer) endOfNumber(start int) int {
	i := l.endOfWord(start)
	if l.at(start) == '0' && strings.IndexByte("xXfFdDbB", l.at(start+1)) >= 0 {
		return i
	}
	if l.at(i) == '.' {
		i = l.endOfWord(i + 1)
	}
	if l.at(i-1)|0x20 == 'e' && (l.at(i) == '+' || l.at(i) == '-') {
		i = l.endOfWord(i + 1)
	}
	return i
}

func (l *lexer) endOfString(start int) int {
	for i := start + 1; i < len(l.source) && l.source[i] != '\n'; i++ {
		switch l.source[i] {
		case '\\':
			if l.at(i+1) != '\n' {
				i++
			}
		case '"':
			return i + 1
		}
	}
	fail(l.pos, "the string is never closed")
	return 0
}

func (l *lexer) symbolLength(c, following byte) int {
	switch c {
	case ',', ';', ':', '(', ')', '[', ']', '{', '}', '@', '+', '-', '*', '/', '%', '^', '~', '?':
		return 1
	case '<', '>', '=', '!', '&', '|':
		if following == c && c != '!' || following == '=' && c != '&' && c != '|' {
			return 2
		}
		return 1
	case '#':
		fail(l.pos, "preprocessor directives are not supported; run the text through cpp first")
	}
	_, size := utf8.DecodeRuneInString(l.source[l.offset:])
	fail(l.pos, "unexpected character %+q", l.source[l.offset:l.offset+size])
	return 0
}

// accept passes the current token if it is text.
func (l *lexer) accept(text string) bool {
	if l.text != text {
		return false
	}
	l.next()
	return true
}

func (l *lexer) expect(text string) {
	if !l.accept(text) {
		l.unexpected(strconv.Quote(text))
	}
}

func (l *lexer) expectKind(kind tokenKind, wanted string) token {
	if l.kind != kind {
		l.unexpected(wanted)
	}
	return l.next()
}

// identifier passes a name that has no suffix.
func (l *lexer) identifier() token {
	if strings.Contains(l.text, ".") {
		l.unexpected("a name")
	}
	return l.expectKind(nameToken, "a name")
}

func (l *lexer) unexpected(wanted string) { fail(l.pos, "expected %s, found %v", wanted, l.token) }

// list parses comma-separated items, of which there may be none, and then end.
func (l *lexer) list(end string, item func()) {
	if l.accept(end) {
		return
	}
	for item(); l.accept(","); {
		item()
	}
	if !l.accept(end) {
		l.unexpected(`"," or ` + strconv.Quote(end))
	}
}
