package codegen

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
)

// shape is what is known of an integer register in the lanes at a segment: each lane holds
// a base plus its entry of a pattern. Compiled code keeps only the base, as a scalar in the
// warp's state, and leaves the register's row stale. A register with no shape is in its row.
//
// A predicate is always in its place in the register file. If it has a shape, it is the same
// in all the lanes.
type shape struct {
	level   level    // constant, uniform or grouped
	pattern *pattern // its first entry is zero
	bits    uint64   // the base itself if that is constant, or else those that may be set in it
}

type shapes map[ir.Reg]shape

// join returns the shape that covers two others, if there is one.
func (s shape) join(other shape) (shape, bool) {
	if s.pattern != other.pattern || s == other {
		return s, s == other
	}
	joined := shape{max(s.level, other.level, uniform), s.pattern, s.bits}
	if more := other.bits &^ s.bits; more != 0 {
		// Only the trailing zeros are kept, so that a loop's counter takes one round.
		all := s.bits | more
		joined.bits = -(all & -all)
	}
	return joined, true
}

// maxWaiting bounds Segment.Waiting, as each branch has code for each place in it.
const maxWaiting = 48

// findShapes follows the program as a warp runs it, lowest step first, until nothing
// more changes.
func (pl *plan) findShapes() error {
	first := pl.segments[0]
	first.Reached, first.shapes = true, shapes{}
	first.Partial = pl.Block[0]*pl.Block[1]*pl.Block[2]%ir.WarpSize != 0
	stale := make([]bool, len(pl.segments))
	stale[0] = true
	for id := 0; id >= 0; id = slices.Index(stale, true) {
		stale[id] = false
		s := pl.segments[id]
		if len(s.Waiting) > maxWaiting {
			return ErrUnfit
		}
		if s.isControl() {
			pl.followControl(s, stale)
			continue
		}
		next := pl.segments[id+1]
		next.Reached, next.Partial, next.Waiting, next.shapes = true, s.Partial, s.Waiting, pl.lower(s).shapesFor(next)
		stale[id+1] = true
		// A warp has one copy of each scalar. Lanes that wait while others overwrite it need
		// their values in the row.
		for _, waiting := range s.Waiting {
			there := pl.segments[waiting].shapes
			before := len(there)
			maps.DeleteFunc(there, func(r ir.Reg, _ shape) bool { return s.writes.has(pl.numbers[r]) })
			stale[waiting] = stale[waiting] || len(there) != before
		}
	}
	pl.placeScalars()
	return nil
}

// diverges reports whether the lanes at a branch or an exit may go both ways.
func (pl *plan) diverges(s *segment) bool {
	if s.kind == jump {
		return false
	}
	guard := pl.Steps[s.Start].Guard
	_, isUniform := s.shapes[guard]
	_, isConstant := pl.constants[guard]
	return !isUniform && !isConstant
}

func (pl *plan) followControl(s *segment, stale []bool) {
	for _, id := range s.successors {
		stale[id] = pl.merge(pl.segments[id], s.shapes) || stale[id]
	}
	// mayRunNext notes that the lowest of some places runs next, if it is at most a bound.
	mayRunNext := func(places []int32, bound int32, partial bool) {
		places = slices.Compact(slices.Sorted(slices.Values(append(places, s.Waiting...))))
		for i, id := range places {
			if id > bound {
				break
			}
			next := pl.segments[id]
			waiting := slices.Compact(slices.Sorted(slices.Values(slices.Concat(next.Waiting, places[i+1:]))))
			if len(waiting) != len(next.Waiting) || partial && !next.Partial {
				next.Waiting, next.Partial, stale[id] = waiting, next.Partial || partial, true
			}
		}
	}
	diverges := pl.diverges(s)
	for _, id := range s.successors {
		mayRunNext([]int32{id}, id, s.Partial || s.kind == exit && diverges)
	}
	switch {
	case s.kind == exit:
		mayRunNext(nil, math.MaxInt32, true)
	case diverges:
		mayRunNext(slices.Clone(s.successors), slices.Min(s.successors), s.Partial)
	}
}

// merge lets lanes with some shapes arrive at a segment, and reports whether that is news.
func (pl *plan) merge(s *segment, arriving shapes) (changed bool) {
	if !s.Reached {
		s.Reached, s.shapes = true, maps.Clone(arriving)
		maps.DeleteFunc(s.shapes, func(r ir.Reg, _ shape) bool { return !s.live.has(pl.numbers[r]) })
		return true
	}
	for r, old := range s.shapes {
		if joined, ok := old.join(arriving[r]); !ok {
			delete(s.shapes, r)
			changed = true
		} else if joined != old {
			s.shapes[r], changed = joined, true
		}
	}
	return changed
}

// placeScalars lays out a warp's state.
func (pl *plan) placeScalars() {
	for _, s := range pl.segments {
		for _, id := range s.Waiting {
			if waited := pl.segments[id]; waited.Pending == 0 {
				waited.Pending = pl.reserve(1)
			}
		}
		for r, shape := range pl.shapesOf(s) {
			if r.Bytes != ir.PredicateBytes && shape.level != constant && pl.scalars[r.Reg] == 0 {
				pl.scalars[r.Reg] = pl.reserve(pl.groups())
			}
		}
	}
}

// shapesOf yields the registers that have a shape at a segment, in order.
func (pl *plan) shapesOf(s *segment) iter.Seq2[ir.Slot, shape] {
	return func(yield func(ir.Slot, shape) bool) {
		for _, r := range slices.Sorted(maps.Keys(s.shapes)) {
			if !yield(pl.registers[pl.numbers[r]], s.shapes[r]) {
				return
			}
		}
	}
}

// held describes the registers that have a shape at a segment, and are in a set or else outside it.
func (pl *plan) held(s *segment, set registerSet, inside bool) (list []native.Held) {
	for r, shape := range pl.shapesOf(s) {
		if set.has(pl.numbers[r.Reg]) == inside {
			list = append(list, native.Held{
				Slot: r, Pattern: (*[ir.WarpSize]uint64)(shape.pattern), Bits: shape.bits,
				Scalars: [...]int{constant: 0, uniform: 1, grouped: pl.groups()}[shape.level], Offset: pl.scalars[r.Reg],
			})
		}
	}
	return list
}

// describe returns what is needed of a segment at run time.
func (pl *plan) describe(id int) *native.Segment {
	s := pl.segments[id]
	described, touched := s.Segment, pl.held(s, s.touches, true)
	described.Held, described.Touched = slices.Concat(touched, pl.held(s, s.touches, false)), len(touched)
	if s.Reached && !s.isControl() {
		described.Results = pl.held(pl.segments[id+1], s.writes, true)
	}
	return &described
}
