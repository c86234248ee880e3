package emu

import (
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
)

// node is captured work. It depends only on nodes with a lower index.
type node struct {
	work
	after []int
}

// graph never changes, so executable graphs share its nodes.
type graph struct {
	owned
	nodes []node
}

// graphExec replays a graph. Each chain of nodes has a stream of its own, so
// branches overlap, and are checked for races, like any other streams.
type graphExec struct {
	owned
	nodes    []node
	branchOf []int      // for each node
	branches []*stream  // the first is the stream that the graph is launched on
	ends     []position // for each node, during a launch
	previous position   // the end of the last launch
}

// DestroyGraph destroys a graph; its executable graphs live on.
func (c *Context) DestroyGraph(handle driver.Graph) error {
	c.enter("DestroyGraph")
	defer c.leave()
	return destroy[*graph](c, "graph", uintptr(handle), &c.d.live.Graphs)
}

// Instantiate makes a graph executable.
func (c *Context) Instantiate(handle driver.Graph) (driver.GraphExec, error) {
	c.enter("Instantiate")
	defer c.leave()
	g, err := use[*graph](c, "graph", uintptr(handle))
	if err != nil {
		return 0, err
	}
	exec := &graphExec{owned: owned{c}, nodes: g.nodes, branches: []*stream{nil}, ends: make([]position, len(g.nodes))}
	continued := make([]bool, len(g.nodes))
	for i, n := range g.nodes {
		branch := 0
		if k := slices.IndexFunc(n.after, func(j int) bool { return !continued[j] }); k >= 0 {
			branch, continued[n.after[k]] = exec.branchOf[n.after[k]], true
		} else if i > 0 {
			branch = len(exec.branches)
			exec.branches = append(exec.branches, c.newStream())
		}
		exec.branchOf = append(exec.branchOf, branch)
	}
	c.d.live.GraphExecs++
	return driver.GraphExec(c.d.newHandle(exec)), nil
}

// UpdateGraph gives later launches of exec the parameters of a graph with the
// same topology.
func (c *Context) UpdateGraph(execHandle driver.GraphExec, graphHandle driver.Graph) error {
	c.enter("UpdateGraph")
	defer c.leave()
	exec, err := use[*graphExec](c, "executable graph", uintptr(execHandle))
	if err != nil {
		return err
	}
	g, err := use[*graph](c, "graph", uintptr(graphHandle))
	if err != nil {
		return err
	}
	if len(g.nodes) != len(exec.nodes) {
		return driver.ErrGraphExecUpdateFailure.Errorf("cannot update a graph of %d nodes to one of %d: %w", len(exec.nodes), len(g.nodes), changedTopology)
	}
	for i := range g.nodes {
		before, after := &exec.nodes[i], &g.nodes[i]
		if change := forbiddenChange(before, after); change != nil {
			return driver.ErrGraphExecUpdateFailure.Errorf("cannot update node %d from %v to %v: %w", i, before.label(), after.label(), change)
		}
	}
	exec.nodes = g.nodes
	return nil
}

// GraphChange is why a graph cannot be updated, as a CUgraphExecUpdateResult.
// The errors of UpdateGraph wrap one.
type GraphChange int32

const (
	changedTopology    GraphChange = 2
	changedType        GraphChange = 3
	changedContext     GraphChange = 4
	changedMemory      GraphChange = 5
	changedCooperation GraphChange = 8
)

func (c GraphChange) Error() string {
	return map[GraphChange]string{
		changedTopology:    "the topology differs",
		changedType:        "the type of node differs",
		changedContext:     "the kernel's context differs",
		changedMemory:      "the device or kind of memory differs",
		changedCooperation: "only one launch is cooperative",
	}[c]
}

func forbiddenChange(a, b *node) error {
	switch {
	case !slices.Equal(a.after, b.after):
		return changedTopology
	case a.kind != b.kind:
		return changedType
	case a.kind == kernelWork && a.launch.function.context != b.launch.function.context:
		return changedContext
	case a.launch.cooperative != b.launch.cooperative:
		return changedCooperation
	case !samePlace(a.transfer.dst.block, b.transfer.dst.block) || !samePlace(a.transfer.src.block, b.transfer.src.block):
		return changedMemory
	default:
		return nil
	}
}

// samePlace reports whether two blocks are on the host, or on one device.
func samePlace(a, b *block) bool {
	if a.onHost() || b.onHost() {
		return a.onHost() == b.onHost()
	}
	return a.context.device == b.context.device
}

// LaunchGraph queues the graph's work after the stream's, and after the graph's
// own previous launch.
func (c *Context) LaunchGraph(execHandle driver.GraphExec, streamHandle driver.Stream) error {
	c.enter("LaunchGraph")
	defer c.leave()
	exec, err := use[*graphExec](c, "executable graph", uintptr(execHandle))
	if err != nil {
		return err
	}
	s, err := c.stream(streamHandle)
	switch {
	case err != nil:
		return err
	case exec.context != c:
		return driver.ErrInvalidHandle.Errorf("the graph and %v belong to different contexts", s)
	case s.capture != nil:
		return s.capture.invalidate("launch a graph")
	}
	if err := c.orderImplicitly(s); err != nil {
		return err
	}
	c.printf.flush()
	c.d.beginEntry(s)
	before := s.submitted
	c.d.replay(exec, s)
	c.d.endEntry(s, s.submitted-before)
	return nil
}

func (d *Driver) replay(exec *graphExec, s *stream) {
	d.order(s, exec.previous)
	exec.branches[0] = s
	for _, branch := range exec.branches[1:] {
		d.order(branch, s.end())
	}
	for i := range exec.nodes {
		n, branch := &exec.nodes[i], exec.branches[exec.branchOf[i]]
		for _, j := range n.after {
			d.order(branch, exec.ends[j])
		}
		d.enqueue(branch, &n.work)
		exec.ends[i] = branch.end()
	}
	for _, branch := range exec.branches[1:] {
		d.order(s, branch.end())
	}
	exec.previous = s.end()
}

// DestroyGraphExec returns at once; launches in flight still complete.
func (c *Context) DestroyGraphExec(handle driver.GraphExec) error {
	c.enter("DestroyGraphExec")
	defer c.leave()
	return destroy[*graphExec](c, "executable graph", uintptr(handle), &c.d.live.GraphExecs)
}
