package codegen

import (
	"slices"
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
)

// segmentKind is how a segment ends, or that it is nothing but its end.
type segmentKind uint8

const (
	body    segmentKind = iota // compiled steps, which go on to the next segment
	opaque                     // steps that only the interpreter runs
	barrier                    // a Barrier step
	jump                       // no step: it leads from the segment before to a label
	branch                     // a Branch step
	exit                       // an Exit step
)

// segment is a [native.Segment], with what the analysis knows of it.
type segment struct {
	native.Segment
	kind       segmentKind
	successors []int32 // of a branch, the target comes first
	live       registerSet
	touches    registerSet // what it reads or writes
	writes     registerSet
	shapes     shapes // of the live registers
}

func (s *segment) isControl() bool { return s.kind >= jump }

// full reports whether all 32 lanes are sure to be active.
func (s *segment) full() bool { return !s.Partial && len(s.Waiting) == 0 }

// registerSet is a set of registers, by their numbers in a plan.
type registerSet []uint64

func (s registerSet) has(n int) bool { return s[n/64]>>(n%64)&1 != 0 }
func (s registerSet) add(n int)      { s[n/64] |= 1 << (n % 64) }

// plan is what the compiler has worked out about a program.
type plan struct {
	*ir.Program
	segments  []*segment
	segmentAt map[int32]int32 // by its first step
	numbers   map[ir.Reg]int
	registers []ir.Slot // by number
	constants map[ir.Reg]ir.Constant
	patterns  map[pattern]*pattern
	flats     map[uint64]*pattern // those whose entries are all the same

	// A warp falls into groups of groupLanes lanes that share tid.y and tid.z. If tidsInRows
	// is set, the block's shape has no such groups.
	groupLanes int
	tidsInRows bool

	warpBytes    int            // of a Warp and the words after it
	scalars      map[ir.Reg]int // where a warp keeps each register's scalars
	windows      []native.WindowUse
	scratchBytes uint64
}

// A segment ends at maxSegmentSteps, since LLVM takes more than linear time over long blocks.
const maxSegmentSteps = 512

func newPlan(p *ir.Program) *plan {
	pl := &plan{
		Program: p, segmentAt: map[int32]int32{}, numbers: map[ir.Reg]int{}, constants: map[ir.Reg]ir.Constant{},
		patterns: map[pattern]*pattern{}, flats: map[uint64]*pattern{}, scalars: map[ir.Reg]int{}, groupLanes: ir.WarpSize, warpBytes: int(unsafe.Sizeof(native.Warp{})),
	}
	for _, c := range p.Constants {
		pl.constants[c.Reg] = c
	}
	switch x := p.Block[0]; {
	case x%ir.WarpSize == 0 || p.Block[1]*p.Block[2] == 1:
	case x == 8 || x == 16:
		pl.groupLanes = int(x)
	default:
		pl.tidsInRows = true
	}
	pl.split()
	pl.findLiveRegisters()
	return pl
}

func (pl *plan) split() {
	labels := map[int32]bool{pl.Start: true}
	for _, step := range pl.Steps {
		if step.Code == ir.Branch {
			labels[step.Target] = true
		}
	}
	var open *segment
	var stored spaceSet
	for i, step := range pl.Steps {
		pc, kind := int32(i), kindOf(step)
		if n := len(pl.segments); labels[pc] && n > 0 && !pl.segments[n-1].isControl() {
			pl.segments, open = append(pl.segments, &segment{Segment: native.Segment{Start: pc, End: pc}, kind: jump}), nil
		}
		// Stores happen at a segment's end, so no load that could see one may follow it.
		if open == nil || kind != open.kind || kind > opaque || pc-open.Start >= maxSegmentSteps || step.Code == ir.Load && stored.reaches(step.Access.Space) {
			open, stored = &segment{Segment: native.Segment{Start: pc, Contained: true}, kind: kind}, 0
			pl.segmentAt[pc] = int32(len(pl.segments))
			pl.segments = append(pl.segments, open)
		}
		open.End, open.Contained = pc+1, open.Contained && isContained(step.Op)
		if step.Code == ir.Store || step.Code == ir.Reduce {
			stored |= 1 << step.Access.Space
		}
	}
	for i, s := range pl.segments {
		if s.kind == branch {
			s.successors = append(s.successors, pl.segmentAt[pl.Steps[s.Start].Target])
		}
		if s.kind < branch || pl.Steps[s.Start].Guard != ir.AlwaysTrue || pl.Steps[s.Start].Negated {
			s.successors = append(s.successors, int32(i+1))
		}
	}
}

type spaceSet uint8

func (s spaceSet) reaches(space ir.Space) bool {
	return s&(1<<space|1<<ir.Generic) != 0 || space == ir.Generic && s != 0
}

func kindOf(step ir.Step) segmentKind {
	switch {
	case step.Code == ir.Branch:
		return branch
	case step.Code == ir.Exit:
		return exit
	case !canLower(step):
		return opaque
	case step.Code == ir.Barrier:
		return barrier
	}
	return body
}

func isContained(op *ir.Op) bool {
	if op.Code == ir.Opaque {
		return op.Contained
	}
	return op.Code < ir.Shuffle
}

// findLiveRegisters finds the registers whose values each segment's lanes may yet use.
func (pl *plan) findLiveRegisters() {
	number := func(s ir.Slot) {
		if _, known := pl.numbers[s.Reg]; !known {
			pl.numbers[s.Reg], pl.registers = len(pl.registers), append(pl.registers, s)
		}
	}
	for _, step := range pl.Steps {
		number(ir.Slot{Reg: step.Guard, Bytes: ir.PredicateBytes})
		step.Reads(number)
		step.Writes(number)
	}
	newSet := func() registerSet { return make(registerSet, len(pl.registers)/64+1) }
	killed := make([]registerSet, len(pl.segments))
	for i, s := range pl.segments {
		s.live, s.touches, s.writes, killed[i] = newSet(), newSet(), newSet(), newSet()
		read := func(slot ir.Slot) {
			if _, constant := pl.constants[slot.Reg]; !constant && !killed[i].has(pl.numbers[slot.Reg]) {
				s.live.add(pl.numbers[slot.Reg])
				s.touches.add(pl.numbers[slot.Reg])
			}
		}
		for _, step := range pl.Steps[s.Start:s.End] {
			read(ir.Slot{Reg: step.Guard})
			step.Reads(read)
			step.Writes(func(slot ir.Slot) {
				n := pl.numbers[slot.Reg]
				if step.Guard != ir.AlwaysTrue {
					read(slot)
				}
				killed[i].add(n)
				s.writes.add(n)
				s.touches.add(n)
			})
		}
	}
	for changed := true; changed; {
		changed = false
		for i, s := range slices.Backward(pl.segments) {
			for _, next := range s.successors {
				for word, later := range pl.segments[next].live {
					if more := later &^ killed[i][word] &^ s.live[word]; more != 0 {
						s.live[word], changed = s.live[word]|more, true
					}
				}
			}
		}
	}
}

// isLive reports whether the lanes at any of some segments may yet use a register.
func (pl *plan) isLive(r ir.Reg, segments ...int32) bool {
	return slices.ContainsFunc(segments, func(id int32) bool { return pl.segments[id].live.has(pl.numbers[r]) })
}

// reserve returns the offset of some new words in each warp's state.
func (pl *plan) reserve(words int) int {
	pl.warpBytes += 8 * words
	return pl.warpBytes - 8*words
}

func (pl *plan) groups() int { return ir.WarpSize / pl.groupLanes }
