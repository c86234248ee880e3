package matrix

import (
	"encoding/binary"
	"slices"
)

// Nearly all tensor-core work is a dense product of 16-bit floats into f32. Its
// operands are made of tiles of 8 by 8 elements, and vector code multiplies those where
// they lie. The results are the same as those of [Product.Run], bit for bit.

const (
	// TileSide is the number of rows and columns of a tile.
	TileSide = 8
	// TileBytes is the size of a tile of 16-bit elements, and of a 32-bit register over all lanes.
	TileBytes    = 2 * tileElements
	tileElements = TileSide * TileSide
)

// stripTiles is how many columns of tiles of B are widened at a time. Few keep the
// operands of a wide wgmma in the first-level cache.
const stripTiles = 2

// Transpose transposes a tile of 16-bit elements in place.
func Transpose(tile *[TileBytes]byte) {
	if hasVectors {
		transposeWide(tile)
		return
	}
	from := *tile
	for i := range tileElements {
		binary.LittleEndian.PutUint16(tile[2*i:], binary.LittleEndian.Uint16(from[2*(i%TileSide*TileSide+i/TileSide):]))
	}
}

// Registers says where an instruction's registers start in the warp's register file.
// A multiplicand in shared memory has none.
type Registers struct{ A, B, C, D []uint32 }

// A TiledProduct is a [Product] bound to one instruction's registers. It is immutable.
type TiledProduct struct {
	a, b        multiplicand
	outputs     []outputTile
	rows, depth int    // tiles along M and K
	end         uint32 // of the last accumulator in the register file
}

// multiplicand lists the tiles of A or B, with those of one row or column together.
type multiplicand struct {
	offsets []uint32
	end     uint32
	format  tileFormat
}

// tileFormat says how a tile becomes float64 values: for A by rows, and for B by rows
// with the even columns first, which is how an accumulator's two registers hold them.
type tileFormat struct {
	order             [2 * TileSide]byte // of the bytes of a row
	transpose, bfloat bool
}

var (
	inOrder   = [...]byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
	evenFirst = [...]byte{0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15}
)

// outputTile holds byte offsets: of the registers with a tile's even and odd columns,
// and of its first multiplicands among the widened tiles.
type outputTile struct {
	c, d [2]uint32
	a, b uint32
}

// Tiled returns nil if the form, the registers or the processor do not allow it.
func (p *Product) Tiled(r Registers) *TiledProduct {
	f := p.form
	if !hasVectors || f.A.Bits != 16 || f.C != F32 || f.D != F32 || f.Sparse || f.Negate || f.Saturate || f.byQuads() || !r.inPlace() {
		return nil
	}
	rows, columns := p.m/TileSide, f.N/TileSide
	t := &TiledProduct{rows: rows, depth: f.K / TileSide, end: max(slices.Max(r.C), slices.Max(r.D)) + TileBytes}
	t.a = t.multiplicand(r.A, rows, r.A == nil && f.ColumnA)
	t.b = t.multiplicand(r.B, columns, r.B == nil && f.RowB)
	t.a.format = tileFormat{inOrder, r.A == nil && f.ColumnA, f.A == BF16}
	t.b.format = tileFormat{evenFirst, r.B != nil || !f.RowB, f.B == BF16}
	widened := t.depth * tileElements * 8
	for i := range rows * columns {
		t.outputs = append(t.outputs, outputTile{[2]uint32(r.C[2*i:]), [2]uint32(r.D[2*i:]), uint32(i % rows * widened), uint32(i / rows % stripTiles * widened)})
	}
	return t
}

// inPlace reports whether writing each register of D leaves the others, and the rest of C, alone.
func (r Registers) inPlace() bool {
	for i, d := range r.D {
		if slices.Contains(r.D[:i], d) || slices.Contains(r.C[:i], d) || slices.Contains(r.C[i+1:], d) {
			return false
		}
	}
	return true
}

// multiplicand finds the tiles in registers, or else in what [Descriptor.Gather] makes.
func (t *TiledProduct) multiplicand(registers []uint32, lines int, transposed bool) (m multiplicand) {
	for line := range lines {
		for k := range t.depth {
			index := k*lines + line
			if transposed {
				index = line*t.depth + k
			}
			offset := uint32(index * TileBytes)
			if registers != nil { // Of several copies, the last counts.
				offset = registers[len(registers)-lines*t.depth+index]
			}
			m.offsets, m.end = append(m.offsets, offset), max(m.end, offset+TileBytes)
		}
	}
	return m
}

// Run sets D to A*B, plus C if accumulate is set. The accumulators are in a register
// file. Each of a and b is that file too, or the bytes gathered from shared memory.
func (t *TiledProduct) Run(o *Operands, file, a, b []byte, accumulate bool) {
	wideA := t.a.widen(&o.a, a, t.a.offsets)
	for offsets, outputs := t.b.offsets, t.outputs; len(outputs) > 0; {
		tiles, results := min(len(offsets), stripTiles*t.depth), min(len(outputs), stripTiles*t.rows)
		multiplyTiles(&file[:t.end][0], outputs[:results], wideA, t.b.widen(&o.b, b, offsets[:tiles]), t.depth, accumulate)
		offsets, outputs = offsets[tiles:], outputs[results:]
	}
}

// widen converts the tiles at some of the multiplicand's offsets.
func (m *multiplicand) widen(room *[]float64, source []byte, offsets []uint32) *float64 {
	values := &resize(room, len(offsets)*tileElements)[0]
	widenTiles(values, &source[:m.end][0], offsets, &m.format)
	return values
}
