package device

import "github.com/cuasync/cuasync/internal/driver"

// role says whose a driver stream is, and so when its handle may be used.
type role uint8

const (
	pooled role = iota
	// adopted is the host program's, and lives until its Stream is closed.
	adopted
	// visited is the host program's, and may be destroyed or capture a graph whenever no
	// call of ours names it. So each such call leaves an event behind its work, and all that
	// happens outside one asks about that event.
	visited
	// perThread is visited, and means another stream to each thread. Its queue is left to
	// block in the driver, as a caller that waited for room might go on on another thread.
	perThread
)

// PerThreadStream is CU_STREAM_PER_THREAD.
const PerThreadStream driver.Stream = 2

// AdoptStream returns a stream over a driver stream that the caller owns and may
// go on using. Events and waits apply to the caller's work too, except that a
// host token holds back only what is submitted through the result.
//
// The driver stream must live until the result has been closed with no work held.
func (d *Device) AdoptStream(handle driver.Stream) *Stream {
	s := d.adopt(handle, adopted)
	s.lock()
	defer s.mu.Unlock()
	s.visitors++
	s.assumeWork()
	return s
}

// HostStream is AdoptStream for a driver stream that may be destroyed without notice. The result
// may be used only inside [Stream.Visit], apart from closing it.
func (d *Device) HostStream(handle driver.Stream) *Stream {
	if handle == PerThreadStream {
		return d.adopt(handle, perThread)
	}
	if handle > PerThreadStream {
		d.rt.hostStreams.Store(true)
	}
	return d.adopt(handle, visited)
}

func (d *Device) adopt(handle driver.Stream, r role) *Stream {
	s := &Stream{dev: d, ds: d.newDriverStream(handle, r)}
	s.ds.owner.Store(s)
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	d.pool.all.Store(new(append(d.pool.list(), s.ds)))
	return s
}

// adopted reports whether the driver stream is the host program's.
func (s *Stream) adopted() bool { return s.ds != nil && s.ds.role != pooled }

// remembersOnly reports whether the driver stream may be gone, so that anyone but a visitor
// must go by its marks.
func (s *Stream) remembersOnly() bool {
	return s.adopted() && (s.ds.role != adopted || s.visitors == 0)
}

// assumeWork notes that the host program may have added work of its own.
func (s *Stream) assumeWork() {
	if !s.dirty {
		s.occupy()
	}
	s.dirty, s.tail = true, nil
}

// Visit calls use, during which the driver stream of a [Device.HostStream] is alive. Work that
// is held on the host needs it to stay so. If the host program is capturing the stream,
// launches, copies and fills join its graph.
func (s *Stream) Visit(use func() error) error {
	s.dev.rt.awaitThaw()
	capturing, err := s.dev.ctx.Capturing(s.ds.handle)
	if err != nil {
		return s.dev.health.Explain(err, "using the stream %#x", uintptr(s.ds.handle))
	}
	s.lock()
	s.hostCaptures = capturing
	s.visitors++
	s.assumeWork()
	s.mu.Unlock()
	defer s.leave()
	return use()
}

func (s *Stream) leave() {
	s.lock()
	defer s.mu.Unlock()
	switch {
	case s.hostCaptures, len(s.held) == 0 && s.tail != nil:
	case len(s.held) == 0 && s.ds.unfinished() == 0 && s.query():
	default:
		s.record(false)
	}
	s.visitors--
}

// disown leaves a last event in an adopted stream, which fences wait for in its place.
func (s *Stream) disown() {
	ds, last := s.ds, s.ds.lastMark()
	if ds.role == adopted || len(s.held) > 0 {
		last = s.record(false)
	}
	s.visitors = 0
	last.OnReady(func(error) {
		p := &ds.dev.pool
		p.mu.Lock()
		defer p.mu.Unlock()
		if rest := without(p.list(), ds); len(rest) < len(p.list()) {
			p.all.Store(&rest)
			ds.destroy()
		}
	})
}

// AdoptEvent returns an event for the current snapshot of a driver event, which
// the caller may then record again or destroy.
func (d *Device) AdoptEvent(handle driver.Event) *Event {
	s := d.NewStream()
	defer s.Close()
	err := s.submit(func() error {
		return s.issue("wait", func() error { return d.ctx.WaitEvent(s.ds.handle, handle) },
			func(err error) error { return d.health.Explain(err, "waiting for an adopted event") })
	})
	if err != nil {
		return d.completedEvent(err)
	}
	return s.Record()
}
