package sparse

import (
	"github.com/cuasync/cuasync/internal/driver"
)

// Every format is read as batches of entries with their coordinates. So each
// product is written once, and each index is checked once, before it is used.

// batchSize keeps a batch's coordinates in the first-level cache.
const batchSize = 1024

// operand is a matrix whose memory has been found.
type operand[T number] struct {
	*Matrix
	mode         Mode
	major, minor indices
	memory       []byte // of the values
	values       []T    // conjugated, if the mode says so
}

// visitor gets entries in the order of their storage, after the transposition. The
// values are part of the operand's own.
type visitor[T number] func(rows, columns []int, values []T)

func (m *operand[T]) visit(each visitor[T]) error {
	if (m.mode != Plain) != (m.Format == CSC) {
		inner := each
		each = func(rows, columns []int, values []T) { inner(columns, rows, values) }
	}
	switch m.Format {
	case BSR:
		return m.visitIndexed(m.blockVisitor(each))
	case Structured:
		m.visitNonzeros(each)
		return nil
	default:
		return m.visitIndexed(func(majors, minors []int, first int) { each(majors, minors, m.values[first:][:len(majors)]) })
	}
}

// visitIndexed gives the coordinates in the index arrays, and the number of the first.
func (m *operand[T]) visitIndexed(each func(majors, minors []int, first int)) error {
	majorLimit, minorLimit := int(m.Rows), int(m.Columns)
	if m.Format == CSC {
		majorLimit, minorLimit = minorLimit, majorLimit
	}
	var positions []int
	if m.Format.compressed() {
		positions = make([]int, majorLimit+1)
		m.major.read(positions, 0)
		if err := checkPositions(&m.major, positions, int(m.Entries)); err != nil {
			return err
		}
	}
	most := min(batchSize, int(m.Entries))
	space, line := make([]int, 4*most), 0
	for first := 0; first < int(m.Entries); first += most {
		n := min(most, int(m.Entries)-first)
		majors, minors, pairs, minorArray := space[:n], space[n:2*n], space[2*n:4*n], &m.minor
		switch m.Format {
		case COOPairs:
			m.major.read(pairs, 2*first)
			for i := range n {
				majors[i], minors[i] = pairs[2*i], pairs[2*i+1]
			}
			minorArray = &m.major
		case COO:
			m.major.read(majors, first)
			m.minor.read(minors, first)
		default:
			line = expand(majors, positions, first, line)
			m.minor.read(minors, first)
		}
		if positions == nil {
			if err := checkCoordinates(&m.major, majors, first, majorLimit); err != nil {
				return err
			}
		}
		if err := checkCoordinates(minorArray, minors, first, minorLimit); err != nil {
			return err
		}
		each(majors, minors, first)
	}
	return nil
}

// expand gives each entry from first on the row or column that positions put it in.
// The search starts at line, and the result is where the next one should.
func expand(lines, positions []int, first, line int) int {
	for i := 0; ; line++ {
		for end := min(positions[line+1]-first, len(lines)); i < end; i++ {
			lines[i] = line
		}
		if i == len(lines) {
			return line
		}
	}
}

func checkPositions(array *indices, positions []int, entries int) error {
	if first, last := positions[0], positions[len(positions)-1]; first != 0 || last != entries {
		return driver.ErrIllegalAddress.Errorf("%v run from %d to %d, but must run from 0 to its %d entries", array, first, last, entries)
	}
	for i, p := range positions[1:] {
		if p < positions[i] {
			return driver.ErrIllegalAddress.Errorf("%v fall from %d to %d at index %d", array, positions[i], p, i+1)
		}
	}
	return nil
}

func checkCoordinates(array *indices, coordinates []int, first, limit int) error {
	for i, x := range coordinates {
		if uint(x) >= uint(limit) {
			return driver.ErrIllegalAddress.Errorf("%v give entry %d the index %d, which is out of bounds for a size of %d", array, first+i, x, limit)
		}
	}
	return nil
}

// blockVisitor makes a batch of each block.
func (m *operand[T]) blockVisitor(each visitor[T]) func(blockRows, blockColumns []int, first int) {
	height, width := int(m.BlockRows), int(m.BlockColumns)
	size := min(height*width, len(m.values))
	rows, columns := make([]int, size), make([]int, size)
	return func(blockRows, blockColumns []int, first int) {
		for b := range blockRows {
			for i := range height {
				for j := range width {
					rows[i*width+j], columns[i*width+j] = blockRows[b]*height+i, blockColumns[b]*width+j
				}
			}
			each(rows, columns, m.values[(first+b)*size:][:size])
		}
	}
}

// visitNonzeros makes a batch of each row. Its values are a copy.
func (m *operand[T]) visitNonzeros(each visitor[T]) {
	var rows, columns []int
	var values []T
	for row := range int(m.Rows) {
		rows, columns, values = rows[:0], columns[:0], values[:0]
		for column, x := range m.values[row*int(m.Columns):][:m.Columns] {
			if x != 0 {
				rows, columns, values = append(rows, row), append(columns, column), append(values, x)
			}
		}
		each(rows, columns, values)
	}
}

// byRows returns the elements of a dense matrix, transposed or as they are.
func (m *operand[T]) byRows(transposed bool) []T {
	if !transposed {
		return m.values
	}
	rows, columns := int(m.Rows), int(m.Columns)
	result := make([]T, len(m.values))
	for i := range rows {
		for j, x := range m.values[i*columns:][:columns] {
			result[j*rows+i] = x
		}
	}
	return result
}
