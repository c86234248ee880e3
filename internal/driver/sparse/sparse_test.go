package sparse

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
)

// heap is a device's memory, in which each array has an address of its own.
type heap map[driver.Ptr][]byte

func (h heap) put(memory []byte) driver.Ptr {
	p := driver.Ptr(len(h)+1) << 32
	h[p] = append(make([]byte, 0, max(len(memory), 16)), memory...) // Aligned for any element.
	return p
}

func (h heap) find(a Array, _ Use) ([]byte, error) {
	if uint64(len(h[a.Address])) != a.Bytes {
		return nil, fmt.Errorf("%v take %d bytes, not %d", a, len(h[a.Address]), a.Bytes)
	}
	return h[a.Address], nil
}

func (h heap) run(o Operation) error {
	if err := o.Check(); err != nil {
		return err
	}
	return o.Run(h.find)
}

func packIndices(t IndexType, values []int) (memory []byte) {
	for _, x := range values {
		memory = append(memory, binary.LittleEndian.AppendUint64(nil, uint64(x))[:t.Bytes()]...)
	}
	return memory
}

// pack encodes small integers from the definitions of the types, and not with the package's code.
func pack(t Type, values []complex128) (memory []byte) {
	name, isPair := strings.CutPrefix(strings.TrimSuffix(t.String(), ">"), "complex<")
	part := func(x float64) {
		x += 0 // No negative zeros.
		single := math.Float32bits(float32(x))
		switch name {
		case "f64":
			memory = binary.LittleEndian.AppendUint64(memory, math.Float64bits(x))
		case "f32":
			memory = binary.LittleEndian.AppendUint32(memory, single)
		case "bf16":
			memory = binary.LittleEndian.AppendUint16(memory, uint16((single+0x7fff+single>>16&1)>>16))
		case "f16":
			if x != 0 {
				single = single>>31<<15 | ((single&^(1<<31))>>13 - (127-15)<<10)
			}
			memory = binary.LittleEndian.AppendUint16(memory, uint16(single))
		default:
			bytes := map[string]int{"i8": 1, "i16": 2, "i32": 4}[name]
			memory = append(memory, binary.LittleEndian.AppendUint64(nil, uint64(int64(x)))[:bytes]...)
		}
	}
	for _, z := range values {
		if part(real(z)); isPair {
			part(imag(z))
		}
	}
	return memory
}

// model is a matrix beside its dense form.
type model struct {
	Matrix
	dense  map[[2]int]complex128
	places [][2]int // of the values, in their order
}

func (m *model) at(mode Mode, i, j int) (z complex128, stored bool) {
	if mode != Plain {
		i, j = j, i
	}
	if z, stored = m.dense[[2]int{i, j}]; mode == Conjugated {
		z = cmplx.Conj(z)
	}
	return z, stored
}

// random makes a matrix that has the given even shape after the transposition.
func random(r *rand.Rand, h heap, format Format, t Type, mode Mode, rows, columns int) *model {
	if mode != Plain {
		rows, columns = columns, rows
	}
	m := &model{Matrix: Matrix{Format: format, Type: t, MajorType: IndexType(1 + r.IntN(3))}, dense: map[[2]int]complex128{}}
	height, width := 1, 1
	if m.MinorType = m.MajorType; format.compressed() {
		m.MinorType = IndexType(1 + r.IntN(3))
	}
	if format == BSR {
		height, width = 1+r.IntN(2), 1+r.IntN(2)
	}
	lines, length := rows/height, columns/width
	m.Rows, m.Columns, m.BlockRows, m.BlockColumns = int64(lines), int64(length), int64(height), int64(width)
	if format == CSC {
		lines, length = length, lines
	}
	positions, majors, minors, pairs := []int{0}, []int{}, []int{}, []int{}
	var values []complex128
	for line := range lines {
		density := r.Float64()*1.5 - 0.3 // Some lines are empty, and some full.
		for k := range length {
			if format.indexed() && r.Float64() > density {
				continue
			}
			majors, minors, pairs = append(majors, line), append(minors, k), append(pairs, line, k)
			for e := range height * width {
				place, z := [2]int{line*height + e/width, k*width + e%width}, complex(float64(r.IntN(7)-3), 0)
				if format == CSC {
					slices.Reverse(place[:])
				}
				if t.class()&isComplex != 0 {
					z += complex(0, float64(r.IntN(7)-3))
				}
				m.places, m.dense[place], values = append(m.places, place), z, append(values, z)
			}
		}
		positions = append(positions, len(minors))
	}
	first := map[Format][]int{COO: majors, COOPairs: pairs, CSR: positions, CSC: positions, BSR: positions}[format]
	m.Major, m.Minor, m.Values = h.put(packIndices(m.MajorType, first)), h.put(packIndices(m.MinorType, minors)), h.put(pack(t, values))
	m.Entries = int64(len(minors))
	return m
}

