package device

import (
	"sync"
	"sync/atomic"
	"time"
)

// freezer makes a moment at which no device runs anything, however busy other threads keep them.
type freezer struct {
	// While frozen is set, freezing is held and no idle driver stream takes work.
	frozen   atomic.Bool
	freezing sync.RWMutex
}

// whileIdle keeps new work back, waits for the issued work, and calls f. It gives up after
// the given time and reports false, since a running kernel may be waiting for the new work.
//
// A busy driver stream is stopped by its owner's lock, and an idle one by frozen. That is set
// before the busy flags are read, and occupy does the reverse, so one of the two sees the other.
func (rt *Runtime) whileIdle(patience time.Duration, f func()) bool {
	rt.freezing.Lock()
	defer rt.freezing.Unlock()
	rt.frozen.Store(true)
	defer rt.frozen.Store(false)
	start := time.Now()
	for _, d := range rt.Devices() {
		for _, ds := range d.pool.list() {
			var owner *Stream
			for ds.busy.Load() && d.Err() == nil {
				if owner == nil {
					if owner = ds.lockUnvisitedOwner(); owner != nil {
						defer owner.mu.Unlock()
					}
				}
				if owner != nil && owner.probe() {
					break
				}
				if time.Since(start) > patience {
					return false
				}
				pause(time.Since(start))
			}
		}
	}
	f()
	return true
}

// lockUnvisitedOwner is lockOwner, but lets a [Stream.Visit] end first.
func (ds *driverStream) lockUnvisitedOwner() *Stream {
	s := ds.lockOwner()
	if s != nil && s.visitors > 0 && s.remembersOnly() {
		s.mu.Unlock()
		return nil
	}
	return s
}

// occupy marks the stream's idle driver stream as busy, once no freeze forbids that.
func (s *Stream) occupy() {
	rt := s.dev.rt
	for s.ds.busy.Store(true); rt.frozen.Load(); s.ds.busy.Store(true) {
		s.ds.busy.Store(false)
		rt.awaitThaw()
	}
}

func (f *freezer) awaitThaw() {
	if f.frozen.Load() {
		f.freezing.RLock()
		defer f.freezing.RUnlock()
	}
}
