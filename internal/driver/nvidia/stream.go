//go:build linux

package nvidia

// #include "calls.h"
import "C"

import (
	"math"

	"github.com/cuasync/cuasync/internal/driver"
)

func (c *context) CreateStream() (driver.Stream, error) {
	return value[driver.Stream]("cuStreamCreate", C.nv_stream_create(c.bind))
}

func (c *context) CreatePriorityStream(priority int) (driver.Stream, error) {
	return value[driver.Stream]("cuStreamCreateWithPriority", C.nv_stream_create_with_priority(c.bind, C.int(priority)))
}

func (c *context) GreatestPriority() (int, error) {
	return value[int]("cuCtxGetStreamPriorityRange", C.nv_greatest_priority(c.bind))
}

func (c *context) DestroyStream(s driver.Stream) error {
	return released("cuStreamDestroy", C.nv_stream_destroy(c.bind, C.uintptr_t(s)))
}

func (c *context) SynchronizeStream(s driver.Stream) error {
	return check("cuStreamSynchronize", C.nv_stream_synchronize(c.bind, C.uintptr_t(s)))
}

func (c *context) QueryStream(s driver.Stream) (bool, error) {
	return queried("cuStreamQuery", C.nv_stream_query(c.bind, C.uintptr_t(s)))
}

func (c *context) Capturing(s driver.Stream) (bool, error) {
	status, err := value[uint32]("cuStreamIsCapturing", C.nv_stream_capture_status(c.bind, C.uintptr_t(s)))
	return status != C.NV_STREAM_CAPTURE_STATUS_NONE, err
}

func (c *context) WaitEvent(s driver.Stream, e driver.Event) error {
	return check("cuStreamWaitEvent", C.nv_stream_wait(c.bind, C.uintptr_t(s), C.uintptr_t(e)))
}

func (c *context) CreateEvent(timing bool) (driver.Event, error) {
	return value[driver.Event]("cuEventCreate", C.nv_event_create(c.bind, C.bool(timing)))
}

func (c *context) DestroyEvent(e driver.Event) error {
	return released("cuEventDestroy", C.nv_event_destroy(c.bind, C.uintptr_t(e)))
}

func (c *context) RecordEvent(e driver.Event, s driver.Stream) error {
	return check("cuEventRecord", C.nv_event_record(c.bind, C.uintptr_t(e), C.uintptr_t(s)))
}

func (c *context) SynchronizeEvent(e driver.Event) error {
	return check("cuEventSynchronize", C.nv_event_synchronize(c.bind, C.uintptr_t(e)))
}

func (c *context) QueryEvent(e driver.Event) (bool, error) {
	return queried("cuEventQuery", C.nv_event_query(c.bind, C.uintptr_t(e)))
}

func (c *context) Elapsed(start, end driver.Event) (float32, error) {
	bits, err := value[uint32]("cuEventElapsedTime", C.nv_event_elapsed(c.bind, C.uintptr_t(start), C.uintptr_t(end)))
	return math.Float32frombits(bits), err
}
