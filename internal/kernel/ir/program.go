package ir

// Space is the address space of an access.
type Space uint8

// The spaces that compiled code can reach.
const (
	Generic Space = iota
	Global        // also constant memory
	Shared
	Local
	Param // the kernel's arguments
)

// Access is what a Load, Store or Reduce does in each lane. Its address must be a
// multiple of its size.
type Access struct {
	Space Space
	// The address is Base + Offset. It wraps at 32 bits if Base has no more.
	Base   Slot
	Offset uint64

	Elements []Reg
	Bytes    int  // of each element
	Signed   bool // a loaded element is sign-extended to 32 bits
	Combine  Code // how a Reduce changes memory, in the operation's Type
	Site     int  // the instruction's number in package access
}

// Size is the number of bytes that one lane touches.
func (a *Access) Size() uint64 { return uint64(a.Bytes * len(a.Elements)) }

func (a *Access) elements(f func(Slot)) {
	for _, r := range a.Elements {
		f(Slot{r, uint32(max(a.Bytes, 4)) * WarpSize})
	}
}

// SpecialKind is a special register.
type SpecialKind uint64

// The special registers that compiled code can read. The first four have three axes.
const (
	ThreadID  SpecialKind = 0
	BlockSize SpecialKind = 3
	BlockID   SpecialKind = 6
	GridSize  SpecialKind = 9
)

// The special registers with one value.
const (
	WarpID SpecialKind = 12 + iota
	LaneID
	ActiveMask
)

// ShuffleMode is how a Shuffle finds the lane that it reads.
type ShuffleMode uint64

// The modes of a Shuffle.
const (
	ShuffleUp ShuffleMode = iota
	ShuffleDown
	ShuffleButterfly
	ShuffleIndex
)

// VoteMode is what a Ballot reports of the lanes in which a predicate holds.
type VoteMode uint64

// The modes of a Ballot.
const (
	VoteAll VoteMode = iota
	VoteAny
	VoteSame  // all or none
	VoteLanes // their mask
)

// Step is an operation at its place in a program. It runs in the active lanes where
// the predicate Guard differs from Negated.
type Step struct {
	*Op
	Guard   Reg
	Negated bool
	Target  int32 // of a Branch
}

// Constant is a register that has the same value in all lanes, for good.
type Constant struct {
	Slot
	Value uint64
	// Address marks the address of a variable. It is Value in shared memory. In global
	// memory it differs from one load of the module to the next, so Value is zero.
	Address bool
}

// Program is the body of a kernel, for blocks of one size.
//
// Of a warp's lanes, those at the lowest step always run first, and lanes that reach the
// same step go on together. The steps before Start give the same results in every block
// of a launch, and no later step changes those.
type Program struct {
	Steps      []Step
	Start      int32
	Constants  []Constant
	Block      [3]uint32
	FrameBytes uint32 // of each thread's local memory
}
