package array

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
)

// maxPrinted bounds the elements that [Array.String] shows.
const maxPrinted = 1024

// Parse reads a constant such as 2x3xf32=1.5 or 2x2xi32=[1 2][3 4]. One value fills
// the array. Values without a type in front have the implied one.
func Parse(text string, implied Type) (Array, error) {
	a := Array{Type: implied}
	name, values, typed := strings.Cut(text, "=")
	var err error
	if !typed {
		values = text
	} else if a.Type, err = ParseType(name); err != nil {
		return a, err
	}
	size, err := a.Bytes()
	if err != nil {
		return a, err
	}
	words := strings.FieldsFunc(values, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",[]", r) })
	count := size / a.Element.Size()
	if len(words) != 1 && len(words) != count {
		return a, fmt.Errorf("%s needs 1 or %d values, not %d", a.Type, count, len(words))
	}
	a.Data = make([]byte, len(words)*a.Element.Size())
	for i, word := range words {
		if err := a.Element.parse(word, a.at(i)); err != nil {
			return a, err
		}
	}
	if len(words) == 1 {
		a.Data = bytes.Repeat(a.Data, count)
	}
	return a, nil
}

// String returns the array in the form that [Parse] reads. A long one is cut short.
func (a Array) String() string {
	var text strings.Builder
	text.WriteString(a.Type.String() + "=")
	for i := range min(a.Len(), maxPrinted) {
		opened := a.rowsThatStartAt(i)
		if i > 0 && opened == 0 {
			text.WriteString(" ")
		}
		text.WriteString(strings.Repeat("[", opened) + a.Element.format(a.at(i)) + strings.Repeat("]", a.rowsThatStartAt(i+1)))
	}
	if a.Len() > maxPrinted {
		fmt.Fprintf(&text, " ... and %d more", a.Len()-maxPrinted)
	}
	return text.String()
}

// rowsThatStartAt counts the dimensions, other than the first, that start anew at an element.
func (a Array) rowsThatStartAt(i int) (rows int) {
	for d := len(a.Shape) - 1; d > 0 && i%a.Shape[d] == 0; d-- {
		i /= a.Shape[d]
		rows++
	}
	return rows
}
