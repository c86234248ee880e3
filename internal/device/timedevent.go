package device

import (
	"cmp"
	"runtime"
	"time"

	"github.com/cuasync/cuasync/internal/driver"
)

// newTimer gives e a driver event that lasts as long as e is reachable.
func (d *Device) newTimer(e *Event) (err error) {
	if e.handle, err = d.ctx.CreateEvent(true); err != nil {
		return err
	}
	d.timers.Add(e.handle)
	runtime.AddCleanup(e, d.destroyTimer, e.handle)
	return nil
}

func (d *Device) destroyTimer(handle driver.Event) {
	d.destroyingTimer.Lock()
	defer d.destroyingTimer.Unlock()
	if d.timers.Remove(handle) {
		d.health.Keep(d.ctx.DestroyEvent(handle))
	}
}

func (d *Device) closeTimers() {
	for _, handle := range d.timers.List() {
		d.destroyTimer(handle)
	}
	d.destroyTimer(0) // Waits for a cleanup that has begun.
}

// Elapsed returns the time between two completed events of one device, both from
// [Stream.RecordTimed].
func Elapsed(start, end *Event) (time.Duration, error) {
	startReady, startErr := start.Poll()
	endReady, endErr := end.Poll()
	switch err := cmp.Or(startErr, endErr, start.dev.Err()); {
	case err != nil:
		return 0, err
	case !start.timed || !end.timed:
		return 0, driver.ErrInvalidHandle.Errorf("elapsed time needs two events that were recorded with timing")
	case start.dev != end.dev:
		return 0, driver.ErrInvalidHandle.Errorf("elapsed time needs two events of one device")
	case !startReady || !endReady:
		return 0, driver.ErrNotReady.Errorf("elapsed time needs two completed events")
	}
	elapsed, err := between(start, end)
	return elapsed, start.dev.health.Check(err)
}

func between(start, end *Event) (time.Duration, error) {
	milliseconds, err := start.dev.ctx.Elapsed(start.handle, end.handle)
	runtime.KeepAlive(start)
	runtime.KeepAlive(end)
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
}