func dot(o *Operation, a, b *model, i, j, k int) (sum complex128, met bool) {
	for l := range k {
		x, inA := a.at(o.ModeA, i, l)
		y, inB := b.at(o.ModeB, l, j)
		sum, met = sum+x*y, met || inA && inB
	}
	return sum, met
}

func sameValues(t Type, got []byte, want []complex128) bool {
	l := layouts[t]
	expected := pack(t, want)
	for i := 0; i < len(got); i += int(t.Bytes()) {
		if l.load(got[i:]) != l.load(expected[i:]) { // so that the sign of a zero does not count
			return false
		}
	}
	return len(got) == len(expected)
}

var indexedFormats = []Format{COO, COOPairs, CSR, CSC, BSR}

func TestEveryFormatTypeAndModeAgreesWithADenseProduct(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	types := [][2]Type{{F16, F32}, {BF16, F32}, {I8, I32}, {I8, F32}, {F32, ComplexF32}, {F64, F32}, {ComplexF16, ComplexF32}}
	for _, only := range []Type{F16, BF16, F32, F64, I8, I16, I32, ComplexF16, ComplexBF16, ComplexF32, ComplexF64, ComplexI8, ComplexI16, ComplexI32} {
		types = append(types, [2]Type{only, only})
	}
	for _, kind := range []Kind{SpMV, SpMM, SDDMM, SpGEMM} {
		for _, format := range indexedFormats {
			for _, pair := range types {
				for modes := range Mode(9) {
					checkProduct(t, r, Operation{Kind: kind, ModeA: modes / 3, ModeB: modes % 3, Compute: pair[1]}, format, pair[0], 2*r.IntN(4), 2*r.IntN(4), 2*r.IntN(4))
				}
			}
			checkProduct(t, r, Operation{Kind: kind, Compute: F32}, format, F32, 90, 50, 46) // several batches
		}
	}
}

func checkProduct(t *testing.T, r *rand.Rand, o Operation, format Format, input Type, m, k, n int) {
	formats := map[Kind][3]Format{
		SpMV: {format, Vector, Vector}, SpMM: {format, Dense, Dense}, SDDMM: {Dense, Dense, format},
		SpGEMM: {format, indexedFormats[r.IntN(len(indexedFormats))], CSR},
	}[o.Kind]
	if o.Kind == SpMV {
		n, o.ModeB = 1, Plain
	}
	h := heap{}
	a, b, c := random(r, h, formats[0], input, o.ModeA, m, k), random(r, h, formats[1], input, o.ModeB, k, n), random(r, h, formats[2], o.Compute, Plain, m, n)
	o.A, o.B, o.C = a.Matrix, b.Matrix, c.Matrix
	var want []complex128
	for _, p := range c.places {
		sum, _ := dot(&o, a, b, p[0], p[1], k)
		want = append(want, c.dense[p]+sum)
	}
	positions, columns := []int{0}, []int{}
	if o.Kind == SpGEMM {
		want = nil
		for i := range m {
			for j := range n {
				if sum, met := dot(&o, a, b, i, j, k); met {
					want, columns = append(want, sum), append(columns, j)
				}
			}
			positions = append(positions, len(want))
		}
		count := o
		count.Kind, count.Workspace = CountSpGEMM, h.put(make([]byte, WorkspaceBytes))
		if err := h.run(count); err != nil || binary.LittleEndian.Uint64(h[count.Workspace]) != uint64(len(want)) {
			t.Fatalf("%+v: the count is %v, want %d: %v", count, h[count.Workspace], len(want), err)
		}
		o.C.Entries = int64(len(want))
		o.C.Minor, o.C.Values = h.put(make([]byte, o.C.Entries*o.C.MinorType.Bytes())), h.put(make([]byte, o.C.Entries*o.C.Type.Bytes()))
	}
	if err := h.run(o); err != nil || !sameValues(o.C.Type, h[o.C.Values], want) {
		t.Fatalf("%+v: %v\ngot  %v\nwant %v", o, err, h[o.C.Values], pack(o.C.Type, want))
	}
	if o.Kind == SpGEMM && (!slices.Equal(h[o.C.Major], packIndices(o.C.MajorType, positions)) || !slices.Equal(h[o.C.Minor], packIndices(o.C.MinorType, columns))) {
		t.Fatalf("%+v: the structure is %v and %v, want %v and %v", o, h[o.C.Major], h[o.C.Minor], positions, columns)
	}
}

