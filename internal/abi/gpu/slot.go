package gpu

// #include "gpu.h"
import "C"

import (
	"maps"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/driver"
)

// gpuHandle is laid out as gpu.h says.
type gpuHandle uint64

func (h gpuHandle) tag() int    { return int(h >> C.GPU_TAG_SHIFT) }
func (h gpuHandle) device() int { return int(h >> C.GPU_DEVICE_SHIFT % C.GPU_MAX_DEVICES) }

// entry is the state behind a stream or event handle. An event is a stream that
// waits for the recorded position and has no work, so either serves as the other.
// A handle with no entry is an idle stream, or an event that is complete.
type entry struct {
	*device.Stream
	slot  *slot
	users int // calls that are using it; guarded by the slot's lock
}

// slot has the entries of the handles that name it. The resident is the one that
// last got work. Its handle is in the word shared with C, and only it is ever leased.
type slot struct {
	mu       sync.Mutex
	shared   *C.struct_gpu_slot
	resident *entry
	others   map[gpuHandle]*entry
	sweepAt  int

	_ cpu.CacheLinePad
}

// fewEntries is how many a slot collects before it looks for finished ones.
const fewEntries = 32

var slots [C.GPU_SLOTS]slot

func init() {
	for i := range slots {
		slots[i].shared = &C.gpu_slots[i]
	}
}

func slotOf(h gpuHandle) *slot { return &slots[h>>C.GPU_SLOT_SHIFT%C.GPU_SLOTS] }

func (s *slot) word() *uint64 { return (*uint64)(&s.shared.word) }

// lockSlot returns a handle's slot and its resident's handle, which C cannot change
// until the slot is leased again.
func lockSlot(h gpuHandle) (s *slot, resident gpuHandle, err error) {
	if tag := h.tag(); tag != C.GPU_STREAM && tag != C.GPU_EVENT || h&C.LEASE_MASK != 0 {
		return nil, 0, driver.ErrInvalidHandle.Errorf("%#x is not a stream or event from mgpuStreamCreate or mgpuEventCreate", uint64(h))
	}
	s = slotOf(h)
	s.mu.Lock()
	if atomic.LoadUint64(s.word())&C.LEASE_MASK != C.LEASE_NONE {
		s.resident.EndLease()
	}
	return s, gpuHandle(atomic.LoadUint64(s.word())), nil
}

// peekAtStream is useStream for a call that adds no work, and so need not end the lease.
func peekAtStream(h gpuHandle, use func(*device.Stream) error) error {
	s := slotOf(h)
	s.mu.Lock()
	if s.resident == nil || atomic.LoadUint64(s.word())&^C.LEASE_MASK != uint64(h) {
		s.mu.Unlock()
		return useStream(h, toAdd, use)
	}
	defer s.mu.Unlock()
	return use(s.resident.Stream)
}

// findEntry returns a handle's entry, or nil if it has none. The caller releases it.
func findEntry(h gpuHandle) (*entry, error) {
	s, resident, err := lockSlot(h)
	if err != nil {
		return nil, err
	}
	defer s.mu.Unlock()
	e := s.resident
	if resident != h {
		e = s.others[h]
	}
	if e != nil {
		e.users++
	}
	return e, nil
}

// openEntry makes a handle's entry the resident, and makes one if there is none.
// With anew, an earlier one is dropped. The caller releases it.
func openEntry(h gpuHandle, anew bool) (*entry, error) {
	s, resident, err := lockSlot(h)
	if err != nil {
		return nil, err
	}
	defer s.mu.Unlock()
	if resident != h || anew {
		if err := s.makeResident(h, resident, anew); err != nil {
			return nil, err
		}
	}
	s.resident.users++
	return s.resident, nil
}

func (s *slot) makeResident(h, resident gpuHandle, anew bool) error {
	d, err := gpus().Device(h.device())
	if err != nil {
		return err
	}
	old, e := s.resident, s.others[h]
	delete(s.others, h)
	if anew {
		e = nil
	}
	switch {
	case old == nil:
	case !old.forgettable(false):
		if resident != h {
			s.keep(resident, old)
		}
	case e == nil && old.Device() == d:
		e = old // It brings its driver stream along.
	default:
		_ = old.Close() // It has no error to give.
	}
	if e == nil {
		e = &entry{Stream: d.NewStream(), slot: s}
	}
	s.resident = e
	atomic.StoreUint64(s.word(), uint64(h))
	return nil
}

func (e *entry) forgettable(ask bool) bool { return e.users == 0 && e.Idle(ask) }

func (s *slot) keep(h gpuHandle, e *entry) {
	if len(s.others) >= max(s.sweepAt, fewEntries) {
		maps.DeleteFunc(s.others, func(_ gpuHandle, e *entry) bool { return e.forgettable(true) && e.Close() == nil })
		s.sweepAt = 2 * len(s.others)
	}
	if s.others == nil {
		s.others = map[gpuHandle]*entry{}
	}
	s.others[h] = e
}

// release ends a call's use of the entry, and lets C make the next launch if it can.
func (e *entry) release() {
	s := e.slot
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.users--; e.users == 0 && e == s.resident && !capturing() {
		e.Offer(s)
	}
}
