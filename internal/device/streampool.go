package device

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/internal/device/poll"
	"github.com/cuasync/cuasync/internal/driver"
)

// streamPool has a device's driver streams. One without an owner is idle, and is claimed
// with a compare-and-swap.
//
// A GPU feeds all streams through a few in-order queues, and work that waits holds up its
// whole queue. The first driver streams are made together, so that each has a queue to
// itself, and they are used first. Followers, which are streams that begin by waiting for
// unfinished work, are kept to fewer still. Work that waits for nothing then finds a free
// queue however many followers there are.
//
// A stream that finds none of its choices idle takes over a busy one, and so runs behind
// the work that is there.
type streamPool struct {
	// all adds the host program's streams and the urgent ones to own.
	all, own atomic.Pointer[[]*driverStream]
	// urgent has those with a priority.
	urgent atomic.Pointer[byPriority]
	// recent has hints of idle ones for each processor.
	recent sync.Pool
	// searches counts the times that an idle one was looked for, and dates their use.
	searches atomic.Uint64

	mu sync.Mutex // guards changes to the lists
}

// init makes the first driver streams, since making one later may wait for a running kernel.
func (p *streamPool) init(d *Device) error {
	p.all.Store(new([]*driverStream))
	p.own.Store(new([]*driverStream))
	p.urgent.Store(&byPriority{})
	for range driver.HardwareQueues {
		if _, err := p.create(d, nil); err != nil {
			return err
		}
	}
	return nil
}

func (p *streamPool) list() []*driverStream { return *p.all.Load() }

// create adds a driver stream, or returns nil if only a capture may have more.
func (p *streamPool) create(d *Device, owner *Stream) (*driverStream, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	own := *p.own.Load()
	if err := d.Err(); err != nil || len(own) >= MaxDriverStreams && owner.capture == nil {
		return nil, err
	}
	handle, err := d.ctx.CreateStream()
	if err != nil {
		return nil, d.health.Explain(err, "creating driver stream %d", len(own)+1)
	}
	ds := d.newDriverStream(handle, pooled)
	ds.early = len(own) < driver.HardwareQueues
	ds.owner.Store(owner)
	p.own.Store(new(append(own, ds)))
	p.all.Store(new(append(p.list(), ds)))
	return ds, nil
}

// acquire gives the stream a driver stream, unless it has one. It does not wait for the device.
func (s *Stream) acquire() error {
	if s.ds != nil || slices.ContainsFunc(s.waits, s.inherit) {
		return nil
	}
	p := &s.dev.pool
	if s.dropFinished(); len(s.waits) == 0 && s.capture == nil && s.priority == 0 {
		if ds, ok := p.recent.Get().(*driverStream); ok && s.claim(ds) {
			return nil
		}
	}
	// Another round is needed only while other threads hold the locks of the owners.
	for round := 0; ; round++ {
		if err := s.dev.Err(); err != nil {
			return err
		}
		if err := p.search(s, round >= fewTries); err != nil || s.ds != nil {
			return err
		}
		poll.Pause(time.Duration(round) * time.Microsecond)
	}
}

func (p *streamPool) search(s *Stream, anyWillDo bool) error {
	if s.priority != 0 {
		return p.searchUrgent(s, anyWillDo)
	}
	own, turn := *p.own.Load(), p.searches.Add(1)
	if len(own) < driver.HardwareQueues {
		return nil // The device is closing.
	}
	choices := own[:min(len(own), MaxDriverStreams)]
	switch {
	case s.capture != nil:
		// A capture keeps its driver streams, so it leaves the followers theirs.
		if s.takeIdle(own[followerStreams:]) {
			return nil
		}
	case len(s.waits) > 0 && s.takeIdle(own[:followerStreams]):
		return nil
	case !all(s.waits, (*Event).ready):
		return s.share(choices, own[:followerStreams], turn, anyWillDo)
	case s.takeIdle(choices[:driver.HardwareQueues]) || s.takeIdle(choices[driver.HardwareQueues:]):
		return nil
	}
	ds, err := p.create(s.dev, s)
	if ds != nil {
		s.begins(ds)
	} else if err == nil {
		err = s.share(nil, choices, turn, anyWillDo)
	}
	return err
}

func (s *Stream) claim(ds *driverStream) bool {
	if ds.owner.Load() != nil || !ds.owner.CompareAndSwap(nil, s) {
		return false
	}
	s.begins(ds)
	return true
}

// begins notes that the stream has taken an idle driver stream.
func (s *Stream) begins(ds *driverStream) {
	var follows *Event
	if len(s.waits) > 0 {
		follows = s.waits[0]
	}
	s.ds = ds
	ds.follows.Store(follows)
	ds.takenAt.Store(s.dev.pool.searches.Load())
}

