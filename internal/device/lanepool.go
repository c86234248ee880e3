package device

import (
	"sync"
	"sync/atomic"
	"time"
)

// lanePool has all of a device's lanes. One without an owner is free, and is
// claimed with a compare-and-swap.
//
// A busy lane never takes unrelated work, as that would order it. At the limit,
// a stream takes a lane from one that has finished, or waits for that. Only if
// none finishes does the limit rise, since all of them may be waiting for the
// work that is about to be submitted. So the number of lanes follows the work
// that is stalled, and not the number of streams.
type lanePool struct {
	all atomic.Pointer[[]*lane]
	// recent has hints of free lanes for each processor.
	recent sync.Pool

	mu    sync.Mutex // guards limit and changes to all
	limit int
}

func (p *lanePool) init() {
	p.all.Store(new([]*lane))
	p.limit = firstLaneLimit
}

func (p *lanePool) list() []*lane { return *p.all.Load() }

func (p *lanePool) add(l *lane) { p.all.Store(new(append(p.list(), l))) }

// borrow returns an idle lane that s now owns.
func (p *lanePool) borrow(s *Stream) (*lane, error) {
	if l, ok := p.recent.Get().(*lane); ok && l.owner.CompareAndSwap(nil, s) {
		return l, nil
	}
	if l := p.claim(s); l != nil {
		return l, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for start := time.Now(); len(p.list()) >= p.limit; {
		if err := s.dev.Err(); err != nil {
			return nil, err
		}
		stalled := time.Since(start)
		p.sweep()
		if l := p.claim(s); l != nil {
			return l, nil
		}
		if stalled > lanePatience+time.Duration(p.limit)*patiencePerLane {
			p.limit *= 2
		}
		pause(stalled)
	}
	return p.create(s)
}

func (p *lanePool) claim(s *Stream) *lane {
	for _, l := range p.list() {
		if l.owner.Load() == nil && l.owner.CompareAndSwap(nil, s) {
			return l
		}
	}
	return nil
}

func (p *lanePool) create(s *Stream) (*lane, error) {
	d := s.dev
	if err := d.Err(); err != nil {
		return nil, err
	}
	handle, err := d.ctx.CreateStream()
	if err != nil {
		return nil, d.explain(err, "creating driver stream %d", len(p.list())+1)
	}
	l := &lane{dev: d, handle: handle}
	l.owner.Store(s)
	p.add(l)
	return l, nil
}

// sweep frees the lanes of all streams whose work has finished.
func (p *lanePool) sweep() {
	for _, l := range p.list() {
		if s := l.owner.Load(); s != nil && s.tryLock() {
			if s.lane == l && s.probe() {
				s.returnLane()
			}
			s.mu.Unlock()
		}
	}
}

// pinned reports whether something depends on the stream keeping its lane.
func (s *Stream) pinned() bool {
	if s.recalled != nil && !s.recalled.Waiting() {
		s.recalled = nil
	}
	return s.lane != nil && s.lane.foreign || s.capture != nil || s.synchronizing > 0 || s.recalled != nil
}

// inherit takes over the lane in which a dependency is the last thing. That adds no
// order that was not asked for, and a chain of streams then needs one lane and no
// waits. The lane's old owner is left to wait for the same event.
func (s *Stream) inherit(e *Event) bool {
	l := e.lane.Load()
	if l == nil || l.dev != s.dev {
		return false
	}
	old := l.owner.Load()
	if old == nil || !old.tryLock() {
		return false
	}
	defer old.mu.Unlock()
	if old.lane != l || old.tail != e || !old.dirty || old.pinned() {
		return false
	}
	old.lane, old.dirty, old.tail, old.waits = nil, false, nil, append(old.waits, e)
	s.lane, s.dirty = l, true
	l.owner.Store(s)
	return true
}

// returnLane gives up the stream's idle lane, unless it is pinned.
func (s *Stream) returnLane() {
	if l := s.lane; l != nil && !s.pinned() {
		s.lane = nil
		l.owner.Store(nil)
		s.dev.lanes.recent.Put(l)
	}
}

// discard destroys a lane, unless that has been done.
func (p *lanePool) discard(l *lane) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if rest := without(p.list(), l); len(rest) < len(p.list()) {
		p.all.Store(&rest)
		l.destroy()
	}
}

// closeLanes follows stop, after which no lane is made and no work is submitted.
func (d *Device) closeLanes() {
	d.lanes.mu.Lock()
	lanes := *d.lanes.all.Swap(new([]*lane))
	d.lanes.mu.Unlock()
	for _, l := range lanes {
		if s := l.owner.Load(); s != nil {
			s.lock() // Waits for a submission that began earlier.
			s.mu.Unlock()
		}
		l.destroy()
	}
}
