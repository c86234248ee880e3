package device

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

// Err returns the device's fault if one has been noticed, or its closing.
func (d *Device) Err() error { return load(&d.failure) }

func load(p *atomic.Pointer[error]) error {
	if err := p.Load(); err != nil {
		return *err
	}
	return nil
}

// check looks at the result of a driver call, since any call may bring the news
// of a fault. The caller must hold no driver stream's lock.
func (d *Device) check(err error) error {
	if err != nil && driver.CodeOf(err).Sticky() {
		return d.fail(err)
	}
	return err
}

// explain is check with the operation named, unless there is a fault, which earlier
// work caused and which may have caused this error.
func (d *Device) explain(err error, format string, args ...any) error {
	if driver.CodeOf(err).Sticky() || d.Err() != nil {
		return d.fail(err)
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}

// ends reports whether an error of a query or a record leaves the device of no use.
func (d *Device) ends(err error) bool {
	code := driver.CodeOf(err)
	return code.Sticky() || code == driver.ErrDeinitialized || code == driver.ErrContextIsDestroyed || d.Err() != nil
}

// inDoubt describes any other, after which work may or may not have finished.
func (d *Device) inDoubt(err error) error {
	err = fmt.Errorf("asking whether work on device %d has finished: %w", d.ordinal, err)
	d.keep(err)
	return err
}

// keep remembers a failure that has no caller to return to.
func (d *Device) keep(err error) {
	if err != nil && !driver.CodeOf(err).Sticky() {
		d.lost.CompareAndSwap(nil, new(err))
	}
}

// fail ends the device's use with a fault, and returns the error that came first.
func (d *Device) fail(cause error) error {
	if d.Err() == nil {
		d.stop(&Fault{Device: d.ordinal, Kernels: d.unfinishedKernels(), Err: cause})
	}
	return d.Err()
}

// stop fails every pending event. Whoever adds one looks at d.Err afterwards, so
// none is missed.
func (d *Device) stop(err error) {
	if !d.failure.CompareAndSwap(nil, &err) {
		return
	}
	for _, ds := range d.pool.list() {
		ds.mu.Lock()
		ds.pass(len(ds.marks), err)
		ds.mu.Unlock()
	}
	if d.held.len() > 0 {
		go releaseHeld(d)
	}
}

func (d *Device) unfinishedKernels() []string {
	var names []string
	for _, ds := range d.pool.list() {
		// Taking the lock ends a lease, which tells of the launches made under it.
		if s := ds.owner.Load(); s != nil && s.tryLock() {
			s.mu.Unlock()
		}
		names = append(names, ds.kernelNames()...)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return names[:min(len(names), fewKernels)]
}

func dependencyFailed(cause error) error {
	if errors.Is(cause, ErrDependency) {
		return cause // A long chain must not make a long message.
	}
	return fmt.Errorf("%w: %w", ErrDependency, cause)
}