// takeIdle claims one of the choices that has no owner, or else one whose work has finished.
func (s *Stream) takeIdle(choices []*driverStream) bool {
	return slices.ContainsFunc(choices, s.claim) || slices.ContainsFunc(choices, func(ds *driverStream) bool {
		old := ds.lockOwner()
		if old == nil {
			return s.claim(ds)
		}
		defer old.mu.Unlock()
		if old.pinned() || !old.probe() {
			return false
		}
		old.ds = nil
		ds.owner.Store(s)
		s.begins(ds)
		return true
	})
}

// lockOwner returns the driver stream's owner with its lock taken, or nil if there is none
// or that would mean waiting.
func (ds *driverStream) lockOwner() *Stream {
	s := ds.owner.Load()
	if s == nil || !s.tryLock() {
		return nil
	}
	if s.ds != ds {
		s.mu.Unlock()
		return nil
	}
	return s
}

// share takes over a busy driver stream. The best is one whose work the stream must mostly
// wait for anyway. The next is one of the others that became busy lately, as the rest may
// have long kernels.
func (s *Stream) share(choices, others []*driverStream, turn uint64, anyWillDo bool) error {
	err := s.takeBusy(choices, turn, func(ds *driverStream) bool {
		return slices.ContainsFunc(s.waits, func(e *Event) bool { return e.ds.Load() == ds || e == ds.follows.Load() })
	})
	if err != nil || s.ds != nil {
		return err
	}
	latest := uint64(0)
	for _, ds := range others {
		latest = max(latest, ds.takenAt.Load())
	}
	err = s.takeBusy(others, turn, func(ds *driverStream) bool { return ds.takenAt.Load()+uint64(len(others))/2 > latest })
	if err != nil || s.ds != nil || !anyWillDo {
		return err
	}
	// Those may all be capturing, or locked by a long copy.
	return s.takeBusy(others, turn, func(*driverStream) bool { return true })
}

// takeBusy takes over one of the choices that suit, and a different one each turn.
func (s *Stream) takeBusy(choices []*driverStream, turn uint64, suits func(*driverStream) bool) (err error) {
	suitable := make([]*driverStream, 0, MaxDriverStreams)
	for _, ds := range choices {
		if suits(ds) {
			suitable = append(suitable, ds)
		}
	}
	for i := 0; i < len(suitable) && s.ds == nil && err == nil; i++ {
		if old := suitable[(turn+uint64(i))%uint64(len(suitable))].lockOwner(); old != nil {
			if old.capture == nil {
				err = s.takeOver(old)
			}
			old.mu.Unlock()
		}
	}
	return err
}

// inherit takes over the driver stream in which a dependency is the last thing. That adds no
// order that was not asked for, and a chain of streams then needs one driver stream and no waits.
func (s *Stream) inherit(e *Event) bool {
	ds := e.ds.Load()
	if ds == nil || ds.dev != s.dev || ds.role != pooled || ds.priority != s.priority {
		return false
	}
	old := ds.lockOwner()
	if old == nil {
		return false
	}
	defer old.mu.Unlock()
	if old.tail != e || !old.dirty || old.pinned() {
		return false
	}
	s.succeed(old, e)
	return true
}

func (s *Stream) takeOver(old *Stream) error {
	end := s.dev.finished
	if old.dirty {
		end = old.ds.mark()
	}
	if _, err := end.done.Poll(); err != nil {
		return err
	}
	s.succeed(old, end)
	return nil
}

// succeed takes the old owner's driver stream, and leaves it to wait for the end of its work there.
func (s *Stream) succeed(old *Stream, end *Event) {
	s.ds, s.dirty = old.ds, old.dirty
	s.ds.owner.Store(s)
	old.ds, old.dirty, old.tail = nil, false, nil
	old.addWait(end)
}

// pinned reports whether something depends on the stream keeping its driver stream.
func (s *Stream) pinned() bool {
	if s.recalled != nil && !s.recalled.Waiting() {
		s.recalled = nil
	}
	return s.adopted() || s.capture != nil || s.synchronizing > 0 || s.recalled != nil
}

// returnDriverStream gives up the stream's idle driver stream, unless it is pinned.
func (s *Stream) returnDriverStream() {
	if ds := s.ds; ds != nil && !s.pinned() {
		s.ds = nil
		ds.owner.Store(nil)
		if ds.early {
			s.dev.pool.recent.Put(ds)
		}
	}
}

// closeDriverStreams follows stop, after which no driver stream is made and no work is submitted.
func (d *Device) closeDriverStreams() {
	d.pool.mu.Lock()
	streams := *d.pool.all.Swap(new([]*driverStream))
	d.pool.own.Store(new([]*driverStream))
	d.pool.urgent.Store(&byPriority{})
	d.pool.mu.Unlock()
	for _, ds := range streams {
		if s := ds.owner.Load(); s != nil {
			s.lock() // Waits for a submission that began earlier.
			s.mu.Unlock()
		}
		ds.destroy()
	}
}
