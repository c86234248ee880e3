package simt

import "time"

// The device that kernels see: an H100.
const (
	// Multiprocessors is the value of %nsmid.
	Multiprocessors = 132

	// What each multiprocessor can hold.
	ThreadsPerMultiprocessor = 2048
	BlocksPerMultiprocessor  = 32
	SharedPerMultiprocessor  = 228 << 10
	// ReservedSharedPerBlock is the shared memory that the driver takes in each block.
	ReservedSharedPerBlock = 1 << 10

	// MaxBlockThreads is the size of the largest block.
	MaxBlockThreads = 1024
	maxParamBytes   = 32764
	namedBarriers   = 16
)

// Limits of the emulator's own.
const (
	// MaxRegisterBytes bounds the register files of one block, constants included.
	MaxRegisterBytes = 1 << 30
	// maxWarnings is how many of one kind a kernel gives.
	maxWarnings = 3
)

// Scheduling. Any positive values are correct; these trade switches for latency.
const (
	// turnFuel is how many backward branches and calls a warp takes in one turn.
	turnFuel = 1024
	// pollFuel is what a warp pays for looking at an unchanged flag.
	pollFuel = turnFuel / 4
	// eagerPolls is how often in a row it pays that.
	eagerPolls = 1024
	// patientTurns is how long a loop that is not seen to poll may keep other lanes
	// of its warp waiting to reconverge.
	patientTurns = 64
	// patientRounds is how long such loops may keep other blocks from starting.
	patientRounds = 256
	// Launch.LongLoop is called once a cluster has had longRounds, or longPollingRounds if it only polls.
	longRounds        = 8192
	longPollingRounds = 512
	// passesPerRound is how many barriers a cluster may pass before its worker
	// attends to anything else.
	passesPerRound = 32
	// A worker claims up to shortestClaim clusters at first, and twice as many each time after
	// that, unless its blocks wait for others.
	shortestClaim = 64
	longestClaim  = 2048
	// soloTime is how long a launch runs before other cores are woken for it.
	soloTime = 30 * time.Microsecond
	// A worker whose blocks have all polled for busyRounds sleeps for idleSleep
	// between rounds.
	busyRounds = 256
	idleSleep  = 50 * time.Microsecond
)

// Unless a launch is strict, a worker watches the shared memory of every block
// until it has seen watchedAccesses, and then that of one block in watchedOneIn and
// the last. Only the first and the last are watched for more than watchedAccesses each.
// Tests lower the first.
var watchedAccesses = 1 << 17

const watchedOneIn = 256

// Watching is about fifty times slower than compiled code. So once a launch has used up that
// budget, those that repeat it get these instead, the first for their first worker alone. They also
// stop watching a block at its first barrier after sampledAccesses. After maxWatchedLaunches
// different ones, so do all launches of the kernel with blocks of that shape.
const (
	sampledAccesses    = 1 << 13
	sampledOneIn       = 4096
	maxWatchedLaunches = 64
)

// Compiling.
const (
	// A launch of fewer than shortThreads is interpreted for its first shortRounds, since
	// opening the windows of compiled code takes about as long.
	shortThreads = 4096
	shortRounds  = 8
	// maxVariants is how many shapes of block a kernel is compiled for.
	maxVariants = 16
	// eagerChanges is how often in a block a warp goes straight back to compiled code.
	eagerChanges = 4
)

// Unless a launch is strict, a worker follows undefined values through this many steps.
const followedSteps = 1 << 12

const (
	// maxTimeOuts is how often the waits of a stuck cluster give up, with no
	// phase completing, before it counts as deadlocked.
	maxTimeOuts = 1 << 13
	// patientRetries is how many turns a warp stalls for a while if others
	// run. It exceeds the warps of a cluster, so that they cannot take turns at
	// giving up and hide a deadlock.
	patientRetries = 1 << 10
)
