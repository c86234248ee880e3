package device

import (
	"cmp"
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device/health"
	"github.com/cuasync/cuasync/internal/device/poll"
	"github.com/cuasync/cuasync/internal/device/timeline"
	"github.com/cuasync/cuasync/internal/driver"
)

// Event is a position in a stream, and an [async.Awaitable] that completes when
// the work before it has. It needs no closing.
//
// An event is held on the host, then placed in a driver stream, then passed by the device,
// then complete. It skips the steps that do not apply.
type Event struct {
	done async.Token
	dev  *Device
	// placed is nil unless the event began as held. The fields below it are set by
	// the time that it completes.
	placed *async.Token
	timed  bool
	// private says that only the trace knows of the event, so it need not complete.
	private bool
	// streamErr is the error of a stream that had failed before this position.
	streamErr error
	// remote are earlier events on other devices. A wait on the device carries their
	// order but not their failure. They are dropped on completion; crosses stays.
	remote  []*Event
	crosses bool
	// doubt is the error of an event that has failed although its work may still be running.
	doubt error
	// capture is the graph that the event is a position in, if any.
	capture *Capture

	ds     atomic.Pointer[driverStream]
	entry  uint64      // its place there
	wanted atomic.Bool // someone waits, so the driver stream must be polled

	// The driver stream's lock guards these.
	handle          driver.Event
	watched, passed bool
	traced          *timeline.Mark // nil without a trace
}

func (d *Device) completedEvent(err error) *Event {
	e := &Event{dev: d}
	e.done.Complete(err)
	return e
}

type eventWrapper interface{ DeviceEvent() *Event }

// DeviceEvent returns e. [Stream.After] looks for this method, so that a type
// which wraps an event still gets a wait on the device.
func (e *Event) DeviceEvent() *Event { return e }

// Poll implements [async.Awaitable]. It asks the driver, and does not block.
func (e *Event) Poll() (ready bool, err error) {
	if ready, err = e.done.Poll(); ready {
		return true, err
	}
	if ds := e.ds.Load(); ds != nil {
		ds.poll(false)
	}
	return e.done.Poll()
}

// Wait implements [async.Awaitable]. Device printf is flushed when it returns.
func (e *Event) Wait(ctx context.Context) error {
	if e.spin(runtime.Gosched) {
		_, err := e.done.Poll()
		return err
	}
	e.watch()
	return e.done.Wait(ctx)
}

// Spin polls for as long as a small kernel takes, and reports whether the event has
// completed. It is for a caller that would otherwise park.
func (e *Event) Spin() bool { return e.spin(poll.Yield) }

// spin gives up at once where others already wait, as they would all spin in turn.
func (e *Event) spin(yield func()) bool {
	ready := e.ready()
	if ds := e.ds.Load(); ready || ds == nil || ds.polled.Load() {
		return ready
	}
	for start := time.Now(); !ready && time.Since(start) < waiterSpin; ready = e.ready() {
		yield()
	}
	return ready
}

// orNil keeps a nil event from becoming an interface that is not nil.
func (e *Event) orNil() async.Awaitable {
	if e == nil {
		return nil
	}
	return e
}

// OnReady implements [async.Awaitable].
func (e *Event) OnReady(f func(error)) {
	e.done.OnReady(f)
	e.watch()
}

// Done returns a channel that is closed on completion.
func (e *Event) Done() <-chan struct{} {
	done := e.done.Done()
	if !e.ready() {
		e.watch()
	}
	return done
}

// Notify is OnReady without the trip through a worker. The function may run under
// this package's locks, so it must be brief and must not call the package.
func (e *Event) Notify(f func(error)) {
	async.Notify(&e.done, f)
	e.watch()
}

func (e *Event) watch() {
	e.wanted.Store(true)
	if ds := e.ds.Load(); ds != nil {
		ds.watch(e)
	}
}

func (e *Event) ready() bool {
	ready, _ := e.Poll()
	return ready
}

// succeeded reports what is known without asking the driver.
func (e *Event) succeeded() bool {
	ready, err := e.done.Poll()
	return ready && err == nil
}

// failed is the counterpart of succeeded.
func (e *Event) failed() bool {
	_, err := e.done.Poll()
	return err != nil
}

// finish completes the event, whose own device has nothing more to do for it.
func (e *Event) finish(err error) {
	if e.private {
		return
	}
	remote := e.remote
	e.remote = nil
	if err = cmp.Or(e.streamErr, err); err != nil || all(remote, (*Event).succeeded) {
		e.done.Complete(err)
		return
	}
	e.dev.joining.Add(1)
	go func() {
		defer e.dev.joining.Add(-1)
		for _, earlier := range remote {
			if err := earlier.Wait(context.Background()); err != nil {
				e.done.Complete(health.DependencyFailed(err))
				return
			}
		}
		e.done.Complete(nil)
	}()
}

func all(events []*Event, test func(*Event) bool) bool {
	for _, e := range events {
		if !test(e) {
			return false
		}
	}
	return true
}
