package emu

import (
	"runtime"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
)

func TestAFullStreamBlocksItsCaller(t *testing.T) {
	for name, add := range map[string]func(*machine, driver.Stream) error{
		"launch": func(m *machine, s driver.Stream) error { return m.Launch(m.config("empty", 1, nil), s) },
		"record": func(m *machine, s driver.Stream) error { return m.RecordEvent(must(m.CreateEvent(false)), s) },
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, Options{HardwareLimits: true})
			s := m.newStream()
			release := m.hold(s)
			await := func(reached func(*stream) bool) {
				for done := false; !done; runtime.Gosched() {
					m.d.mu.Lock()
					done = reached(must(m.stream(s)))
					m.d.mu.Unlock()
				}
			}
			await(func(s *stream) bool { return s.state == running }) // or the blocked caller would run it
			for range driver.HardwareQueueDepth - 1 {
				m.ok(add(m, s))
			}
			returned := make(chan error)
			go func() { returned <- add(m, s) }()
			await(func(s *stream) bool { return s.wakeAt == 1 })
			release()
			m.ok(<-returned)
		})
	}
}

func TestAWaitingEntryHoldsUpItsQueue(t *testing.T) {
	m := newMachine(t, Options{HardwareLimits: true})
	var streams [driver.HardwareQueues + 1]driver.Stream
	for i := range streams {
		streams[i] = m.newStream()
	}
	first, others, sharer := streams[0], streams[1:driver.HardwareQueues], streams[driver.HardwareQueues]
	empty := m.config("empty", 1, nil)
	release := m.hold(first)
	m.ok(m.Launch(empty, sharer))
	m.ok(m.SynchronizeStream(sharer)) // What runs is in nobody's way.
	m.ok(m.Launch(empty, first))
	m.ok(m.Launch(empty, sharer))
	for _, s := range others {
		m.ok(m.Launch(empty, s))
		m.ok(m.SynchronizeStream(s))
	}
	m.d.mu.Lock()
	state := must(m.stream(sharer)).state
	m.d.mu.Unlock()
	if state != parked {
		t.Errorf("the stream behind a waiting entry is in state %d", state)
	}
	release()
	m.ok(m.Synchronize())
}

func TestStrictCapturesForbidUnsafeCalls(t *testing.T) {
	const capturer, other = 1, 2
	for _, c := range []struct {
		begun, caller CaptureMode
		thread        uintptr
		forbidden     bool
	}{
		{GlobalCapture, GlobalCapture, other, true},
		{GlobalCapture, ThreadLocalCapture, other, false},
		{GlobalCapture, RelaxedCapture, other, false},
		{GlobalCapture, ThreadLocalCapture, capturer, true},
		{GlobalCapture, RelaxedCapture, capturer, false},
		{ThreadLocalCapture, GlobalCapture, other, false},
		{ThreadLocalCapture, GlobalCapture, capturer, true},
		{RelaxedCapture, GlobalCapture, capturer, false},
	} {
		m := newMachine(t, Options{})
		s := m.newStream()
		m.ok(m.BeginCaptureIn(s, c.begun, capturer))
		refusal := m.d.CheckUnsafeCall("query an event", c.caller, c.thread)
		_, end := m.EndCapture(s)
		if (refusal != nil) != c.forbidden || (end != nil) != c.forbidden {
			t.Errorf("%+v: the call gives %v, and the capture %v", c, refusal, end)
		}
		m.ok(m.d.CheckUnsafeCall("query an event", GlobalCapture, capturer))
	}
}
