package main

import "C"

import (
	"github.com/cuasync/cuasync/internal/driver"
)

// The flags of cuEventCreate.
const (
	eventBlockingSync  = 1
	eventDisableTiming = 2
)

//export goEventCreate
func goEventCreate(event *uintptr, flags uint32) result {
	return inCurrent(func(c *context) error {
		if flags&^(eventBlockingSync|eventDisableTiming) != 0 {
			return driver.ErrInvalidValue
		}
		return create(event, func() (driver.Event, error) { return c.CreateEvent(flags&eventDisableTiming == 0) })
	})
}

//export goEventDestroy_v2
func goEventDestroy_v2(event uintptr) result {
	return inOwner(event, func(c *context) error { return c.DestroyEvent(driver.Event(event)) })
}

//export goEventRecord
func goEventRecord(event, stream uintptr) result {
	return onStream(stream, func(c *context, s driver.Stream) error { return c.RecordEvent(driver.Event(event), s) })
}

//export goEventRecordWithFlags
func goEventRecordWithFlags(event, stream uintptr, flags uint32) result {
	if flags != 0 {
		return report(driver.ErrNotSupported.Errorf("graphs have no event nodes"))
	}
	return goEventRecord(event, stream)
}

//export goEventSynchronize
func goEventSynchronize(event uintptr) result {
	return inOwner(event, func(c *context) error {
		if err := outsideStrictCapture("synchronize an event"); err != nil {
			return err
		}
		return c.SynchronizeEvent(driver.Event(event))
	})
}

//export goEventQuery
func goEventQuery(event uintptr) result {
	return inOwner(event, func(c *context) error {
		if err := outsideStrictCapture("query an event"); err != nil {
			return err
		}
		return readiness(c.QueryEvent(driver.Event(event)))
	})
}

//export goEventElapsedTime
func goEventElapsedTime(milliseconds *float32, start, end uintptr) result {
	return inOwner(start, func(c *context) error {
		elapsed, err := c.Elapsed(driver.Event(start), driver.Event(end))
		if err != nil {
			return err
		}
		return store(milliseconds, elapsed)
	})
}