func dense(h heap, format Format, t Type, rows, columns int64, values ...complex128) Matrix {
	return Matrix{Format: format, Type: t, Rows: rows, Columns: columns, Values: h.put(pack(t, values))}
}

func TestStructuredProductsPruneAlongTheSum(t *testing.T) {
	for _, c := range []struct {
		t, result    Type
		mode         Mode
		pruned, want []complex128
	}{
		{F16, F16, Plain, []complex128{0, -7, 5, 0, 2, 2, 0, 0}, []complex128{1 - 70 + 100, 1 + 2 + 20}},
		{F16, F16, Transposed, []complex128{0, -7, 5, 3, 2, 0, 0, 0}, []complex128{1 + 50 + 40, 1 - 7 + 30}},
		{F32, F32, Plain, []complex128{0, -7, 5, 0, 2, 0, 2, 0}, []complex128{1 - 70 + 100, 1 + 2 + 40}},
		{I8, I32, Plain, []complex128{0, -7, 5, 0, 2, 2, 0, 0}, []complex128{1 - 70 + 100, 1 + 2 + 20}},
	} {
		h := heap{}
		o := Operation{Kind: StructuredSpMM, ModeA: c.mode, Compute: c.result, A: dense(h, Structured, c.t, 2, 4, 1, -7, 5, 3, 2, 2, 2, 2),
			B: dense(h, Dense, c.t, 4, 1, 1, 10, 20, 30), C: dense(h, Dense, c.result, 2, 1, 1, 1)}
		if c.mode != Plain {
			o.A.Rows, o.A.Columns = 4, 2
		}
		if err := h.run(o); err == nil || !strings.Contains(err.Error(), "sparse: row 0 has") {
			t.Errorf("%v: a matrix that is not 2:4 gives %v", c.t, err)
		}
		prune := o
		prune.Kind, o.C = Prune, dense(h, Dense, c.result, 2, 1, 1, 1)
		if err := h.run(prune); err != nil || !sameValues(c.t, h[o.A.Values], c.pruned) {
			t.Errorf("%v: pruning gives %v, %v", c.t, h[o.A.Values], err)
		}
		if err := h.run(o); err != nil || !sameValues(c.result, h[o.C.Values], c.want) {
			t.Errorf("%v: the product is %v, %v", c.t, h[o.C.Values], err)
		}
	}
}

func TestSumsAreWideAndOnlyStructuredIntegersSaturate(t *testing.T) {
	h := heap{}
	row := func(t Type, values ...complex128) Matrix {
		return Matrix{Format: CSR, Type: t, Rows: 1, Columns: 4, Entries: 4, MajorType: Index32, MinorType: Index32,
			Major: h.put(packIndices(Index32, []int{0, 4})), Minor: h.put(packIndices(Index32, []int{0, 1, 2, 3})), Values: h.put(pack(t, values))}
	}
	for _, c := range []struct {
		kind Kind
		a    Matrix
		want complex128
	}{
		{SpMM, row(F16, 2048, 1, 1, 0), 2050}, // In f16, 2048 + 1 is 2048.
		{SpMM, row(I8, 100, 100, 0, 0), 200 - 256},
		{StructuredSpMM, dense(h, Structured, I8, 1, 4, 100, 100, 0, 0), 127},
	} {
		o := Operation{Kind: c.kind, Compute: c.a.Type, A: c.a, B: dense(h, Dense, c.a.Type, 4, 1, 1, 1, 1, 1), C: dense(h, Dense, c.a.Type, 1, 1, 0)}
		if err := h.run(o); err != nil || !sameValues(c.a.Type, h[o.C.Values], []complex128{c.want}) {
			t.Errorf("%v of %v: got %v, %v; want %v", c.kind, c.a.Type, h[o.C.Values], err, c.want)
		}
	}
}

