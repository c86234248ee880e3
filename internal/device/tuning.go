package device

import (
	"time"

	"github.com/cuasync/cuasync/internal/driver"
)

// MaxDriverStreams is how many driver streams a device uses for work, which is the most
// hardware queues that a GPU can have. Past it, streams queue behind each other.
const MaxDriverStreams = 32

// These were chosen by reasoning about a GPU's latencies, and not yet measured on one.
const (
	// followerStreams is how many driver streams may begin by waiting for unfinished work.
	followerStreams = driver.HardwareQueues - 2
	// queueReserve is the part of a driver stream's queue that is left for what comes with
	// an operation: its waits, the event behind it, and the events of the trace.
	queueReserve = 128

	// waiterSpin covers a small kernel, so that waiting for one wakes no thread.
	waiterSpin = 20 * time.Microsecond

	// firstTurn is how long new work is first kept back, to pin host memory anew: see repin.
	firstTurn = 10 * time.Millisecond

	// fewMarks is how many events a driver stream collects before it looks for passed ones.
	fewMarks = 64
	// fewWaits is how many dependencies a stream notes before it takes a driver stream.
	fewWaits = 2 * MaxDriverStreams
	// fewKernels is how many names a driver stream keeps for the message of a fault.
	fewKernels = 8
	// fewTries is how often a stream's lock is tried before a slower or worse way is taken.
	fewTries = 8
)
