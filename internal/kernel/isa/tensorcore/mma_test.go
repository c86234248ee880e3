package tensorcore_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
)

// numberType is an element type, by its name in PTX.
type numberType string

var floatTypes = map[numberType]fp.Format{"f16": fp.F16, "bf16": fp.BF16, "tf32": fp.TF32, "f32": fp.F32, "f64": fp.F64, "e4m3": fp.E4M3, "e5m2": fp.E5M2}

func (t numberType) bits() (n int) {
	if f, ok := floatTypes[t]; ok {
		return int(f.Bits())
	}
	_, _ = fmt.Sscan(string(t[1:]), &n)
	return n
}

// put stores the nth element of a packed array that starts out zero.
func (t numberType) put(packed []byte, n, value int) {
	code := uint64(value)
	if f, ok := floatTypes[t]; ok {
		code = f.Encode(float64(value), fp.NearestEven)
	}
	for i := range t.bits() {
		bit := n*t.bits() + i
		packed[bit/8] |= byte(code>>i&1) << (bit % 8)
	}
}

// random returns a matrix of integers that are small enough for exact sums.
func (t numberType) random(r *rand.Rand, rows, cols int) [][]int {
	low, count := -7, 15
	switch t[0] {
	case 'u', 's':
		count = 1 << min(t.bits(), 16)
		low = map[byte]int{'s': -count / 2}[t[0]]
	case 'b':
		if t == "b1" {
			low, count = 0, 2
		}
	}
	m := make([][]int, rows)
	for i := range m {
		for range cols {
			m[i] = append(m[i], low+r.IntN(count))
		}
	}
	return m
}

func reference(a, b, c [][]int, multiply func(x, y int) int) (d [][]int) {
	for i := range c {
		d = append(d, slices.Clone(c[i]))
		for j := range d[i] {
			for k := range b {
				d[i][j] += multiply(a[i][k], b[k][j])
			}
		}
	}
	return d
}

func times(x, y int) int { return x * y }

// placement gives the row and column of element i of a thread, in the terms of the
// specification: g is groupID and t is threadID_in_group.
type placement func(g, t, i int) (row, col int)

func placeC(g, t, i int) (int, int) { return g + i&2*4, t*2 + i&1 + i/4*8 }

// The placements of A and B by element size. Smaller shapes use the first elements.
var (
	placeA = map[int]placement{
		64: func(g, t, i int) (int, int) { return g + i%2*8, i*2 - i%2*2 + t },
		32: func(g, t, i int) (int, int) { return g + i%2*8, t + i/2*4 },
		16: func(g, t, i int) (int, int) { return g + i&2*4, t*2 + i&1 + i&4*2 },
		8:  func(g, t, i int) (int, int) { return g + i&4*2, t*4 + i&3 + i&8*2 },
		4:  func(g, t, i int) (int, int) { return g + i&8, t*8 + i&7 + i&16*2 },
		1:  func(g, t, i int) (int, int) { return g + i&32/4, t*32 + i&31 + i&64*2 },
	}
	placeB = map[int]placement{
		64: func(g, t, i int) (int, int) { return t + i*4, g },
		32: func(g, t, i int) (int, int) { return t + i*4, g },
		16: func(g, t, i int) (int, int) { return t*2 + i&1 + i/2*8, g },
		8:  func(g, t, i int) (int, int) { return t*4 + i&3 + i/4*16, g },
		4:  func(g, t, i int) (int, int) { return t*8 + i&7 + i/8*32, g },
		1:  func(g, t, i int) (int, int) { return t*32 + i&31 + i/32*128, g },
	}
)

// testFragment is each thread's registers in turn.
type testFragment struct {
	name           string
	bytes          []byte
	threads, width int
}

// distribute shares a matrix out. Each further warp holds the next 16 rows.
func distribute(name string, t numberType, m [][]int, threads int, place placement) testFragment {
	total := len(m) * len(m[0])
	f := testFragment{name, make([]byte, total*t.bits()/8), threads, max(32, t.bits())}
	if f.width == 64 {
		f.name = "w" + name
	}
	for n := range total {
		thread := n / (total / threads)
		row, col := place(thread%32/4, thread%4, n%(total/threads))
		t.put(f.bytes, n, m[row+thread/32*16][col])
	}
	return f
}

