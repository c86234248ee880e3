package streams

import "C"

import (
	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
)

// The flags of cuEventCreate.
const (
	eventBlockingSync  = 1
	eventDisableTiming = 2
)

//export goEventCreate
func goEventCreate(event *uintptr, flags uint32) result {
	return core.InCurrent(func(c *core.Context) error {
		if flags&^(eventBlockingSync|eventDisableTiming) != 0 {
			return driver.ErrInvalidValue
		}
		return core.Create(event, func() (driver.Event, error) { return c.CreateEvent(flags&eventDisableTiming == 0) })
	})
}

//export goEventDestroy_v2
func goEventDestroy_v2(event uintptr) result {
	return core.InOwner(event, func(c *core.Context) error { return c.DestroyEvent(driver.Event(event)) })
}

//export goEventRecord
func goEventRecord(event, stream uintptr) result {
	return core.OnStream(stream, func(c *core.Context, s driver.Stream) error { return c.RecordEvent(driver.Event(event), s) })
}

//export goEventRecordWithFlags
func goEventRecordWithFlags(event, stream uintptr, flags uint32) result {
	if flags != 0 {
		return core.Report(driver.ErrNotSupported.Errorf("graphs have no event nodes"))
	}
	return goEventRecord(event, stream)
}

//export goEventSynchronize
func goEventSynchronize(event uintptr) result {
	return core.InOwner(event, func(c *core.Context) error {
		if err := core.OutsideStrictCapture("synchronize an event"); err != nil {
			return err
		}
		return c.SynchronizeEvent(driver.Event(event))
	})
}

//export goEventQuery
func goEventQuery(event uintptr) result {
	return core.InOwner(event, func(c *core.Context) error {
		if err := core.OutsideStrictCapture("query an event"); err != nil {
			return err
		}
		return readiness(c.QueryEvent(driver.Event(event)))
	})
}

//export goEventElapsedTime
func goEventElapsedTime(milliseconds *float32, start, end uintptr) result {
	return core.InOwner(start, func(c *core.Context) error {
		elapsed, err := c.Elapsed(driver.Event(start), driver.Event(end))
		if err != nil {
			return err
		}
		return core.Store(milliseconds, elapsed)
	})
}
