package device

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device/health"
	"github.com/cuasync/cuasync/internal/device/memory"
	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/driver"
)

var errGraphClosed = fmt.Errorf("the graph is %w", health.ErrClosed)

// Graph is captured work, ready to replay. The caller keeps the memory and modules
// that it names alive until it has closed or updated the graph.
type Graph struct {
	dev *Device

	mu sync.Mutex
	recording
	exec driver.GraphExec // zero when closed
	// promised says that a held stream has yet to launch exec as it is now.
	promised bool
}

// Capture records the launches, copies and fills that f makes on the stream that
// it is given and on its forks, without running them. They are closed afterwards.
func (d *Device) Capture(f func(*Stream) error) (*Graph, error) {
	r, err := d.capture(f)
	if err != nil {
		return nil, err
	}
	return d.instantiate(r)
}

func (d *Device) instantiate(r recording) (*Graph, error) {
	exec, err := d.ctx.Instantiate(r.graph)
	if err != nil {
		d.discard(r)
		return nil, d.health.Explain(err, "instantiating a graph")
	}
	g := &Graph{dev: d, recording: r, exec: exec}
	d.graphs.Add(g)
	return g, nil
}

// Update captures f, which must make the same sequence of operations, and gives
// its arguments to later launches. After an error the graph is as it was.
func (g *Graph) Update(f func(*Stream) error) error {
	d := g.dev
	r, err := d.capture(f)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if err = g.detach(); err == nil {
		err = d.ctx.UpdateGraph(g.exec, r.graph)
	}
	if err != nil {
		d.discard(r)
		return d.health.Explain(err, "updating a graph")
	}
	d.discard(g.recording)
	g.recording = r
	return nil
}

// detach leaves exec to the held launches that it was promised to, and takes a copy.
func (g *Graph) detach() error {
	if g.exec == 0 {
		return errGraphClosed
	}
	if !g.promised {
		return nil
	}
	exec, err := g.dev.ctx.Instantiate(g.graph)
	if err == nil {
		g.dev.destroyLater(g.exec)
		g.exec, g.promised = exec, false
	}
	return err
}

// LaunchGraph queues a graph of the stream's device. It blocks only while the driver's
// queue is full.
func (s *Stream) LaunchGraph(g *Graph) error {
	return untilDone(func() (async.Awaitable, error) { return s.TryLaunchGraph(g) })
}

// TryLaunchGraph is the form of LaunchGraph that does not block.
func (s *Stream) TryLaunchGraph(g *Graph) (async.Awaitable, error) {
	if g.dev != s.dev {
		return nil, driver.ErrInvalidContext.Errorf("the graph belongs to another device than the stream")
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	s.lock()
	defer s.mu.Unlock()
	if err := cmp.Or(s.observable("launch a graph"), s.usable()); err != nil {
		return nil, err
	}
	exec, kernels := g.exec, g.kernels
	switch {
	case exec == 0:
		return nil, errGraphClosed
	case len(s.held) > 0:
		g.promised = true
		s.hold(step{work: func() error { return s.issueGraph(exec, kernels) }})
		return nil, nil
	}
	if full, err := s.prepare(false); full != nil || err != nil {
		return full.orNil(), err
	}
	return nil, s.issueGraph(exec, kernels)
}

func (s *Stream) issueGraph(exec driver.GraphExec, kernels []*module.Function) error {
	return s.issue("graph", func() error {
		for _, f := range kernels {
			s.ds.launched(f)
		}
		return s.dev.ctx.LaunchGraph(exec, s.ds.handle)
	}, func(err error) error { return s.dev.health.Explain(err, "launching a graph") })
}

// Close returns at once, and launches made so far still run. Closing twice is harmless.
func (g *Graph) Close() error {
	g.dev.destroyLater(g.take())
	return nil
}

func (g *Graph) take() (exec driver.GraphExec) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.dev.graphs.Remove(g)
	g.dev.discard(g.recording)
	exec, g.exec, g.recording = g.exec, 0, recording{}
	return exec
}

func (d *Device) destroyLater(exec driver.GraphExec) {
	if exec != 0 {
		d.memory.Later(memory.All, func() error { return d.ctx.DestroyGraphExec(exec) })
	}
}

func (d *Device) closeGraphs() {
	for _, g := range d.graphs.List() {
		if exec := g.take(); exec != 0 {
			d.health.Keep(d.ctx.DestroyGraphExec(exec))
		}
	}
}
