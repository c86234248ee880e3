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
// work runs. It waits for the device if the stream is full, which takes about 900
// unfinished operations on a GPU, and in the cases that [Buffer.CopyFrom], [Buffer.Write],
// [Buffer.Read] and [Alloc] describe.
//
// While it has work, a stream uses one of the device's 32 driver streams, which are real
// CUstreams. When all are busy, further streams queue behind them. So overlap is not
// promised, and a kernel must not wait for one on another stream.
type Stream struct {
	inner   *device.Stream
	device  *Device
	capture *capture // set on the stream that Capture hands to its function, and on its forks
}

// NewStream makes a stream, which is cheap: the driver's streams are pooled.
func (d *Device) NewStream() *Stream { return &Stream{inner: d.inner.NewStream(), device: d} }

// NewPriorityStream makes a stream whose kernels a GPU starts ahead of those that wait
// with a lesser priority. It does not interrupt running blocks, and promises no order.
// As in CUDA, lower numbers are more urgent: they run from 0, which NewStream gives, down
// to [Device.GreatestPriority]. The emulator accepts priorities and ignores them.
//
// The streams of each priority share four driver streams. The first call for a priority
// makes those, and on a GPU that may wait for a running kernel.
func (d *Device) NewPriorityStream(priority int) (*Stream, error) {
	if !d.enter() {
		return nil, errDeviceClosed
	}
	defer d.leave()
	inner, err := d.inner.NewPriorityStream(priority)
	if err != nil {
		return nil, err
	}
	return &Stream{inner: inner, device: d}, nil
}

// GreatestPriority is the most urgent priority that a stream can have, such as -5.
func (d *Device) GreatestPriority() (int, error) {
	if !d.enter() {
		return 0, errDeviceClosed
	}
	defer d.leave()
	return d.inner.GreatestPriority()
}

// Priority is the priority that the stream was made with.
func (s *Stream) Priority() int { return s.inner.Priority() }

// Fork returns a new stream of the same priority, whose work follows that of s so far.
// Inside [Stream.Capture] it records a branch of the same graph.
func (s *Stream) Fork() (*Stream, error) {
	inner, err := s.inner.Fork()
	if err != nil {
		return nil, err
	}
	return &Stream{inner: inner, device: s.device, capture: s.capture}, nil
}

// Device is the device that runs the stream's work.
func (s *Stream) Device() *Device { return s.device }

// After makes later work on the stream wait for deps, and does not block. The device
// itself waits for an [Event], even one of another device. It cannot wait for anything
// else, so then the later work is held on the host, and submitted when deps are complete.
//
// If a dependency fails, the stream drops its later work up to the next
// [Stream.Recover]. That work's events fail, and calls that would add to it are refused,
// with an error that matches both [ErrDependency] and the cause.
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

// Recover limits the reach of a failed dependency. If something given to [Stream.After]
// before this point has failed, or fails later, the work between the two is dropped,
// waits included, and the work after this point runs as usual. It does not block, and
// does nothing to a stream that has not failed.
//
// Recover does not undo a fault: if the stream's own device has one, Recover returns it. A
// fault of another device, whose event the stream has waited for, counts as a failed
// dependency. But only a Recover that is called after that event has failed ends it.
func (s *Stream) Recover() error { return s.inner.Recover() }

// Record returns an event that is ready when the stream's work so far is done,
// and that fails if that work does or if the stream was already closed. It does not wait
// for the work.
func (s *Stream) Record() *Event { return (*Event)(s.inner.Record()) }

// RecordTimed is like Record, but the event also notes the time, for
// [Event.Since]. That costs the device a little more.
func (s *Stream) RecordTimed() *Event { return (*Event)(s.inner.RecordTimed()) }

// Synchronize blocks until the stream's work so far is done, and returns its error. If ctx
// is done first, it returns the context's error and the work goes on. It also flushes the
// kernels' printf.
func (s *Stream) Synchronize(ctx context.Context) error {
	if trace.On() {
		return s.Record().Wait(ctx) // The event knows where the arrow starts.
	}
	return s.inner.Synchronize(ctx)
}

// Close refuses later work. It returns at once, and the queued work still completes.
// Buffers that were allocated on the stream stay valid. Close may be repeated.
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
// from [Stream.RecordTimed] on one device. Since does not block: while either is
// pending, the error is [ErrNotReady].
func (e *Event) Since(start *Event) (time.Duration, error) {
	return device.Elapsed(start.inner(), e.inner())
}
