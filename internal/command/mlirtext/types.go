package mlirtext

import (
	"strconv"
	"strings"
)

// Shaped is a tensor, memref or vector type.
type Shaped struct {
	Kind    string   // tensor, memref or vector
	Sizes   []string // numbers, or ? where dynamic; one * if the rank is unknown
	Element string
	Extras  []string // an encoding, a layout or a memory space
}

// ParseShaped splits a type. Any other type has no Kind, and is its own Element.
func ParseShaped(text string) Shaped {
	kind, inner, _ := strings.Cut(strings.TrimSuffix(text, ">"), "<")
	pieces := splitTypes(inner)
	if kind != "tensor" && kind != "memref" && kind != "vector" || len(pieces) == 0 {
		return Shaped{Element: text}
	}
	s := Shaped{Kind: kind, Element: pieces[0], Extras: pieces[1:]}
	for {
		size, rest, found := strings.Cut(s.Element, "x")
		if !found || size == "" || strings.Trim(size, "0123456789?*[]") != "" {
			return s
		}
		s.Sizes, s.Element = append(s.Sizes, size), rest
	}
}

func (s Shaped) String() string {
	if s.Kind == "" {
		return s.Element
	}
	shape := strings.Join(append(s.Sizes[:len(s.Sizes):len(s.Sizes)], s.Element), "x")
	return s.Kind + "<" + strings.Join(append([]string{shape}, s.Extras...), ", ") + ">"
}

// Unranked reports whether the type leaves its rank open.
func (s Shaped) Unranked() bool { return len(s.Sizes) == 1 && s.Sizes[0] == "*" }

// Count returns the number of elements, or 0 if a size is not constant.
func (s Shaped) Count() int {
	count := 1
	for _, size := range s.Sizes {
		n, _ := strconv.Atoi(size)
		count *= n
	}
	return count
}

// Buffer returns the plain memref type with the same shape and elements.
func (s Shaped) Buffer() string {
	return Shaped{Kind: "memref", Sizes: s.Sizes, Element: s.Element}.String()
}

// Bits returns the width of an integer, an index or a float, and 0 for any other type.
func Bits(scalar string) int {
	if scalar == "index" {
		return 64
	}
	width, _, _ := strings.Cut(strings.TrimLeft(scalar, "bfistu"), "E")
	bits, _ := strconv.Atoi(width)
	return bits
}

// IsFloat reports whether a scalar type is a float.
func IsFloat(scalar string) bool { return Bits(scalar) > 0 && strings.Contains(scalar, "f") }

// MapMemrefs returns the module with every memref type replaced by what edit returns.
func (m *Module) MapMemrefs(edit func(Shaped) Shaped) *Module {
	return m.MapTypes("memref<", func(kind, _ string) string { return edit(ParseShaped(kind)).String() })
}

// MapTypes returns the module with every type that starts with the opening, such as "memref<",
// replaced by what edit returns for the type and for the text between its brackets.
func (m *Module) MapTypes(opening string, edit func(kind, inner string) string) *Module {
	if text := mapTypes(m.text, opening, edit); text != m.text {
		return Parse(text)
	}
	return m
}

func mapTypes(text, opening string, edit func(kind, inner string) string) string {
	var edited strings.Builder
	for quotes := 0; ; {
		before, inside, found := strings.Cut(text, opening)
		edited.WriteString(before)
		if !found {
			return edited.String()
		}
		if quotes += strings.Count(before, `"`); quotes%2 == 1 {
			edited.WriteString(opening)
			text = inside
			continue
		}
		end := closingBracket(inside)
		inner := mapTypes(inside[:end], opening, edit)
		edited.WriteString(edit(opening+inner+">", inner))
		text = strings.TrimPrefix(inside[end:], ">")
	}
}
