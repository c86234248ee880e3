package device

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/driver"
)

var errGraphClosed = fmt.Errorf("the graph is %w", ErrClosed)

// Graph is captured work, ready to replay. The caller keeps the memory and modules
// that it names alive until it has closed or updated the graph.
type Graph struct {
	dev *Device

	mu      sync.Mutex
	exec    driver.GraphExec // zero when closed
	kernels []*function
	// promised says that a held stream has yet to launch exec as it is now.
	promised bool
}

// Capture records the launches, copies and fills that f makes on the stream that
// it is given, without running them. That stream is closed afterwards.
func (d *Device) Capture(f func(*Stream) error) (*Graph, error) {
	g := &Graph{dev: d}
	err := d.capture(f, func(captured driver.Graph, kernels []*function) (err error) {
		g.kernels = kernels
		if g.exec, err = d.ctx.Instantiate(captured); err != nil {
			return d.explain(err, "instantiating a graph")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	d.graphs.add(g)
	return g, nil
}

// Update captures f, which must make the same sequence of operations, and gives
// its arguments to later launches. After an error the graph is as it was.
func (g *Graph) Update(f func(*Stream) error) error {
	d := g.dev
	var old driver.GraphExec
	err := d.capture(f, func(captured driver.Graph, kernels []*function) (err error) {
		g.mu.Lock()
		defer g.mu.Unlock()
		exec := g.exec
		switch {
		case exec == 0:
			return errGraphClosed
		case g.promised:
			exec, err = d.ctx.Instantiate(captured)
		default:
			err = d.ctx.UpdateGraph(exec, captured)
		}
		if err != nil {
			return d.explain(err, "updating a graph")
		}
		if g.promised {
			old = g.exec
		}
		g.exec, g.kernels, g.promised = exec, kernels, false
		return nil
	})
	d.destroyLater(old)
	return err
}

// capture passes the graph of f to use, and destroys it afterwards.
func (d *Device) capture(f func(*Stream) error, use func(driver.Graph, []*function) error) (err error) {
	s := &Stream{dev: d, capturing: true}
	s.lock()
	if err = d.Err(); err == nil {
		err = s.begin()
	}
	if err == nil {
		err = d.check(d.ctx.BeginCapture(s.lane.handle))
	}
	began := err == nil
	s.mu.Unlock()

	returned := false
	defer func() { // The capture must end even if f panics.
		captured, kernels, endErr := s.endCapture(began)
		if err = cmp.Or(err, endErr); err == nil && returned {
			err = use(captured, kernels)
		}
		if captured != 0 {
			d.keep(d.ctx.DestroyGraph(captured))
		}
	}()
	if began {
		err, returned = f(s), true
	}
	return err
}

func (s *Stream) endCapture(began bool) (captured driver.Graph, kernels []*function, err error) {
	s.lock()
	defer s.mu.Unlock()
	if began {
		if captured, err = s.dev.ctx.EndCapture(s.lane.handle); err != nil {
			err = s.dev.explain(err, "capturing a graph")
		}
		kernels = slices.Clone(s.lane.kernels)
		s.lane.rest()
	}
	s.capturing, s.closed = false, true
	s.returnLane()
	return captured, kernels, err
}

// afterInCapture accepts only what has finished, as a graph cannot wait for it.
func (s *Stream) afterInCapture(deps []async.Awaitable) error {
	for _, dep := range deps {
		switch ready, err := dep.Poll(); {
		case err != nil:
			return dependencyFailed(err)
		case !ready:
			return driver.ErrStreamCaptureIsolation.Errorf("a graph cannot wait for unfinished work; make the stream that launches it wait")
		}
	}
	return nil
}

// LaunchGraph queues a graph of the stream's device. It does not block.
func (s *Stream) LaunchGraph(g *Graph) error {
	if g.dev != s.dev {
		return driver.ErrInvalidContext.Errorf("the graph belongs to another device than the stream")
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	s.lock()
	defer s.mu.Unlock()
	if err := cmp.Or(s.observable("launch a graph"), s.usable()); err != nil {
		return err
	}
	exec, kernels := g.exec, g.kernels
	switch {
	case exec == 0:
		return errGraphClosed
	case len(s.held) > 0:
		g.promised = true
		s.hold(step{work: func() error { return s.issueGraph(exec, kernels) }})
		return nil
	default:
		return s.issueGraph(exec, kernels)
	}
}

func (s *Stream) issueGraph(exec driver.GraphExec, kernels []*function) error {
	return s.issue("graph", func() error {
		for _, f := range kernels {
			s.lane.launched(f)
		}
		return s.dev.ctx.LaunchGraph(exec, s.lane.handle)
	}, func(err error) error { return s.dev.explain(err, "launching a graph") })
}

// Close returns at once, and launches made so far still run. Closing twice is harmless.
func (g *Graph) Close() error {
	g.dev.destroyLater(g.take())
	return nil
}

func (g *Graph) take() (exec driver.GraphExec) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.dev.graphs.remove(g)
	exec, g.exec = g.exec, 0
	return exec
}

func (d *Device) destroyLater(exec driver.GraphExec) {
	if exec != 0 {
		d.later(func() error { return d.ctx.DestroyGraphExec(exec) })
	}
}

func (d *Device) closeGraphs() {
	for _, g := range d.graphs.list() {
		if exec := g.take(); exec != 0 {
			d.keep(d.ctx.DestroyGraphExec(exec))
		}
	}
}
