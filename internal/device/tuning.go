package device

import "time"

// These were chosen by reasoning about a GPU's latencies, and not yet measured on one.
const (
	// firstStreamLimit is the most kernels that any NVIDIA GPU runs at once. The
	// limit doubles when no driver stream has finished for streamPatience, and patiencePerStream
	// for each that there is.
	firstStreamLimit  = 128
	streamPatience    = 50 * time.Millisecond
	patiencePerStream = 40 * time.Microsecond

	// waiterSpin covers a small kernel, so that waiting for one wakes no thread.
	waiterSpin = 20 * time.Microsecond
	// pollerSpin is how long polling goes on without a pause after the last news.
	// Later pauses are 1/pauseShare of the time since then, which bounds the
	// relative delay, and at most longestPause.
	pollerSpin   = 200 * time.Microsecond
	pauseShare   = 32
	longestPause = time.Millisecond

	// gpuSpin replaces pollerSpin on a GPU, whose driver spins through its own waits
	// too. Even the shortest sleep would add about 50 microseconds.
	gpuSpin = 10 * time.Millisecond

	// settlePatience bounds waits that the program did not ask for, where the work
	// in question may itself be waiting for the caller. It shrinks to leastPatience.
	settlePatience = 2 * time.Second
	leastPatience  = 10 * time.Millisecond

	// hostWindowBytes is how much pinned or managed memory may be freed between two
	// looks at how far behind the device is.
	hostWindowBytes = 64 << 20

	// fewMarks is how many events a driver stream collects before it looks for passed ones.
	fewMarks = 64
	// fewWaits is how many dependencies a stream notes before it takes a driver stream.
	fewWaits = 16
	// fewKernels is how many names a driver stream keeps for the message of a fault.
	fewKernels = 8

	// The memory cache may hold 1/cacheShare of a device's memory.
	cacheShare = 4
	// A module with at most this many kernels has them loaded at once.
	preloadedKernels = 64
	// The module cache keeps this many unused modules, of this size in all.
	idleModules     = 64
	idleModuleBytes = 256 << 20
)
