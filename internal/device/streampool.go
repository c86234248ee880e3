package device

import (
	"sync"
	"sync/atomic"
	"time"
)

// streamPool has all of a device's driver streams. One without an owner is free, and is
// claimed with a compare-and-swap.
//
// A busy driver stream never takes unrelated work, as that would order it. At the limit,
// a stream takes a driver stream from one that has finished, or waits for that. Only if
// none finishes does the limit rise, since all of them may be waiting for the
// work that is about to be submitted. So the number of driver streams follows the work
// that is stalled, and not the number of streams.
type streamPool struct {
	all atomic.Pointer[[]*driverStream]
	// recent has hints of free driver streams for each processor.
	recent sync.Pool

	mu    sync.Mutex // guards limit and changes to all
	limit int
}

func (p *streamPool) init() {
	p.all.Store(new([]*driverStream))
	p.limit = firstStreamLimit
}

func (p *streamPool) list() []*driverStream { return *p.all.Load() }

func (p *streamPool) add(ds *driverStream) { p.all.Store(new(append(p.list(), ds))) }

// borrow returns an idle driver stream that s now owns.
func (p *streamPool) borrow(s *Stream) (*driverStream, error) {
	if ds, ok := p.recent.Get().(*driverStream); ok && ds.owner.CompareAndSwap(nil, s) {
		return ds, nil
	}
	if ds := p.claim(s); ds != nil {
		return ds, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for start := time.Now(); len(p.list()) >= p.limit; {
		if err := s.dev.Err(); err != nil {
			return nil, err
		}
		stalled := time.Since(start)
		p.sweep()
		if ds := p.claim(s); ds != nil {
			return ds, nil
		}
		if stalled > streamPatience+time.Duration(p.limit)*patiencePerStream {
			p.limit *= 2
		}
		pause(stalled)
	}
	return p.create(s)
}

func (p *streamPool) claim(s *Stream) *driverStream {
	for _, ds := range p.list() {
		if ds.owner.Load() == nil && ds.owner.CompareAndSwap(nil, s) {
			return ds
		}
	}
	return nil
}

func (p *streamPool) create(s *Stream) (*driverStream, error) {
	d := s.dev
	if err := d.Err(); err != nil {
		return nil, err
	}
	handle, err := d.ctx.CreateStream()
	if err != nil {
		return nil, d.explain(err, "creating driver stream %d", len(p.list())+1)
	}
	ds := &driverStream{dev: d, handle: handle}
	ds.owner.Store(s)
	p.add(ds)
	return ds, nil
}

// sweep frees the driver streams of all streams whose work has finished.
func (p *streamPool) sweep() {
	for _, ds := range p.list() {
		if s := ds.owner.Load(); s != nil && s.tryLock() {
			if s.ds == ds && s.probe() {
				s.returnDriverStream()
			}
			s.mu.Unlock()
		}
	}
}

// pinned reports whether something depends on the stream keeping its driver stream.
func (s *Stream) pinned() bool {
	if s.recalled != nil && !s.recalled.Waiting() {
		s.recalled = nil
	}
	return s.ds != nil && s.ds.foreign || s.capture != nil || s.synchronizing > 0 || s.recalled != nil
}

// inherit takes over the driver stream in which a dependency is the last thing. That adds no
// order that was not asked for, and a chain of streams then needs one driver stream and no
// waits. The driver stream's old owner is left to wait for the same event.
func (s *Stream) inherit(e *Event) bool {
	ds := e.ds.Load()
	if ds == nil || ds.dev != s.dev {
		return false
	}
	old := ds.owner.Load()
	if old == nil || !old.tryLock() {
		return false
	}
	defer old.mu.Unlock()
	if old.ds != ds || old.tail != e || !old.dirty || old.pinned() {
		return false
	}
	old.ds, old.dirty, old.tail, old.waits = nil, false, nil, append(old.waits, e)
	s.ds, s.dirty = ds, true
	ds.owner.Store(s)
	return true
}

// returnDriverStream gives up the stream's idle driver stream, unless it is pinned.
func (s *Stream) returnDriverStream() {
	if ds := s.ds; ds != nil && !s.pinned() {
		s.ds = nil
		ds.owner.Store(nil)
		s.dev.pool.recent.Put(ds)
	}
}

// discard destroys a driver stream, unless that has been done.
func (p *streamPool) discard(ds *driverStream) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if rest := without(p.list(), ds); len(rest) < len(p.list()) {
		p.all.Store(&rest)
		ds.destroy()
	}
}

// closeDriverStreams follows stop, after which no driver stream is made and no work is submitted.
func (d *Device) closeDriverStreams() {
	d.pool.mu.Lock()
	streams := *d.pool.all.Swap(new([]*driverStream))
	d.pool.mu.Unlock()
	for _, ds := range streams {
		if s := ds.owner.Load(); s != nil {
			s.lock() // Waits for a submission that began earlier.
			s.mu.Unlock()
		}
		ds.destroy()
	}
}
