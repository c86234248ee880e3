// Package collective gives their meaning to the instructions that threads execute together: a warp's
// shuffles, votes and reductions, and the barriers of a block or a cluster. Package simt does the waiting.
package collective

import "github.com/cuasync/cuasync/internal/kernel/decode"

// Families holds the package's instructions. Each file adds its own.
var Families = decode.Families{}