func (f testFragment) registers() int { return len(f.bytes) * 8 / f.threads / f.width }

func (f testFragment) String() string {
	var names []string
	for i := range f.registers() {
		names = append(names, fmt.Sprint("%", f.name, i))
	}
	return "{" + strings.Join(names, ", ") + "}"
}

// move returns PTX that applies a format, of a register and an address, to each register.
func (f testFragment) move(base uint64, format string) string {
	text := fmt.Sprintf("mad.wide.u32 %%x0, %%t, %d, %d;\n", len(f.bytes)/f.threads, base)
	for i := range f.registers() {
		text += fmt.Sprintf(format, f.width, fmt.Sprint("%", f.name, i), fmt.Sprintf("[%%x0+%d]", i*f.width/8))
	}
	return text
}

// expect runs a body between loading some fragments and storing one.
func expect(g *kerneltest.GPU, want testFragment, body string, inputs ...testFragment) {
	g.T.Helper()
	out := kerneltest.Upload(g, make([]byte, len(want.bytes)))
	for _, f := range inputs {
		body = f.move(kerneltest.Upload(g, f.bytes), "ld.global.b%d %s, %s;\n") + body
	}
	g.MustRunTensor(want.threads, body+want.move(out, "st.global.b%[1]d %[3]s, %[2]s;\n"))
	if got := kerneltest.Download[byte](g, out, len(want.bytes)); !slices.Equal(got, want.bytes) {
		g.T.Errorf("got  %x\nwant %x", got, want.bytes)
	}
}

// testForm is a shape with the types of A, B and the accumulator.
type testForm struct {
	m, n, k int
	a, b, c numberType
}

func (f testForm) shape() string { return fmt.Sprintf("m%dn%dk%d", f.m, f.n, f.k) }

func (f testForm) random() (r *rand.Rand, a, b, c [][]int) {
	r = rand.New(rand.NewPCG(uint64(f.m*f.n), uint64(f.k)))
	return r, f.a.random(r, f.m, f.k), f.b.random(r, f.k, f.n), f.c.random(r, f.m, f.n)
}

func TestMMA(t *testing.T) {
	for _, f := range []testForm{
		{16, 8, 8, "f16", "f16", "f16"}, {16, 8, 16, "f16", "f16", "f32"}, {16, 8, 8, "bf16", "bf16", "f32"}, {16, 8, 16, "bf16", "bf16", "f32"},
		{16, 8, 4, "tf32", "tf32", "f32"}, {16, 8, 8, "tf32", "tf32", "f32"},
		{8, 8, 4, "f64", "f64", "f64"}, {16, 8, 4, "f64", "f64", "f64"}, {16, 8, 8, "f64", "f64", "f64"}, {16, 8, 16, "f64", "f64", "f64"},
		{16, 8, 16, "e5m2", "e4m3", "f16"}, {16, 8, 32, "e4m3", "e5m2", "f32"},
		{8, 8, 16, "s8", "u8", "s32"}, {16, 8, 16, "u8", "u8", "s32"}, {16, 8, 32, "s8", "s8", "s32"},
		{8, 8, 32, "u4", "s4", "s32"}, {16, 8, 32, "s4", "s4", "s32"}, {16, 8, 64, "s4", "u4", "s32"},
		{8, 8, 128, "b1", "b1", "s32"}, {16, 8, 128, "b1", "b1", "s32"}, {16, 8, 256, "b1", "b1", "s32"},
	} {
		operations := map[string]func(x, y int) int{"": times}
		if f.a == "b1" {
			operations = map[string]func(x, y int) int{".and.popc": times, ".xor.popc": func(x, y int) int { return x ^ y }}
		}
		for suffix, multiply := range operations {
			name := fmt.Sprintf("mma.sync.aligned.%s.row.col.%s.%s.%s.%s%s", f.shape(), f.c, f.a, f.b, f.c, suffix)
			t.Run(name, func(t *testing.T) {
				_, a, b, c := f.random()
				fa, fb := distribute("a", f.a, a, 32, placeA[f.a.bits()]), distribute("b", f.b, b, 32, placeB[f.b.bits()])
				fc, fd := distribute("c", f.c, c, 32, placeC), distribute("d", f.c, reference(a, b, c, multiply), 32, placeC)
				expect(kerneltest.NewGPU(t), fd, fmt.Sprintf("%s %v, %v, %v, %v;", name, fd, fa, fb, fc), fa, fb, fc)
			})
		}
	}
}

