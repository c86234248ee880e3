// Package sparse describes the products of cuSPARSE and cuSPARSELt, and computes
// them on the host for the emulator.
//
// Its types are plain values that hold device addresses and own nothing. Queued
// work therefore keeps its own copy, whatever happens to a program's descriptors.
package sparse

import (
	"fmt"
	"math"

	"github.com/cuasync/cuasync/internal/driver"
)

// Format is how a matrix is stored.
type Format int32

// The formats. Indices start at 0, and whatever is dense is stored by rows.
const (
	Dense      Format = iota
	Vector            // dense, with one column
	COO               // Major has each entry's row, and Minor its column
	COOPairs          // Major has each entry's row and column, side by side
	CSR               // Major has where each row starts, and Minor each entry's column
	CSC               // the same, with rows and columns exchanged
	BSR               // CSR whose entries are dense blocks
	Structured        // dense, with at least two zeros among each four (2:4)
)

var formatNames = [...]string{"dense matrix", "dense vector", "COO matrix", "COO matrix", "CSR matrix", "CSC matrix", "BSR matrix", "2:4 matrix"}

func (f Format) String() string { return formatNames[f] }

// compressed reports whether Major holds positions.
func (f Format) compressed() bool { return f == CSR || f == CSC || f == BSR }

// indexed reports whether the format lists its entries.
func (f Format) indexed() bool { return f == COO || f == COOPairs || f.compressed() }

// IndexType is a cusparseIndexType_t.
type IndexType int32

// The types of indices.
const (
	Index16 IndexType = iota + 1 // unsigned
	Index32
	Index64
)

// Bytes is the size of an index.
func (t IndexType) Bytes() int64 { return 1 << t }

func (t IndexType) max() int64 {
	return [...]int64{Index16: math.MaxUint16, Index32: math.MaxInt32, Index64: math.MaxInt64}[t]
}

// Matrix describes a matrix in a device's memory.
type Matrix struct {
	Format Format
	Type   Type
	// In a BSR matrix these three count blocks. Entries is unused in dense formats.
	Rows, Columns, Entries  int64
	BlockRows, BlockColumns int64

	Major, Minor, Values driver.Ptr
	MajorType, MinorType IndexType
}

// maxElements is far above any device's memory, and keeps sizes in bytes from overflowing.
const maxElements = 1 << 48

// Check returns an error if the description is impossible. It reads no memory.
func (m *Matrix) Check() error {
	refuse := driver.ErrInvalidValue.Errorf
	blockRows, blockColumns := m.block()
	badIndex := func(t IndexType) bool { return t < Index16 || t > Index64 }
	switch {
	case m.Format < Dense || m.Format > Structured:
		return refuse("there is no format %d", int32(m.Format))
	case !m.Type.known():
		return refuse("%d is not an element type that MLIR passes", int32(m.Type))
	case m.Format.indexed() && (badIndex(m.MajorType) || badIndex(m.MinorType)):
		return refuse("the index types are %d and %d, but each must be 1, 2 or 3", m.MajorType, m.MinorType)
	case min(m.Rows, m.Columns, m.Entries) < 0:
		return refuse("a %v cannot have %d rows, %d columns and %d entries", m.Format, m.Rows, m.Columns, m.Entries)
	case min(blockRows, blockColumns) < 1:
		return refuse("a BSR matrix cannot have blocks of %d x %d", blockRows, blockColumns)
	case tooMany(m.Rows, blockRows) || tooMany(m.Columns, blockColumns) || tooMany(m.Entries, blockRows, blockColumns) ||
		!m.Format.indexed() && tooMany(m.Rows, m.Columns):
		return refuse("a %v of %d x %d with %d entries is too large", m.Format, m.Rows, m.Columns, m.Entries)
	case m.Format.compressed() && m.Entries > m.MajorType.max():
		return refuse("positions of %d bytes cannot count %d entries", m.MajorType.Bytes(), m.Entries)
	}
	return nil
}

func tooMany(factors ...int64) bool {
	product := 1.0
	for _, f := range factors {
		product *= float64(f)
	}
	return product > maxElements
}

func (m *Matrix) block() (rows, columns int64) {
	if m.Format == BSR {
		return m.BlockRows, m.BlockColumns
	}
	return 1, 1
}

// Shape is the size in elements, after the transposition.
func (m *Matrix) Shape(mode Mode) (rows, columns int64) {
	rows, columns = m.block()
	rows, columns = rows*m.Rows, columns*m.Columns
	if mode != Plain {
		return columns, rows
	}
	return rows, columns
}

func (m *Matrix) String() string {
	rows, columns := m.Shape(Plain)
	return fmt.Sprintf("%d x %d %v of %v", rows, columns, m.Format, m.Type)
}

// Array is one of the arrays of an operand.
type Array struct {
	Operand, Part string // for messages, as in "A" and "values"
	Address       driver.Ptr
	Bytes         uint64
	Alignment     uint64
}

func (a Array) String() string { return "the " + a.Part + " of " + a.Operand }

// Arrays returns what Major, Minor and Values point to. An unused one has no bytes.
func (m *Matrix) Arrays(operand string) (major, minor, values Array) {
	array := func(part string, p driver.Ptr, count, size int64) Array {
		return Array{operand, part, p, uint64(count * size), uint64(size)}
	}
	if !m.Format.indexed() {
		return Array{}, Array{}, array("values", m.Values, m.Rows*m.Columns, m.Type.Bytes())
	}
	blockRows, blockColumns := m.block()
	values = array("values", m.Values, m.Entries*blockRows*blockColumns, m.Type.Bytes())
	minor = array("column indices", m.Minor, m.Entries, m.MinorType.Bytes())
	switch size := m.MajorType.Bytes(); m.Format {
	case COO:
		major = array("row indices", m.Major, m.Entries, size)
	case COOPairs:
		major, minor = array("indices", m.Major, 2*m.Entries, size), Array{}
	case CSC:
		major, minor.Part = array("column positions", m.Major, m.Columns+1, size), "row indices"
	default:
		major = array("row positions", m.Major, m.Rows+1, size)
	}
	return major, minor, values
}
