package device

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/trace"
)

const cacheLine = 64

// Launch queues a kernel, whose arguments are packed as [module.Function.Params] says. It
// copies c and args, and waits for the device only while the driver's queue is full.
func (s *Stream) Launch(k *module.Kernel, c *module.Shape, args []byte) error {
	f := k.Function
	s.mu.Lock()
	if ds := s.ds; s.plain && k.AtHome(&s.dev.modules) && len(args) == f.ArgBytes() && ds.entries < ds.checkAt && f.OptedIn(c) {
		s.describe(f, c, args)
		// A launch that the driver refuses is made again below, to learn the reason.
		if s.dev.ctx.Launch(&s.launch, ds.handle) == nil {
			if ds.entries++; f != s.lastKernel {
				s.lastKernel = f
				ds.launched(f)
			}
			s.mu.Unlock()
			return nil
		}
	}
	for {
		wait, err := s.launchChecked(k, c, args, nil)
		if wait == nil {
			return err
		}
		block(wait)
		s.mu.Lock()
	}
}

// TryLaunch is the form of Launch that does not block. If params is not nil, it is a C
// array that points to each argument, in place of args.
func (s *Stream) TryLaunch(k *module.Kernel, c *module.Shape, args []byte, params unsafe.Pointer) (async.Awaitable, error) {
	s.mu.Lock()
	return s.launchChecked(k, c, args, params)
}

// describe fills in s.launch, which unlike a local needs no allocation to pass on.
func (s *Stream) describe(f *module.Function, c *module.Shape, args []byte) {
	l := &s.launch
	l.Function, l.Packed = f.Handle(), append(l.Packed[:0], args...)
	l.Grid = c.Grid
	l.Block = c.Block
	l.Cluster = c.Cluster
	l.SharedBytes, l.Cooperative = c.SharedBytes, c.Cooperative
}

// launchChecked is entered with s.mu taken, and releases it.
func (s *Stream) launchChecked(k *module.Kernel, c *module.Shape, args []byte, params unsafe.Pointer) (async.Awaitable, error) {
	defer s.mu.Unlock()
	s.interrupt()
	if err := s.usable(); err != nil {
		return nil, err
	}
	f, err := k.On(&s.dev.modules)
	// As on the plain path, another launch of the same kernel is left to the driver to check.
	if err == nil && (f != s.lastKernel || !f.OptedIn(c) || len(s.held) > 0) {
		err = f.Admit(c)
	}
	if err == nil && params == nil && len(args) != f.ArgBytes() {
		err = driver.ErrInvalidValue.Errorf("its %d parameters take %d bytes, but %d were given", len(f.Params()), f.ArgBytes(), len(args))
	}
	if err != nil {
		return nil, s.launchFailed(k, c, err)
	}
	if len(s.held) > 0 {
		s.holdLaunch(k, f, *c, f.Pack(args, params))
		return nil, nil
	}
	if s.ds == nil || s.ds.entries >= s.ds.checkAt {
		if full, err := s.prepare(false); full != nil || err != nil {
			return full.orNil(), err
		}
	}
	if err := s.issueLaunch(k, f, c, args, params); err != nil {
		return nil, err
	}
	s.plain, s.lastKernel = !trace.On(), f
	return nil, nil
}

func (s *Stream) holdLaunch(k *module.Kernel, f *module.Function, c module.Shape, args []byte) {
	s.hold(step{work: func() error { return s.issueLaunch(k, f, &c, args, nil) }})
}

func (s *Stream) issueLaunch(k *module.Kernel, f *module.Function, c *module.Shape, args []byte, params unsafe.Pointer) error {
	if err := s.begin(); err != nil {
		return err
	}
	if len(args) > cap(s.launch.Packed) {
		// Whole cache lines, so that streams on different threads share none.
		s.launch.Packed = make([]byte, 0, (len(args)+cacheLine-1)&^(cacheLine-1))
	}
	s.describe(f, c, args)
	s.ds.entries++
	var span *Event
	if trace.On() {
		span = s.beginSpan(f.Name(), launchDetails(k, c)...)
	}
	s.launch.Params = params
	err := s.dev.ctx.Launch(&s.launch, s.ds.handle)
	s.launch.Params = nil
	if err == nil {
		s.ds.launched(f)
	}
	s.endSpan(span)
	if err != nil {
		if !driver.CodeOf(err).Sticky() {
			err = cmp.Or(f.Admit(c), err) // Ours says which limit it is.
		}
		return s.launchFailed(k, c, err)
	}
	return nil
}

// launchFailed turns the error of a launch into one that names the kernel and its shape.
func (s *Stream) launchFailed(k *module.Kernel, c *module.Shape, err error) error {
	shape := fmt.Sprintf("grid %s, block %s", spell(c.Grid), spell(c.Block))
	if c.Cluster != (driver.Dim{}) {
		shape += ", cluster " + spell(c.Cluster)
	}
	return s.dev.health.Explain(err, "launching kernel %s (%s)", k.Name(), shape)
}

func spell(d driver.Dim) string { return fmt.Sprintf("%dx%dx%d", d.X, d.Y, d.Z) }
