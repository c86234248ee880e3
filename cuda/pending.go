package cuda

import (
	"context"
	"sync"

	"github.com/cuasync/cuasync/internal/device"
)

// pendingUse is a use of a device's memory that Close must not cut short: by a Read
// that has yet to copy its result out, or by a stream of another device. It ends when
// its event is ready, and always before the memory is released.
type pendingUse struct {
	event   *device.Event
	deliver func(error) // a Read's last step, which runs once; nil for another device's use
	once    sync.Once
}

func (d *Device) addPendingUse(u *pendingUse) error {
	if !d.enter() {
		return errDeviceClosed
	}
	defer d.leave()
	d.pendingUses.Store(u, nil)
	// A worker would go on to spin, with the reader that it has woken queued behind it.
	u.event.Notify(func(err error) { go d.endPendingUse(u, err) })
	return nil
}

func (d *Device) endPendingUse(u *pendingUse, err error) {
	if u.deliver != nil {
		u.once.Do(func() {
			(*Event)(u.event).traceResume()
			u.deliver(err)
		})
	}
	d.pendingUses.Delete(u)
}

// endPendingUses is the first step of Close. A Read that is still pending once the
// device has drained is behind work held on the host, which Close is about to drop.
func (d *Device) endPendingUses() {
	d.inner.Drain()
	for key := range d.pendingUses.Range {
		u := key.(*pendingUse)
		if u.deliver == nil {
			d.endPendingUse(u, u.event.Wait(context.Background()))
		} else if ready, err := u.event.Poll(); ready {
			d.endPendingUse(u, err)
		} else {
			d.endPendingUse(u, errDeviceClosed)
		}
	}
}
