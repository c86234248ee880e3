package device

import (
	"fmt"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/trace"
)

const cacheLine = 64

// Config is the shape of a launch.
type Config struct {
	Grid, Block driver.Dim
	Cluster     driver.Dim // all zero for no cluster
	SharedBytes uint32     // dynamic shared memory
	Cooperative bool
}

// Launch queues a kernel, whose arguments are packed as [Kernel.Params] says. It
// copies c and args, and does not wait for the device.
func (s *Stream) Launch(k *Kernel, c *Config, args []byte) error {
	f := k.function
	s.mu.Lock()
	if !s.plain || f.dev != s.dev || len(args) != f.argBytes || !f.ordinary(c) || k.module.closed.Load() {
		return s.launchChecked(k, c, args, nil)
	}
	s.describe(f, c, args)
	err := s.dev.ctx.Launch(&s.launch, s.ds.handle)
	if err == nil && f != s.lastKernel {
		s.lastKernel = f
		s.ds.launched(f)
	}
	s.mu.Unlock()
	if err != nil {
		return s.LaunchFailed(k, c, err)
	}
	return nil
}

// LaunchParams is Launch with a C array that points to each argument.
func (s *Stream) LaunchParams(k *Kernel, c *Config, params unsafe.Pointer) error {
	if params == nil {
		return s.Launch(k, c, nil)
	}
	s.mu.Lock()
	return s.launchChecked(k, c, nil, params)
}

// describe fills in s.launch, which unlike a local needs no allocation to pass on.
func (s *Stream) describe(f *function, c *Config, args []byte) {
	l := &s.launch
	l.Function, l.Packed = f.handle, append(l.Packed[:0], args...)
	l.Grid = c.Grid
	l.Block = c.Block
	l.Cluster = c.Cluster
	l.SharedBytes, l.Cooperative = c.SharedBytes, c.Cooperative
}

// launchChecked is entered with s.mu taken, and releases it.
func (s *Stream) launchChecked(k *Kernel, c *Config, args []byte, params unsafe.Pointer) error {
	defer s.mu.Unlock()
	s.interrupt()
	if err := s.usable(); err != nil {
		return err
	}
	f, err := k.on(s.dev)
	if err == nil {
		err = f.admit(c)
	}
	if err == nil && params == nil && len(args) != f.argBytes {
		err = driver.ErrInvalidValue.Errorf("its %d parameters take %d bytes, but %d were given", len(f.Params), f.argBytes, len(args))
	}
	if err != nil {
		return s.LaunchFailed(k, c, err)
	}
	if len(s.held) > 0 {
		s.holdLaunch(k, f, *c, f.pack(args, params))
		return nil
	}
	if err := s.issueLaunch(k, f, c, args, params); err != nil {
		return err
	}
	s.plain, s.lastKernel = !trace.On(), f
	return nil
}

func (s *Stream) holdLaunch(k *Kernel, f *function, c Config, args []byte) {
	s.hold(step{work: func() error { return s.issueLaunch(k, f, &c, args, nil) }})
}

func (s *Stream) issueLaunch(k *Kernel, f *function, c *Config, args []byte, params unsafe.Pointer) error {
	if err := s.begin(); err != nil {
		return err
	}
	if len(args) > cap(s.launch.Packed) {
		// Whole cache lines, so that streams on different threads share none.
		s.launch.Packed = make([]byte, 0, (len(args)+cacheLine-1)&^(cacheLine-1))
	}
	s.describe(f, c, args)
	span := s.beginSpan(f.name)
	s.launch.Params = params
	err := s.dev.ctx.Launch(&s.launch, s.ds.handle)
	s.launch.Params = nil
	if err == nil {
		s.ds.launched(f)
	}
	s.endSpan(span)
	if err != nil {
		return s.LaunchFailed(k, c, err)
	}
	return nil
}

// pack returns a copy of the arguments that outlives the call.
func (f *function) pack(args []byte, params unsafe.Pointer) []byte {
	packed := make([]byte, f.argBytes)
	if params == nil {
		copy(packed, args)
		return packed
	}
	for i, value := range unsafe.Slice((**byte)(params), len(f.Params)) {
		copy(packed[f.Params[i].Offset:], unsafe.Slice(value, f.Params[i].Size))
	}
	return packed
}

// LaunchFailed turns the error of a launch, also of one made under a lease, into
// one that names the kernel and its shape.
func (s *Stream) LaunchFailed(k *Kernel, c *Config, err error) error {
	shape := fmt.Sprintf("grid %s, block %s", spell(c.Grid), spell(c.Block))
	if c.Cluster != (driver.Dim{}) {
		shape += ", cluster " + spell(c.Cluster)
	}
	return s.dev.explain(err, "launching kernel %s (%s)", k.name, shape)
}

func spell(d driver.Dim) string { return fmt.Sprintf("%dx%dx%d", d.X, d.Y, d.Z) }
