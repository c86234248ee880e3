package emu

import (
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
)

func (m *machine) captured(s driver.Stream, work func()) driver.Graph {
	m.ok(m.BeginCapture(s))
	work()
	return must(m.EndCapture(s))
}

// diamond captures two branches that run side by side.
func (m *machine) diamond(s driver.Stream, left, right func(driver.Stream)) driver.GraphExec {
	fork := m.newStream()
	return must(m.Instantiate(m.captured(s, func() {
		m.after(fork, s)
		left(s)
		right(fork)
		m.after(s, fork)
	})))
}

func TestGraphReplaysAndUpdates(t *testing.T) {
	m := newMachine(t, Options{})
	p, out, s := m.zeros(driver.DeviceMemory, 1), m.zeros(driver.PinnedMemory, 1), m.newStream()
	adding := func(n uint32, dst driver.Ptr) driver.Graph {
		return m.captured(s, func() {
			m.add(s, p, p, 1, n)
			m.ok(m.Copy(dst, p, 4, s))
		})
	}
	g := adding(1, out)
	exec := must(m.Instantiate(g))
	m.ok(m.DestroyGraph(g))
	release := m.hold(s)
	m.ok(m.LaunchGraph(exec, s))
	m.ok(m.LaunchGraph(exec, m.newStream())) // a graph never overlaps itself
	m.ok(m.UpdateGraph(exec, adding(10, out)))
	m.fails(m.UpdateGraph(exec, adding(100, p)), driver.ErrGraphExecUpdateFailure, "node 1", "kind of memory")
	m.fails(m.UpdateGraph(exec, m.captured(s, func() {})), driver.ErrGraphExecUpdateFailure, "topology")
	m.ok(m.LaunchGraph(exec, s))
	m.ok(m.DestroyGraphExec(exec))
	release()
	m.ok(m.SynchronizeStream(s))
	m.expect(out, 12)
}

func TestGraphBranchesOverlap(t *testing.T) {
	m := newMachine(t, Options{})
	flag, s := m.zeros(driver.DeviceMemory, 1), m.newStream()
	meet := func(s driver.Stream) { m.meet(s, flag, 1, 2) }
	m.ok(m.LaunchGraph(m.diamond(s, meet, meet), s))
	m.ok(m.SynchronizeStream(s))
	m.expect(flag, 2)
}

func TestGraphBranchesRaceOnlyWithEachOther(t *testing.T) {
	m := newMachine(t, Options{})
	p, s := m.zeros(driver.DeviceMemory, 2), m.newStream()
	increment := func(p driver.Ptr) func(driver.Stream) { return func(s driver.Stream) { m.add(s, p, p, 1, 1) } }
	apart := m.diamond(s, increment(p), increment(p+4))
	for range 3 {
		m.ok(m.LaunchGraph(apart, s))
		m.add(s, p, p, 2, 10)
	}
	m.ok(m.SynchronizeStream(s))
	m.expect(p, 33, 33)
	m.ok(m.LaunchGraph(m.diamond(s, increment(p), increment(p)), s))
	m.fails(m.SynchronizeStream(s), driver.ErrLaunchFailed, "missing dependency", "a branch of a graph")
}

func TestGraphFaultsOnFreedMemory(t *testing.T) {
	m := newMachine(t, Options{})
	p, s := m.zeros(driver.DeviceMemory, 1), m.newStream()
	exec := must(m.Instantiate(m.captured(s, func() { m.ok(m.Fill(p, 1, 4, 1, s)) })))
	m.ok(m.Free(driver.DeviceMemory, p))
	m.ok(m.LaunchGraph(exec, s))
	m.fails(m.Synchronize(), driver.ErrIllegalAddress, "freed")
}

func TestCaptureRules(t *testing.T) {
	m := newMachine(t, Options{})
	s, other, l := m.newStream(), m.newStream(), m.config("empty", 1, nil)
	m.fails(m.BeginCapture(0), driver.ErrStreamCaptureUnsupported)
	m.fails(errorOf(m.EndCapture(s)), driver.ErrIllegalState)
	for code, violate := range map[driver.Code]func() error{
		driver.ErrStreamCaptureUnsupported: func() error { return m.SynchronizeStream(s) },
		driver.ErrCapturedEvent:            func() error { return errorOf(m.QueryEvent(m.record(s))) },
		driver.ErrStreamCaptureIsolation:   func() error { return m.WaitEvent(s, m.record(other)) },
		driver.ErrStreamCaptureImplicit:    func() error { return m.WaitEvent(0, m.record(s)) },
		driver.ErrStreamCaptureUnmatched: func() error {
			m.after(other, s)
			return errorOf(m.EndCapture(other))
		},
	} {
		m.ok(m.BeginCapture(s))
		m.fails(violate(), code)
		m.fails(m.Launch(l, s), driver.ErrStreamCaptureInvalidated)
		m.fails(errorOf(m.EndCapture(s)), driver.ErrStreamCaptureInvalidated)
	}
	m.ok(m.BeginCapture(s))
	m.after(other, s)
	m.ok(m.Launch(l, other))
	m.fails(errorOf(m.EndCapture(s)), driver.ErrStreamCaptureUnjoined)
	m.ok(m.Launch(l, other))
	m.ok(m.Synchronize())
}