func TestBadOperandsAreNamed(t *testing.T) {
	h := heap{}
	set := func(p *driver.Ptr, values ...int) { *p = h.put(packIndices(Index32, values)) }
	for want, spoil := range map[string]func(o *Operation){
		"the column indices of A give entry 1 the index 3,":  func(o *Operation) { set(&o.A.Minor, 0, 3) },
		"the column indices of A give entry 0 the index -1,": func(o *Operation) { set(&o.A.Minor, -1, 0) },
		"the row indices of A give entry 1 the index 2,":     func(o *Operation) { o.A.Format = COO; set(&o.A.Major, 0, 2) },
		"row positions of A fall from 3 to 2 at index 2":     func(o *Operation) { set(&o.A.Major, 0, 3, 2) },
		"run from 1 to 2, but must run from 0":               func(o *Operation) { set(&o.A.Major, 1, 1, 2) },
		"are not aligned to 4 bytes":                         func(o *Operation) { o.B.Values += 2 },
		"after transposition A is 3 x 2 and B is 3 x 1":      func(o *Operation) { o.ModeA = Transposed },
		"modes are 3 and 0":                                  func(o *Operation) { o.ModeA = 3 },
		"f32 by f32 into f32 with the compute type i32":      func(o *Operation) { o.Compute = I32 },
		"cannot multiply a CSR matrix by a dense matrix":     func(o *Operation) { o.B.Format = Dense },
		"8 is not an element type":                           func(o *Operation) { o.A.Type = 8 },
		"cannot have -2 rows":                                func(o *Operation) { o.A.Rows = -2 },
		"is too large":                                       func(o *Operation) { o.A.Entries = math.MaxInt64 },
		"positions of 2 bytes cannot count 70000":            func(o *Operation) { o.A.MajorType, o.A.Entries = Index16, 70000 },
	} {
		o := Operation{Kind: SpMV, B: dense(h, Vector, F32, 3, 1, 1, 2, 3), C: dense(h, Vector, F32, 2, 1, 0, 0),
			A: Matrix{Format: CSR, Rows: 2, Columns: 3, Entries: 2, MajorType: Index32, MinorType: Index32, Values: h.put(make([]byte, 8))}}
		set(&o.A.Major, 0, 1, 2)
		set(&o.A.Minor, 0, 2)
		spoil(&o)
		if err := h.run(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// BenchmarkProducts multiplies a CSR matrix of f32 with 32 entries in each row.
func BenchmarkProducts(b *testing.B) {
	const side, perRow = 1 << 15, 32
	h, r := heap{}, rand.New(rand.NewPCG(1, 2))
	var positions, columns []int
	for i := range side * perRow {
		if columns = append(columns, r.IntN(side)); i%perRow == 0 {
			positions = append(positions, i)
		}
	}
	a := Matrix{Format: CSR, Rows: side, Columns: side, Entries: side * perRow, MajorType: Index32, MinorType: Index32, Values: h.put(make([]byte, 4*side*perRow)),
		Major: h.put(packIndices(Index32, append(positions, side*perRow))), Minor: h.put(packIndices(Index32, columns))}
	for _, n := range []int64{1, 32} {
		zeros := func() Matrix { return Matrix{Rows: side, Columns: n, Values: h.put(make([]byte, 4*side*n))} }
		o := Operation{Kind: SpMM, A: a, B: zeros(), C: zeros()}
		b.Run(fmt.Sprint("columns=", n), func(b *testing.B) {
			for b.Loop() {
				if err := h.run(o); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(int64(b.N)*a.Entries*n), "ns/product")
		})
	}
}
