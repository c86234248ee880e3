package native

import (
	"math/bits"

	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// WindowUse describes the accesses that share a window.
type WindowUse struct {
	Steps     []int32
	Size      uint64 // of each access
	Spreads   bool   // the window may be added to
	Marks     bool   // the window must have marks
	Stores    bool
	Span      uint64 // the bytes that one check covers
	Scattered bool   // they are recorded lane by lane
}

// Window is the memory that some accesses may touch with no further check, and the place
// where they are recorded. It must not be copied once it is open.
type Window struct {
	start uint64
	// room is the number of places, in units of an access, at which a whole span may start
	// with no more to do than the inline code does. quietRoom is its value once there are
	// no more fragments to record.
	room, quietRoom uint64
	size            uint64
	delta           uint64 // from an address to the host's
	shift           uint64 // the logarithm of an access's size
	marks, dirty    uintptr
	written         *byte
	stores, private uint64
	fragments       uint64
	lastEnd         uint64       //nolint:unused // Compiled code notes where its last run ended.
	next            *Window      // in a ring
	lanes           *laneWindows // nil unless the ring has others
	_               uint64
}

// laneWindows remembers the window in which each lane was last found, if nothing about that
// one needs recording. The lanes of the next warp are likely to be in the same ones.
type laneWindows struct{ starts, sizes, deltas [ir.WarpSize]uint64 } //nolint:unused // Compiled code fills them.

// Memory describes what a window opens on.
type Memory struct {
	Start, Size uint64 // as the kernel addresses it; Start is a multiple of an access's size
	Host        uintptr
	// Marks gets a bit for each access's place. It may be nil if the use has no need of
	// them, and Fragments is zero.
	Marks *Marks
	// Fragments is how many more runs of under 32 bytes scattered accesses may mark.
	Fragments int
	// Written, unless it is empty, has a byte for each 4 of the memory. Stores set it, and
	// loads decline where it is not set.
	Written []byte
	// Private means that no other goroutine touches the memory.
	Private bool
}

// Close makes every access decline.
func (w *Window) Close() { *w = Window{next: w} }

// Open lets the accesses touch some memory, and no other.
func (w *Window) Open(use *WindowUse, m Memory) {
	*w = Window{
		start: m.Start, size: m.Size, delta: uint64(m.Host) - m.Start, shift: uint64(bits.TrailingZeros64(use.Size)),
		fragments: uint64(m.Fragments), stores: oneIf(use.Stores), private: oneIf(m.Private), next: w,
	}
	if m.Marks != nil {
		w.marks, w.dirty = addressOf(m.Marks.words[marksMargin:]), addressOf(m.Marks.dirty[1:])
	}
	if len(m.Written) > 0 {
		w.written = &m.Written[0]
	} else if m.Size >= use.Span {
		w.quietRoom = (m.Size-use.Span)/use.Size + 1
	}
	if !use.Scattered || m.Fragments == 0 {
		w.room = w.quietRoom
	}
}

// Add lets the lanes of an access that Spreads touch further memory.
func (w *Window) Add(use *WindowUse, m Memory) {
	other := new(Window)
	other.Open(use, m)
	other.next, w.next = w.next, other
	if w.lanes == nil {
		w.lanes = new(laneWindows)
	}
}

// Fragments returns what is left of [Memory.Fragments].
func (w *Window) Fragments() int { return int(w.fragments) }

func oneIf(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
