package device

import (
	"time"
	"unsafe"

	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/device/poll"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/trace"
)

// Lease lets C code launch on a stream's driver stream, and wait for it, without entering Go.
// A stream is leased only while these need nothing but the driver call, and every other
// use of the stream recalls the lease first. The methods are called under the
// stream's lock.
type Lease interface {
	// Grant allows the calls on a driver stream, which is idle if it has no work. Its
	// queue has room for that many launches now, and for Direct.Room after each wait.
	Grant(direct *Direct, ds driver.Stream, idle bool, room uint32)
	// Recall ends the lease and fills in u, or reports false if a launch is under way.
	Recall(u *Usage) bool
	// Waiting reports whether a wait that began under the lease has yet to return.
	Waiting() bool
}

// Direct has the C functions of a [driver.DirectLauncher], and the first argument of its launch.
type Direct struct {
	Launch, Synchronize unsafe.Pointer
	Context             uintptr
	Room                uint32 // how many launches an idle driver stream may be given
}

// Usage is what happened under a lease.
type Usage struct {
	// Synchronized says that a wait found all the work from before the lease finished.
	Synchronized bool
	// Launches counts those since the last wait.
	Launches uint32
	// Launched has some of the kernels launched since the last wait, with nil for one
	// that is no longer known. It is empty only if there was no such launch.
	Launched []*module.Kernel
}

// Offer grants the lease if the stream's state allows it. It does not block.
func (s *Stream) Offer(lease Lease) {
	if s.dev.direct == nil || trace.On() || !s.tryLock() {
		return
	}
	defer s.mu.Unlock()
	if s.ds == nil || s.dependent() || s.pinned() || s.usable() != nil || lease.Waiting() {
		return
	}
	if !s.dirty {
		s.occupy()
	}
	s.lease = lease
	lease.Grant(s.dev.direct, s.ds.handle, !s.dirty, uint32(s.ds.checkAt-min(s.ds.entries, s.ds.checkAt)))
}

// EndLease recalls the lease, if there is one.
func (s *Stream) EndLease() {
	s.lock()
	s.mu.Unlock()
}

func (s *Stream) awaitLease() {
	if s.recallLease() {
		return
	}
	for start := time.Now(); !s.recallLease(); {
		poll.Pause(time.Since(start))
	}
}

func (s *Stream) recallLease() bool {
	u := &s.usage
	*u = Usage{Launched: u.Launched[:0]}
	if !s.lease.Recall(u) {
		return false
	}
	s.lease, s.recalled = nil, s.lease
	switch {
	case len(u.Launched) > 0:
		s.dirty, s.tail = true, nil
		s.issued++
		if u.Synchronized {
			s.ds.mu.Lock()
			s.ds.drained()
			s.ds.mu.Unlock()
		}
		s.ds.entries += uint64(u.Launches)
	case u.Synchronized || !s.dirty:
		s.dirty = false
		s.ds.rest()
	}
	for _, k := range u.Launched {
		if k != nil {
			s.ds.launched(k.Function)
		}
	}
	return true
}

// Permit describes the launches of one kernel that may be made under a lease: those with
// no cluster and no more shared memory than it has opted in to, until the module is closed.
// One that the driver refuses is to be made again through the stream, which says why.
type Permit struct {
	Function       driver.Function
	MaxSharedBytes uint32
}

// Permit returns a kernel's permit, if C can launch on the device.
func (d *Device) Permit(k *module.Kernel) (p Permit, ok bool) {
	if d.direct == nil {
		return p, false
	}
	f, err := k.On(&d.modules)
	if err != nil {
		return p, false
	}
	return Permit{f.Handle(), f.SharedLimit()}, true
}
