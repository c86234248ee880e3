package matrix

import (
	"fmt"
	"math"
	"slices"
)

// A Product is a form made ready for one warp to run. It is immutable.
type Product struct {
	A, B, C, D *Fragment
	// Selectors is how many values the sparsity selector may take.
	Selectors int

	form     Form
	metadata *Fragment // nil if A is dense
	m, k     int       // the rows of one product, and the elements stored for each
}

// NewProduct checks that PTX has the form.
func NewProduct(f Form) (*Product, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	p := &Product{form: f, m: f.M, k: f.K}
	if f.Instruction == WGMMA {
		p.m = WarpRows
	}
	if f.Sparse {
		p.k /= 2
		p.metadata = newFragment(metadata(p.k/storedPerChunk(f.A), f.A.Bits), U4)
		p.Selectors = p.metadata.Rows / p.m
	}
	a, b, c, d := f.layouts(p.m, p.k)
	p.A, p.B, p.C, p.D = newFragment(a, f.A), newFragment(b, f.B), newFragment(c, f.C), newFragment(d, f.D)
	return p, nil
}

// Operands holds the bytes of a product's fragments, and room to compute in. The
// zero value is ready, and reuse saves allocation.
type Operands struct {
	A, B, C, D []byte
	Metadata   []byte
	Selector   int

	a, b, d, metadata []float64
	rows              []int32
}

func resize[T any](s *[]T, n int) []T {
	*s = slices.Grow((*s)[:0], n)[:n]
	return *s
}

func (f *Fragment) unpackInto(room *[]float64, src []byte) []float64 {
	matrix := resize(room, f.Rows*f.Cols)
	f.unpack(matrix, src)
	return matrix
}

// Run sets o.D to A*B + C. Sums are formed in double precision, in order of k,
// and rounded once to D's type. The only error is invalid sparsity metadata.
func (p *Product) Run(o *Operands) error {
	rows, step := denseRows[:p.k], 0
	if p.metadata != nil {
		if err := p.sparseRows(o); err != nil {
			return err
		}
		rows, step = o.rows, p.k
	}
	a, b, d := p.A.unpackInto(&o.a, o.A), p.B.unpackInto(&o.b, o.B), p.C.unpackInto(&o.d, o.C)
	if p.form.Negate {
		affine(a, -1, 0)
	}
	if p.form.Xor { // a xor b = (1-2a)(b-1/2) + 1/2
		affine(a, -2, 1)
		affine(b, 1, -0.5)
		affine(d, 1, float64(p.k)/2)
	}
	n := p.form.N
	for i := range p.D.Rows / p.m {
		sum := sum{d: d[i*p.m*n:], a: a[i*p.m*p.k:], b: b[i*p.form.K*n:], rows: rows, rowsStep: step, m: p.m, n: n, k: p.k}
		sum.accumulate(p.form.Rounding)
	}
	if p.form.Saturate {
		saturate(d, p.form.D)
	}
	p.D.pack(resize(&o.D, p.D.Bytes()), d)
	return nil
}

func saturate(matrix []float64, e *Element) {
	const maxF16 = 65504
	low, high := float64(math.MinInt32), float64(math.MaxInt32)
	switch e {
	case F16:
		low, high = -maxF16, maxF16
	case F32:
		low, high = -math.MaxFloat32, math.MaxFloat32
	}
	for i, x := range matrix {
		if matrix[i] = min(max(x, low), high); math.IsNaN(x) {
			matrix[i] = 0
		}
	}
}

func affine(matrix []float64, scale, offset float64) {
	for i, x := range matrix {
		matrix[i] = x*scale + offset
	}
}

// denseRows pairs the nth element of a row of A with the nth row of B.
var denseRows = func() (rows [256]int32) {
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}()

// storedPerChunk is how many elements of a sparse A one 4-bit metadata value
// places, among twice as many. That value holds two indices, each of a quarter
// of the chunk: half a tf32, two 4-bit elements, or one of any other type.
func storedPerChunk(e *Element) int {
	switch e.Bits {
	case 32:
		return 1
	case 4:
		return 4
	default:
		return 2
	}
}

// sparseRows sets o.rows to the row of B that each stored element of A meets.
func (p *Product) sparseRows(o *Operands) error {
	chunks, stored := p.metadata.Cols, storedPerChunk(p.form.A)
	values := p.metadata.unpackInto(&o.metadata, o.Metadata)[o.Selector*p.m*chunks:][:p.m*chunks]
	o.rows = o.rows[:0]
	for i, value := range values {
		v := int(value)
		quarters := [2]int{v & 3, v >> 2}
		if quarters[0] == quarters[1] || stored == 1 && v != 0b0100 && v != 0b1110 {
			return fmt.Errorf("the sparsity metadata of row %d, chunk %d is %#04b, which is not valid for .%s", i/chunks, i%chunks, v, p.form.A.Name)
		}
		for j := range stored {
			within := quarters[2*j/stored]*stored/2 + j%max(1, stored/2)
			o.rows = append(o.rows, int32(i%chunks*2*stored+within))
		}
	}
	return nil
}
