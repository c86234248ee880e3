package gpu

// #include "gpu.h"
import "C"

import (
	"maps"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/driver"
)

// hostStream is the state behind a CUstream that the program has passed in place of one of
// our handles. Nobody tells of its end, so it is forgotten some time after its work.
type hostStream struct {
	*device.Stream
	users int // calls that are using it; guarded by the table's lock
}

type hostStreamKey struct {
	device *device.Device
	handle driver.Stream
	thread int // for the per-thread stream
}

var hostStreams struct {
	sync.Mutex
	table   map[hostStreamKey]*hostStream
	sweepAt int
}

func (h gpuHandle) driverStream() driver.Stream {
	return driver.Stream(h & (1<<C.GPU_DEVICE_SHIFT - 1))
}

// ofHost reports whether the handle stands for a stream of the CUDA driver.
func (h gpuHandle) ofHost() bool { return h.tag() == C.GPU_HOST_STREAM && gpus().OnGPU() }

// withoutDriver gives the default streams a handle of ours, for the emulator, which the
// program cannot reach by itself. Any other handle stays as it is.
func (h gpuHandle) withoutDriver() gpuHandle {
	switch {
	case h.tag() != C.GPU_HOST_STREAM:
		return h
	case h.driverStream() > device.PerThreadStream:
		return gpuHandle(h.driverStream())
	default:
		return h.ownDefault()
	}
}

// ownDefault returns the handle with the serial number 0 on the same device.
func (h gpuHandle) ownDefault() gpuHandle {
	return C.GPU_STREAM<<C.GPU_TAG_SHIFT | gpuHandle(h.device())<<C.GPU_DEVICE_SHIFT
}

func visitHostStream(h gpuHandle, use func(*device.Stream) error) error {
	d, err := gpus().Device(h.device())
	if err != nil {
		return err
	}
	key := hostStreamKey{device: d, handle: h.driverStream()}
	if key.handle == device.PerThreadStream {
		key.thread = unix.Gettid()
	}
	s := openHostStream(key)
	defer func() {
		hostStreams.Lock()
		defer hostStreams.Unlock()
		s.users--
	}()
	return s.Visit(func() error { return use(s.Stream) })
}

func openHostStream(key hostStreamKey) *hostStream {
	t := &hostStreams
	t.Lock()
	defer t.Unlock()
	s := t.table[key]
	if s == nil {
		if len(t.table) >= max(t.sweepAt, fewEntries) {
			forgetHostStreams(func(s *hostStream) bool { return s.Idle(true) })
			t.sweepAt = 2 * len(t.table)
		}
		if t.table == nil {
			t.table = map[hostStreamKey]*hostStream{}
		}
		s = &hostStream{Stream: key.device.HostStream(key.handle)}
		t.table[key] = s
	}
	s.users++
	return s
}

// forgetHostStreams drops the chosen ones that no call is using. The caller holds the lock.
func forgetHostStreams(chosen func(*hostStream) bool) {
	maps.DeleteFunc(hostStreams.table, func(_ hostStreamKey, s *hostStream) bool {
		return s.users == 0 && chosen(s) && s.Close() == nil
	})
}
