package matrix

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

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
	span := tensormap.SwizzleSpan(d.swizzle)
	// An atom's lines are a span apart, and the swizzle keeps each chunk within its span.
	for atom := p.FirstLine / TileSide; atom < (p.FirstLine+p.Lines)/TileSide; atom++ {
		tile := to[(atom-p.FirstLine/TileSide)*TileBytes:]
		for n := p.FirstChunk; n < p.FirstChunk+p.Chunks; n++ {
			first := d.start + atom*d.nextLines + n>>d.swizzle*d.nextChunks + n*tensormap.ChunkBytes&(span-1)
			if spans := first &^ (span - 1); spans < low || int(spans+TileSide*span) > len(shared) {
				for line := range uint32(TileSide) {
					if address := d.swizzled(first + line*span); address < low || int(address)+tensormap.ChunkBytes > len(shared) {
						return address, false
					}
				}
			}
			gatherTile((*[TileBytes]byte)(tile[(n-p.FirstChunk)*p.Lines*tensormap.ChunkBytes:]), shared, first, d.origin, span)
		}
	}
	return 0, true
}

type chunk = [tensormap.ChunkBytes]byte

func (d *Descriptor) swizzled(address uint32) uint32 {
	return tensormap.Swizzle(d.swizzle, address-d.origin) + d.origin
}

// gatherTile copies one chunk of each of an atom's lines, whose addresses have been checked.
// The swizzle flips bits below those of the origin, so the origin only selects which.
//
//go:noinline
func gatherTile(tile *[TileBytes]byte, shared []byte, first, origin, span uint32) {
	to, from, flips := (*[TileSide]chunk)(unsafe.Pointer(tile)), unsafe.Pointer(unsafe.SliceData(shared)), span-tensormap.ChunkBytes
	for line := range to {
		to[line] = *(*chunk)(unsafe.Add(from, first^(first-origin)>>3&flips))
		first += span
	}
}
