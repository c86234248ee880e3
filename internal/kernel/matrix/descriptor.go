package matrix

import "github.com/cuasync/cuasync/internal/kernel/tensormap"

// A Descriptor says where a wgmma multiplicand lies in shared memory.
//
// The matrix is made of lines: runs along K, or along M or N if it is transposed.
// Lines are cut into 16-byte chunks. An atom is eight lines of as many chunks as
// the swizzle spans, and two offsets lead from one atom to its neighbours.
type Descriptor struct {
	start, nextLines, nextChunks uint32
	swizzle                      uint32
	origin                       uint32 // where the swizzle's pattern starts
}

// ParseDescriptor unpacks the 64-bit operand.
func ParseDescriptor(bits uint64, transposed bool) Descriptor {
	field := func(shift uint) uint32 { return uint32(bits>>shift) & 0x3fff << 4 }
	swizzles := [4]uint32{tensormap.SwizzleNone, tensormap.Swizzle128B, tensormap.Swizzle64B, tensormap.Swizzle32B}
	d := Descriptor{
		start: field(0), nextChunks: field(16), nextLines: field(32),
		swizzle: swizzles[bits>>62], origin: uint32(bits>>49) & 7 << 7,
	}
	if transposed && d.swizzle == tensormap.SwizzleNone {
		d.nextLines, d.nextChunks = d.nextChunks, d.nextLines
	}
	return d
}

// A Part is some whole atoms' lines of a matrix, and some of their chunks.
type Part struct{ FirstLine, Lines, FirstChunk, Chunks uint32 }

// Bytes is the size of the part.
func (p Part) Bytes() int { return int(p.Lines * p.Chunks * tensormap.ChunkBytes) }

// Gather copies a part of the matrix out of shared memory, and undoes the swizzle. It
// stores the first chunk of every line, then the second, and so on. If the descriptor
// leads outside shared[low:], it returns that address.
func (d *Descriptor) Gather(to, shared []byte, low uint32, p Part) (outside uint32, ok bool) {
	swizzle, span, origin := d.swizzle, tensormap.SwizzleSpan(d.swizzle), d.origin
	for n := p.FirstChunk; n < p.FirstChunk+p.Chunks; n++ {
		column := d.start + n>>d.swizzle*d.nextChunks + n*tensormap.ChunkBytes&(span-1) - origin
		for atom := p.FirstLine / TileSide; atom < (p.FirstLine+p.Lines)/TileSide; atom++ {
			first := column + atom*d.nextLines
			// A swizzle moves a chunk by less than its span, so most atoms need no further look.
			if from := int(first + origin); from < int(low+span) || from+int((TileSide+1)*span) > len(shared) {
				for line := range uint32(TileSide) {
					if address := tensormap.Swizzle(swizzle, first+line*span) + origin; address < low || int(address)+tensormap.ChunkBytes > len(shared) {
						return address, false
					}
				}
			}
			gatherTile((*[TileBytes]byte)(to), shared, swizzle, first, origin)
			to = to[TileBytes:]
		}
	}
	return 0, true
}

func gatherTile(tile *[TileBytes]byte, shared []byte, swizzle, line, origin uint32) {
	type chunk = [tensormap.ChunkBytes]byte
	span := tensormap.SwizzleSpan(swizzle)
	for i := 0; i < TileBytes; i, line = i+len(chunk{}), line+span {
		address := int(tensormap.Swizzle(swizzle, line) + origin)
		*(*chunk)(tile[i : i+len(chunk{})]) = chunk(shared[address : address+len(chunk{})])
	}
}
