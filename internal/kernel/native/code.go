// Package native runs a kernel that has been compiled to machine code. It loads the object file,
// holds the state that the code reads and writes ([Context], [Warp] and [Window]), and enters
// the code. Package codegen writes the code as LLVM IR, and package llc compiles that.
//
// Compiled code reports nothing. Whenever a check fails, or a step is too rare to compile, it
// stops before the segment, and the interpreter runs that (warp.go).
package native

import (
	"reflect"
	"slices"
	"sync"

	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// Code is a compiled kernel. Goroutines may share it.
type Code struct {
	Layout
	// LanesExit reports that some lanes of a warp may exit before the others.
	LanesExit bool

	entry     uintptr
	segmentAt map[int32]int32 // those that are reached, by their first steps
}

// Layout is what the compiler has decided about a kernel's code and the memory that it uses.
type Layout struct {
	Segments []*Segment
	Windows  []WindowUse
	// Start is the segment at which a warp starts once it has run the steps before Program.Start.
	Start int32
	// WarpBytes is the size of a Warp and the words after it. ScratchBytes is the most memory that
	// one segment uses for itself.
	WarpBytes, ScratchBytes int
	// A warp falls into groups of GroupLanes lanes, which may each have a scalar for a register.
	GroupLanes int
	Threads    uint32 // of a block
}

// Segment is a run of steps that compiled code executes as one transaction: it checks all
// its accesses first, and changes registers and memory only if every check has passed.
// If one fails, the interpreter can therefore run the same steps from their start.
type Segment struct {
	Start, End int32
	// Contained reports that the steps neither wait for other lanes nor send lanes elsewhere.
	Contained bool
	// Reached reports that some lanes may get here, so that the segment has code.
	Reached bool
	// Partial reports that some lanes of the warp may have exited, or not exist.
	Partial bool
	// Waiting lists the segments at which other lanes of the warp may be while this one runs.
	Waiting []int32
	// Pending is the offset in a warp's state of the lanes that wait here; 0 if none ever do.
	Pending int
	// Windows lists those that the segment's accesses go through.
	Windows []int
	// Held lists the live registers that are held as scalars at the start. The segment reads or
	// writes the first Touched of them.
	Held    []Held
	Touched int
	// Results lists the registers that the segment writes, and that the next one holds as scalars.
	Results []Held
}

// Held is a register that compiled code keeps as scalars, leaving its row stale: each lane's value
// is a scalar plus its entry of Pattern. A held predicate stays in its place in the register file,
// and is the same in all the lanes.
type Held struct {
	ir.Slot
	Pattern *[ir.WarpSize]uint64
	// Scalars is how many words the register has from Offset in a warp's state: one, one for
	// each group of lanes, or none if the scalar is a constant.
	Scalars, Offset int
	// Bits is that constant, or else the bits that may be set in a scalar.
	Bits uint64
}

// Load maps the object file of a kernel. The memory is released when the code is unreachable.
func Load(object []byte, layout Layout) (*Code, error) {
	c := &Code{Layout: layout, segmentAt: map[int32]int32{}}
	c.LanesExit = slices.ContainsFunc(c.Segments, func(s *Segment) bool { return s.Partial })
	for id, s := range c.Segments {
		if s.Reached && s.End > s.Start {
			c.segmentAt[s.Start] = int32(id)
		}
	}
	if err := c.load(object); err != nil {
		return nil, err
	}
	return c, nil
}

// Offset returns where compiled code finds a field of a Context, a Warp or a Window, given a name
// such as "Window.room". It panics if there is no such field.
func Offset(field string) uint64 {
	offset, ok := offsets()[field]
	if !ok {
		panic("native: no field " + field)
	}
	return offset
}

var offsets = sync.OnceValue(func() map[string]uint64 {
	all := map[string]uint64{}
	for _, t := range []reflect.Type{reflect.TypeFor[Context](), reflect.TypeFor[Warp](), reflect.TypeFor[Window]()} {
		for f := range t.Fields() {
			all[t.Name()+"."+f.Name] = uint64(f.Offset)
		}
	}
	return all
})
