package emu

import "github.com/cuasync/cuasync/internal/driver"

// With Options.HardwareLimits, streams are only as independent as a GPU's.
//
// A stream holds driver.HardwareQueueDepth unfinished entries, and the call that adds
// one more blocks. A launch, copy, fill, record, wait or graph is one entry.
//
// A context's streams are dealt in turn to driver.HardwareQueues queues, and the entries
// of a queue start in order. So an entry that waits, for an event or for the work before
// it in its own stream, holds up the later entries of every stream in its queue. The
// check for missing dependencies ignores that order, as a program may not rely on it.

// hardwareQueue is shared by some streams.
type hardwareQueue struct {
	open point // reached once the latest entry has started
}

// hardwareStream is a stream's part in the limits.
type hardwareStream struct {
	queue   *hardwareQueue // nil without limits
	entries []uint64       // the count that completes each entry, oldest first
}

// joinQueue gives the stream the context's next queue.
func (c *Context) joinQueue(s *stream) {
	if c.d.options.HardwareLimits {
		s.queue = &c.queues[c.dealt%driver.HardwareQueues]
		c.dealt++
	}
}

// beginEntry precedes the operations of an entry.
func (d *Driver) beginEntry(s *stream) {
	if q := s.queue; q != nil && q.open.stream != s && !q.open.reached() {
		d.enqueue(s, &work{kind: waitWork, after: q.open})
	}
}

// endEntry follows them, and may unlock the driver to wait for room. The entry has
// started once all but the given number of the stream's operations have completed.
func (d *Driver) endEntry(s *stream, running uint64) {
	if s.submitted-s.completed >= maxQueued {
		d.wait(point{s, s.submitted - maxQueued/2})
	}
	if s.queue == nil {
		return
	}
	s.queue.open = point{s, s.submitted - running}
	s.entries = append(s.entries, s.submitted)
	for len(s.entries) > 0 && s.entries[0] <= s.completed {
		s.entries = s.entries[1:]
	}
	if over := len(s.entries) - driver.HardwareQueueDepth; over > 0 {
		d.wait(point{s, s.entries[over-1]})
	}
}
