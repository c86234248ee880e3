package sparse

import (
	"math"

	"github.com/cuasync/cuasync/internal/driver"
)

// groups divides a 2:4 matrix along the dimension that the product sums over. Half
// of each group must be zero. A group has four elements, or two if they take 32
// bits: tensor cores store those 1:2.
type groups struct {
	layout
	memory        []byte
	size          int
	rows, columns int // after the transposition
	down, across  int // the distances in bytes between rows and between columns
}

func newGroups(o *Operation, memory []byte) *groups {
	rows, columns := o.A.Shape(o.ModeA)
	g := &groups{layout: layouts[o.A.Type], memory: memory, size: 4, rows: int(rows), columns: int(columns)}
	if g.partBytes == 4 {
		g.size = 2
	}
	if g.down, g.across = int(o.A.Columns)*g.partBytes, g.partBytes; o.ModeA != Plain {
		g.down, g.across = g.across, g.down
	}
	return g
}

func (g *groups) element(row, column int) []byte {
	return g.memory[row*g.down+column*g.across:][:g.partBytes]
}

// each yields the magnitudes in each group, with the place of the first.
func (g *groups) each(yield func(place [2]int, magnitudes []float64) bool) {
	magnitudes := make([]float64, g.size)
	for row := range g.rows {
		for column := 0; column < g.columns; column += g.size {
			for i := range magnitudes {
				magnitudes[i] = math.Abs(g.loadPart(g.element(row, column+i)))
			}
			if !yield([2]int{row, column}, magnitudes) {
				return
			}
		}
	}
}

// prune keeps the larger half of each group, and of equal elements the earlier.
func (g *groups) prune() {
	for place, magnitudes := range g.each {
		for range g.size / 2 {
			least := -1
			for i, x := range magnitudes {
				if x != -1 && (least < 0 || x <= magnitudes[least] || math.IsNaN(magnitudes[least])) {
					least = i
				}
			}
			magnitudes[least] = -1
			clear(g.element(place[0], place[1]+least))
		}
	}
}

// check refuses a matrix from which a GPU would silently drop elements.
func (g *groups) check() error {
	for place, magnitudes := range g.each {
		nonzeros := 0
		for _, x := range magnitudes {
			if x != 0 {
				nonzeros++
			}
		}
		if nonzeros > g.size/2 {
			return driver.ErrLaunchFailed.Errorf("A is not %d:%d sparse: row %d has %d nonzeros in the %d columns from %d; prune it first",
				g.size/2, g.size, place[0], nonzeros, g.size, place[1])
		}
	}
	return nil
}

// saturate clamps sums that are stored as i8, as cuSPARSELt does.
func saturate[T number](numbers arithmetic[T], c *operand[T]) {
	if c.Type != I8 {
		return
	}
	for i, x := range c.values {
		c.values[i] = numbers.narrow(complex(min(max(real(numbers.widen(x)), math.MinInt8), math.MaxInt8), 0))
	}
}
