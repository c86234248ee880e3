package gpu

// #include "gpu.h"
import "C"

import (
	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device"
)

// OnStream lets the sparse wrappers add work to a stream, and reports its error. The
// handle has been through gpu_stream.
func OnStream(h uint64, work func(*device.Stream) error) { onStream(C.gpu_handle(h), work) }

// OnStreamWithRoom is OnStream, unless it returns a token for WAIT_WHILE because the
// stream's queue is full.
func OnStreamWithRoom(h uint64, work func(*device.Stream) error) (token uint64) {
	return uint64(tryOnStream(C.gpu_handle(h), func(s *device.Stream) (async.Awaitable, error) {
		if wait := s.Room(); wait != nil {
			return wait, nil
		}
		return nil, work(s)
	}))
}
