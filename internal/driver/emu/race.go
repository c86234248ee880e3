package emu

import (
	"fmt"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// As each operation completes, its footprint is compared with those that the
// blocks it touched have kept. Two that share a byte, one of them writing, must
// be ordered, whichever happened to run first.
//
// Kernels may also order work through memory. An operation that polls memory, or
// executes a fence, is taken to be ordered with any that wrote there, and so is all
// that came before the two. The host may poll too, where it can reach. An atomic
// write that nothing polls orders nothing. Every shortcut and bound here errs
// towards silence.

// detector is the driver's part of the search.
type detector struct {
	heard      tick     // when the host may last have signalled to queued work
	lastSignal tick     // when a kernel with signals last completed
	touched    []*block // scratch
}

// checkOrder looks for a missing dependency of an operation that has just run.
func (d *Driver) checkOrder(o *op) error {
	if d.options.Checks == NoChecks {
		return nil
	}
	d.touched = d.appendBlocks(d.touched[:0], o)
	defer clear(d.touched)
	for _, b := range d.touched {
		d.noteSignals(b, o.access(b))
	}
	for _, b := range d.touched {
		a := o.access(b)
		for i := range b.history {
			if err := d.compare(o, b, &b.history[i], &a); err != nil {
				return err
			}
		}
		d.remember(o, b, &a)
	}
	return nil
}

// noteSignals orders a with whatever it may have signalled to or heard from.
func (d *Driver) noteSignals(b *block, a access) {
	switch {
	case a.signals != (simt.Range{}):
		d.lastSignal = d.tick()
		if b.kind.hostVisible() {
			d.heard = d.lastSignal
			a.signal()
		}
	case a.sent && b.kind.hostVisible():
		position{point{a.stream, a.count - 1}, a.clock}.signal()
		a.stream.announced = a.count
	}
	for i := range b.history {
		if old := &b.history[i]; (old.reaches(&a) || a.reaches(old)) && !d.ordered(old, &a) {
			old.signal()
			a.signal()
		}
	}
}

// reaches reports whether a changed memory that the other may have been watching.
func (a *access) reaches(other *access) bool {
	watched := other.signals
	if watched == (simt.Range{}) {
		return false
	}
	return a.sent || max(watched.Start, a.signals.Start) < min(watched.End, a.signals.End) || len(a.writes.meeting(watched)) > 0
}

// ordered reports whether events or the host put old before a.
func (d *Driver) ordered(old, a *access) bool {
	return a.includes(old.point) || old.seenBy(max(a.submittedAt, d.heard))
}

func (a *access) seenBy(t tick) bool {
	return a.stream.seen.knew(a.count, t) || a.stream.context.drained.knew(uint64(a.submittedAt), t)
}

// excused reports whether a signal may have ordered two accesses. An operation
// that is still running has no footprint yet, so it is suspected of sending one
// if it follows old, and if the host or another kernel could have received it.
func (d *Driver) excused(o *op, old *access, c clash) bool {
	signalled := func(p point) bool { return p.count <= p.stream.signalled || !c.atomic && p.count <= p.stream.announced }
	return signalled(old.point) || signalled(o.point) ||
		slices.ContainsFunc(d.running, func(sender *op) bool {
			return sender.includes(old.point) && (d.lastSignal > sender.startedAt || sender.reachesHost && o.submittedAt > sender.startedAt)
		})
}

func (d *Driver) compare(o *op, b *block, old, a *access) error {
	if d.ordered(old, a) {
		return nil
	}
	c, found := conflict(old, a)
	if !found || d.excused(o, old, c) {
		return nil
	}
	a.locate(o, b)
	sides := [2]string{old.describe(c.firstWrites), a.describe(c.secondWrites)}
	if old.submittedAt > a.submittedAt {
		slices.Reverse(sides[:])
	}
	message := fmt.Sprintf("missing dependency: no event orders two operations that race for %d bytes at offset %d of %v: %s them, and %s them",
		c.End-c.Start, int64(c.Start-b.base), b, sides[0], sides[1])
	if d.options.Checks == WarnChecks {
		d.warn(fmt.Sprint(old.label, a.label), message)
		return nil
	}
	return driver.ErrLaunchFailed.Errorf("%s; CUASYNC_CHECKS=warn makes this a warning", message)
}

// clash is some bytes that two accesses touch.
type clash struct {
	simt.Range
	firstWrites, secondWrites bool
	atomic                    bool // one of the two touches them atomically
}

// conflict returns the first bytes that both touch and either writes, unless both do so atomically.
func conflict(a, b *access) (_ clash, found bool) {
	type side struct {
		ranges
		writes, atomic bool
	}
	sides := func(a *access) [3]side {
		return [...]side{{a.reads, false, false}, {a.writes, true, false}, {a.updates, true, true}}
	}
	for _, first := range sides(a) {
		for _, second := range sides(b) {
			if !first.writes && !second.writes || first.atomic && second.atomic {
				continue
			}
			if shared, ok := first.common(second.ranges); ok {
				return clash{shared, first.writes, second.writes, first.atomic || second.atomic}, true
			}
		}
	}
	return clash{}, false
}
