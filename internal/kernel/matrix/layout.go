package matrix

// A mode is one digit of a mixed-radix index: each of its count steps moves by
// so many rows and columns. Unused modes have a count of zero.
type mode struct{ count, rows, cols int }

// A layout says where in a matrix each value of each lane belongs. The lane
// number and the value number are split into digits, lowest first, and the
// moves of all digits add up.
type layout struct {
	rows, cols  int
	lane, value [4]mode
}

// tiled is the layout of nearly every fragment. Each group of four lanes holds
// a row of an 8-row tile, run neighbours to a lane; tiles go down the matrix,
// then across. A lane holds its values copies times over.
func tiled(rows, cols, run, copies int) layout {
	return layout{
		rows: rows, cols: cols,
		lane:  [4]mode{{4, 0, run}, {8, 1, 0}},
		value: [4]mode{{run, 0, 1}, {rows / 8, 8, 0}, {cols / (4 * run), 0, 4 * run}, {copies, 0, 0}},
	}
}

// gathered is a matrix as [Descriptor.Gather] leaves it, as if one lane held all of
// it: the first 16 bytes of every row, then the next 16 of every row, and so on.
func gathered(rows, cols int, e *Element) layout {
	run := 128 / e.Bits
	return layout{rows: rows, cols: cols, value: [4]mode{{run, 0, 1}, {rows, 1, 0}, {cols / run, 0, run}}}
}

// An f16 mma.m8n8k4 is four products, each by two quads of lanes. Their
// matrices are stacked here, one above the next.
var (
	quadRowA = layout{32, 4, [4]mode{{4, 1, 0}, {4, 8, 0}, {2, 4, 0}}, [4]mode{{4, 0, 1}}}
	quadColA = layout{32, 4, [4]mode{{4, 0, 1}, {4, 8, 0}, {2, 4, 0}}, [4]mode{{4, 1, 0}}}
	quadRowB = layout{16, 8, [4]mode{{4, 1, 0}, {4, 4, 0}, {2, 0, 4}}, [4]mode{{4, 0, 1}}}
	quadColB = layout{16, 8, [4]mode{{4, 0, 1}, {4, 4, 0}, {2, 0, 4}}, [4]mode{{4, 1, 0}}}
	quadF16C = layout{32, 8, [4]mode{{4, 1, 0}, {4, 8, 0}, {2, 4, 0}}, [4]mode{{8, 0, 1}}}
	quadF32C = layout{32, 8, [4]mode{{2, 1, 0}, {2, 0, 2}, {4, 8, 0}, {2, 4, 0}}, [4]mode{{2, 0, 1}, {2, 2, 0}, {2, 0, 4}}}
)

// metadata is the layout of a sparse A's positions: a 4-bit value for each of
// the chunks of each of 16 rows. Where some lanes are enough to hold them, the
// others hold further matrices below, and the sparsity selector picks one.
func metadata(chunks, elementBits int) layout {
	selectors := 16 / chunks
	l := layout{rows: 16 * selectors, cols: chunks}
	if elementBits >= 16 {
		l.lane = [4]mode{{chunks / 4, 0, 4}, {selectors, 16, 0}, {8, 1, 0}}
		l.value = [4]mode{{4, 0, 1}, {2, 8, 0}}
	} else {
		l.lane = [4]mode{{2, 8, 0}, {chunks / 8, 0, 8}, {selectors, 16, 0}, {8, 1, 0}}
		l.value = [4]mode{{8, 0, 1}}
	}
	return l
}

func (l layout) transposed() layout {
	l.rows, l.cols = l.cols, l.rows
	for i := range l.lane {
		l.lane[i].rows, l.lane[i].cols = l.lane[i].cols, l.lane[i].rows
		l.value[i].rows, l.value[i].cols = l.value[i].cols, l.value[i].rows
	}
	return l
}

// offsets lists, for each index that the modes span, its move in a row-major matrix.
func (l layout) offsets(modes [4]mode) []int {
	offsets := []int{0}
	for _, m := range modes {
		lower := offsets
		for step := 1; step < m.count; step++ {
			for _, o := range lower {
				offsets = append(offsets, o+step*(m.rows*l.cols+m.cols))
			}
		}
	}
	return offsets
}
