// Package sparse puts sparse products on streams. On a GPU it hands them to cuSPARSE
// and cuSPARSELt. On the emulator, and over the emulated driver, it has them computed
// on the host.
package sparse

import (
	"fmt"
	"sync"

	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/cusparse"
	"github.com/cuasync/cuasync/internal/driver/sparse"
)

// Libraries has the [sparse.Library] of each device. The zero value is ready, and
// goroutines may share it.
type Libraries struct {
	mu   sync.Mutex
	open map[*device.Device]sparse.Library
}

// For returns a device's library.
func (l *Libraries) For(d *device.Device) sparse.Library {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open == nil {
		l.open = map[*device.Device]sparse.Library{}
	}
	if l.open[d] == nil {
		if e, ok := d.Context().(sparse.Emulator); ok && e.EmulatesSparse() {
			l.open[d] = &emulated{e, d.Context()}
		} else {
			l.open[d] = cusparse.New(d.Context().(cusparse.Context))
		}
	}
	return l.open[d]
}

// Close gives back what every library holds.
func (l *Libraries) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, library := range l.open {
		library.Close()
	}
	clear(l.open)
}

// Forget gives back what the library of a device holds, before the device is closed.
func (l *Libraries) Forget(d *device.Device) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if library := l.open[d]; library != nil {
		library.Close()
		delete(l.open, d)
	}
}

// BufferSizes returns the bytes that an operation needs in each of its buffers.
func (l *Libraries) BufferSizes(d *device.Device, o sparse.Operation) (bytes [3]uint64, err error) {
	if err = o.Check(); err == nil {
		bytes, err = l.For(d).BufferSizes(&o)
	}
	return bytes, named(o.Kind, err)
}

// Run queues any operation but an SpGEMM. It does not block.
func (l *Libraries) Run(s *device.Stream, o sparse.Operation) error {
	if err := o.Check(); err != nil {
		return named(o.Kind, err)
	}
	return s.Call(o.Kind.String(), func(on driver.Stream) error { return l.For(s.Device()).Run(&o, on) })
}

func named(kind sparse.Kind, err error) error {
	if err != nil {
		return fmt.Errorf("%v: %w", kind, err)
	}
	return nil
}

// Step is one of the calls of a [sparse.Product].
type Step int

// The steps, in their order.
const (
	Estimate Step = iota
	Compute
	Copy
)

// Product is an SpGEMM. The zero value has not begun. Goroutines may share it.
type Product struct {
	mu      sync.Mutex
	device  *device.Device
	product sparse.Product
	next    Step // the last step that may be taken
}

// Step takes a step on a stream that the caller has just synchronized, and may wait
// for that step's own work. It returns the bytes that the step needs at o.Workspace,
// and the entries of the result: those of o.C, until that has been computed.
func (p *Product) Step(l *Libraries, s *device.Stream, step Step, o sparse.Operation, bytes uint64) (needed uint64, entries int64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.device != s.Device() {
		p.close()
		p.device, p.product = s.Device(), l.For(s.Device()).NewProduct()
	}
	if bytes == 0 {
		o.Workspace = 0
	}
	if err = o.Check(); err == nil && step > p.next {
		err = driver.ErrIllegalState.Errorf("%s must first be called with a buffer", [...]string{"its work estimation", "its compute step"}[p.next])
	}
	if err != nil {
		return 0, o.C.Entries, named(o.Kind, err)
	}
	err = s.CallNow(o.Kind.String(), func(on driver.Stream) (err error) {
		switch step {
		case Estimate:
			needed, err = p.product.Estimate(&o, bytes, on)
		case Compute:
			needed, err = p.product.Compute(&o, bytes, on)
		default:
			err = p.product.Copy(&o, on)
		}
		return err
	})
	switch {
	case err != nil:
		return 0, o.C.Entries, err
	case step != Copy && o.Workspace == 0 && needed > 0:
		p.next = step
	default:
		p.next = min(step+1, Copy)
	}
	if p.next == Copy {
		return needed, p.product.Entries(), nil
	}
	return needed, o.C.Entries, nil
}

// Close gives back what the library holds for the product.
func (p *Product) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.close()
}

func (p *Product) close() {
	if p.product != nil {
		p.product.Close()
	}
	p.device, p.product, p.next = nil, nil, Estimate
}
