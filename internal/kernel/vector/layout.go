package vector

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// The handlers work on the structures of packages simt and access. The types here describe the
// fields that those start with, and give the assembly its offsets. Those packages document the
// fields, and fail to compile if they or the constants differ from their own.

// Warp is the start of a warp.
type Warp struct {
	Registers    unsafe.Pointer
	_            [5]uintptr // the rest of an access.Warp
	Worker       *Worker
	Block        *Block
	Active, Live ir.Mask
	Fuel, PC     int32
}

// Block is the start of a thread block.
type Block struct {
	Shared []byte
	Races  unsafe.Pointer // Handlers leave shared memory alone unless it is nil.
}

// Worker is the start of the state of the goroutine that runs a warp.
type Worker struct {
	Scratch    unsafe.Pointer
	Args       []byte
	Sites      []byte // Each starts with a Site, and is longer.
	Backlogged int
	Backlog    [BacklogRuns]BackloggedRun
}

// Site is the start of a worker's state for one memory instruction.
type Site struct {
	Start, Room, Origin uint64
	Space, Use          uint8
	Written             []byte
	Run                 Run
	Fragments           int
	Counts              []uint32
}

// Run is the addresses from Start up to but not including End.
type Run struct{ Start, End uint64 }

// BackloggedRun is a run that a handler has left for Go to record.
type BackloggedRun struct {
	Run
	Site *Site
}

const (
	// StepBytes is the distance from one step's shortcut to the next one's.
	StepBytes = 128
	// BacklogRuns is the length of a worker's backlog.
	BacklogRuns = 256
	// MaxFragments is the count at which a site stops recording.
	MaxFragments = 1 << 13
	// SharedSlack is how far past the end of shared memory a handler may read.
	SharedSlack = 256
)

// The values of a site's Space and Use that handlers tell from the others.
const (
	SpaceShared = 2
	UseWrite    = 1
	UseUpdate   = 3
)
