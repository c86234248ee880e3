// Package simt schedules the threads of a kernel on the CPU: warps and their divergence, calls,
// barriers, blocks and clusters.
//
// A [Function] is a list of [Step]s, which package decode makes of its instructions. A step works
// on the lanes of one [Warp], and waits, branches or reports a bug through that warp's methods.
//
// [Kernel.Run] hands clusters of blocks to workers. A worker is one goroutine, and a cluster stays
// with one worker, so nothing inside a cluster needs a lock. The worker runs its clusters in rounds.
// A round is a few passes, and in a pass each warp has a turn. A turn lasts until the warp waits or has
// spent its fuel, which is a count of backward branches and calls. No clock decides the order of warps.
//
// In its turn a warp is either interpreted (step.go) or runs code from package native (compiled.go
// and together.go). The order of the warps is the same in both cases.
package simt
