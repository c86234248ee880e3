package sparse

import (
	"cmp"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
)

// A product of sparse matrices is made row by row (Gustavson's method). It has an
// entry wherever two entries meet, even if the sum is zero, and its rows are sorted.

// sortedRows is a matrix of any format, gathered into CSR.
type sortedRows[T number] struct {
	starts, columns []int
	values          []T
}

func gather[T number](m *operand[T]) (*sortedRows[T], error) {
	rows, _ := m.Shape(m.mode)
	// While the entries are placed, starts[row+1] is the next free place of the row.
	s := &sortedRows[T]{make([]int, rows+2), make([]int, len(m.values)), make([]T, len(m.values))}
	if err := m.visit(func(rows, _ []int, _ []T) {
		for _, row := range rows {
			s.starts[row+2]++
		}
	}); err != nil {
		return nil, err
	}
	for i := range rows + 1 {
		s.starts[i+1] += s.starts[i]
	}
	err := m.visit(func(rows, columns []int, values []T) {
		for e, row := range rows {
			at := s.starts[row+1]
			s.columns[at], s.values[at], s.starts[row+1] = columns[e], values[e], at+1
		}
	})
	s.starts = s.starts[:rows+1]
	return s, err
}

// productRows gives the columns of each row of the product, in no order, and the sums
// indexed by column.
func productRows[T number](a, b *operand[T], each func(row int, columns []int, sums []T)) error {
	left, errA := gather(a)
	right, errB := gather(b)
	if err := cmp.Or(errA, errB); err != nil {
		return err
	}
	_, width := b.Shape(b.mode)
	sums, seenIn := make([]T, width), make([]int, width) // seenIn is a row plus 1
	var columns []int
	for row := range len(left.starts) - 1 {
		columns = columns[:0]
		for e := left.starts[row]; e < left.starts[row+1]; e++ {
			k, x := left.columns[e], left.values[e]
			for f := right.starts[k]; f < right.starts[k+1]; f++ {
				column := right.columns[f]
				if seenIn[column] != row+1 {
					seenIn[column], sums[column], columns = row+1, 0, append(columns, column)
				}
				sums[column] += x * right.values[f]
			}
		}
		each(row, columns, sums)
	}
	return nil
}

func countProduct[T number](a, b *operand[T], count *int64) error {
	*count = 0
	return productRows(a, b, func(_ int, columns []int, _ []T) { *count += int64(len(columns)) })
}

func multiplySparse[T number](a, b, c *operand[T]) error {
	positions := make([]int, c.Rows+1)
	err := productRows(a, b, func(row int, columns []int, sums []T) {
		at := positions[row]
		if positions[row+1] = at + len(columns); at+len(columns) > len(c.values) {
			return
		}
		slices.Sort(columns)
		c.minor.write(at, columns)
		for i, column := range columns {
			c.values[at+i] = sums[column]
		}
	})
	if entries := positions[c.Rows]; err == nil && entries != len(c.values) {
		return driver.ErrLaunchFailed.Errorf("the product has %d entries, but had %d when its size was asked for: A or B has changed", entries, len(c.values))
	}
	c.major.write(0, positions)
	return err
}
