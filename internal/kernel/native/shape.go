package native

import (
	"maps"
	"math"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ir"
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

// held is a register that has a shape.
type held struct {
	ir.Slot
	shape
	offset int // of its scalars in a warp's state
}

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
	first.reached, first.shapes = true, shapes{}
	first.partial = pl.Block[0]*pl.Block[1]*pl.Block[2]%ir.WarpSize != 0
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
		next.reached, next.partial, next.Waiting, next.shapes = true, s.partial, s.Waiting, pl.lower(s).shapesFor(next)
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
func (pl *plan) diverges(s *Segment) bool {
	if s.kind == jump {
		return false
	}
	guard := pl.Steps[s.Start].Guard
	_, isUniform := s.shapes[guard]
	_, isConstant := pl.constants[guard]
	return !isUniform && !isConstant
}

func (pl *plan) followControl(s *Segment, stale []bool) {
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
			if len(waiting) != len(next.Waiting) || partial && !next.partial {
				next.Waiting, next.partial, stale[id] = waiting, next.partial || partial, true
			}
		}
	}
	diverges := pl.diverges(s)
	for _, id := range s.successors {
		mayRunNext([]int32{id}, id, s.partial || s.kind == exit && diverges)
	}
	switch {
	case s.kind == exit:
		mayRunNext(nil, math.MaxInt32, true)
	case diverges:
		mayRunNext(slices.Clone(s.successors), slices.Min(s.successors), s.partial)
	}
}

// merge lets lanes with some shapes arrive at a segment, and reports whether that is news.
func (pl *plan) merge(s *Segment, arriving shapes) (changed bool) {
	if !s.reached {
		s.reached, s.shapes = true, maps.Clone(arriving)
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
			if waited := pl.segments[id]; waited.pending == 0 {
				waited.pending = pl.reserve(1)
			}
		}
		for _, r := range slices.Sorted(maps.Keys(s.shapes)) {
			h := held{Slot: pl.registers[pl.numbers[r]], shape: s.shapes[r]}
			if h.Bytes != ir.PredicateBytes && h.level != constant && pl.scalars[r] == 0 {
				pl.scalars[r] = pl.reserve(pl.groups())
			}
			h.offset = pl.scalars[r]
			if s.all = append(s.all, h); s.touches.has(pl.numbers[r]) {
				s.touched = append(s.touched, h)
			}
		}
	}
	for id, s := range pl.segments {
		if s.reached && !s.isControl() {
			s.results = slices.DeleteFunc(slices.Clone(pl.segments[id+1].all), func(h held) bool { return !s.writes.has(pl.numbers[h.Reg]) })
		}
	}
}
