// Package array holds the data that a function takes and returns under cuasync run:
// dense arrays of numbers, as NumPy files, as text and as MLIR types.
package array

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// Dynamic is the size of a dimension that a type leaves open.
const Dynamic = -1

// maxBytes bounds an array, so that a mistyped shape is refused and not allocated.
const maxBytes = 64 << 30

// Type is a shape and an element type. A scalar has no dimensions.
type Type struct {
	Shape   []int
	Element Element
}

// ParseType reads a type such as 2x?xf32, as it stands inside a tensor type.
func ParseType(text string) (Type, error) {
	var t Type
	for {
		head, rest, _ := strings.Cut(text, "x")
		size, err := strconv.Atoi(head)
		if head == "?" {
			size = Dynamic
		} else if err != nil || size < 0 {
			break
		}
		t.Shape, text = append(t.Shape, size), rest
	}
	if t.Element = Element(text); t.Element.Size() == 0 {
		return t, fmt.Errorf("%q is not an element type that the command can pass", text)
	}
	return t, nil
}

func (t Type) String() string {
	var text strings.Builder
	for _, size := range t.Shape {
		if size == Dynamic {
			text.WriteString("?x")
		} else {
			fmt.Fprint(&text, size, "x")
		}
	}
	return text.String() + string(t.Element)
}

// Accepts reports whether an array of the other type can stand for one of this type.
func (t Type) Accepts(other Type) bool {
	return t.Element.accepts(other.Element) &&
		slices.EqualFunc(t.Shape, other.Shape, func(want, got int) bool { return want == got || want == Dynamic })
}

// Bytes returns the size of an array of the type.
func (t Type) Bytes() (int, error) {
	if slices.Contains(t.Shape, Dynamic) {
		return 0, fmt.Errorf("the shape of %s is not given in full", t)
	}
	if slices.Contains(t.Shape, 0) {
		return 0, nil
	}
	total := uint64(t.Element.Size())
	for _, size := range t.Shape {
		var high uint64
		if high, total = bits.Mul64(total, uint64(size)); high != 0 || total > maxBytes {
			return 0, fmt.Errorf("%s is larger than the limit of %d GiB", t, maxBytes>>30)
		}
	}
	return int(total), nil
}

// Array is a type's elements in row-major order, each little-endian.
type Array struct {
	Type
	Data []byte
}

// Len returns the number of elements.
func (a Array) Len() int { return len(a.Data) / a.Element.Size() }

// at returns the bytes of one element.
func (a Array) at(i int) []byte { return a.Data[i*a.Element.Size():][:a.Element.Size()] }
