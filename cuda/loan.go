package cuda

import (
	"context"
	"sync"

	"github.com/cuasync/cuasync/internal/device"
)

// loan is a use of a device's memory that Close must not cut short: by a Read that
// has yet to copy its result out, or by a stream of another device. It is settled
// exactly once, when its event is ready, and before the memory is released.
type loan struct {
	event   *device.Event
	deliver func(error) // nil for a loan to another device
	once    sync.Once
}

func (d *Device) lend(l *loan) error {
	if !d.enter() {
		return errDeviceClosed
	}
	defer d.leave()
	d.loans.Store(l, nil)
	l.event.OnReady(func(err error) { d.settle(l, err) })
	return nil
}

func (d *Device) settle(l *loan, err error) {
	if l.deliver != nil {
		l.once.Do(func() {
			(*Event)(l.event).traceResume()
			l.deliver(err)
		})
	}
	d.loans.Delete(l)
}

// recallLoans settles every loan. A read that is pending once the device has
// drained follows held work, which Close is about to drop.
func (d *Device) recallLoans() {
	d.inner.Drain()
	for key := range d.loans.Range {
		l := key.(*loan)
		if l.deliver == nil {
			d.settle(l, l.event.Wait(context.Background()))
		} else if ready, err := l.event.Poll(); ready {
			d.settle(l, err)
		} else {
			d.settle(l, errDeviceClosed)
		}
	}
}
