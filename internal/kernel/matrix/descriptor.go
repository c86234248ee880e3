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

// Chunk is the shared address of a line's nth chunk.
func (d *Descriptor) Chunk(line, n uint32) uint32 {
	span := tensormap.SwizzleSpan(d.swizzle)
	address := d.start + line/8*d.nextLines + line%8*span + n>>d.swizzle*d.nextChunks + n*tensormap.ChunkBytes&(span-1)
	return tensormap.Swizzle(d.swizzle, address-d.origin) + d.origin
}
