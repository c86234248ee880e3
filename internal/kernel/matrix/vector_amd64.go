package matrix

import "golang.org/x/sys/cpu"

// hasVectors reports whether the assembly can run. Every processor with AVX2 and FMA
// also has the conversions of F16C.
var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasFMA

//go:noescape
func accumulateRow(d, a []float64, b *float64, rows *int32)

//go:noescape
func transposeWide(tile *[TileBytes]byte)

// widenTiles converts the tiles at some offsets, of which there is at least one.
//
//go:noescape
func widenTiles(values *float64, source *byte, offsets []uint32, format *tileFormat)

// multiplyTiles computes at least one tile of D.
//
//go:noescape
func multiplyTiles(file *byte, outputs []outputTile, a, b *float64, depth int, accumulate bool)
