// Package recorder captures a graph for lowered code, which makes a new stream at every fork
// and join. A capturing stream keeps a driver stream until the capture ends, so one for each
// would be too many. The caller keeps a [Position] for each of its streams instead, and the
// recorder spreads the work over as few capturing streams as keep independent work apart.
package recorder

import (
	"sync"

	"github.com/cuasync/cuasync/internal/device"
)

// Recorder is an open capture. Goroutines may share it.
type Recorder struct {
	*device.Capture

	mu       sync.Mutex
	start    *device.Event
	branches []*branch
}

// branch is a capturing stream.
type branch struct {
	stream *device.Stream
	end    Position // all that its last operation follows, and that operation
}

// Position is a set of recorded work: for each branch, its operations up to some
// point. The zero Position is the start of the graph. It is never modified.
type Position []*point

// point is the end of a branch's first count operations. It gets its event before the
// branch goes on, unless no Position will have it by then.
type point struct {
	count int
	event *device.Event
}

func (p Position) count(branch int) int {
	if branch >= len(p) || p[branch] == nil {
		return 0
	}
	return p[branch].count
}

// union returns the work that is in either.
func (p Position) union(other Position) Position {
	result := make(Position, max(len(p), len(other)))
	copy(result, p)
	for i := range other {
		if other.count(i) > p.count(i) {
			result[i] = other[i]
		}
	}
	return result
}

// Begin starts a capture on a device. The caller ends or abandons it.
func Begin(d *device.Device) (*Recorder, error) {
	c, first, err := d.BeginCapture()
	if err != nil {
		return nil, err
	}
	return &Recorder{Capture: c, start: first.Record(), branches: []*branch{{stream: first}}}, nil
}

// Join returns the work in either position. Each position that is shared must come from it.
func (r *Recorder) Join(a, b Position) Position {
	r.mu.Lock()
	defer r.mu.Unlock()
	joined := a.union(b)
	for i := range joined {
		r.eventAt(joined, i)
	}
	return joined
}

func (r *Recorder) eventAt(p Position, branch int) *device.Event {
	if p.count(branch) == 0 {
		return nil
	}
	if p[branch].event == nil {
		p[branch].event = r.branches[branch].stream.Record()
	}
	return p[branch].event
}

// Add records what work submits, after a position, and returns the position after that.
func (r *Recorder) Add(after Position, work func(*device.Stream) error) (Position, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	chosen, err := r.branchFor(after)
	if err != nil {
		return after, err
	}
	b := r.branches[chosen]
	for i := range after {
		if after.count(i) > b.end.count(i) {
			if err := b.stream.After(r.eventAt(after, i)); err != nil {
				return after, err
			}
		}
	}
	end := make(Position, len(r.branches))
	copy(end, after)
	end[chosen] = &point{count: after.count(chosen) + 1}
	b.end = end
	return end, work(b.stream)
}

// branchFor finds a branch that has only work which the position includes, or adds one.
func (r *Recorder) branchFor(p Position) (int, error) {
	for i, b := range r.branches {
		if b.end.count(i) == p.count(i) {
			return i, nil
		}
	}
	s, err := r.Branch(r.start)
	if err != nil {
		return 0, err
	}
	r.branches = append(r.branches, &branch{stream: s})
	return len(r.branches) - 1, nil
}
