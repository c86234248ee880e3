// Package health decides what a driver error means for a device, and remembers the errors
// that have no caller to return to.
//
// Most errors belong to the call that got them, and leave the device usable. A sticky error
// comes from earlier work on the device, may be returned by any call, and ends the device's use.
package health

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
)

var (
	// ErrClosed is the error for using a closed device, stream, module or graph.
	ErrClosed = errors.New("closed")
	// ErrDependency is the error of work that follows a failed dependency. The
	// dependency's own error is wrapped beside it.
	ErrDependency = errors.New("a dependency failed")
)

// Fault is an asynchronous error after which a device is of no more use.
type Fault struct {
	Device int
	// Kernels names those that were not known to have finished. A GPU does not say
	// which one is to blame; the emulator does, in Err.
	Kernels []string
	Err     error
}

func (f *Fault) Error() string {
	text := fmt.Sprintf("device %d failed: %v", f.Device, f.Err)
	blamed := func(name string) bool { return strings.Contains(text, "kernel "+name+",") }
	switch {
	case len(f.Kernels) == 0 || slices.ContainsFunc(f.Kernels, blamed):
		return text
	case len(f.Kernels) == 1:
		return text + "; the unfinished kernel was " + f.Kernels[0]
	default:
		return text + "; the unfinished kernels include " + strings.Join(f.Kernels, ", ")
	}
}

func (f *Fault) Unwrap() error { return f.Err }

// Device is what a [State] needs of the device that it describes.
type Device interface {
	Ordinal() int
	// UnfinishedKernels names the kernels that a fault may have come from.
	UnfinishedKernels() []string
	// FailPending is called once, when Err has begun to return err.
	FailPending(err error)
}

// State says whether a device can still be used. Goroutines may share it, after Init.
//
// The methods that may notice a fault call the [Device], so their callers must hold no
// driver stream's lock.
type State struct {
	device Device
	// ended is the *Fault or ErrClosed that ended the device's use.
	ended atomic.Pointer[error]
	// kept is the first error given to Keep.
	kept atomic.Pointer[error]
}

// Init ties the state to its device.
func (s *State) Init(d Device) { s.device = d }

// Err returns the device's fault if one has been noticed, or the error of its closing.
func (s *State) Err() error { return load(&s.ended) }

// Keep remembers the error, if any, of held work or of a deferred call, which has no caller
// to return to. A sticky one is left for the next call to meet.
func (s *State) Keep(err error) {
	if err != nil && !driver.CodeOf(err).Sticky() {
		s.kept.CompareAndSwap(nil, new(err))
	}
}

// Kept returns the first error that Keep has remembered.
func (s *State) Kept() error { return load(&s.kept) }

// ForgetKept makes room for the next such error.
func (s *State) ForgetKept() { s.kept.Store(nil) }

func load(p *atomic.Pointer[error]) error {
	if err := p.Load(); err != nil {
		return *err
	}
	return nil
}

// Check returns the result of a driver call, or the device's fault if that result is sticky.
func (s *State) Check(err error) error {
	if err != nil && driver.CodeOf(err).Sticky() {
		return s.Fail(err)
	}
	return err
}

// Explain puts the name of an operation before its error. If the device has a fault it returns
// that instead, since earlier work is then to blame.
func (s *State) Explain(err error, format string, args ...any) error {
	if driver.CodeOf(err).Sticky() || s.Err() != nil {
		return s.Fail(err)
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}

// Ends reports whether an error from querying or recording an event ends the device's use.
func (s *State) Ends(err error) bool {
	code := driver.CodeOf(err)
	return code.Sticky() || code == driver.ErrDeinitialized || code == driver.ErrContextIsDestroyed || s.Err() != nil
}

// InDoubt describes and keeps such an error that does not. The work before the event may
// still be running.
func (s *State) InDoubt(err error) error {
	err = fmt.Errorf("asking whether work on device %d has finished: %w", s.device.Ordinal(), err)
	s.Keep(err)
	return err
}

// Fail ends the device's use with a fault, unless it has ended, and returns Err.
func (s *State) Fail(cause error) error {
	if s.Err() == nil {
		s.Stop(&Fault{Device: s.device.Ordinal(), Kernels: s.device.UnfinishedKernels(), Err: cause})
	}
	return s.Err()
}

// Stop ends the device's use with err, unless it has ended.
func (s *State) Stop(err error) {
	if s.ended.CompareAndSwap(nil, &err) {
		s.device.FailPending(err)
	}
}

// DependencyFailed returns the error of work whose dependency has failed with cause.
func DependencyFailed(cause error) error {
	if errors.Is(cause, ErrDependency) {
		return cause // A long chain must not make a long message.
	}
	return fmt.Errorf("%w: %w", ErrDependency, cause)
}
