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
	callSite  = regexp.MustCompile(`(?m)^(#loc\d* = loc\()callsite\((#loc\d*) at #loc\d*\)`)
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
			return NewLocation(unescape(match[1]), match[2], match[3])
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

// WithoutCallSites returns the module with each inlined operation located only where it was written.
func (m *Module) WithoutCallSites() *Module {
	if !strings.Contains(m.text, "= loc(callsite(") {
		return m
	}
	return Parse(callSite.ReplaceAllString(m.text, "$1$2"))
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

func unescape(text string) string {
	return escape.ReplaceAllStringFunc(text, func(sequence string) string {
		c, err := strconv.ParseUint(sequence[1:], 16, 8)
		if err != nil {
			return `\`
		}
		return string([]byte{byte(c)})
	})
}
