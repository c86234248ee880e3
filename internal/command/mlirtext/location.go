package mlirtext

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Location is a place in a source file. The zero value is an unknown place.
type Location struct {
	File         string
	Line, Column int
}

// NewLocation makes a location from its printed parts.
func NewLocation(file, line, column string) Location {
	l := Location{File: file}
	l.Line, _ = strconv.Atoi(line)
	l.Column, _ = strconv.Atoi(column)
	return l
}

func (l Location) String() string { return fmt.Sprintf("%s:%d:%d", l.File, l.Line, l.Column) }

var (
	filePlace = regexp.MustCompile(`"([^"]*)":(\d+):(\d+)`)
	alias     = regexp.MustCompile(`#loc\d*`)
	callSite  = regexp.MustCompile(`^loc\(callsite\((#loc\d*) at #loc\d*\)`)
	escape    = regexp.MustCompile(`\\(\\|[0-9A-F]{2})`)
)

// Location returns where the operation came from, or failing that its parent.
func (op *Op) Location() Location {
	for ; op != nil; op = op.Parent {
		if l := op.module.resolve(op.Loc()); l.Line > 0 {
			return l
		}
	}
	return Location{}
}

// Loc returns the operation's location as it is printed, for a new operation to share.
func (op *Op) Loc() string {
	line := cmp.Or(op.Tail, op.Head)
	return line[strings.LastIndex(line, " loc(")+1:]
}

// resolve returns the first file position in a location, which may be fused from
// others or be a call site.
func (m *Module) resolve(text string) Location {
	seen := map[string]bool{}
	for pending := []string{text}; len(pending) > 0; pending = pending[1:] {
		if match := filePlace.FindStringSubmatch(pending[0]); match != nil {
			return NewLocation(Unescape(match[1]), match[2], match[3])
		}
		for _, name := range alias.FindAllString(pending[0], -1) {
			if !seen[name] {
				seen[name] = true
				pending = append(pending, m.aliases[name])
			}
		}
	}
	return Location{}
}

// WithPlainLocations returns the module with each inlined operation located only where
// it was written, and with line 0 of a file for each location that names none.
func (m *Module) WithPlainLocations(file string) *Module {
	var text strings.Builder
	changed := false
	for line := range strings.Lines(m.text) {
		name, value, _ := strings.Cut(line, " = ")
		if m.aliases[name] != "" {
			if match := callSite.FindStringSubmatch(value); match != nil {
				line, changed = fmt.Sprintf("%s = loc(%s)\n", name, match[1]), true
			} else if !strings.HasPrefix(value, "loc(fused<") && m.resolve(value).File == "" {
				line, changed = fmt.Sprintf("%s = loc(%s:0:0)\n", name, Quote(file)), true
			}
		}
		text.WriteString(line)
	}
	if !changed {
		return m
	}
	return Parse(text.String())
}

// WithOwnLocations returns the module with each of the named operations at a location that
// no other operation has. One that shared its location moves to the next free column, in the
// file if it named none.
func (m *Module) WithOwnLocations(file string, names ...string) *Module {
	if !m.Has(names...) {
		return m
	}
	users, lastColumn := map[Location]int{}, map[Location]int{}
	for _, op := range m.ops {
		at := op.Location()
		users[at]++
		line := Location{File: cmp.Or(at.File, file), Line: max(at.Line, 1)}
		lastColumn[line] = max(lastColumn[line], at.Column)
	}
	return m.Replace(func(op *Op) string {
		if !op.Is(names...) || users[op.Location()] == 1 {
			return op.Head
		}
		line := Location{File: cmp.Or(op.Location().File, file), Line: max(op.Location().Line, 1)}
		lastColumn[line]++
		return fmt.Sprintf("%sloc(%s:%d:%d)", strings.TrimSuffix(op.Head, op.Loc()), Quote(line.File), line.Line, lastColumn[line])
	})
}

// Quote returns text as an MLIR string literal.
func Quote(text string) string {
	var quoted strings.Builder
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&quoted, `\%02X`, c)
		} else {
			quoted.WriteByte(c)
		}
	}
	return `"` + quoted.String() + `"`
}

// Unescape returns the text of an MLIR string literal that has lost its quotes.
func Unescape(text string) string {
	return escape.ReplaceAllStringFunc(text, func(sequence string) string {
		c, err := strconv.ParseUint(sequence[1:], 16, 8)
		if err != nil {
			return `\`
		}
		return string([]byte{byte(c)})
	})
}