// The four products of an f16 m8n8k4 are stacked. Product g%4 is by groups g%4 and g%4+4.
func TestMMAByQuads(t *testing.T) {
	placesA := map[string]placement{
		"row": func(g, t, i int) (int, int) { return g%4*8 + g&4 + t, i },
		"col": func(g, t, i int) (int, int) { return g%4*8 + g&4 + i, t },
	}
	placesB := map[string]placement{
		"row": func(g, t, i int) (int, int) { return g%4*4 + t, g&4 + i },
		"col": func(g, t, i int) (int, int) { return g%4*4 + i, g&4 + t },
	}
	placeF32 := func(g, t, i int) (int, int) { return g%4*8 + g&4 + t&1 + i&2, i&4 + t&2 + i&1 }
	r := rand.New(rand.NewPCG(1, 2))
	const half = numberType("f16")
	a, b, c := half.random(r, 32, 4), half.random(r, 16, 8), half.random(r, 32, 8)
	var d [][]int
	for i := range 4 {
		d = append(d, reference(a[8*i:], b[4*i:4*i+4], c[8*i:8*i+8], times)...)
	}
	for layoutA, placeA := range placesA {
		for layoutB, placeB := range placesB {
			fa, fb := distribute("a", half, a, 32, placeA), distribute("b", half, b, 32, placeB)
			fc, fd := distribute("c", half, c, 32, placesA["row"]), distribute("d", "f32", d, 32, placeF32)
			expect(kerneltest.NewGPU(t), fd, fmt.Sprintf("mma.sync.aligned.m8n8k4.%s.%s.f32.f16.f16.f16 %v, %v, %v, %v;", layoutA, layoutB, fd, fa, fb, fc), fa, fb, fc)
		}
	}
}

// prune zeroes half of A at random. It returns the rest, and the metadata, which
// is invalid in the threads that the selector leaves out.
func prune(r *rand.Rand, t numberType, a [][]int, selector int) (stored [][]int, metadata testFragment) {
	width := map[int]int{32: 2, 16: 4, 8: 4, 4: 8}[t.bits()]
	chunks, threads := len(a[0])/width, len(a)*2
	metadata = testFragment{"e", make([]byte, threads*4), threads, 32}
	for row := range a {
		stored = append(stored, nil)
		for chunk := range chunks {
			code := []int{0b0100, 0b1110, 0b1000, 0b1001, 0b1100, 0b1101}[r.IntN(map[bool]int{true: 2, false: 6}[t == "tf32"])]
			for i := range width {
				if quarter, col := i*4/width, chunk*width+i; quarter == code&3 || quarter == code>>2 {
					stored[row] = append(stored[row], a[row][col])
				} else {
					a[row][col] = 0
				}
			}
			thread, nibble := selector*chunks/4+chunk/4, chunk%4+row&8/2
			if t.bits() <= 8 {
				thread, nibble = selector*2+chunk/8*2+row&8/8, chunk%8
			}
			numberType("u4").put(metadata.bytes, (row/16*32+row%8*4+thread)*8+nibble, code)
		}
	}
	return stored, metadata
}

