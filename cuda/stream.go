package cuda

import (
	"context"
	"time"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/trace"
)

// Stream is a queue of work on one device. Its operations run in order, and may
// overlap those of other streams. A call that queues work normally returns before the
// work runs. It waits for the device if the driver's queue is full, which takes about
// a thousand unfinished operations on a GPU, and in the cases that [Buffer.CopyFrom],
// [Buffer.Write] and [AllocPinned] describe.
type Stream struct {
	inner   *device.Stream
	device  *Device
	capture *capture // set on the stream that Capture hands to its function, and on its forks
}

// NewStream makes a stream, which is cheap: the driver's streams are pooled.
func (d *Device) NewStream() *Stream { return &Stream{inner: d.inner.NewStream(), device: d} }

// Fork returns a new stream whose work follows that of s so far. Inside
// [Stream.Capture] it records a branch of the same graph.
func (s *Stream) Fork() (*Stream, error) {
	inner, err := s.inner.Fork()
	if err != nil {
		return nil, err
	}
	return &Stream{inner: inner, device: s.device, capture: s.capture}, nil
}

// Device is the device that runs the stream's work.
func (s *Stream) Device() *Device { return s.device }

// After makes later work on the stream wait for deps, and does not block. An
// [Event], of this device or another, is awaited by the device itself; for
// anything else the work is held on the host.
//
// If a dependency fails, the stream's later work is dropped and the stream fails
// for good, with an error that matches both [ErrDependency] and the cause.
func (s *Stream) After(deps ...async.Awaitable) error {
	inner := make([]async.Awaitable, len(deps))
	for i, dep := range deps {
		event, isEvent := dep.(*Event)
		switch {
		case dep == nil || isEvent && event == nil:
			return invalid("dependency %d is nil", i)
		case isEvent:
			inner[i] = event.inner()
		default:
			inner[i] = dep
		}
	}
	return s.inner.After(inner...)
}

// Record returns an event that is ready when the stream's work so far is done,
// and that fails if that work does or if the stream is closed.
func (s *Stream) Record() *Event { return (*Event)(s.inner.Record()) }

// RecordTimed is like Record, but the event also notes the time, for
// [Event.Since]. That costs the device a little more.
func (s *Stream) RecordTimed() *Event { return (*Event)(s.inner.RecordTimed()) }

// Synchronize blocks until the stream's work so far is done, or ctx is. It also
// flushes the kernels' printf.
func (s *Stream) Synchronize(ctx context.Context) error {
	if trace.On() {
		return s.Record().Wait(ctx) // The event knows where the arrow starts.
	}
	return s.inner.Synchronize(ctx)
}

// Close returns at once, and the queued work still completes.
func (s *Stream) Close() error { return s.inner.Close() }

// Event is a position in a stream, as an [async.Awaitable]. It needs no closing.
// Only a Stream makes one: the zero value is not usable.
type Event device.Event

var _ async.Awaitable = (*Event)(nil)

func (e *Event) inner() *device.Event { return (*device.Event)(e) }

// Poll reports, without blocking, whether the work is over, and its error if so.
func (e *Event) Poll() (ready bool, err error) { return e.inner().Poll() }

// Wait blocks until the work is over or ctx is done. The work goes on regardless.
func (e *Event) Wait(ctx context.Context) error {
	err := e.inner().Wait(ctx)
	e.traceResume()
	return err
}

// Done returns a channel that is closed when the work is over, for use in a select.
// [Event.Poll] then gives its error.
func (e *Event) Done() <-chan struct{} { return e.inner().Done() }

// OnReady queues f on a worker once the work is over.
func (e *Event) OnReady(f func(error)) {
	if !trace.On() {
		e.inner().OnReady(f)
		return
	}
	e.inner().OnReady(func(err error) {
		e.traceResume()
		f(err)
	})
}

// Since is the time that passed on the device from start to e. Both must come
// from [Stream.RecordTimed] on one device, and be ready.
func (e *Event) Since(start *Event) (time.Duration, error) {
	return device.Elapsed(start.inner(), e.inner())
}
