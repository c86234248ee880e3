package device

import (
	"fmt"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/trace"
)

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
	s.mu.Lock()
	if s.repeat != k || !s.config.equal(c) || len(args) != len(s.args) || k.module.closed.Load() {
		return s.launchNew(k, c, args, nil)
	}
	copy(s.args, args)
	if err := s.dev.ctx.Launch(&s.launch, s.lane.handle); err != nil {
		s.mu.Unlock()
		return s.LaunchFailed(k, c, err)
	}
	s.mu.Unlock()
	return nil
}

// LaunchParams is Launch with a C array that points to each argument.
func (s *Stream) LaunchParams(k *Kernel, c *Config, params unsafe.Pointer) error {
	if params == nil {
		return s.Launch(k, c, nil)
	}
	s.mu.Lock()
	return s.launchNew(k, c, nil, params)
}

// equal is written out because the compiler's == calls a routine.
func (c *Config) equal(o *Config) bool {
	return c.Grid == o.Grid && c.Block == o.Block && c.Cluster == o.Cluster &&
		c.SharedBytes == o.SharedBytes && c.Cooperative == o.Cooperative
}

// launchNew is entered with s.mu taken, and releases it.
func (s *Stream) launchNew(k *Kernel, c *Config, args []byte, params unsafe.Pointer) error {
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
	if params == nil && !trace.On() {
		s.repeat = k
	}
	return nil
}

func (s *Stream) holdLaunch(k *Kernel, f *function, c Config, args []byte) {
	s.hold(step{work: func() error { return s.issueLaunch(k, f, &c, args, nil) }})
}

func (s *Stream) issueLaunch(k *Kernel, f *function, c *Config, args []byte, params unsafe.Pointer) error {
	if err := s.begin(); err != nil {
		return err
	}
	s.config, s.args = *c, append(s.args[:0], args...)
	l := &s.launch
	l.Function, l.Grid, l.Block, l.Cluster = f.handle, c.Grid, c.Block, c.Cluster
	l.SharedBytes, l.Cooperative, l.Params, l.Packed = c.SharedBytes, c.Cooperative, params, s.args
	span := s.beginSpan(f.name)
	err := s.dev.ctx.Launch(l, s.lane.handle)
	l.Params = nil
	if err == nil {
		s.lane.launched(f)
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
