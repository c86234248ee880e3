package cuda

import (
	"maps"
	"slices"
	"sync"

	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/driver"
)

// Graph is work that [Stream.Capture] has recorded, and that [Stream.LaunchGraph] queues in
// one cheap call. Until it is closed it keeps the buffers and modules that it names alive,
// even if the program frees or closes them.
type Graph struct {
	inner  *device.Graph
	device *Device

	mu      sync.RWMutex // a launch must not meet resources that an update has let go
	held    []*resource
	foreign []*resource // those of other devices
	closed  bool
}

// Capture calls f with a new stream, and records the launches, copies and fills that f
// queues there, without running them. s only supplies the device: its own work is not
// affected. If f returns an error, so does Capture, and there is no graph.
//
// [Stream.Fork] starts a branch, and Record and After order the branches. A launch of the
// graph ends when all its branches have. These streams and their events are valid only
// inside f. They cannot Read, Synchronize, or wait for unfinished work outside the graph.
//
// A Write records the values that it was given. A buffer that is allocated and freed
// inside f lives as long as the graph.
func (s *Stream) Capture(f func(*Stream) error) (*Graph, error) {
	if s.capture != nil {
		return nil, notInGraph("capture another")
	}
	g := &Graph{device: s.device}
	err := g.record(f, func(body func(*device.Stream) error) (err error) {
		g.inner, err = s.device.inner.Capture(body)
		return err
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}

// Update records f as [Stream.Capture] does, to give later launches of the graph new
// arguments, shapes and addresses; those already queued keep the old ones. It is cheaper
// than a new Capture. If f queues a different sequence of operations, the error is
// [ErrGraphUpdate]. After any error the graph is as it was. On a GPU it needs a driver for
// CUDA 12.0 or later.
func (g *Graph) Update(f func(*Stream) error) error { return g.record(f, g.inner.Update) }

// LaunchGraph queues the graph's work. The stream must be of the graph's device.
func (s *Stream) LaunchGraph(g *Graph) error {
	switch {
	case g == nil:
		return invalid("the graph is nil")
	case s.capture != nil:
		return notInGraph("launch another")
	case g.device != s.device:
		return invalid("the graph was captured on another device")
	}
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.closed {
		return closedError("graph")
	}
	return s.run(func() error { return s.inner.LaunchGraph(g.inner) }, g.foreign)
}

// Close returns at once, and queued launches still complete. It may be repeated.
func (g *Graph) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil
	}
	g.closed = true
	defer g.replace(nil)
	return g.device.release(g.inner.Close)
}

// record passes f through one of the device's two ways to capture, and then holds
// the resources that it named. Neither the device nor the graph is locked while f
// runs, since it may use or close them.
func (g *Graph) record(f func(*Stream) error, through func(func(*device.Stream) error) error) error {
	d := g.device
	if !d.enter() {
		return errDeviceClosed
	}
	c, entered, locked := &capture{held: map[*resource]bool{}}, true, false
	defer func() { // also when f panics
		if locked {
			g.mu.Unlock()
		}
		dropAll(c.end())
		if entered {
			d.leave()
		}
	}()
	err := through(func(inner *device.Stream) error {
		d.leave()
		entered = false
		if err := f(&Stream{inner: inner, device: d, capture: c}); err != nil {
			return err
		}
		if entered = d.enter(); !entered {
			return errDeviceClosed
		}
		g.mu.Lock()
		locked = true
		return nil
	})
	if err == nil {
		g.replace(c.end())
	}
	return err
}

func (g *Graph) replace(held []*resource) {
	dropAll(g.held)
	g.held = held
	g.foreign = slices.DeleteFunc(slices.Clone(held), func(r *resource) bool { return r.device == g.device })
}

func dropAll(resources []*resource) {
	for _, r := range resources {
		_ = r.drop() // Device.Close reports a release that fails.
	}
}

// capture collects the resources that a graph names while it is recorded.
type capture struct {
	mu   sync.Mutex
	held map[*resource]bool // nil once ended
}

func (c *capture) hold(r *resource) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held == nil {
		return closedError("capturing stream")
	}
	if c.held[r] {
		return nil
	}
	if err := r.hold(); err != nil {
		return err
	}
	c.held[r] = true
	return nil
}

// end hands over the holds.
func (c *capture) end() []*resource {
	c.mu.Lock()
	defer c.mu.Unlock()
	held := slices.Collect(maps.Keys(c.held))
	c.held = nil
	return held
}

func notInGraph(what string) error {
	return driver.ErrStreamCaptureUnsupported.Errorf("a graph cannot %s", what)
}
