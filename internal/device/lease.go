package device

import (
	"time"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/trace"
)

// Lease lets C code launch on a stream's lane without entering Go. A stream is
// lent only while a launch would need nothing but the driver call, and every
// other use of the stream recalls the lease first. Both methods are called under
// the stream's lock.
type Lease interface {
	// Grant allows launches on a driver stream. Idle is what [Stream.Idle] says.
	Grant(lane driver.Stream, idle bool)
	// Recall ends the lease, or reports false if a launch is under way. It appends
	// some of the kernels launched, with nil for one that is no longer known, and
	// none only if there was no launch.
	Recall(launched []*Kernel) (_ []*Kernel, ok bool)
}

// Lend grants the lease if the stream's state allows it. It does not block.
func (s *Stream) Lend(lease Lease) {
	if s.dev.direct == nil || trace.On() || !s.tryLock() {
		return
	}
	defer s.mu.Unlock()
	if s.lane == nil || s.dependent() || s.capturing || s.usable() != nil {
		return
	}
	if !s.dirty {
		s.occupy()
	}
	s.lease = lease
	lease.Grant(s.lane.handle, !s.dirty)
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
		pause(time.Since(start))
	}
}

func (s *Stream) recallLease() bool {
	launched, ok := s.lease.Recall(s.launched[:0])
	if !ok {
		return false
	}
	s.lease, s.launched = nil, launched
	if len(launched) > 0 {
		s.dirty, s.tail = true, nil
		s.issued++
	} else if !s.dirty {
		s.lane.rest()
	}
	for _, k := range launched {
		if k != nil {
			s.lane.launched(k.function)
		}
	}
	return true
}

// Permit describes the launches of one kernel that may be made under a lease:
// those with no cluster, within these limits, until the module is closed.
type Permit struct {
	// Launch and Context come from [driver.DirectLauncher].
	Launch   unsafe.Pointer
	Context  uintptr
	Function driver.Function

	MaxGrid, MaxBlock          driver.Dim
	MaxThreads, MaxSharedBytes uint32
}

// Permit returns the kernel's permit for a device, if that has direct launches.
func (k *Kernel) Permit(d *Device) (p Permit, ok bool) {
	if d.direct == nil {
		return p, false
	}
	f, err := k.on(d)
	if err != nil {
		return p, false
	}
	p = Permit{
		Function: f.handle, MaxGrid: d.info.MaxGrid, MaxBlock: d.info.MaxBlock,
		MaxThreads: uint32(min(f.MaxThreads, d.info.MaxThreads)), MaxSharedBytes: f.sharedLimit.Load(),
	}
	p.Launch, p.Context = d.direct.DirectLaunch()
	return p, true
}
