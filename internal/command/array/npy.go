package array

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
)

// The library reads a file's header. The elements are taken as bytes, since it has
// no 16-bit floats and leaves a Fortran array in its own order.

var (
	errNotNumPy = errors.New("it is not a NumPy .npy file")
	descriptor  = regexp.MustCompile(`^'([<>|=])([biufc])(\d+)'$`)
)

// maxHeaderBytes is far above the header of any array of numbers.
const maxHeaderBytes = 1 << 20

// ReadNPY reads an array in NumPy's format, of any version, byte order and element order.
func ReadNPY(r io.Reader) (Array, error) {
	input := bufio.NewReader(r)
	header, err := readHeader(input)
	if err != nil {
		return Array{}, err
	}
	a := Array{Type: Type{Shape: header.Descr.Shape}}
	match := descriptor.FindStringSubmatch(header.Descr.Type)
	if match != nil {
		size, _ := strconv.Atoi(match[3])
		a.Element = elementOf(kind(match[2][0]), size)
	}
	if a.Element.Size() == 0 {
		return a, fmt.Errorf("MLIR has no element type for NumPy's %s", strings.ToValidUTF8(header.Descr.Type, "?"))
	}
	size, err := a.Bytes()
	if err != nil {
		return a, err
	}
	// The buffer grows with what is read, so a false shape allocates nothing.
	if a.Data, err = io.ReadAll(io.LimitReader(input, int64(size))); err != nil {
		return a, err
	}
	if len(a.Data) < size {
		return a, fmt.Errorf("it ends after %d of the %d bytes of a %s", len(a.Data), size, a.Type)
	}
	if match[1] == ">" {
		a.swapBytes()
	}
	if header.Descr.Fortran {
		a.Data = a.rowMajor()
	}
	return a, nil
}

func readHeader(input *bufio.Reader) (header npy.Header, err error) {
	const versionAt, lengthAt = len(npy.Magic), len(npy.Magic) + 2
	start := make([]byte, lengthAt)
	if _, err := io.ReadFull(input, start); err != nil || !bytes.HasPrefix(start, npy.Magic[:]) {
		return header, errNotNumPy
	}
	// Version 3 differs from 2 only in the encoding of field names, which numbers lack.
	if start[versionAt] == 3 {
		start[versionAt] = 2
	}
	if length, _ := input.Peek(4); start[versionAt] == 2 && load(length) > maxHeaderBytes {
		return header, errNotNumPy
	}
	defer func() {
		if recover() != nil { // the library slices a damaged header out of range
			err = errors.New("its header is damaged")
		}
	}()
	reader, err := npy.NewReader(io.MultiReader(bytes.NewReader(start), input))
	if err != nil {
		return header, err
	}
	if slices.ContainsFunc(reader.Header.Descr.Shape, func(size int) bool { return size < 0 }) {
		return header, errors.New("its shape is negative")
	}
	return reader.Header, nil
}

func elementOf(k kind, size int) Element {
	switch k {
	case boolean:
		return Element(fmt.Sprint("i", size))
	case unsigned:
		return Element(fmt.Sprint("ui", 8*size))
	case pair:
		return Element(fmt.Sprint("complex<f", 4*size, ">"))
	}
	return Element(fmt.Sprintf("%c%d", k, 8*size))
}

func (a Array) swapBytes() {
	width := a.Element.Size()
	if a.Element.kind() == pair {
		width /= 2
	}
	for number := range slices.Chunk(a.Data, width) {
		slices.Reverse(number)
	}
}

// rowMajor returns the data of an array whose first index varies fastest.
func (a Array) rowMajor() []byte {
	data := make([]byte, 0, len(a.Data))
	var gather func(shape []int, start, stride int)
	gather = func(shape []int, start, stride int) {
		if len(shape) == 0 {
			data = append(data, a.at(start)...)
			return
		}
		for i := range shape[0] {
			gather(shape[1:], start+i*stride, stride*shape[0])
		}
	}
	if len(a.Data) > 0 {
		gather(a.Shape, 0, 1)
	}
	return data
}

// CheckNPY returns an error if NumPy lacks the element type.
func (e Element) CheckNPY() error {
	if e == "bf16" {
		return errors.New("NumPy has no bf16; extend it to f32 with arith.extf")
	}
	return nil
}

// WriteNPY writes the array in version 1 of NumPy's format.
func (a Array) WriteNPY(w io.Writer) error {
	if err := a.Element.CheckNPY(); err != nil {
		return err
	}
	order, sizes := '<', make([]string, len(a.Shape))
	if a.Element.Size() == 1 {
		order = '|'
	}
	for d, size := range a.Shape {
		sizes[d] = strconv.Itoa(size)
	}
	shape := strings.Join(sizes, ", ")
	if len(sizes) == 1 {
		shape += ","
	}
	header := fmt.Sprintf("{'descr': '%c%c%d', 'fortran_order': False, 'shape': (%s), }", order, a.Element.kind(), a.Element.Size(), shape)
	start := append(npy.Magic[:], 1, 0)
	// The elements start at a multiple of 64 bytes.
	header += strings.Repeat(" ", 63-(len(start)+2+len(header))%64) + "\n"
	if _, err := w.Write(append(binary.LittleEndian.AppendUint16(start, uint16(len(header))), header...)); err != nil {
		return err
	}
	_, err := w.Write(a.Data)
	return err
}
