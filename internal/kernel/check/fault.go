package check

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// Position is one thread at one instruction.
type Position struct {
	Block, Thread driver.Dim
	Line          int // in the PTX
	sources       *Sources
	source        ptx.Location
}

// Sources is a module's line information, as in a [ptx.Module].
type Sources struct {
	Files   map[int32]string
	Callers []ptx.Location
}

// Position returns that of a thread at a line of the module's PTX, which was made from source.
func (s *Sources) Position(block, thread driver.Dim, line int32, source ptx.Location) Position {
	return Position{block, thread, int(line), s, source}
}

func (p Position) String() string {
	text := fmt.Sprintf("block %s, thread %s, PTX line %d", DimText(p.Block), DimText(p.Thread), p.Line)
	if p.source.Line == 0 {
		return text
	}
	place := func(l ptx.Location) string { return fmt.Sprintf("%s:%d", p.sources.Files[l.File], l.Line) }
	if p.source.Caller == 0 {
		return fmt.Sprintf("%s (%s)", text, place(p.source))
	}
	return fmt.Sprintf("%s (%s, inlined at %s)", text, place(p.source), place(p.sources.Callers[p.source.Caller-1]))
}

// DimText spells the coordinates or the extent of a block or thread, as reports do.
func DimText(d driver.Dim) string { return fmt.Sprintf("(%d,%d,%d)", d.X, d.Y, d.Z) }

// Fault is a bug that a kernel has shown. It matches its Code under errors.Is.
type Fault struct {
	Code   driver.Code
	Kernel string
	Position
	Message string
}

func (f *Fault) Error() string { return fmt.Sprintf("%s (%v)", f.Text(), f.Code) }

// Text describes the fault without its code, as suits a warning.
func (f *Fault) Text() string {
	return fmt.Sprintf("kernel %s, %v: %s", f.Kernel, f.Position, f.Message)
}

func (f *Fault) Unwrap() error { return f.Code }

// Hazard is a kind of bug that a GPU runs through without complaint.
type Hazard uint32

// The hazards.
const (
	HazardRace          Hazard = 1 << iota // two threads race in shared memory
	HazardUninitialized                    // a read of memory that nothing has written
	HazardPadding                          // an access to the padding after an allocation
	HazardMask                             // a member mask that leaves out a lane that has it
	HazardBarrier                          // threads that go around a barrier, or to different ones
	HazardUndefined                        // a use of what a shuffle read from an absent lane
	HazardByteCount                        // copies bring an mbarrier more bytes than it expects
	HazardBoxAlignment                     // a tensor copy starts at a misaligned place in a row
	HazardUncommitted                      // a wait misses a copy that was not committed
)
