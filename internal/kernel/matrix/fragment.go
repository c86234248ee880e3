package matrix

import "sync"

// A Fragment is a matrix as a warp holds it. Its bytes are those of each register
// in turn, lane 0 first. Fragments are immutable and shared.
type Fragment struct {
	Element    *Element
	Rows, Cols int
	// places holds the row-major position of each element in those bytes.
	places []uint16
}

type fragmentKey struct {
	layout  layout
	element *Element
}

// fragments keeps an unrolled kernel from building one table many times. It is
// bounded by the number of instruction forms.
var fragments sync.Map

func newFragment(l layout, e *Element) *Fragment {
	key := fragmentKey{l, e}
	if f, ok := fragments.Load(key); ok {
		return f.(*Fragment)
	}
	lanes, values := l.offsets(l.lane), l.offsets(l.value)
	f := &Fragment{Element: e, Rows: l.rows, Cols: l.cols, places: make([]uint16, 0, len(lanes)*len(values))}
	for ; len(values) > 0; values = values[e.perRegister():] {
		for _, lane := range lanes {
			for _, value := range values[:e.perRegister()] {
				f.places = append(f.places, uint16(lane+value))
			}
		}
	}
	fragments.Store(key, f)
	return f
}

// Bytes is the size of the fragment over all lanes.
func (f *Fragment) Bytes() int { return len(f.places) * f.Element.Bits / 8 }

// Registers is how many registers each lane needs: 64-bit ones for f64, and
// otherwise 32-bit ones.
func (f *Fragment) Registers() int { return len(f.places) / f.Element.perRegister() / 32 }

// Load fills the fragment's bytes from a dense matrix.
func (f *Fragment) Load(fragment, matrix []byte, columnMajor bool) {
	f.pair(columnMajor, func(inFragment, inMatrix, size int) { copy(fragment[inFragment:][:size], matrix[inMatrix:]) })
}

// Store is the reverse of Load.
func (f *Fragment) Store(matrix, fragment []byte, columnMajor bool) {
	f.pair(columnMajor, func(inFragment, inMatrix, size int) { copy(matrix[inMatrix:][:size], fragment[inFragment:]) })
}

// pair visits the byte offsets of each element. Elements smaller than a byte have
// the same neighbours in both places, and are visited a byte at a time.
func (f *Fragment) pair(columnMajor bool, visit func(inFragment, inMatrix, size int)) {
	bits := f.Element.Bits
	for i := 0; i < len(f.places); i += max(1, 8/bits) {
		place := int(f.places[i])
		if columnMajor {
			place = place%f.Cols*f.Rows + place/f.Cols
		}
		visit(i*bits/8, place*bits/8, max(1, bits/8))
	}
}
