package array

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/cuasync/cuasync/internal/kernel/fp"
)

// Element is MLIR's name for an element type, such as f32, ui8 or complex<f64>.
type Element string

// kind is NumPy's letter for a family of types.
type kind byte

const (
	boolean  kind = 'b'
	signed   kind = 'i'
	unsigned kind = 'u'
	floating kind = 'f'
	pair     kind = 'c' // complex
)

var elements = map[Element]struct {
	kind kind
	size int
}{
	"i1": {boolean, 1}, "index": {signed, 8},
	"i8": {signed, 1}, "i16": {signed, 2}, "i32": {signed, 4}, "i64": {signed, 8},
	"si8": {signed, 1}, "si16": {signed, 2}, "si32": {signed, 4}, "si64": {signed, 8},
	"ui8": {unsigned, 1}, "ui16": {unsigned, 2}, "ui32": {unsigned, 4}, "ui64": {unsigned, 8},
	"bf16": {floating, 2}, "f16": {floating, 2}, "f32": {floating, 4}, "f64": {floating, 8},
	"complex<f32>": {pair, 8}, "complex<f64>": {pair, 16},
}

var halves = map[Element]fp.Format{"f16": fp.F16, "bf16": fp.BF16}

// Size returns the bytes of one element, or zero for a type that is not supported.
func (e Element) Size() int { return elements[e].size }

func (e Element) kind() kind { return elements[e].kind }

// signless reports whether MLIR leaves the sign of an integer to each operation.
func (e Element) signless() bool { return e.kind() == signed && strings.HasPrefix(string(e), "i") }

// part returns the type of each half of a complex number.
func (e Element) part() Element { return Element(fmt.Sprint("f", 4*e.Size())) }

// accepts reports whether data of the other type can stand for this one.
func (e Element) accepts(other Element) bool {
	if e.Size() != other.Size() {
		return false
	}
	return e == other || e.kind() == signed && other.kind() == signed || e.signless() && other.kind() == unsigned
}

func load(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

func store(data []byte, value uint64) { copy(data, binary.LittleEndian.AppendUint64(nil, value)) }

// number returns a float or a complex element.
func (e Element) number(data []byte) complex128 {
	switch word := load(data); e {
	case "f64":
		return complex(math.Float64frombits(word), 0)
	case "f32":
		return complex(float64(math.Float32frombits(uint32(word))), 0)
	case "f16", "bf16":
		return complex(halves[e].Decode(word), 0)
	}
	return complex(real(e.part().number(data[:len(data)/2])), real(e.part().number(data[len(data)/2:])))
}

// format returns an element as the shortest text that gives it back.
func (e Element) format(data []byte) string {
	switch unused := 64 - 8*len(data); e.kind() {
	case boolean:
		return fmt.Sprint(data[0] & 1)
	case signed:
		return fmt.Sprint(int64(load(data)) << unused >> unused)
	case unsigned:
		return fmt.Sprint(load(data))
	case pair:
		return strconv.FormatComplex(e.number(data), 'g', -1, 8*len(data))
	default:
		return strconv.FormatFloat(real(e.number(data)), 'g', -1, max(32, 8*len(data)))
	}
}

// parse stores the element that a word names.
func (e Element) parse(word string, data []byte) error {
	var err error
	switch e.kind() {
	case boolean:
		var truth bool
		if truth, err = strconv.ParseBool(word); truth {
			data[0] = 1
		}
	case floating:
		var x float64
		x, err = strconv.ParseFloat(word, max(32, 8*len(data)))
		e.storeFloat(data, x)
		if err == nil && math.IsInf(real(e.number(data)), 0) != math.IsInf(x, 0) {
			err = strconv.ErrRange
		}
	case pair:
		var z complex128
		z, err = strconv.ParseComplex(word, 8*len(data))
		e.part().storeFloat(data[:len(data)/2], real(z))
		e.part().storeFloat(data[len(data)/2:], imag(z))
	default:
		err = e.parseInteger(word, data)
	}
	if err != nil {
		return fmt.Errorf("%q is not a value of %s", word, e)
	}
	return nil
}

func (e Element) parseInteger(word string, data []byte) error {
	if n, err := strconv.ParseInt(word, 10, 8*len(data)); e.kind() == signed && (err == nil || !e.signless()) {
		store(data, uint64(n))
		return err
	}
	n, err := strconv.ParseUint(word, 10, 8*len(data))
	store(data, n)
	return err
}

func (e Element) storeFloat(data []byte, x float64) {
	switch e {
	case "f64":
		store(data, math.Float64bits(x))
	case "f32":
		store(data, uint64(math.Float32bits(float32(x))))
	default:
		store(data, halves[e].Encode(x, fp.NearestEven))
	}
}