func TestSparseMMA(t *testing.T) {
	for f, selectors := range map[testForm]int{
		{16, 8, 16, "f16", "f16", "f16"}: 4, {16, 8, 32, "bf16", "bf16", "f32"}: 2,
		{16, 8, 8, "tf32", "tf32", "f32"}: 4, {16, 8, 16, "tf32", "tf32", "f32"}: 2,
		{16, 8, 32, "u8", "s8", "s32"}: 2, {16, 8, 64, "s8", "s8", "s32"}: 1, {16, 8, 64, "e4m3", "e5m2", "f32"}: 1,
		{16, 8, 64, "s4", "u4", "s32"}: 2, {16, 8, 128, "s4", "s4", "s32"}: 1,
	} {
		name := fmt.Sprintf("mma.sp::ordered_metadata.sync.aligned.%s.row.col.%s.%s.%s.%s", f.shape(), f.c, f.a, f.b, f.c)
		t.Run(name, func(t *testing.T) {
			for selector := range selectors {
				r, a, b, c := f.random()
				stored, e := prune(r, f.a, a, selector)
				fa, fb := distribute("a", f.a, stored, 32, placeA[f.a.bits()]), distribute("b", f.b, b, 32, placeB[f.b.bits()])
				fc, fd := distribute("c", f.c, c, 32, placeC), distribute("d", f.c, reference(a, b, c, times), 32, placeC)
				expect(kerneltest.NewGPU(t), fd, fmt.Sprintf("%s %v, %v, %v, %v, %%e0, %d;", name, fd, fa, fb, fc, selector), fa, fb, fc, e)
			}
		})
	}
}

// Every thread holds the same values, so every result is c + k*a*b.
func TestMMANumerics(t *testing.T) {
	const (
		integer = "mma.sync.aligned.m8n8k16.row.col%s.s32.s8.s8.s32 {%%d0, %%d1}, {%%a0}, {%%b0}, {%%c0, %%c0}; cvt.u64.u32 %%wd0, %%d0;"
		double  = "mma.sync.aligned.m8n8k4.row.col%s.f64.f64.f64.f64 {%%wd0, %%wd1}, {%%wa0}, {%%wb0}, {%%wc0, %%wc0};"
		tensor  = "mma.sync.aligned.m16n8k4.row.col%s.f32.tf32.tf32.f32 {%%d0, %%d1, %%d2, %%d3}, {%%a0, %%a0}, {%%b0}, {%%c0, %%c0, %%c0, %%c0}; cvt.u64.u32 %%wd0, %%d0;"
		one     = 0x3ff0_0000_0000_0000
	)
	tiny := math.Float64bits(0x1p-80)
	for _, c := range []struct {
		name, format, modifier string
		a, b, c, want          uint64
	}{
		{"integers wrap", integer, "", 0x01010101, 0x01010101, math.MaxInt32, 1<<31 + 15},
		{"saturation above", integer, ".satfinite", 0x01010101, 0x01010101, math.MaxInt32 - 1, math.MaxInt32},
		{"saturation below", integer, ".satfinite", 0xffffffff, 0x01010101, 1<<31 + 1, 1 << 31},
		{"to nearest", double, "", tiny, one, one, one},
		{"each term rounds up", double, ".rp", tiny, one, one, one + 4},
		{"each term rounds down", double, ".rm", tiny | 1<<63, one, one, one - 4},
		{"towards zero", double, ".rz", tiny, one, one | 1<<63, one | 1<<63 - 4},
		{"tf32 drops 13 bits", tensor, "", 0x3f801fff, 0x3f800000, 0, 0x40800000},
		{"infinity times zero", tensor, "", 0x7f800000, 0, 0, 0x7fffffff},
	} {
		g := kerneltest.NewGPU(t)
		out := kerneltest.Upload(g, []uint64{0})
		var body string
		for name, value := range map[string]uint64{"a": c.a, "b": c.b, "c": c.c} {
			body += fmt.Sprintf("mov.b64 %%w%[1]s0, %#x; cvt.u32.u64 %%%[1]s0, %%w%[1]s0;", name, value)
		}
		g.MustRunTensor(32, body+fmt.Sprintf(c.format, c.modifier)+"@%leader st.global.b64 [%p0], %wd0;", out)
		if got := kerneltest.Download[uint64](g, out, 1)[0]; got != c.want {
			t.Errorf("%s: got %#x, want %#x", c.name, got, c.want)
		}
	}
}
