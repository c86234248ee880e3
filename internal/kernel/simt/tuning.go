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

	maxBlockThreads = 1024
	maxParamBytes   = 32764
	maxConstBytes   = 64 << 10
	maxStackBytes   = 512 << 10 // per thread
	namedBarriers   = 16
)

// Limits of the emulator's own.
const (
	// maxRegisterBytes bounds the register files of one block, constants included.
	maxRegisterBytes = 1 << 30
	// maxWarnings is how many of one kind a kernel gives.
	maxWarnings = 3
	// maxStringBytes bounds a string or a field of printf and assert.
	maxStringBytes = 1 << 20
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
	// passesPerRound is how many barriers a cluster may pass before its worker
	// attends to anything else.
	passesPerRound = 32
	// soloTime is how long a launch runs before other cores are woken for it.
	soloTime = 30 * time.Microsecond
	// A worker whose blocks have all polled for busyRounds sleeps for idleSleep
	// between rounds.
	busyRounds = 256
	idleSleep  = 50 * time.Microsecond
)

// A worker stops recording an instruction's footprint after maxFragments separate
// runs of less than fragmentBytes, which is what a gather or a long stride leaves.
const (
	fragmentBytes = 32
	maxFragments  = 1 << 13
)

// A site counts privately once it has added countAfter times to a region of at most
// maxCountedBytes.
const (
	countAfter      = 64
	maxCountedBytes = 64 << 10
)

// Unless a launch is strict, a worker watches the shared memory of every block
// until it has seen watchedAccesses, and then that of one block in watchedOneIn.
// Tests lower the first.
var watchedAccesses = 1 << 17

const watchedOneIn = 256

// Unless a launch is strict, a worker follows undefined values through this many steps.
const followedSteps = 1 << 12
