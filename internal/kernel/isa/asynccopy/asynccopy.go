// Package asynccopy gives their meaning to the asynchronous copies, from cp.async to the tensor copies
// of TMA, to the mbarriers on which they complete, and to the instructions that edit a tensor map.
//
// A copy is checked when it is issued, and happens as late as PTX allows: when something waits
// for it. So a missing wait shows as stale data on every run.
package asynccopy

import "github.com/cuasync/cuasync/internal/kernel/decode"

// Families holds the package's instructions. Each file adds its own.
var Families = decode.Families{}
