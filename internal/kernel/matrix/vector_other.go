//go:build !amd64

package matrix

// There is no assembly for this processor, so nothing calls these.
const hasVectors = false

func accumulateRow(_, _ []float64, _ *float64, _ *int32)                  { panic("unreachable") }
func transposeWide(*[TileBytes]byte)                                      { panic("unreachable") }
func widenTiles(*float64, *byte, []uint32, *tileFormat)                   { panic("unreachable") }
func multiplyTiles(_ *byte, _ []outputTile, _, _ *float64, _ int, _ bool) { panic("unreachable") }
