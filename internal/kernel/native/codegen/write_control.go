package codegen

import (
	"fmt"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
)

// A warp runs the lanes at its lowest step first. Compiled code does the same with a mask for
// each segment at which lanes can wait: a branch adds to the mask of the later target, and
// then goes to the earliest segment whose mask is not empty.

func (s *segmentWriter) control() {
	b, seg := s.b, s.b.segment
	if seg.kind == jump {
		s.follow(seg.successors[0], b.active)
		return
	}
	guard := b.guardOf(s.Steps[seg.Start])
	taken := b.op("and", b.maskOf(guard), b.active)
	rest := b.op("xor", taken, b.active)
	take := func(lanes *node) { s.follow(seg.successors[0], lanes) }
	if seg.kind == exit {
		take = s.exit
	}
	switch last := len(seg.successors) - 1; {
	case last < 0 || last == 0 && seg.kind == branch:
		take(b.active)
	case !s.diverges(seg):
		s.either(guard, func() { take(b.active) }, func() { s.follow(seg.successors[last], b.active) })
	default:
		s.either(b.test("eq", taken, 0), func() { s.follow(seg.successors[last], b.active) }, func() {
			s.either(b.test("eq", rest, 0), func() { take(b.active) }, func() { s.split(taken, rest) })
		})
	}
}

// either writes two ways to go on, neither of which comes back.
func (s *segmentWriter) either(condition *node, then, otherwise func()) {
	first, second := s.newLabel(), s.newLabel()
	s.do("br i1 %s, label %%%s, label %%%s", s.scalar(condition, 0), first, second)
	s.aside(first, then)
	s.aside(second, otherwise)
}

// follow sends all the active lanes to a segment.
func (s *segmentWriter) follow(target int32, lanes *node) {
	s.reshape(target, lanes, s.b.segment.Waiting)()
	s.goOn(target, lanes, target <= s.id)
}

// split handles a branch or an exit that only some of the active lanes take.
func (s *segmentWriter) split(taken, rest *node) {
	seg := s.b.segment
	if seg.kind == exit {
		s.retire(taken)
		s.follow(seg.successors[0], rest)
		return
	}
	targets, lanes := slices.Clone(seg.successors), []*node{taken, rest}
	if targets[0] == targets[1] {
		s.follow(targets[0], s.b.active)
		return
	}
	if targets[0] > targets[1] {
		slices.Reverse(targets)
		slices.Reverse(lanes)
	}
	first := s.reshape(targets[0], lanes[0], append(slices.Clone(seg.Waiting), targets[1]))
	second := s.reshape(targets[1], lanes[1], append(slices.Clone(seg.Waiting), targets[0]))
	first()
	second()
	s.wait(targets[1], lanes[1])
	s.goOn(targets[0], lanes[0], targets[0] <= s.id)
}

// reshape gives registers the form that a segment expects. It returns what stores the scalars.
func (s *segmentWriter) reshape(target int32, lanes *node, others []int32) (commit func()) {
	var changes []change
	there := s.segments[target]
	for slot, shape := range s.shapesOf(s.b.segment) {
		if slot.Bytes != ir.PredicateBytes && there.shapes[slot.Reg].level != shape.level {
			if c, needed := s.changeFor(slot, s.b.read(slot.Reg), there, others); needed {
				changes = append(changes, c)
			}
		}
	}
	for chunk := range chunks {
		s.writeRows(changes, chunk, lanes)
	}
	for _, c := range changes { // The other way of a branch must see what this one has written.
		for chunk := range chunks {
			old := s.b.leaf(opRegister, typOf(c.Slot), varying, uint64(c.Reg))
			delete(s.written, place{old, chunk, true})
		}
	}
	return s.prepareScalars(changes, lanes)
}

func (s *segmentWriter) pending(id int32) uint64 { return uint64(s.segments[id].Pending) }

// wait leaves lanes at a segment.
func (s *segmentWriter) wait(id int32, lanes *node) {
	all := s.scalar(lanes, 0)
	if slices.Contains(s.b.segment.Waiting, id) {
		all = s.let("or i32 %s, %s", all, s.load(i32, "%warp", s.pending(id)))
	}
	s.store(i32, all, "%warp", s.pending(id))
}

// goOn runs some lanes at a segment, unless others wait before it.
func (s *segmentWriter) goOn(target int32, lanes *node, backward bool) {
	active := s.scalar(lanes, 0)
	for _, id := range s.b.segment.Waiting {
		if id < target {
			s.resumeIfWaiting(id, func() { s.wait(target, lanes) })
		} else if id == target {
			active = s.let("or i32 %s, %s", active, s.load(i32, "%warp", s.pending(id)))
			s.store(i32, "0", "%warp", s.pending(id))
		}
	}
	s.activate(target, active)
	if backward {
		fuel := s.let("add i32 %s, -1", s.load(i32, "%context", native.Offset("Context.Fuel")))
		s.store(i32, fuel, "%context", native.Offset("Context.Fuel"))
		spent := s.newLabel()
		s.do("br i1 %s, label %%%s, label %%%s, !prof !0", s.let("icmp sgt i32 %s, 0", fuel), segmentLabel(target), spent)
		s.begin(spent)
		s.stop(target, native.OutOfFuel)
		return
	}
	s.do("br label %%%s", segmentLabel(target))
}

func (s *segmentWriter) activate(id int32, lanes string) {
	if len(s.segments[id].Waiting) > 0 {
		s.store(i32, lanes, "%warp", native.Offset("Warp.Active"))
	}
}

// resumeIfWaiting goes to a segment if lanes wait there, after doing something.
func (s *segmentWriter) resumeIfWaiting(id int32, first func()) {
	lanes, resume, next := s.load(i32, "%warp", s.pending(id)), s.newLabel(), s.newLabel()
	s.do("br i1 %s, label %%%s, label %%%s", s.let("icmp ne i32 %s, 0", lanes), resume, next)
	s.aside(resume, func() {
		first()
		s.store(i32, "0", "%warp", s.pending(id))
		s.activate(id, lanes)
		s.do("br label %%%s", segmentLabel(id))
	})
	s.next(next)
}

func (s *segmentWriter) retire(lanes *node) {
	live := native.Offset("Warp.Live")
	s.store(i32, s.let("xor i32 %s, %s", s.scalar(lanes, 0), s.load(i32, "%warp", live)), "%warp", live)
}

// exit ends all the active lanes. If they are the last, the warp arrives at its end.
func (s *segmentWriter) exit(lanes *node) {
	for _, id := range s.b.segment.Waiting {
		s.resumeIfWaiting(id, func() { s.retire(lanes) })
	}
	s.arrive(nil)
}

// arrive ends the warp's turn at a barrier or an exit, if the lanes are all that it has.
func (s *segmentWriter) arrive(lanes *node) {
	if lanes != nil && len(s.b.segment.Waiting) > 0 {
		s.expect(s.let("icmp eq i32 %s, %s", s.scalar(lanes, 0), s.load(i32, "%warp", native.Offset("Warp.Live"))), s.declined())
	}
	from := s.newLabel()
	s.do("br label %%%s", from)
	s.begin(from)
	s.do("br label %%arrive")
	s.arrivals = append(s.arrivals, fmt.Sprintf("[%d, %%%s]", 2*s.id+int32(oneIf(lanes == nil)), from))
}
