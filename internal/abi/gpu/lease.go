package gpu

// #include "gpu.h"
import "C"

import (
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/driver"
)

// A slot is the [device.Lease] of its resident. The states are in gpu.h.

func (s *slot) Grant(direct *device.Direct, handle driver.Stream, idle bool, room uint32) {
	state := uint64(C.LEASE_ACTIVE)
	if idle {
		state = C.LEASE_IDLE
	}
	c := s.shared
	c.launch, c.synchronize = C.gpu_launcher(direct.Launch), C.gpu_synchronizer(direct.Synchronize)
	c.context, c.driver_stream = C.uintptr_t(direct.Context), C.uintptr_t(handle)
	c.room, c.idle_room = C.uint32_t(room), C.uint32_t(direct.Room)
	c.synchronized, c.launches, c.launched = false, 0, 0
	atomic.OrUint64(s.word(), state)
}

func (s *slot) Recall(u *device.Usage) bool {
	// The fields are read while the word is locked, since the slot may be leased to
	// another entry as soon as the lease has ended.
	word := atomic.LoadUint64(s.word())
	handle := word &^ C.LEASE_MASK
	if locked := handle | C.LEASE_LOCKED; word == locked || !atomic.CompareAndSwapUint64(s.word(), word, locked) {
		return false
	}
	u.Synchronized, u.Launches = bool(s.shared.synchronized), uint32(s.shared.launches)
	for _, function := range s.shared.functions[:s.shared.launched] {
		u.Launched = append(u.Launched, kernelFor(gpuHandle(function)))
	}
	atomic.StoreUint64(s.word(), handle)
	return true
}

func (s *slot) Waiting() bool { return atomic.LoadUint32((*uint32)(&s.shared.waiting)) != 0 }
