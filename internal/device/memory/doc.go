// Package memory allocates a device's memory, reuses what is freed, and registers
// host memory. It knows streams only through the interface [Work].
//
// A free never waits. The freed memory is deferred until the work submitted before
// the free has finished, which [Epochs] finds out for many frees at once. Then it is
// ready, and serves any allocation of about its size. The driver gets it back only
// while no device is busy, or when memory has run out, because cuMemFree may wait for
// every running kernel.
//
// An allocation that would have to wait for a device returns what to wait for instead.
// Every exported type is safe for concurrent use.
package memory

import "time"

const (
	// leastBound is how much freed memory may be deferred before allocation waits for it.
	// A program may also defer twice the most that it has had allocated.
	leastBound = 256 << 20
	// A pool keeps at most that much ready, and at most 1/cacheShare of its device's memory.
	cacheShare = 4

	// shards is how many parts a pool's tables have, each with a lock of its own.
	shards = 16

	// releaseGap is the pause between two looks for a moment at which no device is busy.
	releaseGap = time.Millisecond
)
